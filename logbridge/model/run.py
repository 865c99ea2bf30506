"""A training run: curves as columns, with its params, notes and outcome."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from logbridge.knowledge.vocabulary import is_learning_rate, is_resource
from logbridge.model.blobs import Blob
from logbridge.model.events import SCHEMA, Event, by_step, metrics_events, strict
from logbridge.model.extras import imported
from logbridge.model.identity import Identity
from logbridge.model.media import Media, artifact_event, media_event
from logbridge.model.notices import Notice
from logbridge.model.plan import ColumnRole, Grouping, Plan
from logbridge.model.series import Series
from logbridge.model.source import Source
from logbridge.model.traits import ReaderTraits

if TYPE_CHECKING:
    import pandas

Status = Literal["finished", "failed", "incomplete", "unknown"]
SUMMARY_PREFIX = "summary."
"""Of a tag that holds a summary which is text."""
AGGREGATES = ("summary", "max", "min", "mean")
"""A curve of one point called `acc.max` is the summary of `acc`. Of several, the first here is."""


def curve_role(name: str, points: int) -> ColumnRole:
    if name.rpartition("/")[2] == "epoch":
        return "counter"
    if is_resource(name):
        return "system"
    return "summary" if points == 1 and not name.startswith("superseded/") and not is_learning_rate(name) else "metric"


@dataclass(frozen=True)
class Note:
    """Something that happened in a run: a `checkpoint`, `resume`, `nonfinite` value, `error` or `text`."""

    kind: str
    text: str
    step: int | None = None
    line: int | None = None


@dataclass(eq=False, repr=False)
class Run:
    """One training run. Within each curve of `series`, steps strictly rise."""

    name: str = ""
    series: dict[str, Series] = field(default_factory=dict)
    params: dict[str, Any] = field(default_factory=dict)
    """Flat: nested settings have dotted names. Values are what JSON can hold."""
    tags: dict[str, str] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)
    status: Status = "unknown"
    start_time: float | None = None
    end_time: float | None = None
    id: str = ""
    """Follows the source's content, not its location."""
    source: str | None = None
    format: str = "api"
    step_from: str | None = None
    """Which counter became the step, in words: `iter`, `epoch and batch`."""
    notices: list[Notice] = field(default_factory=list)
    files: list[Source] = field(default_factory=list)
    """What the run was read from, the richest file first."""
    origins: dict[str, Source] = field(default_factory=dict)
    """The file that a curve's `lines` count in, where that is not the first of `files`."""
    identity: Identity | None = None
    """How a destination recognises the run again. Internal."""
    plans: dict[str, Plan] = field(default_factory=dict)
    """Why each file was read as it was, by the file's location. Internal: `inspect --why` shows it."""
    group: str | None = None
    """Shared by the folds, seeds or trials of one experiment: a parent run in MLflow, and a group in W&B."""
    traits: type[ReaderTraits] = ReaderTraits
    """What the reader of its first file says about that format. Internal."""
    groupings: list[Grouping] = field(default_factory=list)
    """Why its files make one run. Internal: `inspect --why` shows it."""
    is_running: bool = False
    """Its log is being followed, and more points are to come. Its status is `incomplete` meanwhile."""
    restart_step: int | None = None
    """The step from which its file disowns the points of earlier files. Internal."""
    media: list[Media] = field(default_factory=list)
    artifacts: dict[str, Blob] = field(default_factory=dict)
    """Its other files, by their paths in the run."""
    is_whole: bool = False
    """It is a run even if it has nothing else: logbridge wrote it, or has checked it. Internal."""

    @property
    def group_key(self) -> str:
        """Tells the run's group from another of the same name. Internal."""
        return (self.identity and self.identity.group_id) or f"named {self.group}"

    @property
    def roles(self) -> dict[str, ColumnRole]:
        """What each curve is: a `metric`, a `system` figure such as speed, a `summary` or the epoch's `counter`."""
        return {name: curve_role(name, len(curve)) for name, curve in self.series.items()}

    @property
    def summary(self) -> dict[str, float | str]:
        """The results that were stated once, such as a closing test. Each is also a curve of one point, or a tag."""
        once = {name: float(self.series[name].values[0]) for name, role in self.roles.items() if role == "summary"}
        declared = {name: float(self.series[f"{name}.{how[0]}"].values[0]) for name, how in aggregates(self).items()}
        return {**text_summary(self), **once, **declared}

    def __repr__(self) -> str:
        names = ", ".join([*self.series][:6]) + (", …" if len(self.series) > 6 else "")
        points = sum(map(len, self.series.values()))
        return (
            f"<Run {self.name!r}: {self.status}, curves={len(self.series):,} ({names}), points={points:,},"
            f" params={len(self.params):,}{f', media={len(self.media):,}' if self.media else ''}>"
        )

    def events(self) -> Iterator[dict[str, Any]]:
        """The run as the canonical stream that `schemas/events.schema.json` defines."""
        yield from opening_events(self)
        yield from by_step(self.series, metrics_events)
        yield from media_events(self)
        yield from closing_events(self)

    def to_pandas(self, *, long: bool = False) -> pandas.DataFrame:
        """A column a curve, indexed by step; or, if `long`, a row a point with its name, step, value, time and line."""
        pandas = imported("pandas", "to_pandas")
        if not long:
            columns = {name: pandas.Series(curve.values, curve.steps) for name, curve in self.series.items()}
            return pandas.DataFrame(columns).sort_index().rename_axis("step")
        frames = [
            pandas.DataFrame({"name": name, "step": c.steps, "value": c.values, "time": c.times, "line": c.lines})
            for name, c in (self.series or {"": Series([], [])}).items()
        ]
        points = pandas.concat([frame.astype({"time": float, "line": "Int64"}) for frame in frames], ignore_index=True)
        return points.assign(time=pandas.to_datetime(points["time"], unit="s", utc=True))


def has_more_than_curves(run: Run) -> bool:
    """Whether a run is worth having without any curve. Of a file that is no tracker's, params alone make no run."""
    is_stated = run.traits.is_tracker and (run.params or run.notes or run.group or text_summary(run))
    return bool(run.media or run.artifacts or is_stated or run.is_whole)


def text_summary(run: Run) -> dict[str, str]:
    return {name.removeprefix(SUMMARY_PREFIX): one for name, one in run.tags.items() if name.startswith(SUMMARY_PREFIX)}


def aggregates(run: Run) -> dict[str, list[str]]:
    """For each curve that has a declared summary, which of `AGGREGATES` it has."""
    single = {name for name, curve in run.series.items() if len(curve) == 1}
    found = {name: [how for how in AGGREGATES if f"{name}.{how}" in single] for name in (run.series if single else ())}
    return {name: how for name, how in found.items() if how}


def opening_events(run: Run) -> Iterator[Event]:
    """The `run` and `params` events, which come before the points."""
    facts: Event = {
        "id": run.id,
        "name": run.name,
        "source": run.source,
        "format": run.format,
        "start_time": run.start_time,
    }
    facts |= {"tags": dict(run.tags), "step_from": run.step_from, "group": run.group, "roles": run.roles}
    yield {"type": "run", "schema": SCHEMA, **facts}
    if run.params:
        yield {"type": "params", "values": strict(run.params)}


def media_events(run: Run) -> Iterator[Event]:
    yield from (artifact_event(*pair) for pair in run.artifacts.items())
    yield from map(media_event, run.media)


def closing_events(run: Run) -> Iterator[Event]:
    """The `note` events and `end`, which come after the points."""
    for note in run.notes:
        yield {"type": "note", "kind": note.kind, "step": note.step, "line": note.line, "text": note.text}
    numbers = {name: value for name, value in run.summary.items() if not isinstance(value, str)}
    yield {"type": "end", "status": run.status, "end_time": run.end_time, "summary": strict(numbers)}
