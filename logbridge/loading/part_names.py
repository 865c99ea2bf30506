"""Puts the part of a job that a file records before its curves' names, as in `val/loss` and `client_3/loss`."""

import re
from dataclasses import replace
from pathlib import PurePosixPath

from logbridge.knowledge.vocabulary import is_learning_rate, split_in
from logbridge.loading.agreement import contradict, matches
from logbridge.loading.evidence import Jobs
from logbridge.model.run import Run
from logbridge.sources import layout
from logbridge.sources.layout import path_of


def name_parts(parts: list[Run], jobs: Jobs) -> None:
    """Rename the curves of the runs that single files gave, so that those of one job do not clash."""
    _name_by_event_folder(parts, jobs)
    splits = {part: _split_of_file(part) for part in parts}
    for part in parts:
        path = path_of(part.files[0])
        if path in jobs.places.by_metric and len(part.series) == 1:
            part.series = {path.parent.name if name == path.stem else name: one for name, one in part.series.items()}
        elif member := jobs.places.member(path):
            part.series = {f"{member}/{name}": one for name, one in part.series.items()}
            part.media = [replace(one, name=f"{member}/{one.name}") for one in part.media]
        elif (split := splits[part]) not in (None, "train") and part.series and _has_one_split(part):
            job = jobs.place(part.files[0]).job
            beside = [one for one in parts if splits[one] in (None, "train") and jobs.place(one.files[0]).job == job]
            if any(contradict(one, part, matches(one, part)) for one in beside[: layout.MOST_LAUNCHES]):
                part.series = {_in_split(name, split): one for name, one in part.series.items()}


def _name_by_event_folder(parts: list[Run], jobs: Jobs) -> None:
    """Name curves after their event file's folder: `loss` in `validation/` becomes `val/loss`."""
    events = [run for run in parts if run.traits.splits_by_folder]
    if len({run.files[0].parents for run in events}) < 2:
        return
    for run in events:
        folder, tag = path_of(run.files[0]).parent, next(iter(run.series), "")
        added = re.search(f"(?:^|/){re.escape(tag).replace('/', '[/_]')}[/_]([^/]+)$", str(folder))
        if added and len(run.series) == 1:
            run.series = {f"{tag}/{added[1]}": run.series[tag]}
            run.name = run.name or PurePosixPath(str(folder)[: added.start()]).name
            jobs.move_up(run.files[0])
        elif folder.name == "train_inner" or layout.FURTHER_VALIDATION.fullmatch(folder.name):  # fairseq's
            run.series = {f"{folder.name}/{tag}": one for tag, one in run.series.items()}
        elif layout.SPLIT_FOLDER.fullmatch(folder.name) and folder not in jobs.places.layouts:
            split = split_in(folder.name)
            run.series = {tag if split_in(tag) == split else f"{split}/{tag}": one for tag, one in run.series.items()}
            run.media = [
                replace(m, name=m.name if split_in(m.name) == split else f"{split}/{m.name}") for m in run.media
            ]


def _split_of_file(part: Run) -> str | None:
    return None if part.traits.splits_by_folder else split_in(path_of(part.files[0]).stem)


def _has_one_split(part: Run) -> bool:
    """A `test.log` with a learning rate, or with training and validation curves, is a trial of the training script."""
    return len(set(map(split_in, part.series)) - {None}) < 2 and not any(map(is_learning_rate, part.series))


def _in_split(name: str, split: str | None) -> str:
    name = name.removeprefix("train/")
    return name if split_in(name) or name == "epoch" else f"{split}/{name}"
