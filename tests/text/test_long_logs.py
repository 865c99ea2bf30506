"""What only long logs meet: lines that wait to be filed, columns that outgrow their memory, and shared columns."""

import random

import numpy as np
import pytest
from text.reading import read

from logbridge import ReadOptions
from logbridge.inference import arrays
from logbridge.model.series import Sharing
from logbridge.readers.text import observe

NAMES = [f"loss_{first}{second}" for first in "ghjk" for second in "qwxyz"]


def pieces(log, size):
    return [log[at : at + size] for at in range(0, len(log), size)]


@pytest.mark.parametrize("size", [700, 50_000, 10**7])
def test_rows_keep_their_lines_however_many_batches_wait(size):
    draw = random.Random(0)
    rows = [(draw.choice(NAMES), draw.choice(["", "owls ", "bats "]) * (n > 5000), n) for n in range(1, 9001)]
    log = "".join(f"{lead}step {n} | {name} {n}.5\n" for name, lead, n in rows)

    said = observe(pieces(log, size), ReadOptions(), None)

    found = [
        (one.fields[1].name, one.lead, line, step, value)
        for one in said.records
        for line, step, value in zip(one.lines, *(field.values for field in one.fields), strict=True)
    ]
    assert sorted(found) == sorted((name, lead.strip(), n, n, n + 0.5) for name, lead, n in rows)


def test_columns_stay_whole_as_they_grow():
    log = "".join(f"step {n} loss {n}.25\n" for n in range(1, 70_001))

    [records] = observe(pieces(log, 40_000), ReadOptions(), None).records

    assert np.array_equal(records.fields[1].values, np.arange(1, 70_001) + 0.25)


def test_the_lines_of_a_block_share_their_steps_and_times():
    log = "".join(
        f"2024-03-05 08:{n // 60:02d}:{n % 60:02d} step {n}\n  loss: {n}.5\n  acc: 0.{n}\n\n" for n in range(1, 601)
    )

    [run] = read(log)

    loss, acc = (curve for name, curve in run.series.items())
    assert loss.steps.tolist() == list(range(1, 601))
    assert np.shares_memory(loss.steps, acc.steps)
    assert np.shares_memory(loss.times, acc.times)


def test_columns_that_differ_in_one_row_are_not_shared():
    shared, first, other = Sharing(), np.arange(1000.0), np.arange(1000.0)
    first[0] = other[0] = np.nan
    other[1] = -1

    assert shared(first) is shared(first.copy()) is first
    assert shared(other) is other


@pytest.mark.parametrize("seed", range(10))
def test_the_ends_of_stretches_tell_the_same_steps_as_all_rows(seed, monkeypatch):
    monkeypatch.setattr(arrays, "_ROWS_AT_ONCE", 50)
    draw = np.random.default_rng(seed)
    parts = [(at, at // 40 + (draw.random(len(at)) < 0.05)) for at in np.sort(draw.permutation(600).reshape(4, -1))]
    starts, asked = np.array([arrays.START, 130, 333]), np.arange(600)

    positions, steps = arrays.merged_ends(parts, starts)

    wanted, before = arrays.merged(parts)[1], arrays.latest(positions, asked)
    assert len(positions) < 300
    assert np.array_equal(steps[before], wanted)
    assert np.array_equal(steps[np.searchsorted(positions, asked)], wanted)
    assert np.array_equal(arrays.latest(starts, positions[before]), arrays.latest(starts, asked))
