"""Reads one file: picks its reader, and has inference interpret what the reader reports."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np

from logbridge.config import plugins
from logbridge.inference import interpret
from logbridge.loading.refusal import likeliest_row, refusal
from logbridge.loading.shared_steps import resolve_and_report
from logbridge.model import limits
from logbridge.model.errors import LimitError, NoCurvesError, SourceError
from logbridge.model.notices import Notice
from logbridge.model.observations import Observations
from logbridge.model.options import ReadOptions
from logbridge.model.plan import Plan
from logbridge.model.run import Run, has_more_than_curves
from logbridge.model.source import Source
from logbridge.model.traits import ReaderTraits

# A reader that scores less than this may be wrong, so the next one is tried if it finds no curve.
_SURE = 0.9


@dataclass(eq=False)
class Contents:
    """The result of reading one file."""

    source: Source
    runs: list[Run] = field(default_factory=list)
    unused: list[Observations] = field(default_factory=list)
    """The observations that gave no curve. Those of a job's `.err` file still show how the job ended."""
    traits: type[ReaderTraits] = ReaderTraits

    @property
    def notices(self) -> list[Notice]:
        return [*self.source.notices, *(notice for said in self.unused for notice in said.notices)]

    @property
    def plans(self) -> dict[str, Plan]:
        """The decisions that left it without curves, by the file's location."""
        plans = [said.plan for said in self.unused if said.plan]
        columns, resets = [one for p in plans for one in p.columns], [one for p in plans for one in p.resets]
        return {self.source.location: Plan(columns, resets, plans[0].profiles)} if plans else {}

    def error(self) -> NoCurvesError:
        """Return the error to raise if the file gave no run."""
        damage = next((f" ({notice.message})" for notice in self.notices if notice.kind == "damaged"), "")
        notices = self.notices
        if self.traits.is_structured_text and not any(one.kind == "unread" and one.sample for one in notices):
            notices += likeliest_row(self.source.head_text)
        return refusal(f"{self.source.location}: no training curves found{damage}", notices, self.plans)


def read_file(source: Source, options: ReadOptions) -> Contents:
    """Read one file or store. Its runs have no name from the path, no id and no corrections yet."""
    if source.kind == "file" and not source.head:
        raise NoCurvesError(f"{source.location}: the file is empty")
    tried = []
    for name, score in _candidates(source, options):
        try:
            tried.append(_read_as(name, source, options))
        except LimitError as error:
            raise LimitError(f"{source.location}: {str(error).removeprefix(f'{source.location}: ')}") from None
        if tried[-1].runs or score >= _SURE:
            break
    if options.patterns and not options.format and not tried[-1].runs and tried[-1].traits.is_structured_text:
        # A refused table comes with a pattern for its rows, which has to work as it is.
        text = _read_as("text", source, options)
        if any(notice.kind == "matched" for run in text.runs for notice in run.notices):
            return text
    return tried[-1] if tried[-1].runs else tried[0]


def _candidates(source: Source, options: ReadOptions) -> list[tuple[str, float]]:
    """Return the readers to try with their scores, best first."""
    if options.format:
        return [(options.format, 1)]
    scores = sorted(plugins.scores(source).items(), key=lambda item: -item[1])
    if candidates := [(name, score) for name, score in scores if score > 0]:
        return candidates
    if source.kind != "file":
        raise SourceError(f"{source.location}: no reader knows this kind of store")
    raise NoCurvesError(f"{source.location}: {_why_unreadable(source.head)}")


def _why_unreadable(head: bytes) -> str:
    if head[1:200:2].count(0) > 0.9 * len(head[1:200:2]) and 0 not in head[:200:2]:
        return "looks like UTF-16 without a byte-order mark; pass --encoding utf-16"
    if head.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        return "is a binary file, perhaps weights or a spreadsheet; save a spreadsheet as CSV"
    return "is a binary file in no format that logbridge reads"


@np.errstate(all="ignore")  # NaN and infinity are values like any other
def _read_as(name: str, source: Source, options: ReadOptions) -> Contents:
    contents = Contents(source, traits=type(plugins.load_reader(name)))
    for found in plugins.read_with(name, source, options):
        if isinstance(found, Run):
            resolve_and_report(found)
            has_points = any(map(len, found.series.values()))
            found.series, found.traits = found.series if has_points else {}, contents.traits
            runs = [found] if has_points or has_more_than_curves(found) else []
            said = Observations(notices=found.notices)
        else:
            runs, said = interpret(found, options), found
        contents.runs += runs
        if not runs:
            contents.unused.append(said)
        _check_limits(source, runs, len(contents.runs))
    for run in contents.runs:
        run.format, run.traits = name, contents.traits
        run.files, run.source = [source], run.source or source.location
        run.notices = [*source.notices, *run.notices]
        run.plans = {location or source.location: plan for location, plan in run.plans.items()}
    return contents


def _check_limits(source: Source, latest: list[Run], count: int) -> None:
    if source.kind == "file":
        limits.check_runs(count)
    for run in latest:
        limits.check_curves(len(run.series))
        limits.check_nesting(_depth(run.params.values()))


def _depth(values: Iterable[Any]) -> int:
    """Return how deeply lists and dicts nest. This is a loop because JSON can nest deeper than Python recurses."""
    depth = 0
    while nested := [one.values() if isinstance(one, dict) else one for one in values if isinstance(one, list | dict)]:
        values, depth = chain.from_iterable(nested), depth + 1
    return depth
