"""Parts rows that look alike and are about different things: loops, classes or processes."""

from dataclasses import replace

import numpy as np

from logbridge.inference.arrays import changes, equal, falls, share
from logbridge.inference.columns import Column, Template
from logbridge.inference.thresholds import COMPARED, MOST, RECURS, SAMPLED
from logbridge.model import vocabulary

_MOST_LOOPS = 8
_LAST_RANK = 2**53  # stands for any beyond, infinity included


def by_length(template: Template) -> list[Template]:
    """Counts out of different totals that take turns, as a training and an evaluation bar do, are different loops."""
    counter = next((column for column in reversed(template.columns) if column.total is not None), None)
    if counter is None or counter.total is None or counter.word == "label":
        return [template]
    count, total = counter.values, counter.total
    is_turn = changes(total)
    firsts = np.flatnonzero(is_turn)
    distinct = np.unique(total[firsts])
    if len(firsts) == 1 or len(distinct) > _MOST_LOOPS or np.isnan(distinct).any():
        return [template]
    # Loops take turns more often than runs do, or else one goes on where it left off.
    goes_on = len(firsts) > len(distinct) and (count[firsts[1:]] > count.min() + 1).any()
    if len(firsts) < RECURS * len(distinct) and not goes_on:
        # A shorter loop that runs once, to its end, is a test after training. A full bar may be drawn twice.
        goes_round = np.logical_or.reduceat(np.append(False, falls(count)) & ~is_turn, firsts)
        ends = np.add.reduceat(count == total, firsts, dtype=np.int64)
        is_test = (np.diff(total[firsts], prepend=0) < 0) & ~goes_round & (ends > 0) & (ends <= 2)
        rows = is_test[np.cumsum(is_turn) - 1] & (vocabulary.counter_word(counter.name) not in vocabulary.EPOCHS)
        return [template.take(~rows), template.take(rows)] if rows.any() else [template]
    # An epoch's short last batch may scale the count and the total alike.
    is_short = is_turn & np.append(is_turn[1:], True) & (count < total) & (count > 0.9 * total)
    if is_short.sum() >= len(firsts) // 2:
        full = np.full(len(total), total.max())
        mended = replace(counter, values=np.where(is_short, full - 1, count), total=full)
        return [template.having([mended if column is counter else column for column in template.columns])]
    return [template.take(total == length) for length in distinct]


def by_label(template: Template, depth: int = 0) -> list[Template]:
    """Lines such as `class 3 acc 0.5` give a curve for each class, called `class3/acc`."""
    named = [column for column in template.columns if column.word not in ("none", "counter") and column.role != "label"]
    # A bare number before a loss counts batches.
    is_listing = len(named) == len(template.columns) - 1 and not vocabulary.LOSSES & template.training_words
    label = next(iter(template.columns if is_listing and not template.columns[0].name else named), None)
    if label is None or not set(template.measures) - {label} or not _takes_turns(label):
        return [template]

    def part(value: float) -> Template:
        rows = template.take(label.values == value)
        prefix = f"{vocabulary.label_word(label.name) or label.base or 'row'}{value:g}/"
        columns = [
            replace(one, role="label")
            if one.slot == label.slot
            else one
            if one.word in ("none", "counter", "label")
            else replace(one, name=_under(prefix, one.name, depth), loose=True)
            for one in rows.columns
        ]
        return rows.having(columns)

    return [inner for value in np.unique(label.values) for inner in by_label(part(value), depth + 1)]


def _under(prefix: str, name: str, depth: int) -> str:
    *outer, rest = name.split("/", depth)
    return "/".join([*outer, prefix + rest])


def _takes_turns(label: Column) -> bool:
    """Whether a number goes through a few values again and again. An unknown word must show it by 0, 1, 2, 0, 1, 2."""
    if label.role != "unknown" or label.is_decimal or label.values.min() < 0 or not falls(label.values).any():
        return False
    if vocabulary.label_word(label.name) in vocabulary.INDEXES:
        return len(np.unique(label.values)) <= SAMPLED
    values = label.values[:SAMPLED]
    is_next = (np.diff(values) == 1) | (values[1:] == values.min())
    sizes = np.unique(values, return_counts=True)[1]
    is_few = values.min() <= 1 and values.max() < COMPARED and label.total is None and np.ptp(sizes) <= 1
    return (
        label.word in ("other", "none")
        and is_few
        and falls(values).sum() >= RECURS - 1
        and share(is_next & changes(values)[1:]) > MOST
    )


def by_rank(templates: list[Template]) -> tuple[list[Template], list[Template]]:
    """A template for each rank; and apart from those, the ranks that only print what the lowest does."""
    lowest: dict[frozenset[str], float] = {}
    for one in templates:
        if one.records.ranks is not None:
            lowest[one.bases] = min(lowest.get(one.bases, np.inf), one.records.ranks.min())
    kept: list[Template] = []
    copies: list[Template] = []
    for one in templates:
        ranks = one.records.ranks
        if ranks is None or (ranks == lowest[one.bases]).all():
            kept.append(one)
            continue
        first = one.take(ranks == lowest[one.bases])
        kept += [first] * bool(len(first))
        for rank in np.unique(ranks[ranks > lowest[one.bases]]):
            other = replace(one.take(ranks == rank), rank=int(min(rank, _LAST_RANK)))
            (copies if _adds_nothing(other, first) else kept).append(other)
    return kept, copies


def _adds_nothing(template: Template, lowest: Template) -> bool:
    """One rank may have been cut off a line later than another."""
    shared = min(len(template), len(lowest))
    pairs = zip(template.measures, lowest.measures, strict=True)
    is_same = all(equal(own.values[:shared], other.values[:shared]).all() for own, other in pairs)
    return shared > 0 and len(template) <= shared + 1 and is_same
