"""Which numbers count progress. A counter rises, and falls only to its start or at a resume; its name is a hint."""

from dataclasses import replace

import numpy as np

from logbridge.model import vocabulary
from logbridge.model.observations import Field, Records
from logbridge.model.run import Floats
from logbridge.model.vocabulary import counter_word
from logbridge.timeline.sheets import Sheet
from logbridge.timeline.traits import falls, is_whole, moves

LARGEST_STEP = 2**46
_MOST_NESTED = 8  # counters on a line that are tried, each against the others
# From the best axis to the worst. None is a counter with no name.
_PREFERENCE = (
    vocabulary.GLOBAL_STEPS,
    vocabulary.STEPS,
    vocabulary.BATCHES,
    {None},
    vocabulary.ROUNDS,
    vocabulary.AMOUNTS,
)


def sheets_of(kinds: list[Records], step_from: str | None) -> list[Sheet]:
    """A name that counts on one kind of line also counts on a kind too rare to show it."""
    sheets = [_sheet_of(records, step_from, set()) for records in kinds]
    known = {sheet.step.name for sheet in sheets if sheet.step in sheet.moving_counters and sheet.step} - {""}
    return [
        _sheet_of(records, step_from, known) if len(sheet) < 3 else sheet
        for records, sheet in zip(kinds, sheets, strict=True)
    ]


def preference(counter: Field) -> int:
    """How good an axis a counter's name promises: the lower the better."""
    word = counter_word(counter.name)
    if counter.role == "step" or (word and "global" in vocabulary.words(counter.name)):
        return -1
    return next((rank for rank, group in enumerate(_PREFERENCE) if word in group), _PREFERENCE.index({None}))


def _sheet_of(records: Records, step_from: str | None, known: set[str]) -> Sheet:
    epoch = min(filter(_is_epoch, records.fields), key=_epoch_order, default=None)
    rest = [one for one in records.fields if one is not epoch and one.role not in ("param", "label", "ignored")]
    counters = [
        one
        for one in rest
        if _is_count(one.values) and (one.name in known or _counts(one, epoch, records, opens_line=one is rest[0]))
    ]
    epoch = epoch or _outer(counters[:_MOST_NESTED])
    counters = [one for one in counters if one is not epoch and not _restates(one, epoch)]
    chosen = next((one for one in rest if one.name == step_from and one is not epoch and _is_count(one.values)), None)
    step = chosen or min(counters, key=_step_order, default=None)
    counting = {epoch, step, *counters}
    measures = [one for one in rest if one not in counting and not _is_bookkeeping(one)]
    others = [one for one in counters if one is not step]
    return Sheet(replace(records, fields=measures), epoch, replace(chosen, role="step") if chosen else step, others)


def _epoch_order(epoch: Field) -> tuple[bool, bool]:
    return epoch.role != "epoch", counter_word(epoch.name) in ("e", "ep")  # `ep 12` beside `epoch 3` is an episode


def _step_order(counter: Field) -> tuple[bool, bool, int, int]:
    """A counter that moves, and runs through the whole run, makes the best axis."""
    stands_still = counter.role != "step" and not moves(counter.values)
    is_amount = counter.role != "step" and counter_word(counter.name) in vocabulary.AMOUNTS
    return stands_still, is_amount, int(np.count_nonzero(falls(counter.values))), preference(counter)


def _restates(counter: Field, epoch: Field | None) -> bool:
    word = counter_word(counter.name)
    return epoch is not None and word is not None and word == counter_word(epoch.name)


def _in_range(values: Floats) -> bool:
    return bool(values.min() >= -1 and values.max() < LARGEST_STEP)


def _is_count(values: Floats) -> bool:
    return is_whole(values) and _in_range(values)


def _is_epoch(one: Field) -> bool:
    if one.role != "unknown" or counter_word(one.name) not in vocabulary.EPOCHS:
        return one.role == "epoch" and _in_range(one.values)
    name = one.name.lower()
    is_length = name.endswith("epochs") or vocabulary.has_word(name, ("num", "max", "total", "n", "local"))
    is_announced = is_length and one.total is None and not moves(one.values)
    is_letter = len(name) <= 2 and not is_whole(one.values)  # `e: 0.95` is an epsilon
    if is_announced or is_letter or one.echo or not _in_range(one.values):
        return False
    return name.endswith("epoch") or _is_steady(one.values)


def _counts(one: Field, epoch: Field | None, records: Records, opens_line: bool) -> bool:
    """Whether some whole numbers are a counter."""
    if one.role != "unknown":
        return one.role in ("step", "batch")
    word = counter_word(one.name)
    is_bare = not one.name or one.name.lower() in vocabulary.SPLITS
    if one.total is not None:
        return bool(word) or is_bare or (moves(one.values) and _is_steady(one.values))
    if not word and not is_bare:
        return opens_line and _is_regular(one, records)
    is_first = one is records.fields[0]
    if word in vocabulary.AMOUNTS:  # `64 images` among the values is a curve
        return is_first and moves(one.values) and bool(np.mean(np.diff(one.values, prepend=-1) > 0) > 0.5)
    if not moves(one.values):  # `Batch 0` is a counter, `Steps: 85` a length
        is_singular = word is not None and not word.endswith("s") and len(word) > 1
        return is_singular or (not one.name and is_first and len(records.fields) > 1)
    within_epochs = np.diff(one.values)[np.diff(epoch.values) == 0] if epoch else np.empty(0)
    return _is_steady(one.values) or bool(np.sum(within_epochs > 0) > 3 * np.sum(within_epochs < 0))


def _is_regular(one: Field, records: Records) -> bool:
    """Whether a number on a line of results rises by even steps, whatever language names it."""
    change = np.diff(one.values[:1000])
    if len(change) < 2 or vocabulary.is_result(one.name) or one.name.lower() in vocabulary.LABELS:
        return False
    is_even = np.median(change) > 0 and np.mean(change == np.median(change)) >= 0.8
    return bool(is_even) and any(vocabulary.is_result(other.name) for other in records.fields)


def _is_steady(values: Floats) -> bool:
    """Whether the numbers mostly rise, or fall only to where they began."""
    landings = values[1:][falls(values)]
    rises = np.count_nonzero(values[1:] > values[:-1])
    if len(landings) <= max(rises / 2.5, len(values) < 5):
        return True
    return bool(values[0] <= values.min() + 1 and np.mean(landings <= max(values[0], 1)) > 0.7)


def _outer(counters: list[Field]) -> Field | None:
    """The counter at whose every rise another starts again, as the first of `[3/10][20/400]`."""
    for number, outer in enumerate(counters):
        if outer.role != "unknown":
            continue
        change = np.diff(outer.values)
        if (change > 0).any():
            changes = (np.diff(inner.values) for inner in counters if inner is not outer)
            if any(np.mean(inner[change > 0] <= 0) > 0.8 and (inner[change == 0] > 0).any() for inner in changes):
                return outer
        elif not change.any() and not counter_word(outer.name) and any(map(_counts_out, counters[number + 1 :])):
            return outer  # all in one epoch
    return None


def _counts_out(counter: Field) -> bool:
    return counter.total is not None and (len(counter.values) < 3 or moves(counter.values))


def _is_bookkeeping(one: Field) -> bool:
    """ETAs, announced lengths and the numbers of folds are not measurements."""
    if one.role == "metric" or one.verbatim:
        return False
    if vocabulary.has_word(one.name, vocabulary.ESTIMATES) and not vocabulary.is_result(one.name):
        return True
    word = counter_word(one.name)
    is_label = one.name.lower() in vocabulary.LABELS or one.total is not None
    is_length = word == "epoch" or (word is not None and not moves(one.values))
    return (is_label or is_length) and is_whole(one.values)
