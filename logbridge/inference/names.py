"""The fourth pass: gives each curve of a run a name of its own.

Where several want one name, each takes the fewest words that tell it from the others: `val/cifar/acc`, `val/svhn/acc`.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable

from logbridge.inference.columns import is_evaluation
from logbridge.inference.curves import Curve
from logbridge.inference.headings import Headings
from logbridge.inference.printed_names import NUMBERED_SET, tidy
from logbridge.inference.thresholds import COMPARED, RECURS
from logbridge.model import vocabulary

_WORD = re.compile(r"[^\W_](?:[\w@.+-]*[^\W_])?")
_PREFIXES = ("train/", "val/", "test/", "eval/")
_FILLERS = vocabulary.word_set("on of the for in at with and set results result")


def name_curves(curves: list[Curve], headings: Headings, as_printed: bool) -> tuple[dict[str, Curve], list[str]]:
    """The curves by name, in the order of the log; and the names that had to be numbered."""
    evaluated = {curve.base for curve in curves if is_evaluation(curve.column.split) and len(curve) > 1}
    wanting: defaultdict[str, list[Curve]] = defaultdict(list)
    for curve in sorted(curves, key=_claim):
        rank = "" if curve.template.rank is None else f"rank{curve.template.rank}/"
        wishes = [tidy(curve.column.name)] if as_printed else _wishes(curve, evaluated)
        name, *others = (rank + (wish or "value") for wish in wishes)
        if not (rivals := wanting[name]):
            rivals.append(curve)
        elif not any(map(curve.repeats, rivals[:COMPARED])):
            wanting[_by_kind(name, others, curve, rivals[0])].append(curve)

    named = {name: group[0] for name, group in wanting.items() if len(group) == 1}
    numbered, copies = [], Counter[str]()
    for name, group in wanting.items():
        for curve, wish in zip(group, _by_context(name, group, headings), strict=True) if len(group) > 1 else []:
            free = wish
            while free in named:
                copies[wish] += 1
                free = f"{wish}_{copies[wish] + 1}"
            named[free] = curve
            numbered += [free] * (free != wish)
    return dict(
        sorted(named.items(), key=lambda one: (one[1].base == "epoch", one[1].positions[0], one[1].column.slot))
    ), numbered


def _claim(curve: Curve) -> tuple[bool, bool, bool, int]:
    """A curve comes before a lone point, and one that states its split before one that does not."""
    is_unmarked = curve.column.split is None and not curve.column.verbatim
    return len(curve) == 1, is_unmarked, not curve.template.is_eval, curve.template.rank or 0


def _wishes(curve: Curve, evaluated: set[str]) -> list[str]:
    """The names that a curve would like, the best first."""
    column, base = curve.column, curve.base
    if column.verbatim or not base:
        return [base or tidy(column.name)]
    if column.split:
        return [f"{column.split}/{base}"]
    beside = curve.template.training_words
    is_training = curve.rows.is_stepwise or not beside.isdisjoint(vocabulary.LOSSES)
    if not is_training and not beside.isdisjoint(vocabulary.DETECTION_SCORES) and column.word != "resource":
        return [f"val/{base}", base]
    may_score = vocabulary.is_score(base) or (is_training and column.is_decimal and column.word != "resource")
    has_twin = base.removesuffix("_avg") in evaluated and may_score
    is_result = has_twin or vocabulary.has_word(base, vocabulary.LOSSES | vocabulary.ACCURACIES)
    if is_result and (is_training or (has_twin and len(curve) > 1)) and "/" not in base:
        return [f"train/{base}", base]
    return [base]


def _by_kind(name: str, wishes: list[str], curve: Curve, rival: Curve) -> str:
    """The name of a curve that is a closing value or an epoch's mean of its rival, or that only guessed its split."""
    if len(curve) == 1 < len(rival) and curve.positions[0] > rival.positions[-1]:
        is_unplaced = curve.column.split is None and not curve.template.counters  # it may as well be a test's
        return f"{name.replace('train/', '', is_unplaced)}_final"
    if rival.column.split and wishes:
        return wishes[0]
    is_named_loop = (
        curve.rows.is_stepwise
        and not curve.template.epoch
        and curve.template.records.lead != rival.template.records.lead
    )
    is_coarser = rival.rows.is_stepwise > curve.rows.is_stepwise or (
        len(rival) > 1.5 * len(curve) and not is_named_loop
    )
    return f"{name}_epoch" if is_coarser and not curve.rows.heading else name


def _by_context(name: str, group: list[Curve], headings: Headings) -> list[str]:
    """From the words on each curve's line, else the heading above it, else the name before its own."""

    def neighbour(curve: Curve) -> str:
        before = [one.name for one in curve.template.measures[:COMPARED] if one.slot < curve.column.slot]
        return before[-1] if before else ""

    sources: list[tuple[Callable[[Curve], str], int]] = [
        (lambda one: f"{_numbered_set(one)} {one.template.records.lead} {one.rows.heading}", 1),
        (lambda one: headings.above(one.positions[0]), 0),
        (neighbour, 0),
    ]
    split, slash, base = name.partition("/") if name.startswith(_PREFIXES) else ("", "", name)
    known = vocabulary.words(name) | _FILLERS | (vocabulary.SPLITS.keys() - vocabulary.SECOND_SETS if split else set())
    best = [""] * len(group)
    for text_of, may_lack in sources:
        words = [
            [
                (not split and vocabulary.SPLITS.get(word.lower())) or tidy(word)
                for word in _WORD.findall(text_of(curve))
            ]
            for curve in group
        ]
        shared = set(words[0]).intersection(*words)
        words = [[w for w in own if w not in shared and w.lower() not in known] for own in words]
        for length in range(1, RECURS + 1):
            contexts = ["_".join(own[:length]) for own in words]
            if len(set(contexts)) > len(set(best)) and contexts.count("") <= may_lack * len(group):
                best = contexts

    return [f"{split}{slash}{context}/{base}" if context else name for context in best]


def _numbered_set(curve: Curve) -> str:
    """The `valid_1` of a boosting library's `valid_1 auc`."""
    found = NUMBERED_SET.match(curve.column.name)
    return found[0] if found else ""
