"""Gives a split to lines that state none, from where they stand.

A line that names a split, such as `Validating...`, opens a section. The section lasts until the epoch changes,
another split is named or a training line returns.
"""

from functools import cache

import numpy as np

from logbridge.inference.arrays import END, START, changes, falls, latest, merged, share
from logbridge.inference.columns import Column, Template, epoch_changes, is_evaluation
from logbridge.inference.thresholds import COMPARED, NEARBY, NEXT_LINE, RECURS
from logbridge.model import vocabulary
from logbridge.model.run import Bools, Ints

_SPLITS = (None, "val", "test", "eval")  # as numbers, so that 0 ends a section
_Sign = tuple[Ints, int, bool]
"""Lines that open a section, its split, and whether they give their own results."""


class _Sections:
    def __init__(self, signs: list[_Sign]) -> None:
        positions, splits, has_results = zip((np.array([START]), 0, False), *signs, strict=True)
        sizes = list(map(len, positions))
        order = np.lexsort((np.repeat(splits, sizes), np.concatenate(positions)))
        self.starts: Ints = np.concatenate(positions)[order]
        self.splits: Ints = np.repeat(splits, sizes)[order]
        self.has_results: Bools = np.repeat(has_results, sizes)[order]
        # A section has a marked end if training is named, or the epoch changes, before its own split comes again.
        self.is_closed = np.ones(len(order), bool)
        ends = np.append(np.flatnonzero(self.splits == 0), len(order))
        for split in range(1, len(_SPLITS)):
            own = np.flatnonzero(self.splits == split)
            self.is_closed[own] = ends[np.searchsorted(ends, own)] <= np.append(own[1:], len(order))

    def of(self, template: Template) -> Ints:
        return latest(self.starts, template.positions)


def in_sections(templates: list[Template]) -> list[Template]:
    """The templates, with unmarked rows that stand in an evaluation's section parted off as evaluation."""
    unmarked = [one for one in templates if _is_unmarked(one)]
    scored = [one for one in templates if not one.is_eval and any(map(_is_score, one.measures))]
    main = max(scored, key=lambda one: len(one) * (10 if one.counters else 1), default=None)
    signs = [sign for one in templates if (sign := _sign_of(one, main))]
    if not unmarked or not any(split for _, split, _ in signs):
        return templates
    signs += [(epoch_changes(templates) - 1, 0, False), *((_new_steps(one, main) - 1, 0, False) for one in templates)]
    sections = _Sections(signs)

    @cache
    def results(rank: int | None) -> Ints:
        return np.sort(np.concatenate([[START], *(one.positions for one in scored if one.rank == rank)]))

    shared = [one for one in unmarked if _training_prints(one, main, sections)]
    splits = {one: _answers(one, sections, results(one.rank), (main or one).positions) for one in shared}
    sections = _Sections([*signs, *((one.positions[splits[one] == 0], 0, False) for one in scored if one in splits)])
    splits = {one: sections.splits[sections.of(one)] for one in unmarked} | splits
    stated = {
        (one.split, one.base) for some in templates if not _is_pass(some) for one in some.measures if not one.echo
    }
    return [part for one in templates for part in (_parted(one, splits[one], stated) if one in splits else [one])]


def _is_score(one: Column) -> bool:
    return not one.echo and one.takes_split and (one.word == "result" or (one.is_score and one.moves))


def _is_unmarked(template: Template) -> bool:
    if template.records.split or any(one.split or one.verbatim for one in template.measures):
        return False
    return any(_is_score(one) or (one.takes_split and one.is_decimal) for one in template.measures)


def _is_pass(template: Template) -> bool:
    """Whether the rows count through a data set again and again."""
    step = template.step
    return step is not None and (template.records.bar or share(np.diff(step.values, prepend=0) <= 0) > 0.02)


def _sign_of(template: Template, main: Template | None) -> _Sign | None:
    measures = template.measures
    named = [split for split in (template.records.split, *(one.split for one in measures)) if split]
    if not named or template.is_echo:
        return None
    if not template.is_eval:
        return template.positions, 0, False
    is_prose = any(one.loose and one.name.count(" ") > 1 for one in measures)
    is_settings = all(one.word in ("setting", "size") or vocabulary.is_setting(one.name) for one in measures)
    if measures and not (
        template.has_score or template.counters or (template.records.split and not is_settings and not is_prose)
    ):
        return None  # the size of the test set, say
    # If training goes on between any two rows, it is a relaunch that sets their counter back.
    alternates = main is not None and len(template) > 1 and np.diff(latest(main.positions, template.positions)).all()
    is_pass = _is_pass(template) and (template.records.bar or not alternates)
    return template.positions, _SPLITS.index(named[-1]), template.has_score and not is_pass


def _new_steps(template: Template, main: Template | None) -> Ints:
    """Where a line such as `--- step 20 ---` opens a block, for training lines that have no step."""
    step = template.step
    if main is None or main.step or template.measures or template.is_eval or template.records.bar or not step:
        return template.positions[:0]
    opening = template.positions[changes(step.values)][1:]
    return opening if step.word == "counter" and len(opening) < 2 * len(main) else opening[:0]


def _training_prints(template: Template, main: Template | None, sections: _Sections) -> bool:
    """Whether a line also comes outside evaluation's sections, or its counter runs on through them."""
    at, step = sections.of(template), template.step
    if template is main or share(sections.splits[at] == 0) > 0.1:
        return True
    if not sections.splits[at[0]] and sections.has_results[at][sections.splits[at] > 0].all():
        return True  # it opens each block, and so follows the last block's evaluation
    crosses = np.diff(at) != 0
    if step is None or (step.moves and crosses.all() and not sections.has_results[at].any()):
        return False  # each row has a banner to itself
    if (
        main
        and main.step
        and main.step.name == step.name
        and template.counts_like(main)
        and template.bases & main.bases
    ):
        return True
    rises = np.diff(step.values) > 0
    return bool(rises[crosses].all() and np.count_nonzero(rises & ~crosses) > len(template) / 3)


def _answers(template: Template, sections: _Sections, results: Ints, trained: Ints) -> Ints:
    """Each row's split, where training and evaluation print the same line, such as `loss: 0.5`.

    After `Validating...`, only the first such line, or the loop that it starts, is validation.
    """
    at = sections.of(template)
    splits: Ints = sections.splits[at]
    follows = (template.positions - sections.starts[at] <= NEXT_LINE).all() and changes(at).all()
    if template.step is None and follows and len(template) > RECURS and changes(splits).all():
        return splits  # `acc` stands under `train loss`, and again under `val loss`
    is_first = changes(at)
    firsts, group = np.flatnonzero(is_first), np.cumsum(is_first) - 1
    section = at[firsts]
    is_next = np.searchsorted(results, template.positions[firsts]) == np.searchsorted(results, sections.starts[section])
    if template.step:
        # A counter that goes on from before the banner is training's. One that falls is a pass, until it falls again.
        change = np.diff(template.step.values, prepend=-np.inf)
        cycle = np.cumsum(change < 0)
        answers = is_next & (change[firsts] <= 0)
        goes_on = (change[firsts] < 0)[group] & (cycle == cycle[firsts][group])
    else:
        is_alone, is_closed = np.diff(firsts, append=len(template)) == 1, sections.is_closed[section]
        is_closed |= np.diff(np.searchsorted(trained, np.append(sections.starts, END)))[section] == 0
        if section[-1] == len(sections.starts) - 1:  # the log's end closes nothing
            is_closed[-1] = is_alone[-1] or (len(firsts) >= RECURS and is_closed[-3])
        answers = is_next | (is_alone & is_closed)
        goes_on = is_closed[group]
    splits *= (answers & ~sections.has_results[section])[group] & (is_first | goes_on)
    # One banner among many training lines was probably no banner.
    splits *= np.count_nonzero(splits) > 1 or len(template) <= RECURS or bool(splits[-1])
    return splits


def _parted(template: Template, splits: Ints, stated: set[tuple[str | None, str]]) -> list[Template]:
    """Where another line says `val loss` outright, a bare `loss` is not validation's."""
    if template.step is None:
        results = [one.base for one in template.measures if one.word == "result"]
        rivals = [(), ("val", "eval"), ("test", "eval"), _SPLITS[1:]]
        splits = (
            splits * np.array([not any((a, b) in stated for a in some for b in results) for some in rivals])[splits]
        )
    if not splits.any():
        return [template]
    return [template.take(splits == number).marked(_SPLITS[number]) for number in np.unique(splits).tolist()]


def with_unmarked_passes(templates: list[Template]) -> list[Template]:
    """A shorter loop that prints like training's, once each time that that one has ended, is an evaluation."""
    loops = [one for one in templates if _length(one) and _results(one) and not one.is_eval]
    if not 1 < len(loops) <= COMPARED:
        return templates
    epoch_lines = np.append(START, epoch_changes([one for one in templates if one not in loops]))
    passes = {one for one in loops if _follows_training(one, loops, epoch_lines)}
    return [one.marked(_split_after(one, templates)) if one in passes else one for one in templates]


def _length(template: Template) -> float:
    step = template.step
    return 0 if step is None or step.total is None else float(np.nanmax(step.total, initial=0))


def _results(template: Template) -> set[str]:
    return {one.base for one in template.measures if one.word == "result"}


def _follows_training(template: Template, loops: list[Template], epoch_lines: Ints) -> bool:
    look = template.records.bar, template.records.lead
    alike = [
        one for one in loops if (one.records.bar, one.records.lead) == look and _results(template) <= _results(one)
    ]
    trained, _ = merged((one.positions, one.positions) for one in alike if _length(one) > _length(template))
    if not _is_unmarked(template) or template.rank is not None or not (trained[:1] < template.positions[0]).any():
        return False
    before = trained[latest(trained, template.positions)]
    # A loop that has an epoch's heading, or goes round more than once, is more training.
    has_heading = epoch_lines[latest(epoch_lines, template.positions)] > before
    goes_round = falls(template.counters[-1].values) | (changes(template.epoch.values)[1:] if template.epoch else False)
    return not (has_heading.any() or (goes_round & ~changes(before)[1:]).any())


def _split_after(template: Template, templates: list[Template]) -> str:
    """That of a result stated right after the last pass."""
    end = template.positions[-1]
    near = [other for other in templates if ((other.positions > end) & (other.positions <= end + NEARBY)).any()]
    return next((one.split for other in near for one in other.measures if is_evaluation(one.split)), None) or "eval"
