"""Finds the counters on one line, and how they nest. A is inside B if A starts again whenever B rises."""

from dataclasses import replace

import numpy as np

from logbridge.inference.arrays import changes, falls, share
from logbridge.inference.columns import Column, Loop, Template
from logbridge.inference.thresholds import LARGEST_STEP, MOST, RECURS
from logbridge.knowledge.vocabulary import AMOUNTS, BATCHES, EPOCHS, GLOBAL_STEPS, ROUNDS, SPLITS, STEPS, has_word

_MOST_NESTED = 8
_PREFERENCE = (GLOBAL_STEPS, STEPS, BATCHES, {None}, ROUNDS, AMOUNTS)  # None is a counter with no name


def with_counters(templates: list[Template], step_from: str | None) -> list[Template]:
    """A name that counts on one kind of line also counts on a kind that does not show it."""
    counted = {one: _counted(one, step_from, set()) for one in templates}
    known = {one.step.name for one in counted.values() if one.step and one.step.moves} - {""}
    settled = {bare: one for bare, one in counted.items() if len(one) >= RECURS and one.counters}
    return [settled[one] if one in settled else _counted(one, step_from, known) for one in templates]


def preference(counter: Column) -> int:
    """How good an axis a counter's name promises: the lower the better."""
    if counter.role == "step" or (counter.counter_word and has_word(counter.name, ("global",))):
        return -1
    return next((rank for rank, group in enumerate(_PREFERENCE) if counter.counter_word in group), 0)


def _counted(template: Template, step_from: str | None, known: set[str]) -> Template:
    columns = [one for one in template.columns if _may_count(one, template)]
    # `ep 12` beside `epoch 3` is an episode.
    epoch = min(filter(_is_epoch, columns), key=lambda one: one.counter_word in ("e", "ep"), default=None)
    whole = [one for one in columns if one is not epoch and one.is_whole]
    counters = [one for one in whole if one.name in known or _counts(one, epoch, template)][:_MOST_NESTED]
    epoch = epoch or next((one for at, one in enumerate(counters) if _is_outer(one, counters, at)), None)
    loops: dict[Column | None, Loop] = dict.fromkeys(counters, "other")
    if epoch:  # `round 2 epoch 5`
        loops |= {one: "outer" for one in counters if one.slot < epoch.slot and _is_inside(epoch, one)}
    inside = (one for one in counters if one is not epoch and loops[one] != "outer")
    inner = [one for one in inside if not (epoch and one.counter_word == "epoch")]
    chosen = next((one for one in whole if one.name == step_from), None)
    loops |= {chosen or min(inner, key=_drawbacks, default=None): "step", epoch: "epoch"}
    found = {
        one: replace(one, loop=loop, role="step" if one is chosen else one.role) for one, loop in loops.items() if one
    }
    return template.having([found.get(one, one) for one in template.columns]) if found else template


def _drawbacks(counter: Column) -> tuple[int, ...]:
    """A counter that moves, and runs through the whole run, makes the best axis."""
    values, resets = counter.values, int(np.count_nonzero(falls(counter.values)))
    stands_still = not counter.moves or (counter.total is not None and bool((values == counter.total).all()))
    is_doubtful = resets > 0 and not counter.name and counter.total is None
    is_amount = counter.counter_word in AMOUNTS
    return stands_still, is_amount, is_doubtful, resets, preference(counter), -int(changes(values).sum())


def _may_count(one: Column, template: Template) -> bool:
    """The last number of `acc 0.7 best 0.9 epoch 4` looks back."""
    if one.role != "unknown" or one.word == "label":
        return one.role in ("epoch", "step", "batch") and _in_range(one)
    looks_back = one.slot > 0 and template.columns[one.slot - 1].echo and not changes(one.values).all()
    return (one.word == "counter" or one.is_whole) and not looks_back and _in_range(one)


def _in_range(column: Column) -> bool:
    return bool(column.values.min() >= -1 and column.values.max() < LARGEST_STEP)


def _is_epoch(one: Column) -> bool:
    if one.role != "unknown" or one.counter_word not in EPOCHS:
        return one.role == "epoch"
    is_length = one.counter_word == "epochs" or has_word(one.name, ("num", "max", "total", "n", "local"))
    is_announced = is_length and one.total is None and not one.moves
    is_letter = len(one.name) <= 2 and not one.is_whole  # `e: 0.95` is an epsilon
    return not (is_announced or is_letter or one.echo) and (one.counter_word == "epoch" or one.is_steady)


def _counts(one: Column, epoch: Column | None, template: Template) -> bool:
    """Whether some whole numbers are a counter."""
    word, is_first = one.counter_word, one.slot == 0
    is_bare = not one.name or one.name.lower() in SPLITS
    if one.role != "unknown" or (one.total is not None and (word or template.is_bar)):
        return True
    if not one.name and any(other.name and other.is_decimal for other in template.columns[: one.slot]):
        return one.is_regular or (one.total is not None and len(template) < RECURS)  # `acc 90% (45/50)` counts hits
    if one.total is not None:
        return is_bare or (one.moves and one.is_steady)
    if not word and not is_bare:  # an unknown word shows itself by even steps, if it opens the line or ends in `iter`
        opens_line = one.slot == (epoch is not None) and any(c.word in ("result", "rate") for c in template.columns)
        return (opens_line or one.base.lower().rpartition("_")[2] in STEPS) and one.is_regular
    if word in AMOUNTS:  # `64 images` among the values is a size
        return is_first and one.moves and share(np.diff(one.values, prepend=-1) > 0) > 0.5
    if not one.moves:  # `Batch 0` is a counter, `Steps: 85` a length
        return not word.endswith("s") if word else not one.name and is_first
    within_epochs = np.diff(one.values)[np.diff(epoch.values) == 0] if epoch else np.empty(0)
    return one.is_steady or bool(np.sum(within_epochs > 0) > 3 * np.sum(within_epochs < 0))


def _is_inside(inner: Column, outer: Column) -> bool:
    own, around = np.diff(inner.values), np.diff(outer.values)
    return outer.role == "unknown" and share(own[around > 0] <= 0) > MOST and bool((own[around == 0] > 0).any())


def _is_outer(one: Column, counters: list[Column], at: int) -> bool:
    """Whether a counter stands for the epoch, as the first of `[3/10][20/400]` does, even if it never moves."""
    if one.moves or one.word == "counter":
        return any(_is_inside(inner, one) for inner in counters)
    return any(inner.total is not None and (inner.moves or len(one.values) < RECURS) for inner in counters[at + 1 :])
