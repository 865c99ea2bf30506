"""Finds the counters on one line, and how they nest. A is inside B if A starts again whenever B rises."""

from dataclasses import replace

import numpy as np

from logbridge.inference.arrays import changes, falls, share
from logbridge.inference.columns import Column, Loop, Template
from logbridge.inference.thresholds import LARGEST_STEP, MOST, RECURS
from logbridge.model import vocabulary
from logbridge.model.run import Floats
from logbridge.model.vocabulary import AMOUNTS, BATCHES, EPOCHS, GLOBAL_STEPS, ROUNDS, STEPS, counter_word

_MOST_NESTED = 8
_PREFERENCE = (GLOBAL_STEPS, STEPS, BATCHES, {None}, ROUNDS, AMOUNTS)  # None is a counter with no name


def with_counters(templates: list[Template], step_from: str | None) -> list[Template]:
    """A name that counts on one kind of line also counts on a kind too rare to show it."""
    counted = [_counted(one, step_from, set()) for one in templates]
    known = {one.step.name for one in counted if one.step and one.step.moves} - {""}
    pairs = zip(templates, counted, strict=True)
    return [_counted(bare, step_from, known) if len(one) < RECURS or not one.counters else one for bare, one in pairs]


def preference(counter: Column) -> int:
    """How good an axis a counter's name promises: the lower the better."""
    word = counter_word(counter.name)
    if counter.role == "step" or (word and "global" in vocabulary.words(counter.name)):
        return -1
    return next((rank for rank, group in enumerate(_PREFERENCE) if word in group), _PREFERENCE.index({None}))


def is_inside(inner: Floats, outer: Floats) -> bool:
    own, around = np.diff(inner), np.diff(outer)
    return share(own[around > 0] <= 0) > MOST and bool((own[around == 0] > 0).any())


def _counted(template: Template, step_from: str | None, known: set[str]) -> Template:
    columns = [one for one in template.columns if one.role not in ("param", "label", "ignored")]
    # `ep 12` beside `epoch 3` is an episode.
    epochs = (one for one in columns if _is_epoch(one) and not _looks_back(one, template))
    epoch = min(epochs, key=lambda one: (one.role != "epoch", counter_word(one.name) in ("e", "ep")), default=None)
    whole = [one for one in columns if one is not epoch and one.is_whole and _in_range(one)]
    counters = [one for one in whole if (one.name in known and one.is_steady) or _counts(one, epoch, template)][
        :_MOST_NESTED
    ]
    epoch = epoch or _outermost(counters)
    loops: dict[Column | None, Loop] = dict.fromkeys(counters, "other")
    if epoch:
        loops |= {one: "outer" for one in counters if _is_around(one, epoch)}
    restated = epoch and counter_word(epoch.name)
    inner = [one for one in counters if one is not epoch and loops[one] != "outer"]
    inner = [one for one in inner if not restated or counter_word(one.name) != restated]
    chosen = next((one for one in whole if one.name == step_from), None)
    loops |= {chosen or min(inner, key=_step_order, default=None): "step", epoch: "epoch"}
    return template.having(
        [
            replace(one, loop=loops[one], role="step" if one is chosen else one.role) if one in loops else one
            for one in template.columns
        ]
    )


def _step_order(counter: Column) -> tuple[int, ...]:
    """A counter that moves, and runs through the whole run, makes the best axis."""
    resets, word = int(np.count_nonzero(falls(counter.values))), counter_word(counter.name)
    is_full = counter.total is not None and bool((counter.values == counter.total).all())
    is_doubtful = resets > 0 and not counter.name and counter.total is None
    drawbacks = (one and counter.role != "step" for one in (not counter.moves or is_full, word in AMOUNTS, is_doubtful))
    return *drawbacks, resets, preference(counter), -int(np.count_nonzero(changes(counter.values)))


def _in_range(column: Column) -> bool:
    return bool(column.values.min() >= -1 and column.values.max() < LARGEST_STEP)


def _is_epoch(one: Column) -> bool:
    if one.role != "unknown" or counter_word(one.name) not in EPOCHS:
        return one.role == "epoch" and _in_range(one)
    name = one.name.lower()
    is_length = name.endswith("epochs") or vocabulary.has_word(name, ("num", "max", "total", "n", "local"))
    is_announced = is_length and one.total is None and not one.moves
    is_letter = len(name) <= 2 and not one.is_whole  # `e: 0.95` is an epsilon
    return not (is_announced or is_letter or one.echo) and _in_range(one) and (name.endswith("epoch") or one.is_steady)


def _looks_back(counter: Column, template: Template) -> bool:
    """As the last number of `acc 0.7 best 0.9 epoch 4` does."""
    return counter.slot > 0 and template.columns[counter.slot - 1].echo and share(changes(counter.values)) < 1


def _counts(one: Column, epoch: Column | None, template: Template) -> bool:
    """Whether some whole numbers are a counter."""
    if one.role != "unknown" or one.word == "label" or _looks_back(one, template):
        return one.role in ("step", "batch")
    word = counter_word(one.name)
    is_bare = not one.name or one.name.lower() in vocabulary.SPLITS
    is_first = one.slot == 0
    if one.total is not None:
        # `acc 90% (45/50)` counts hits.
        follows_value = not is_first and template.columns[one.slot - 1].is_decimal and not template.records.bar
        is_tally = follows_value and len(template) >= RECURS and not one.is_regular
        return bool(word) or (is_bare and not is_tally) or (not is_bare and one.moves and one.is_steady)
    if not one.name and any(other.name and other.is_decimal for other in template.columns[: one.slot]):
        return one.is_regular  # a stray number among the values
    if not word and one.base.lower().rpartition("_")[2] in STEPS and len(template) > RECURS:  # `total_acc_iter`
        return one.word != "resource" and share(np.diff(one.values) > 0) > MOST and one.is_regular
    if not word and not is_bare:  # a word of another language shows itself by even steps at the start of the line
        opens_line = one.slot == (epoch is not None and epoch.slot == 0)
        has_result = any(other.word in ("result", "rate") for other in template.columns)
        return opens_line and has_result and one.word != "result" and one.is_regular
    if word in AMOUNTS:  # `64 images` among the values is a size
        return is_first and one.moves and share(np.diff(one.values, prepend=-1) > 0) > 0.5
    if not one.moves:  # `Batch 0` is a counter, `Steps: 85` a length
        is_singular = word is not None and not word.endswith("s") and len(word) > 1
        return is_singular or (not one.name and is_first and len(template.columns) > 1)
    within_epochs = np.diff(one.values)[np.diff(epoch.values) == 0] if epoch else np.empty(0)
    return one.is_steady or bool(np.sum(within_epochs > 0) > 3 * np.sum(within_epochs < 0))


def _is_around(counter: Column, epoch: Column) -> bool:
    """As the round is in `round 2 epoch 5`."""
    return counter.role == "unknown" and counter.slot < epoch.slot and is_inside(epoch.values, counter.values)


def _outermost(counters: list[Column]) -> Column | None:
    """The counter that stands for the epoch, as the first of `[3/10][20/400]` does."""
    for number, outer in enumerate(counters):
        if outer.role != "unknown":
            continue
        if any(is_inside(inner.values, outer.values) for inner in counters if inner is not outer):
            return outer
        counts_out = (
            one.total is not None and (one.moves or len(one.values) < RECURS) for one in counters[number + 1 :]
        )
        if not outer.moves and not counter_word(outer.name) and any(counts_out):
            return outer  # all in one epoch
    return None
