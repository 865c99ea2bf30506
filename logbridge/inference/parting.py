"""Parts rows that look alike and are about different things: loops, classes or processes."""

from dataclasses import replace

import numpy as np

from logbridge.inference.arrays import changes, falls, share
from logbridge.inference.columns import Column, Template
from logbridge.inference.thresholds import COMPARED, MOST, RECURS, SAMPLED
from logbridge.knowledge import vocabulary
from logbridge.model.precision import equal

_MOST_LOOPS = 8
_LAST_RANK = 2**53  # stands for any beyond, infinity included


def by_length(template: Template) -> list[Template]:
    """Counts out of different totals that take turns, as a training and an evaluation bar do, are different loops."""
    counter = next((column for column in reversed(template.columns) if column.total is not None), None)
    if counter is None or counter.total is None:
        return [template]
    count, total, is_turn = counter.values, counter.total, changes(counter.total)
    firsts, distinct = np.flatnonzero(is_turn), np.unique(total[is_turn])
    if len(firsts) == 1 or len(distinct) > _MOST_LOOPS or np.isnan(distinct).any():
        return [template]
    # Loops take turns more often than runs do, or else one goes on where it left off.
    starts_afresh = len(firsts) == len(distinct) or count[firsts].max() <= count.min() + 1
    if len(firsts) < RECURS * len(distinct) and starts_afresh:
        # A shorter loop that runs once, to its end, is a test after training. A full bar may be drawn twice.
        goes_round = np.logical_or.reduceat(np.append(False, falls(count)) & ~is_turn, firsts)
        ends = np.add.reduceat(count == total, firsts, dtype=np.int64)
        is_test = (np.diff(total[firsts], prepend=0) < 0) & ~goes_round & (ends > 0) & (ends <= 2)
        rows = is_test[np.cumsum(is_turn) - 1] & (counter.counter_word not in vocabulary.EPOCHS)
        return [template.take(~rows), template.take(rows)] if rows.any() else [template]
    # An epoch's short last batch may scale the count and the total alike.
    is_short = is_turn & np.append(is_turn[1:], True) & (count < total) & (count > 0.9 * total)
    if is_short.sum() >= len(firsts) // 2:
        mended = replace(counter, values=np.where(is_short, total.max() - 1, count), total=total * 0 + total.max())
        return [template.having([mended if column is counter else column for column in template.columns])]
    return [template.take(total == length) for length in distinct]


def by_label(template: Template, path: str = "") -> list[Template]:
    """Lines such as `class 3 acc 0.5` give a curve for each class, called `class3/acc`."""
    columns = [one for one in template.columns if one.word != "counter" and one.role != "label"]
    if vocabulary.LOSSES & template.training_words or sum(not one.name for one in columns) > 1:
        columns = [one for one in columns if one.name]  # a bare number before a loss counts batches
    if not set(template.measures) - set(columns[:1]) or not columns or not _takes_turns(label := columns[0]):
        named = (one for one in template.measures if path and one.word not in ("none", "counter"))
        grouped = {one: replace(one, name=path + one.name, loose=True) for one in named}
        return [template.having([grouped.get(one, one) for one in template.columns]) if path else template]
    template = template.having([replace(one, role="label") if one is label else one for one in template.columns])
    word = vocabulary.label_word(label.name) or label.base or "row"
    parts = ((template.take(label.values == value), f"{path}{word}{value:g}/") for value in np.unique(label.values))
    return [inner for part in parts for inner in by_label(*part)]


def _takes_turns(label: Column) -> bool:
    """Whether a number goes through a few values again and again. An unknown word must show it by 0, 1, 2, 0, 1, 2."""
    if label.role != "unknown" or label.is_decimal or not (resets := np.count_nonzero(falls(label.values))):
        return False
    sizes = np.unique(label.values, return_counts=True)[1]
    if vocabulary.label_word(label.name) in vocabulary.INDEXES:
        return len(sizes) <= SAMPLED
    is_few = label.values.max() <= len(sizes) < COMPARED and np.ptp(sizes) <= 1 and label.total is None
    return bool(is_few and resets > 1) and label.word != "label" and share(changes(label.values)) > MOST


def by_rank(templates: list[Template]) -> tuple[list[Template], list[Template]]:
    """A template for each rank; and apart from those, the ranks that only print what the lowest does."""
    ranked = {one: one.records.ranks for one in templates if one.records.ranks is not None}
    lowest = {one.bases: ranks.min() for one, ranks in sorted(ranked.items(), key=lambda item: -item[1].min())}
    kept: list[Template] = []
    copies: list[Template] = []
    for one in templates:
        first = one.take(ranked[one] == lowest[one.bases]) if one in ranked else one
        kept += [first] * bool(len(first))
        for rank in np.unique(ranked[one][ranked[one] > lowest[one.bases]]) if one in ranked else []:
            other = Template(one.records.take(ranked[one] == rank), int(min(rank, _LAST_RANK)))
            shared = min(len(other), len(first))  # one rank may have been cut off a line later than another
            pairs = zip(other.measures, first.measures, strict=True)
            is_same = all(equal(own.values[:shared], theirs.values[:shared]).all() for own, theirs in pairs)
            (copies if is_same and 0 < shared >= len(other) - 1 else kept).append(other)
    return kept, copies
