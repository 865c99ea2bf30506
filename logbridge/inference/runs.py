"""The second pass: weighs each reset, to tell a new run from a resume and from the next turn of an outer loop."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from logbridge.inference.arrays import changes, interval, merged, share
from logbridge.inference.columns import Column, Template
from logbridge.inference.loops import Loops, spread
from logbridge.inference.resets import find_resets, gaps_with, restated_settings
from logbridge.inference.thresholds import COMPARED, MOST, RECURS, SAMPLED
from logbridge.model import limits, vocabulary
from logbridge.model.errors import LimitError
from logbridge.model.observations import Observations
from logbridge.model.options import ReadOptions
from logbridge.model.plan import ResetDecision, Verdict
from logbridge.model.run import Bools, Floats, Ints

_SHORTEST_PAUSE = 60  # seconds
# A reset begins a new run if the weights of its signs add up to more than zero.
SIGNS = {
    "start": (3, "the counter is back at its start"),
    "part": (-6, "the counter goes back only part of the way"),
    "repeat": (20, "the fold, seed or trial changes"),
    "finished": (11, "training had finished, and nothing speaks of resuming"),
    "settings": (2, "the settings are printed again"),
    "banner": (2, "other lines are printed before the epochs start again"),
    "loss back": (5, "the loss is back at its starting level"),
    "crash": (1, "the job had crashed or been stopped"),
    "pause": (2, "a long time passes"),
    "resume": (-2, "the log speaks of resuming"),
    "loss on": (-2, "the loss carries on"),
    "cycle": (-2, "the counter goes equally far each time, or another counter takes over"),
    "outer": (-11, "an outer loop, such as a stage or a round, moves on"),
    "split": (100, "--split-runs was given"),
    "single": (-100, "--single-run was given"),
}


@dataclass(frozen=True)
class Launches:
    """A run is a launch and those that resume it."""

    loops: Loops
    firsts: Ints
    """The first training row of each launch."""
    begins_run: Bools
    restated: Ints
    """The positions where settings are stated again."""
    repeats: dict[str, Floats]
    """The fold, seed or trial at each training row."""
    decisions: dict[int, ResetDecision]
    """By the training row after the reset."""


def find_launches(
    loops: Loops, training: list[Template], templates: list[Template], said: Observations, options: ReadOptions
) -> Launches:
    restated = restated_settings(said.params, loops.positions)
    marks = {kind: [one.position for one in said.marks if one.kind == kind] for kind in ("resume", "finished")}
    stops = [mark.position for mark in said.marks if mark.kind in ("error", "cancelled")]
    paused = _pauses(training[0])
    breaks: list[Ints | list[int]] = [restated]
    if loops.outermost:
        turns = [loops.positions[changes(values)] for values in _repeats(loops, templates).values()]
        breaks += [*turns, stops, paused, marks["resume"], loops.positions[: options.split_runs * len(loops.positions)]]
    loops, rows = find_resets(loops, np.concatenate(breaks).astype(np.int64), training)
    if len(rows) >= limits.RUNS_PER_FILE:
        raise LimitError(f"the counters start again more than {limits.RUNS_PER_FILE:,} times")

    gaps, never = rows - 1, np.zeros(len(rows), bool)
    repeats = _repeats(loops, templates) if len(rows) else {}
    resumes, finishes = (gaps_with(loops, marks[kind]) for kind in ("resume", "finished"))
    is_back, carries_on = _loss_levels(training, loops.positions[rows])
    peaks = loops.outermost.values[np.append(gaps, -1)] if loops.outermost else np.arange(len(rows) + 1.0)
    has_phases = len({one.counters[0].name for one in training if one.counters}) > 1
    is_cycle = gaps_with(loops, [one.positions[0] for one in training])[gaps] & has_phases
    is_cycle |= np.ptp(peaks[: max(2, len(rows))]) == 0
    signs = {
        "repeat": np.any([never, *(changes(values)[rows] for values in repeats.values())], axis=0),
        # `Training done` after every epoch says nothing.
        "finished": (finishes & ~resumes)[gaps] & (finishes.sum() == finishes[gaps].sum()),
        "settings": gaps_with(loops, restated)[gaps],
        "banner": (_interludes(loops) & ~gaps_with(loops, restated))[gaps],
        "loss back": is_back,
        "crash": gaps_with(loops, stops)[gaps],
        "pause": gaps_with(loops, paused)[gaps],
        "resume": resumes[gaps],
        "loss on": carries_on | (~is_back & is_cycle & (share(carries_on) > 0.5)),
        "cycle": is_cycle,
        "outer": _outer_loop_turns(loops, rows, templates),
        "split": never | options.split_runs,
    }
    decisions = dict(zip(rows.tolist(), _weighed(loops, rows, signs, training), strict=True))
    firsts = np.array([0, *(row for row, one in decisions.items() if one.verdict != "counted on")])
    begins_run = np.array([not row or decisions[row].verdict == "new run" for row in firsts.tolist()])
    for row in firsts[begins_run][1:].tolist() if options.single_run else []:
        one, (weight, words) = decisions[row], SIGNS["single"]
        decisions[row] = ResetDecision(one.line, one.counter, one.before, one.after, "counted on", {words: weight})
    return Launches(loops, firsts, begins_run, restated, repeats, decisions)


def _weighed(loops: Loops, rows: Ints, signs: dict[str, Bools], training: list[Template]) -> Iterator[ResetDecision]:
    counter, origin = loops.outermost, 0
    stated, lines = merged(
        (one.positions, one.records.lines) for one in training if len(rows) and one.records.lines is not None
    )
    for number, row in enumerate(rows.tolist()):
        at_start = _is_at_start(loops, row, origin)
        seen = ["start" if at_start else "part", *(sign for sign, holds in signs.items() if holds[number])]
        evidence = {SIGNS[sign][1]: SIGNS[sign][0] for sign in seen}
        verdict: Verdict = "new run" if sum(evidence.values()) > 0 else "counted on" if at_start else "resumed"
        origin = row if verdict == "new run" else origin
        line = int(lines[min(np.searchsorted(stated, loops.positions[row]), len(lines) - 1)]) if len(lines) else None
        before, after = counter.values[row - 1 : row + 1].tolist() if counter else (None, None)
        yield ResetDecision(line, counter.name if counter else "", before, after, verdict, evidence)


def _is_at_start(loops: Loops, row: int, origin: int) -> bool:
    """Whether a row is back where its run began. One run's first line may be at step 0 and the next one's at step 1."""
    outer, step = loops.outermost, loops.step
    if outer is None:
        return True
    is_same_epoch = outer is not step and outer.values[row] == outer.values[row - 1]
    if step and is_same_epoch and step.values[row] > max(step.values[origin], 1):
        return False
    if outer is not step and outer.values[row] > max(2 * interval(outer.values[origin:row][:SAMPLED]), 2):
        return False  # the log began in the midst of a run
    return bool(outer.values[row] <= max(outer.values[origin], outer is step))


def _at_training_rows(column: Column, template: Template, loops: Loops) -> Floats:
    """A line such as `Fold 2` comes before its training rows, and `Fold 2 scored 0.9` after."""
    return spread(column, template.positions, loops.positions, ahead=template.positions[0] > loops.positions[0]).values


def _repeats(loops: Loops, templates: list[Template]) -> dict[str, Floats]:
    """The fold, seed or trial at each training row. A number that changes from row to row is none."""
    found: dict[str, Floats] = {}
    for template in sorted(templates, key=lambda one: -one.positions[0]):
        for column in template.columns if template.tells_progress else []:
            word = vocabulary.label_word(column.name)
            if word in vocabulary.REPEATS and column.is_whole and column.moves and not column.echo:
                values = _at_training_rows(column, template, loops)
                turns = np.count_nonzero(changes(values))
                if np.count_nonzero(changes(found.get(word, values))) <= turns <= len(values) / 2:
                    found[word] = values
    return found


def _outer_loop_turns(loops: Loops, rows: Ints, templates: list[Template]) -> Bools:
    """At which resets a stage, task or round goes up by one, if it does so at most of them and hardly anywhere else."""
    inner = vocabulary.counter_word(loops.outermost.name) if loops.outermost else None
    outer = [
        (column, template)
        for template in templates
        for column in template.columns
        if len(rows) and template.tells_progress and column.loop != "epoch" and column.is_whole and column.moves
        if vocabulary.label_word(column.name) in vocabulary.STAGES
        or (column.loop and vocabulary.counter_word(column.name) not in (None, inner))
    ]
    for column, template in outer[:COMPARED]:
        turns: Bools = np.diff(_at_training_rows(column, template, loops)) == 1
        if share(turns[rows - 1]) >= MOST and turns.sum() <= turns[rows - 1].sum() + 1:
            return turns[rows - 1]
    return np.zeros(len(rows), bool)


def _loss_levels(training: list[Template], resets: Ints) -> tuple[Bools, Bools]:
    """After which resets the loss is back where the log began, and after which it carries on from where it was."""
    is_back, carries_on = np.zeros((2, len(resets)), bool)
    candidates = [one for one in training[0].measures if len(resets) and one.is_decimal and one.takes_split]
    loss = min(candidates, key=lambda one: ("loss" not in one.name.lower(), not one.is_result), default=None)
    if loss is None:
        return is_back, carries_on
    namesakes = ((one, [c for c in one.measures if (c.base, c.split) == (loss.base, loss.split)]) for one in training)
    stated, values = merged((one.positions, columns[0].values) for one, columns in namesakes if columns)
    for number, (first, row) in enumerate(pairwise([0, *np.searchsorted(stated, resets).tolist()])):
        if row - first < RECURS or row == len(values):
            continue
        width = min(max((row - first) // 10, 1), 10)
        start, before, after = (np.median(values[at : at + width]) for at in (0, row - width, row))
        noise = np.median(np.abs(np.diff(values[first:row][-10 * width :])))
        is_back[number] = abs(values[row] - values[0]) < abs(before - values[0]) / 2 > noise
        jump = max(abs(after - before), abs(values[row] - before))
        has_fallen = abs(start - before) > min(RECURS, row - first - 2) * noise
        carries_on[number] = has_fallen and jump < min(0.4 * abs(start - before), max(RECURS * noise, abs(before) / 10))
    return is_back, carries_on


def _interludes(loops: Loops) -> Bools:
    """Between which training rows more is printed than is usual between epochs."""
    gaps = np.diff(loops.positions)
    is_next = np.diff(loops.epoch.values) > 0 if loops.epoch else np.zeros(len(gaps), bool)
    return gaps > np.median(gaps[is_next]) if is_next.any() else is_next


def _pauses(main: Template) -> Ints:
    """The rows that come after an unusually long wait."""
    if main.records.times is None or len(main) < RECURS:
        return main.positions[:0]
    waits = np.diff(main.records.times)
    return main.positions[1:][waits > max(10 * np.median(waits[:SAMPLED]), _SHORTEST_PAUSE)]
