"""Changes to a log that must change nothing else, tried on generated logs and on every sample in `styles/`."""

import random
import re
from datetime import timedelta
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from text.reading import SAVED, curves, measured, read
from text.styled import CHOICES, PREFIXES, START, WARNINGS, Log, legible, logs, styles

from logbridge import NoCurvesError, ReadOptions
from logbridge.inference import interpret
from logbridge.readers.text import observe

SAMPLES = {path.stem: path.read_bytes().decode() for path in sorted(Path(__file__).parents[1].glob("styles/*.log"))}
RUNTIMES = ("srun", "Ray", "Docker", "Compose", "kubectl")  # these go in front of any logger's own prefix
NUMBER = re.compile(rb"(?<!\x1b\[)(?<!\d)[-+]?\d+(?:,\d{3})*(?:\.\d+)?(?:[eE][-+]?\d+)?")
COLOUR = re.compile(rb"\x1b\[[\d;]*m")
each_sample = pytest.mark.parametrize("sample", SAMPLES.values(), ids=list(SAMPLES))


def lines_of(text):
    return re.findall(r".*\n|.+", text)


def prefixed(prefix):
    def change(text):
        lines = enumerate(lines_of(text))
        return "".join(PREFIXES[prefix].format(START + timedelta(seconds=n), rank=0) + line for n, line in lines)

    return change


def warned(text):
    chance = random.Random(0)
    return "".join(chance.choice(WARNINGS) + "\n" + line if chance.random() < 0.2 else line for line in lines_of(text))


CHANGES = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "coloured lines": lambda text: re.sub(r"[^\r\n]+", "\x1b[1;32m\\g<0>\x1b[0m", text),
    "coloured numbers": lambda text: re.sub(r"\d+\.\d+", "\x1b[38;5;208m\\g<0>\x1b[m", text),
    "warnings": warned,
    **{runtime: prefixed(runtime) for runtime in RUNTIMES},
}


def meaning(text):
    return [(curves(run), run.params, run.status) for run in read(text)]


@each_sample
@pytest.mark.parametrize("change", CHANGES)
def test_a_sample_means_the_same_when_dressed(change, sample):
    assert meaning(CHANGES[change](sample)) == meaning(sample)


@settings(max_examples=150)
@given(styles, st.sampled_from(list(CHANGES)))
def test_a_generated_log_means_the_same_when_dressed(style, change):
    is_wrapped_twice = change in RUNTIMES and style["prefix"] in RUNTIMES
    text = Log(legible({**style, "prefix": "none"} if is_wrapped_twice else style)).text

    assert meaning(CHANGES[change](text)) == meaning(text)


def assert_only_the_name_changes(text, old, new):
    renamed = [{name.replace(old, new): one for name, one in curves(run).items()} for run in read(text)]

    assert [curves(run) for run in read(text.replace(old, new))] == renamed


@settings(max_examples=100)
@given(styles, st.sampled_from(["zeta", "f1", "hits@5", "stepsize", "beta", "interval", "энтропия"]))
def test_renaming_a_generated_metric_changes_only_its_name(style, name):
    assert_only_the_name_changes(Log(legible({**style, "metrics": CHOICES["metrics"][-1]})).text, "drift", name)


@pytest.mark.parametrize("name", [name for name, sample in SAMPLES.items() if re.search(r"\bloss[:=] ?\d", sample)])
def test_renaming_a_samples_loss_changes_no_point(name):
    def points(text):
        return [sorted(map(repr, curves(run).values())) for run in read(text)]

    assert points(re.sub(r"(?i)loss\b", r"\g<0>_xy", SAMPLES[name])) == points(SAMPLES[name])


UNKNOWN_WORDS = {"loss": "zeta", "acc": "sigma", "accuracy": "quorum", "top1": "tau", "ppl": "psi", "perplexity": "chi"}
METRIC_WORD = re.compile(rf"(?i)(?<![a-z])(?:{'|'.join(UNKNOWN_WORDS)})(?![a-z])")


def assert_only_names_depend_on_words(text, renamed=UNKNOWN_WORDS):
    def points(log):
        return [sorted(map(repr, measured(run).values())) for run in read(log)]

    def rename(word):
        return UNKNOWN_WORDS[word[0].lower()] if word[0].lower() in renamed else word[0]

    assert points(METRIC_WORD.sub(rename, text)) == points(text)


SOME_WORDS = {"all": set(UNKNOWN_WORDS), "the loss": {"loss"}, "all but the loss": set(UNKNOWN_WORDS) - {"loss"}}


@pytest.mark.parametrize("renamed", SOME_WORDS.values(), ids=list(SOME_WORDS))
@pytest.mark.parametrize(
    "name",
    [
        name
        for name, sample in SAMPLES.items()
        if METRIC_WORD.search(sample) and not observe([sample], ReadOptions(), SAVED).profiles
    ],
)
def test_renaming_a_samples_metric_words_changes_only_names(name, renamed):
    assert_only_names_depend_on_words(SAMPLES[name], renamed)


@pytest.mark.parametrize("counters", ["step", "iteration", "epoch", "epoch and step", "epoch and batch"])
def test_renaming_generated_metric_words_changes_only_names(counters):
    """The counter is the training word that remains."""
    chance = random.Random(counters)
    for _ in range(30):
        style = legible({name: chance.choice(choices) for name, choices in CHOICES.items()} | {"counters": counters})
        text = Log(style).text
        assert_only_names_depend_on_words(text)
        assert_only_names_depend_on_words(text, SOME_WORDS[chance.choice(["the loss", "all but the loss"])])


def events(chunks):
    runs = interpret(observe(chunks, ReadOptions(), SAVED), ReadOptions())
    return [(list(run.events()), run.notices) for run in runs]


def assert_chunks_do_not_matter(text, cuts):
    chunks = [text[start:end] for start, end in pairwise([0, *sorted(cuts), len(text)])]

    assert events(chunks) == events([text])


@each_sample
@pytest.mark.parametrize("size", [7, 997])
def test_a_sample_is_the_same_in_chunks(sample, size):
    assert_chunks_do_not_matter(sample, range(0, len(sample), size))


@settings(max_examples=60)
@given(logs, st.sampled_from(["CRLF", "coloured numbers"]), st.data())
def test_a_generated_log_is_the_same_in_chunks(log, change, data):
    text = CHANGES[change](log.text)

    assert_chunks_do_not_matter(text, data.draw(st.lists(st.integers(0, len(text)), min_size=1, max_size=20)))


def values_by_line(log):
    try:
        series = [one for run in read(log) for name, one in run.series.items() if not name.endswith("epoch")]
    except NoCurvesError:
        return set()
    return {point for one in series for point in zip(one.lines.tolist(), one.values.tolist(), strict=True)}


def assert_no_value_is_invented(text, cut):
    """Whatever is read from the line that was cut is a number of the whole line, or what the whole log gives for it."""
    data = text.encode()
    number = data.count(b"\n", 0, cut) + 1
    line = data.split(b"\n")[number - 1].decode()
    spelled = re.findall(
        r"[-+]?\d*\.?\d+(?:[eE][-+]?\d+)?|nan|inf", line + " " + re.sub(r"(?<=\d),(?=\d{3})", "", line)
    )

    found = {abs(value) for at, value in values_by_line(data[:cut]) if at == number and np.isfinite(value)}
    durations = {value for at, value in values_by_line(data) if at == number}
    assert found <= {abs(float(one)) for one in spelled} | durations, data[:cut].decode(errors="replace")[-300:]


def telling_cuts(text):
    """Every byte to cut at, but inside the numbers whose start could as well end a whole file.

    Those are on the first line of a kind, or close a line with a width that varies.
    """
    cuts, widths, start = [], {}, 0
    for line in re.findall(rb"[^\r\n]*[\r\n]?", text.encode()):
        numbers = list(NUMBER.finditer(line))
        seen = widths.setdefault(b"".join(NUMBER.sub(b"#", line).split()), set())
        doubtful = [] if seen else numbers
        if numbers:
            last = numbers[-1]
            seen.add(len(last[0].lstrip(b"-+0123456789")) or -len(last[0]))
            if len(seen) > 1 and not COLOUR.sub(b"", line[last.end() :]).strip():
                doubtful = [last]
        inside = {cut for number in doubtful for cut in range(number.start() + 1, number.end())}
        cuts += [start + cut for cut in range(1, len(line) + 1) if cut not in inside]
        start += len(line)
    return cuts


def cuts_after_digits(text):
    data = text.encode()
    return [cut for cut in telling_cuts(text) if data[cut - 1 : cut] in b"0123456789.eE-"]


@each_sample
def test_cutting_a_sample_invents_no_value(sample):
    places = cuts_after_digits(sample)
    for cut in random.Random(0).sample(places, 10):
        assert_no_value_is_invented(sample, cut)


@settings(max_examples=200)
@given(logs, st.data())
def test_cutting_a_generated_log_invents_no_value(log, data):
    cuts = st.sampled_from(cuts_after_digits(log.text)[::-1]) | st.sampled_from(telling_cuts(log.text))

    assert_no_value_is_invented(log.text, data.draw(cuts))
