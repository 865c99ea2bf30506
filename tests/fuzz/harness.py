"""What the fuzzers share: the checks on a source's runs, a mutator for text, and libFuzzer's settings."""

import importlib
import io
import json
import pkgutil
import random
import re
import sys
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path

import atheris

PROJECT = Path(__file__).parents[2]
RECORDED = PROJECT / "tests/frameworks/output"
MOST_BYTES = 3000
SLOW_SECONDS = 10

with atheris.instrument_imports(include=["logbridge"]):
    for package in map(importlib.import_module, ("logbridge.readers", "logbridge.inference")):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if "mlflow" not in module.name:
                importlib.import_module(module.name)
    import logbridge
    from logbridge.config.plugins import scores
    from logbridge.loading.load import read_chain
    from logbridge.model.errors import LogbridgeError
    from logbridge.model.options import ReadOptions
    from logbridge.sources.stored import StoredSource
    from logbridge.sync.prepare import Labels, prepare

_TOKEN = re.compile(rb'-?\d+(?:\.\d+)?|"[^"\n]*"|[A-Za-z_]+|\[[^][]*\]|\{[^{}]*\}')
_EXTREMES = [
    *b'0 -1 0.0 1e308 -1e308 1e999 1e-320 nan inf NaN -Infinity 9223372036854775807 null true [] {} [[]] ""'.split(),
    *(word.encode() for word in ("²", "٣", "İ", "\u2028", '"\\ud800"', "\r", "\0", "\b", "", "9" * 19, "9" * 400)),
]


def check(name, content, least_score=0.0):
    """Read a file and make its runs ready to write. Nothing but a `LogbridgeError` may come of it.

    A file that no reader gives `least_score` is left to the fuzzer of text.
    """
    source = StoredSource(location=name, name=name, modified=1.7e9, opener=lambda: io.BytesIO(content))
    with warnings.catch_warnings(), suppress(LogbridgeError):
        warnings.simplefilter("error")
        runs = read_chain([[source]], ReadOptions()) if max(scores(source).values()) >= least_score else []
        for run in runs:
            for curve in run.series.values():
                assert (curve.steps[1:] > curve.steps[:-1]).all(), "steps do not strictly rise"
        for run in prepare(runs, Labels(), keep_secrets=False):
            json.dumps(list(run.events()), allow_nan=False, ensure_ascii=False).encode()
    # Scoring turns a reader's exception into a notice.
    assert not [notice for notice in source.notices if "failed on this source" in notice.message], source.notices


def mutate_text(data, most, seed):
    """Change lines, words and numbers whole: coverage gives no hint of what a regular expression looks for."""
    rng = random.Random(seed)
    tokens, lines, way = _TOKEN.findall(data), data.splitlines(keepends=True), rng.random()
    if way < 0.35 or not tokens:
        return atheris.Mutate(data, most)
    if way < 0.5:
        start, end, place = (rng.randrange(len(lines) + 1) for _ in range(3))
        lines[place : place + rng.randrange(4)] = lines[start:end]
        return b"".join(lines)[:most]
    old, new, share = rng.choice(tokens), rng.choice(rng.choice([tokens, _EXTREMES])), rng.choice([0.3, 1])
    return re.sub(re.escape(old), lambda _: new if rng.random() < share else old, data)[:most]


def written(destination, pattern):
    """The file that logbridge writes for a small run."""
    series = {"train/loss": logbridge.Series([1, 2], [0.9, 0.7], [1.7e9, 1.8e9]), "acc": logbridge.Series([-1], [0.5])}
    notes = [logbridge.Note("checkpoint", "saved", 2, 5)]
    run = logbridge.Run("run", series, {"lr": 0.1, "sizes": [1, 2]}, {"team": "a"}, notes, "failed", 1.7e9, 1.8e9)
    with tempfile.TemporaryDirectory() as folder:
        logbridge.write(run, to=destination, out=folder)
        return next(Path(folder).rglob(pattern)).read_bytes()


def fuzz(target, seeds, mutator):
    """Run libFuzzer with the command line's flags. A folder named there keeps the corpus between runs."""
    with tempfile.TemporaryDirectory() as folder:
        for number, seed in enumerate(seeds):
            Path(folder, str(number)).write_bytes(seed)
        flags = [f"-max_len={MOST_BYTES}", f"-timeout={SLOW_SECONDS}", "-max_total_time=600", "-print_final_stats=1"]
        flags += ["-rss_limit_mb=8192", "-malloc_limit_mb=2048"]  # atheris's tracing keeps about 100 kB of each input
        is_replay = any(Path(argument).is_file() for argument in sys.argv[1:])  # libFuzzer takes files or folders
        atheris.Setup([sys.argv[0], *flags, *sys.argv[1:], *[folder] * (not is_replay)], target, custom_mutator=mutator)
        atheris.Fuzz()
