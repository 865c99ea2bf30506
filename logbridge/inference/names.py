"""The fourth pass: gives each curve of a run a name of its own.

Where several want one name, each takes the fewest words that tell it from the others: `val/cifar/acc`, `val/svhn/acc`.
"""

import re
from collections import Counter, defaultdict

from logbridge.inference.curves import Curve
from logbridge.inference.headings import Headings
from logbridge.inference.printed_names import NUMBERED_SET, tidy
from logbridge.inference.thresholds import COMPARED, RECURS
from logbridge.knowledge import vocabulary
from logbridge.knowledge.vocabulary import ACCURACIES, DETECTION_SCORES, LOSSES, SECOND_SETS, SPLITS

_WORD = re.compile(r"(?<![\w@./+-])[^\W_](?:[\w@+-]{0,30}[^\W_])?(?![\w@/+-]|\.\w)")  # no part of a path
_SPLIT = re.compile(r"(?:(?:train|val|test|eval)/)?")
_FILLERS = vocabulary.word_set("on of the for in at with and set results result")


def name_curves(curves: list[Curve], headings: Headings, as_printed: bool) -> tuple[dict[str, Curve], list[str]]:
    """The curves by name, and the names that had to be numbered."""
    evaluated = {curve.base for curve in curves if curve.column.is_evaluation and len(curve) > 1}
    wanting: defaultdict[str, list[Curve]] = defaultdict(list)
    for curve in sorted(curves, key=_claim):
        rank = "" if curve.rows.template.rank is None else f"rank{curve.rows.template.rank}/"
        wishes = [tidy(curve.column.name)] if as_printed else _wishes(curve, evaluated)
        name, *others = (rank + (wish or "value") for wish in wishes)
        if not (twin := next(filter(curve.repeats, (rivals := wanting[name])[:COMPARED]), None)):
            wanting[_by_kind(name, others, curve, rivals[0]) if rivals else name].append(curve)
        elif len(curve) == len(twin) and curve.rounding < twin.rounding:
            rivals[rivals.index(twin)] = curve
    named, numbered, copies = {}, [], Counter[str]()
    for name, group in sorted(wanting.items(), key=lambda item: len(item[1])):
        for curve, wish in zip(group, _by_context(name, group, headings) if group[1:] else [name], strict=False):
            free = wish
            while free in named:
                copies[wish] += 1
                free = f"{wish}_{copies[wish] + 1}"
            named[free] = curve
            numbered += [free] * (free != wish)
    order = {name: (one.base == "epoch", one.positions[0], one.column.slot) for name, one in named.items()}
    return {name: named[name] for name in sorted(order, key=order.__getitem__)}, numbered


def _claim(curve: Curve) -> tuple[bool, bool, bool]:
    """A curve comes before a lone point, and one that states its split before one that does not."""
    return len(curve) == 1, not (curve.column.split or curve.column.verbatim), not curve.rows.template.is_eval


def _wishes(curve: Curve, evaluated: set[str]) -> list[str]:
    """The names that a curve would like, the best first."""
    column, base, beside = curve.column, curve.base, curve.rows.template.training_words
    if column.verbatim or not base or column.split:
        return [f"{column.split}/{base}" if base and not column.verbatim else base or tidy(column.name)]
    is_training = curve.rows.is_stepwise or not beside.isdisjoint(LOSSES)
    if not is_training and not beside.isdisjoint(DETECTION_SCORES) and column.word != "resource":
        return [f"val/{base}", base]
    may_score = vocabulary.is_score(base) or (is_training and column.is_decimal and column.word != "resource")
    has_twin = may_score and base.removesuffix("_avg") in evaluated and (is_training or len(curve) > 1)
    is_result = has_twin or (is_training and vocabulary.has_word(base, LOSSES | ACCURACIES))
    return [f"train/{base}", base] if is_result and "/" not in base else [base]


def _by_kind(name: str, wishes: list[str], curve: Curve, rival: Curve) -> str:
    """The name of a curve that is a closing value or an epoch's mean of its rival, or that only guessed its split."""
    own, theirs = curve.rows, rival.rows
    if len(curve) == 1 < len(rival) and curve.positions[0] > rival.positions[-1]:
        is_unplaced = curve.column.split is None and not own.template.counters  # it may as well be a test's
        return f"{name.replace('train/', '', is_unplaced)}_final"
    if rival.column.split and wishes:
        return wishes[0]
    has_own_lead = own.template.lead != theirs.template.lead
    is_own_loop = own.heading or (own.is_stepwise and not own.template.epoch and has_own_lead)
    is_coarser = theirs.is_stepwise > own.is_stepwise or len(rival) > 1.5 * len(curve)
    return f"{name}_epoch" if is_coarser and not is_own_loop else name


def _by_context(name: str, group: list[Curve], headings: Headings) -> list[str]:
    """From the words on each curve's line; else from the heading above each, or the name before each."""
    on_line = [" ".join([*NUMBERED_SET.findall(c.column.name), c.rows.template.lead, c.rows.heading]) for c in group]
    before = [c.rows.template.columns[c.column.slot - 1] if c.column.slot > 0 else None for c in group]
    neighbours = [one.name if one and not one.loop else "" for one in before]
    split = _SPLIT.findall(name)[0]
    known = vocabulary.words(name) | _FILLERS | (SPLITS.keys() - SECOND_SETS if split else set())
    best = [""] * len(group)
    for texts in on_line, [headings.above(curve.positions[0]) for curve in group], neighbours:
        words = [[(not split and SPLITS.get(w.lower())) or tidy(w) for w in _WORD.findall(text)] for text in texts]
        shared = set(words[0]).intersection(*words)
        telling = [[word for word in own if word not in shared and word.lower() not in known] for own in words]
        for length in range(1, RECURS + 1):
            contexts = ["_".join(own[:length]) for own in telling]
            if len(set(contexts)) > len(set(best)) and (all(contexts) or texts is on_line):
                best = contexts
    return [f"{split}{context}/{name.removeprefix(split)}" if context else name for context in best]
