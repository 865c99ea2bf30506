"""Text that changes on every line is not read again each time, and gives no curves."""

import random
import uuid
from string import ascii_lowercase

import pytest
from text.reading import measured, read

from logbridge import ReadOptions
from logbridge.readers.text import observe, prose, templates

STEPS = range(1, 1501)


def word(draw):
    return "".join(draw.choices(ascii_lowercase, k=draw.randint(4, 8)))


def sentence(draw):
    return " ".join(word(draw) for _ in range(draw.randint(4, 12)))


LINES = {
    "hex id": lambda draw, values: f"INFO [req {draw.getrandbits(64):016x}] {values}",
    "short hex id": lambda draw, values: f"{values} commit={draw.getrandbits(32):08x}",
    "uuid": lambda draw, values: f"{uuid.UUID(int=draw.getrandbits(128))} {values}",
    "file": lambda draw, values: f"{values} file=clips/{word(draw)}_{draw.randrange(99)}.wav",
    "file on a line of its own": lambda draw, values: f"Reading {word(draw)}.jpg\n{values}",
    "word": lambda draw, values: f"speaker={word(draw)} {values}",
    "word after a colon": lambda draw, values: f"speaker: {word(draw)}, {values}",
    "sentence": lambda draw, values: f"{values} | {sentence(draw)}",
    "sentence with a number": lambda draw, values: f"{values}\nSample: {sentence(draw)} {draw.randrange(99)} times",
}


def log_of(line):
    draw = random.Random(0)
    return "".join(line(draw, f"step {step} loss {step}.5") + "\n" for step in STEPS)


@pytest.mark.parametrize("line", LINES.values(), ids=LINES)
def test_changing_text_makes_few_shapes_and_no_curves(line, monkeypatch):
    shapes = []
    shape_of = templates.shape_of
    monkeypatch.setattr(templates, "shape_of", lambda *given: shapes.append(given) or shape_of(*given))

    [run] = read(log_of(line))

    assert measured(run) == {"train/loss": {step: step + 0.5 for step in STEPS}}
    assert len(shapes) < 250


@pytest.mark.parametrize("line", LINES.values(), ids=LINES)
def test_chunks_do_not_change_what_is_blanked(line):
    def kinds(chunks):
        return sorted((one.lead, one.positions.tolist()) for one in observe(chunks, ReadOptions(), None).records)

    log = log_of(line)

    assert kinds(log[at : at + 3000] for at in range(0, len(log), 3000)) == kinds([log])


@pytest.mark.parametrize("prefix", ["", "2024-03-05 08:00:00,120 - INFO - "])
def test_endless_sentences_are_data_but_messages_among_them_still_count(prefix, monkeypatch):
    shapes = []
    shape_of = templates.shape_of
    monkeypatch.setattr(templates, "shape_of", lambda *given: shapes.append(given) or shape_of(*given))
    monkeypatch.setattr(prose, "_MOST_MESSAGES", 100)
    ending = [
        "Saving the model to its usual folder",
        "Now running the network on the test split",
        "accuracy: 0.75",
        "And so the training is complete",
    ]
    log = log_of(lambda draw, values: f"{prefix}{values}\n{prefix}{sentence(draw)}")

    [run] = read(log + "".join(f"{prefix}{line}\n" for line in ending))

    assert measured(run) == {"train/loss": {step: step + 0.5 for step in STEPS}, "test/accuracy": {STEPS[-1]: 0.75}}
    assert (run.status, [note.kind for note in run.notes]) == ("finished", ["checkpoint"])
    assert len(shapes) < 150


def test_text_with_few_values_stays_distinct_beside_changing_text():
    draw = random.Random(0)
    log = "".join(f"dataset={name} clip={word(draw)} step {n} loss 0.5\n" for n in STEPS for name in ("owls", "bats"))

    last = {one.positions[-1] // 2 for one in observe([log], ReadOptions(), None).records}

    assert {2 * len(STEPS) - 2, 2 * len(STEPS) - 1} <= last


def test_many_names_are_not_changing_text():
    draw = random.Random(0)
    names = {f"{word(draw)} acc" for _ in range(400)}

    said = observe([f"step 1 | {name}: 0.5\n" for name in names], ReadOptions(), None)

    assert {one.fields[1].name for one in said.records} == names
