"""Reads the files of a run's folder together, such as a console log, its CSV and its event file.

The tables in `rules` decide which of them record one training.
"""

from collections import Counter, defaultdict
from pathlib import PurePosixPath

import numpy as np

from logbridge.loading import merging, rules
from logbridge.loading.continuation import find_chains, link_of, resumes
from logbridge.loading.evidence import Jobs, Pair
from logbridge.loading.file import Contents, read_file
from logbridge.loading.part_names import name_parts
from logbridge.loading.shared_steps import resolve_and_report
from logbridge.loading.trainings import why_no_training
from logbridge.model.errors import NoCurvesError, SourceError
from logbridge.model.notices import Notice
from logbridge.model.options import ReadOptions
from logbridge.model.origin import ORIGIN_TAG
from logbridge.model.run import Note, Run
from logbridge.model.source import Source
from logbridge.readers.settings import read_settings
from logbridge.sources import layout
from logbridge.sources.layout import path_of
from logbridge.sources.rotated import Concatenated, join_rotated


@np.errstate(all="ignore")
def read_together(groups: list[list[Source]], options: ReadOptions, join: bool = True) -> list[Run]:
    """Return the runs that the files make. Several groups are the launches of one job, oldest first.

    With `join`, console logs within one group are also joined if one continues another.
    """
    settings = [file for group in groups for file in group if layout.is_settings(path_of(file))]
    others = {*settings, *(file for group in groups for file in group if layout.is_tracker_log(path_of(file)))}
    logs = _concatenate_launches([join_rotated([file for file in group if file not in others]) for group in groups])
    read, failures = [], []
    for log in logs:
        try:
            read.append(read_file(log, options))
        except NoCurvesError:
            continue
        except SourceError as error:
            failures.append(error)
    parts = [run for contents in read for run in contents.runs]
    if not parts:
        if failures:
            raise failures[0]
        errors = [contents.error() for contents in read] or [Contents(groups[0][0]).error()]
        fullest = max(errors, key=lambda error: sum(notice.count for notice in error.notices))
        fullest.plans = {location: plan for error in errors for location, plan in error.plans.items()}
        raise fullest
    if join and len(groups) == 1 and (joined := _with_launches_joined(read, options)):
        read = joined
        logs, parts = [contents.source for contents in read], [run for contents in read for run in contents.runs]
    jobs = Jobs(logs, settings, chained=len(groups) > 1, asked=options.grouping == "one-run")
    name_parts(parts, jobs)
    runs = _join_resumed(_join_ranks([part for part in parts if part.series]), jobs)
    for table in (rules.DIRECT, rules.CIRCUMSTANTIAL):
        runs = _merge_by(table, runs, jobs)
    for part in (part for part in parts if not part.series):
        _add_curveless_run(runs, part, jobs)
    for contents in (contents for contents in read if not contents.runs):
        is_job = len(runs) == 1 and jobs.places.layout_of(jobs.place(contents.source).folder)
        of_job = runs if is_job and contents.source.name.endswith((".log", ".out", ".err")) else []
        for run in ([run for run in runs if jobs.has(run, contents.source)] or of_job)[-1:]:
            _add_curveless_log(run, contents)
    _name_after_checkpoints(runs)
    _name_after_job(runs, jobs)
    for file in sorted(settings, key=lambda file: -len(file.parents)):
        _add_settings(runs, file, jobs)
    runs[0].notices += [Notice("damaged", str(error), code="unreadable-file") for error in failures]
    return runs


def _concatenate_launches(launches: list[list[Source]]) -> list[Source]:
    """Return the logs of all launches, with each launch's `.out` appended to the first `.out`, and so on."""
    if len(launches) == 1:
        return launches[0]
    successors = defaultdict(list)
    for logs in launches:
        seen: Counter[str] = Counter()
        for log in logs:
            kind = path_of(log).suffix.rstrip("0123456789")
            seen[kind] += 1
            stands_alone = kind in (".json", ".ipynb") or not log.is_text
            successors[log.location if stands_alone else (kind, seen[kind])].append(log)
    return [Concatenated(logs, logs[0]) if len(logs) > 1 else logs[0] for logs in successors.values()]


def _with_launches_joined(read: list[Contents], options: ReadOptions) -> list[Contents] | None:
    """Read the console logs of each preempted job again as one log. Return None if there is no such job."""
    ranked = layout.ranks(path_of(contents.source) for contents in read)
    consoles = [
        one for one in read if one.traits.is_console and len(one.runs) == 1 and path_of(one.source) not in ranked
    ]
    if len(consoles) < 2:
        return None
    chains = find_chains([link_of(one.runs[0]) for one in consoles], [one.source.parents for one in consoles])
    jobs = [[consoles[index].source for index in chain] for chain in chains if len(chain) > 1]
    rest = [one for one in read if not any(one.source in logs for logs in jobs)]
    return [*(read_file(Concatenated(logs, logs[0]), options) for logs in jobs), *rest] if jobs else None


def _join_ranks(parts: list[Run]) -> list[Run]:
    """Merge the logs of a job's processes, such as `log_rank1.txt`, into the run of the lowest rank."""
    ranks = layout.ranks(path_of(run.files[0]) for run in parts)
    first: dict[tuple[PurePosixPath, int], Run] = {}
    counts: Counter[Source] = Counter()
    for run in sorted(parts, key=lambda run: ranks.get(path_of(run.files[0]), (None, 0))[1]):
        file = run.files[0]
        counts[file] += 1
        plain, rank = ranks.get(path_of(file), (PurePosixPath(file.location), 0))
        if (leader := first.setdefault((plain, counts[file]), run)) is not run:
            merging.record(leader, file, rules.RANK)
            merging.merge_rank(leader, run, rank)
        elif rank:
            run.name = run.name or layout.run_name(plain)
    return list(first.values())


def _join_resumed(parts: list[Run], jobs: Jobs) -> list[Run]:
    """Append each file that a tracker began on resuming to the run that it continues."""
    runs: list[Run] = []
    for run in sorted(parts, key=lambda run: run.start_time or 0):
        earlier = [held for held in runs if held.format == run.format and jobs.has(held, run.files[0])]
        earlier = [held for held in earlier if run.files[0] not in held.files]
        previous = next((held for held in reversed(earlier) if held.series.keys() & run.series.keys()), None)
        if previous and resumes(previous, run):
            merging.record(previous, run.files[0], rules.RESUMED)
            merging.append(previous, run)
        else:
            runs.append(run)
    for run in runs:
        resolve_and_report(run)
    return runs


def _merge_by(table: tuple[rules.Rule, ...], parts: list[Run], jobs: Jobs) -> list[Run]:
    """Merge each part, richest first, into the run for which the earliest rule holds, or else leave it as a run."""
    runs: list[Run] = []
    standing = list(parts)
    for part in sorted(parts, key=lambda part: (not why_no_training(part), merging.precedence(part)), reverse=True):
        others = [run for run in runs if set(part.files).isdisjoint(run.files)]
        others.sort(key=lambda run: abs((run.start_time or 0) - (part.start_time or 0)))
        pairs = [Pair(run, part, jobs, standing) for run in others[: layout.MOST_LAUNCHES]]
        decided = [(rules.rule_for(pair, table), pair) for pair in pairs]
        if joins := [one for one in decided if one[0].action != "apart"]:
            rule, pair = min(joins, key=lambda one: table.index(one[0]))
            merging.record(pair.run, part.files[0], rule, pair.measurements())
            if rule.action == "summary":
                merging.merge_final_values(pair.run, part)
            else:
                merging.merge(pair.run, part, pair.matches, rule.prefixes)
            standing.remove(part)
            continue
        runs.append(part)
        for rule, pair in decided[:1] if table is rules.DIRECT else ():
            merging.record(part, pair.run.files[0], rule, pair.measurements())
    return standing


def _name_after_checkpoints(runs: list[Run]) -> None:
    """Tell trainings that saved to one folder apart by the checkpoint that holds each one's history."""
    saved = {run: name for run in runs if layout.CHECKPOINT.fullmatch(name := path_of(run.files[0]).parent.name)}
    if len(set(saved.values())) > 1:
        for run, name in saved.items():
            run.name = run.name or name


def _name_after_job(runs: list[Run], jobs: Jobs) -> None:
    """Name a job's only run after the job, and not after the client, subfolder or tag of its richest file."""
    for run in runs:
        places = {jobs.place(file) for file in run.files}
        (folder, key), above = jobs.place(run.files[0]).job, jobs.configured_above(run.files[0])
        if members := [jobs.place(file) for file in run.files if jobs.places.member(path_of(file))]:
            run.name = run.name or members[0].job[1] or layout.run_name(members[0].folder / "log")
        elif len(runs) == 1 and above and above != folder and above in jobs.places.layouts:
            run.name = run.name or layout.run_name(above / "log")
        elif len(runs) == 1 and len({one.folder for one in places}) > 1 and run.traits.splits_by_folder:
            is_beside = {one.folder.parent for one in places} == {folder.parent}  # `gen/` and `dis/`
            run.name = run.name or (layout.run_name(folder.parent / "log") if is_beside else "")
        elif layout.DOWNLOAD_NAME.fullmatch(jobs.place(run.files[0]).stem) and len(places) > 1:
            run.name = key or folder.name


def _add_curveless_run(runs: list[Run], part: Run, jobs: Jobs) -> None:
    """Merge a tracker's file that has no curves into the run of its job that began nearest in time, if there is one."""
    origin = part.tags.get(ORIGIN_TAG)
    own = [run for run in runs if jobs.has(run, part.files[0])] or runs * (len(runs) == 1)
    own = [run for run in own if not origin or run.tags.get(ORIGIN_TAG, origin) == origin]
    own = [run for run in own if part.files[0] not in run.files]
    if own:
        run = min(own, key=lambda run: abs((run.start_time or 0) - (part.start_time or 0)))
        merging.record(run, part.files[0], rules.CURVELESS)
        merging.merge_curveless(run, part)
    else:
        runs.append(part)


def _add_curveless_log(run: Run, contents: Contents) -> None:
    """Take the params and the outcome from a log that has no curves, such as a job's standard error."""
    for said in (said for said in contents.unused if said.free_text):
        endings = [mark for mark in said.marks if mark.kind in ("error", "cancelled")]
        run.params = {param.name: param.value for param in said.params} | run.params
        if endings and run.status in ("unknown", "incomplete"):
            run.status = "failed" if endings[-1].kind == "error" else "incomplete"
            run.notes.append(Note("error", endings[-1].text))
        run.files.append(contents.source)
        merging.record(run, contents.source, rules.CURVELESS)
        run.plans = run.plans | contents.plans
    run.notices += [notice for notice in contents.notices if notice.kind == "damaged"]


def _add_settings(runs: list[Run], file: Source, jobs: Jobs) -> None:
    """Add the params in a file such as `config.yaml` to the runs in its folder. What a log states wins."""

    def runs_in(folder: PurePosixPath) -> list[Run]:
        return [run for run in runs if any(folder in path_of(held).parents for held in run.files)]

    below = runs_in(path_of(file).parent) or runs_in(jobs.places.of(path_of(file)).folder)
    if key := layout.settings_key(path_of(file)):
        below = [run for run in below if any(jobs.places.of(path_of(held)).job[1] == key for held in run.files)]
    try:
        params = read_settings(file)
    except SourceError as error:
        (below or runs)[0].notices.append(
            Notice("damaged", f"no params taken from {error}", code="unreadable-settings")
        )
        return
    for run in below:
        if params.keys() - run.params.keys():
            run.params = params | run.params
            run.files.append(file)
            merging.record(run, file, rules.SETTINGS)
