"""Gives a split to lines that state none, from where they stand.

A line that names a split, such as `Validating...`, opens a section. The section lasts until the epoch changes,
another split is named or a training line returns.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from logbridge.inference.arrays import END, START, changes, falls, latest, merged, positions_of, share
from logbridge.inference.columns import Column, Template, epoch_changes
from logbridge.inference.thresholds import COMPARED, NEARBY, NEXT_LINE, RECURS
from logbridge.model.series import Bools, Ints

_SPLITS = (None, "val", "test", "eval")  # as numbers, so that 0 ends a section
_Sign = tuple[Ints, int, bool]  # lines that open a section, its split, and whether they give their own results


class _Sections:
    def __init__(self, signs: list[_Sign], trained: Ints) -> None:
        signs = sorted([(np.array([START]), 0, False), *signs], key=lambda sign: sign[1])
        self.starts, codes = merged((at, np.full(len(at), split + has_results / 2)) for at, split, has_results in signs)
        self.splits: Ints = codes.astype(np.int64)
        self.has_results: Bools = codes > self.splits
        # A section is closed if no training line is in it, or if it is ended before its own split comes again.
        self.is_closed: Bools = np.diff(np.searchsorted(trained, np.append(self.starts, END))) == 0
        ends = np.append(np.flatnonzero(self.splits == 0), len(codes))
        for own in (np.flatnonzero(self.splits == split) for split in range(len(_SPLITS))):
            self.is_closed[own] |= ends[np.searchsorted(ends, own)] <= np.append(own[1:], len(codes))


def in_sections(templates: list[Template]) -> list[Template]:
    """The templates, with unmarked rows that stand in an evaluation's section parted off as evaluation."""
    unmarked = list(filter(_is_unmarked, templates))
    scored = [one for one in templates if not one.is_eval and any(map(_is_score, one.measures))]
    main = max(scored, key=lambda one: len(one) * (10 if one.counters else 1), default=None)
    signs = [sign for one in templates if (sign := _sign_of(one, main))]
    if not unmarked or not any(split for _, split, _ in signs):
        return templates
    signs += [(epoch_changes(templates) - 1, 0, False), *((_new_steps(one, main) - 1, 0, False) for one in templates)]
    trained = (main or unmarked[0]).positions
    sections = _Sections(signs, trained)
    results = cache(lambda rank: positions_of(one.positions for one in scored if one.rank == rank))
    splits = {one: _answers(one, sections, results) for one in unmarked if _is_shared(one, main, sections)}
    if rest := [one for one in unmarked if one not in splits]:
        signs += [(one.positions[splits[one] == 0], 0, False) for one in scored if one in splits]
        sections = _Sections(signs, trained)
        splits |= {one: sections.splits[latest(sections.starts, one.positions)] for one in rest}
    stated = {(c.split, c.base) for one in templates if not _is_pass(one) for c in one.measures if not c.echo}
    return [part for one in templates for part in (_parted(one, splits[one], stated) if one in splits else [one])]


def _is_score(one: Column) -> bool:
    return not one.echo and one.takes_split and (one.word == "result" or (one.is_score and one.moves))


def _is_unmarked(template: Template) -> bool:
    is_marked = template.records.split or any(one.split or one.verbatim for one in template.measures)
    return not is_marked and any(_is_score(one) or (one.takes_split and one.is_decimal) for one in template.measures)


def _is_pass(template: Template) -> bool:
    """Whether the rows count through a data set again and again."""
    step = template.step
    return step is not None and (template.is_bar or share(np.diff(step.values, prepend=0) <= 0) > 0.02)


def _sign_of(template: Template, main: Template | None) -> _Sign | None:
    measures = template.measures
    named = [split for split in (template.records.split, *(one.split for one in measures)) if split]
    if not named or template.is_echo or not template.is_eval:
        return (template.positions, 0, False) if named and not template.is_echo else None
    is_prose = any(one.loose and one.name.count(" ") > 1 for one in measures)
    is_remark = is_prose or all(one.word in ("setting", "size") for one in measures)
    if measures and not (template.has_score or template.counters) and (is_remark or not template.records.split):
        return None  # the size of the test set, say
    # If training goes on between any two rows, it is a relaunch that sets their counter back.
    alternates = main is not None and len(template) > 1 and changes(latest(main.positions, template.positions)).all()
    is_pass = _is_pass(template) and (template.is_bar or not alternates)
    has_results = template.has_score or any(one.word == "other" and one.is_decimal and one.moves for one in measures)
    return template.positions, _SPLITS.index(named[-1]), has_results and not is_pass


def _new_steps(template: Template, main: Template | None) -> Ints:
    """Where a line such as `--- step 20 ---` opens a block, for training lines that have no step."""
    step = template.step
    if not main or main.step or template.measures or template.is_eval or template.is_bar or not step:
        return template.positions[:0]
    opening = template.positions[changes(step.values)][1:]
    return opening if step.word == "counter" and len(opening) < 2 * len(main) else opening[:0]


def _is_shared(template: Template, main: Template | None, sections: _Sections) -> bool:
    """Whether training prints a line too: it also comes outside evaluation, or its counter runs on through it."""
    at, step = latest(sections.starts, template.positions), template.step
    opens_blocks = not sections.splits[at[0]] and sections.has_results[at][sections.splits[at] > 0].all()
    if template is main or opens_blocks or share(sections.splits[at] == 0) > 0.1:
        return True
    crosses = np.diff(at) != 0
    if step is None or (step.moves and crosses.all() and not sections.has_results[at].any()):
        return False  # each row has a banner to itself
    rises = np.diff(step.values) > 0
    is_variant = main and main.step and main.step.name == step.name and template.bases & main.bases
    runs_on = rises[crosses].all() and share(rises & ~crosses) > 1 / 3
    return bool(runs_on or (main and is_variant and template.counts_like(main)))


def _answers(template: Template, sections: _Sections, results_of: Callable[[int | None], Ints]) -> Ints:
    """Each row's split, where training and evaluation print the same line, such as `loss: 0.5`.

    After `Validating...`, only the first such line, or the loop that it starts, is validation.
    """
    at = latest(sections.starts, template.positions)
    splits, is_first = sections.splits[at], changes(at)
    follows = is_first.all() and (template.positions - sections.starts[at] <= NEXT_LINE).all()
    if template.step is None and follows and len(template) > RECURS and changes(splits).all():
        return splits  # `acc` stands under `train loss`, and again under `val loss`
    if not splits[~sections.has_results[at]].any():
        return np.broadcast_to(np.int64(0), len(at))  # no banner waits for an answer
    firsts, group, section = np.flatnonzero(is_first), np.cumsum(is_first) - 1, at[is_first]
    results = results_of(template.rank)
    answers = results.searchsorted(template.positions[firsts]) == results.searchsorted(sections.starts[section])
    if template.step:
        # A counter that goes on from before the banner is training's. One that falls is a pass, until it falls again.
        change = np.diff(template.step.values, prepend=-np.inf)
        cycle = np.cumsum(change < 0)
        answers &= change[firsts] <= 0
        goes_on = (change[firsts] < 0)[group] & (cycle == cycle[firsts][group])
    else:
        is_alone, is_closed = np.diff(firsts, append=len(template)) == 1, sections.is_closed[section]
        if section[-1] == len(sections.starts) - 1:  # the log's end closes nothing
            is_closed[-1] = is_alone[-1] or (len(firsts) >= RECURS and is_closed[-3])
        answers |= is_alone & is_closed
        goes_on = is_closed[group]
    splits *= (answers & ~sections.has_results[section])[group] & (is_first | goes_on)
    # One banner among many training lines was probably no banner.
    splits *= np.count_nonzero(splits) > 1 or len(template) <= RECURS or bool(splits[-1])
    return splits


def _parted(template: Template, splits: Ints, stated: set[tuple[str | None, str]]) -> list[Template]:
    """Where another line says `val loss` outright, a bare `loss` is not validation's."""
    results = [one.base for one in template.measures if one.word == "result" and not template.step]
    rivals = [(), ("val", "eval"), ("test", "eval"), _SPLITS[1:]]
    splits = splits * np.array([not any((a, b) in stated for a in some for b in results) for some in rivals])[splits]
    found = np.unique(splits).tolist() if splits.any() else []
    return [template.take(splits == number).marked(_SPLITS[number]) for number in found] or [template]


def with_unmarked_passes(templates: list[Template]) -> list[Template]:
    """A shorter loop that prints like training's, once each time that that one has ended, is an evaluation."""
    counted = {one: one.step.total for one in templates if one.step and one.step.total is not None and not one.is_eval}
    lengths = {one: np.nanmax(total, initial=0) for one, total in counted.items() if _results(one)}
    epoch_lines = np.append(START, epoch_changes([one for one in templates if one not in lengths]))
    marked = {}
    for one in lengths if len(lengths) <= COMPARED else []:
        alike = (o for o in lengths if (o.is_bar, o.lead) == (one.is_bar, one.lead) and _results(one) <= _results(o))
        trained = np.append(START, positions_of(other.positions for other in alike if lengths[other] > lengths[one]))
        before, end = trained[latest(trained, one.positions)], one.positions[-1]
        # A loop that has an epoch's heading, or goes round more than once, is more training.
        is_training = epoch_lines[latest(epoch_lines, one.positions)] > before
        goes_round = falls(one.counters[-1].values) | (changes(one.epoch.values)[1:] if one.epoch else False)
        is_training[1:] |= goes_round & ~changes(before)[1:]
        if before[0] > START and _is_unmarked(one) and one.rank is None and not is_training.any():
            near = (other for other in templates if ((other.positions > end) & (other.positions <= end + NEARBY)).any())
            marked[one] = one.marked(next((c.split for o in near for c in o.measures if c.is_evaluation), "eval"))
    return [marked.get(one, one) for one in templates]


def _results(template: Template) -> set[str]:
    return {one.base for one in template.measures if one.word == "result"}
