"""The second pass: weighs each reset, to tell a new run from a resume and from the next turn of an outer loop."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from logbridge.inference.arrays import changes, interval, merged, share
from logbridge.inference.columns import Column, Template
from logbridge.inference.loops import Loops, spread
from logbridge.inference.resets import find_resets, reopenings
from logbridge.inference.settings import restated_settings
from logbridge.inference.thresholds import MOST, RECURS, SAMPLED, SHORTEST_PAUSE
from logbridge.knowledge.vocabulary import REPEATS, STAGES, label_word
from logbridge.model import limits
from logbridge.model.observations import Observations
from logbridge.model.options import ReadOptions
from logbridge.model.plan import ResetDecision, Verdict
from logbridge.model.series import Bools, Floats, Ints

_Sign = tuple[int, str, Bools | bool]  # a weight, its words, and at which resets it holds
_AT_START, _PART_WAY = ("the counter is back at its start", 3), ("the counter goes back part of the way", -6)
_FAR_BACK = 1000  # a counter that falls by this factor has started again
_UNPRINTED = 50  # print intervals that may pass before a run's first step is printed, as in a warm-up


@dataclass(frozen=True)
class Launches:
    """A run is a launch and those that resume it."""

    loops: Loops
    firsts: Ints  # the first training row of each launch
    begins_run: Bools
    restated: Ints  # the positions where settings are stated again
    repeats: dict[str, Floats]  # the fold, seed or trial at each training row
    decisions: dict[int, ResetDecision]  # by the training row after the reset


def find_launches(
    loops: Loops, training: list[Template], templates: list[Template], said: Observations, options: ReadOptions
) -> Launches:
    restated, paused = restated_settings(said.params, loops.positions), _pauses(training)
    kinds = ("resume",), ("finished",), ("error", "cancelled")
    resumes, finishes, stops = ([mark.position for mark in said.marks if mark.kind in some] for some in kinds)
    turns = [loops.positions[changes(values)] for values in _repeats(loops, templates).values()]
    forced = [loops.positions] if options.split_runs else []
    breaks = np.concatenate([restated, *turns, *reopenings(loops, said.headings), stops, paused, resumes, *forced])
    loops, rows = find_resets(loops, breaks.astype(np.int64) if loops.outermost else restated, training)
    limits.check_runs(len(rows) + 1)

    def after(positions: Ints | list[int]) -> Bools:
        return loops.gaps_with(positions)[rows - 1]

    repeats = _repeats(loops, templates)
    is_back, carries_on = _loss_levels(training, loops.positions[rows])
    peaks = (loops.outermost.values if loops.outermost else loops.positions)[np.append(rows - 1, -1)]
    has_phases = len({one.counters[0].name for one in training if one.counters}) > 1
    is_cycle = (after([one.positions[0] for one in training]) & has_phases) | (np.ptp(peaks[: max(2, len(rows))]) == 0)
    only_ends_finish = loops.gaps_with(finishes).sum() == after(finishes).sum()  # not `Training done` after each epoch
    has_finished = after(finishes) & ~after(resumes) & only_ends_finish
    moves_on = len(rows) > 0 and _outer_turns(loops, rows, templates)
    # A reset begins a new run if the weights of its signs add up to more than zero.
    signs: list[_Sign] = [
        (20, "the fold, seed or trial changes", np.any([changes(values)[rows] for values in repeats.values()], axis=0)),
        (11, "training had finished, and nothing speaks of resuming", has_finished),
        (5, "the loss is back at its starting level", is_back),
        (2, "the settings are printed again", after(restated)),
        (2, "other lines are printed before the epochs start again", _interludes(loops)[rows - 1] & ~after(restated)),
        (2, "a long time passes", after(paused)),
        (1, "the job had crashed or been stopped", after(stops)),
        (-2, "the log speaks of resuming", after(resumes)),
        (-2, "the loss carries on", carries_on | (~is_back & is_cycle & (share(carries_on) > 0.5))),
        (-2, "the counter goes equally far each time, or another counter takes over", is_cycle),
        (-11, "an outer loop, such as a stage or a round, moves on", moves_on),
        (100, "--split-runs was given", options.split_runs),
    ]
    decisions = dict(zip(rows.tolist(), _weighed(loops, rows, signs, training), strict=True))
    firsts = np.array([0, *(row for row, one in decisions.items() if one.verdict != "counted on")])
    begins_run = np.array([not row or decisions[row].verdict == "new run" for row in firsts.tolist()])
    for row in firsts[begins_run][1:].tolist() if options.single_run else []:
        decisions[row] = replace(decisions[row], verdict="counted on", evidence={"--single-run was given": -100})
    return Launches(loops, firsts, begins_run, restated, repeats, decisions)


def _weighed(loops: Loops, rows: Ints, signs: list[_Sign], training: list[Template]) -> Iterator[ResetDecision]:
    counter, origin = loops.outermost, 0
    numbered = ((one.positions, at) for one in training if len(rows) and (at := one.records.lines) is not None)
    stated, lines = merged(numbered)
    for number, row in enumerate(rows.tolist()):
        at_start = counter is None or _is_at_start(counter, loops.step, row, origin)
        evidence = dict([_AT_START if at_start else _PART_WAY])
        evidence |= {words: weight for weight, words, holds in signs if np.broadcast_to(holds, len(rows))[number]}
        verdict: Verdict = "new run" if sum(evidence.values()) > 0 else "counted on" if at_start else "resumed"
        origin = row if verdict == "new run" else origin
        line = int(lines.take(np.searchsorted(stated, loops.positions[row]), mode="clip")) if len(lines) else None
        before, after = counter.values[row - 1 : row + 1].tolist() if counter else (None, None)
        yield ResetDecision(line, counter.name if counter else "", before, after, verdict, evidence)


def _is_at_start(outer: Column, step: Column | None, row: int, origin: int) -> bool:
    """Whether a row is back where its run began. A log that begins at epoch 131 began in the midst of a run."""
    counts, usual = outer.values, interval(outer.values[:SAMPLED])
    # A launch that prints at another interval, or at random steps, starts from another count.
    is_first_print = counts[row] <= max(1.05 * interval(counts[row : row + SAMPLED]), counts[row - 1] / _FAR_BACK)
    if is_first_print and counts[origin] > 0 and step in (None, outer) and counts[row] not in counts[origin:row]:
        return True
    if step and (outer is step or counts[row] == counts[row - 1]) and step.values[row] > max(step.values[origin], 1):
        return False
    return bool(counts[row] <= (_UNPRINTED * usual if outer is step else min(counts[origin], max(2, 2 * usual))))


def _at_training_rows(column: Column, template: Template, loops: Loops) -> Floats:
    """A line such as `Fold 2` comes before its training rows, and `Fold 2 scored 0.9` after."""
    return spread(column, template.positions, loops.positions, ahead=template.positions[0] > loops.positions[0]).values


def _repeats(loops: Loops, templates: list[Template]) -> dict[str, Floats]:
    """The fold, seed or trial at each training row. A number that changes from row to row is none."""
    found = [
        (word, _at_training_rows(column, one, loops))
        for one in sorted(templates, key=lambda one: -one.positions[0])
        for column in one.columns
        if (word := label_word(column.name)) and word in REPEATS
        if column.is_whole and column.moves and not one.is_echo
    ]
    found.sort(key=lambda one: np.count_nonzero(changes(one[1])))
    return {word: values for word, values in found if share(changes(values)) <= 0.5}


def _outer_turns(loops: Loops, rows: Ints, templates: list[Template]) -> Bools | bool:
    """At which resets a stage, task or round goes up by one, if it does so at most of them and hardly anywhere else."""
    inner = loops.outermost and loops.outermost.counter_word
    for template, column in ((one, column) for one in templates for column in one.columns if column.moves):
        if label_word(column.name) in STAGES or (column.loop and column.counter_word not in (None, "epoch", inner)):
            turns: Bools = np.diff(_at_training_rows(column, template, loops)) == 1
            if share(turns[rows - 1]) >= MOST and turns.sum() <= turns[rows - 1].sum() + 1:
                return turns[rows - 1]
    return False


def _loss_levels(training: list[Template], resets: Ints) -> tuple[Bools, Bools]:
    """After which resets the loss is back where the log began, and after which it carries on from where it was."""
    is_back, carries_on = np.zeros((2, len(resets)), bool)
    scores = [one for one in training[0].measures if len(resets) and one.takes_split]
    loss = sorted(scores, key=lambda one: ("loss" not in one.name.lower(), not one.is_result))[:1]
    namesakes = (
        [(one.positions, c.values) for c in one.measures if loss and c.name == loss[0].name] for one in training
    )
    stated, values = merged(some[0] for some in namesakes if some)
    for number, (first, row) in enumerate(pairwise([0, *np.searchsorted(stated, resets).tolist()])):
        if row - first >= RECURS and row < len(values):
            width = min(max((row - first) // 10, 1), 10)
            start, before, after = (np.median(values[at : at + width]) for at in (0, row - width, row))
            noise, fall = np.median(np.abs(np.diff(values[first:row][-10 * width :]))), abs(start - before)
            is_back[number] = abs(values[row] - values[0]) < abs(before - values[0]) / 2 > noise
            jump = max(abs(after - before), abs(values[row] - before))
            carries_on[number] = RECURS * noise < fall and jump < min(0.4 * fall, max(RECURS * noise, abs(before) / 10))
    return is_back, carries_on


def _interludes(loops: Loops) -> Bools:
    """Between which training rows more is printed than is usual between epochs."""
    gaps = np.diff(loops.positions)
    is_next = np.diff(loops.epoch.values) > 0 if loops.epoch else np.zeros(len(gaps), bool)
    return gaps > np.median(gaps[is_next]) if is_next.any() else is_next


def _pauses(training: list[Template]) -> Ints:
    """The training rows that come after an unusually long wait."""
    stated, times = merged((one.positions, one.records.times) for one in training if one.records.times is not None)
    return stated[1:][np.diff(times) > max(10 * interval(times[:SAMPLED]), SHORTEST_PAUSE)]
