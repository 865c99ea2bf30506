"""Decides what a reader's observations mean, and writes each decision into the run's plan.

1. Columns: each kind of row is sorted out by `splits`, `parting`, `counters`, `replays`, `results` and `sections`.
2. Loops: `training` picks the line that paces the run, and `loops` finds its epoch and step.
3. Runs: `resets` finds where those go back, and `runs` weighs each place. `axis` and `placing` then give the steps.
4. Roles: `evidence` measures each column, and the table in `roles` decides what it is.
5. Names: `points` and `curves` gather each run's curves, `names` names them, and `apply` builds the run.
"""

from dataclasses import replace

import numpy as np

from logbridge.inference.apply import RunBuilder
from logbridge.inference.axis import Axis
from logbridge.inference.columns import Template
from logbridge.inference.counters import with_counters
from logbridge.inference.evidence import Witness
from logbridge.inference.loops import find_loops
from logbridge.inference.parting import by_label, by_length, by_rank
from logbridge.inference.placing import Placer
from logbridge.inference.replays import closing_tables, without_replays
from logbridge.inference.reporting import Decided, left_out, refuse
from logbridge.inference.results import with_results
from logbridge.inference.runs import find_launches
from logbridge.inference.sections import in_sections, with_unmarked_passes
from logbridge.inference.settings import off_lines, reports_progress
from logbridge.inference.splits import template_of
from logbridge.inference.training import training_lines
from logbridge.model.observations import Observations
from logbridge.model.options import ReadOptions
from logbridge.model.run import Run


@np.errstate(invalid="ignore", over="ignore")  # NaN and infinity are values like any other
def interpret(said: Observations, options: ReadOptions) -> list[Run]:
    """The runs that the observations hold, in order. Where there are none, the observations are told why."""
    templates, copies = templates_of(said, options)
    runs = _runs(templates, copies, said, options, set())
    names = {f"/{name}" for run in runs for name in run.series}
    wanted = (one for one in options.include if "*" not in one)
    if missing := {one for one in wanted if not any(name.endswith(f"/{one}") for name in names)}:
        runs = _runs(templates, copies, said, options, missing)
    if not runs:
        refuse(said, templates + copies)
    return runs


def templates_of(said: Observations, options: ReadOptions) -> tuple[list[Template], list[Template]]:
    """Every kind of row with its counters and splits; and apart from those, the kinds that only copy another."""
    templates = [template_of(records) for records in said.records if len(records.positions)]
    if said.free_text:
        templates = [part for one in templates for part in by_label(one)]
    templates = with_counters([part for one in templates for part in by_length(one)], options.step_from)
    templates, copies = by_rank(templates)
    templates = [without_replays(one) for one in templates]
    if said.free_text:
        templates = with_results(templates)
        tables = closing_tables(templates)
        return with_unmarked_passes(in_sections([one for one in templates if one not in tables])), copies + tables
    return templates, copies


def _runs(
    templates: list[Template], copies: list[Template], said: Observations, options: ReadOptions, asked_for: set[str]
) -> list[Run]:
    if not (training := training_lines(templates, said.free_text, asked_for)):
        return []
    if said.free_text:
        said = replace(said, params=off_lines(said.params, [*training, *filter(reports_progress, templates + copies)]))
    launches = find_launches(find_loops(training, templates), training, templates, said, options)
    placer = Placer(Axis(launches, options.single_run), templates, training, said.marks)
    witness = Witness(placer, [one for one in templates if one.columns], said.free_text, asked_for)
    decided = [Decided(one, witness) for one in (*witness.lines, *(placer.place(one) for one in copies if one.columns))]
    runs = list(RunBuilder(decided, placer, said, options).runs())
    for run in runs[:1]:
        run.notices += [*said.notices, *left_out(decided, run.plans[""])]
    return runs
