"""A run as any of MLflow's stores holds it, and what that means."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from logbridge.codecs.mlflow.addresses import Address, run_location
from logbridge.codecs.mlflow.media import LOGGED_ARTIFACTS, LOGGED_IMAGES
from logbridge.codecs.mlflow.ownership import Ownership
from logbridge.codecs.mlflow.tags import DESCRIPTION, NAME, OWN, PARENT, RECORD, STATUS, param_value, unclamped, unpack
from logbridge.model.errors import SourceError
from logbridge.model.notices import Notice
from logbridge.model.origin import IS_PARENT_TAG, ORIGIN_TAG, PARENT_TAG, PROJECT_TAG
from logbridge.model.run import Note, Run, Status
from logbridge.model.series import Series
from logbridge.readers.mlflow.artifacts import add_files
from logbridge.sources.run_files import Listing

_POINT = np.dtype([("step", np.int64), ("value", np.float64), ("time", np.float64)])
_STATUSES: dict[str, Status] = {"FINISHED": "finished", "FAILED": "failed"}
_NOT_TAGS = (NAME, DESCRIPTION, STATUS, OWN, "mlflow.log-model.history", LOGGED_ARTIFACTS, LOGGED_IMAGES)


@dataclass
class LoggedRun:
    """Times are in milliseconds."""

    id: str
    name: str | None
    experiment: str
    status: str
    start_time: int | None
    end_time: int | None
    tags: dict[str, str]
    params: dict[str, str]
    series: dict[str, Series] = field(default_factory=dict)
    source: str | None = None
    """What it was converted from, where that is wanted in place of its own address."""
    files: Listing | None = field(default_factory=Listing)
    """Its artifacts. None if they are out of reach."""
    artifact_uri: str = ""
    models: int = 0
    parent_name: str | None = None
    has_children: bool = False


def curve(points: Iterable[tuple[int, float | None, int]]) -> Series:
    """A curve from steps, values (None is NaN) and timestamps. Where steps repeat, time tells what came first."""
    table = np.fromiter(points, _POINT)
    table = table[np.argsort(table["time"], kind="stable")]
    ordered = table[np.argsort(table["step"], kind="stable")]
    if np.all(ordered["step"][1:] > ordered["step"][:-1]):
        table = ordered
    return Series(table["step"].copy(), unclamped(table["value"]), table["time"] / 1000)


def chosen(address: Address, names: dict[str, str]) -> set[str]:
    """The ids of the experiments to read, given each one's name."""
    if address.experiment is None:
        return set(names)
    ids = {one for one, name in names.items() if name == address.experiment} or {address.experiment} & set(names)
    if not ids:
        some = ", ".join(sorted(names.values())[:10])
        raise SourceError(f"{address.uri}: there is no experiment {address.experiment!r}; there are: {some}")
    return ids


def without_additions(logged: LoggedRun) -> LoggedRun:
    """A run that logbridge wrote, without the points, params and tags that people have added to it."""
    ownership, wrote = Ownership.of(logged.tags), unpack(RECORD, logged.tags).get("wrote", {})
    series = {key: curve.take(ownership.own_points(key, curve)) for key, curve in logged.series.items()}
    return replace(
        logged,
        source=wrote.get("mlflow.source.name"),
        series={key: curve.take(np.argsort(curve.steps, kind="stable")) for key, curve in series.items() if len(curve)},
        params={key: text for key, text in logged.params.items() if ownership.params is None or key in ownership.params}
        | ownership.their_params,
        tags={key: value for key, value in logged.tags.items() if key.startswith(OWN)} | wrote,
    )


def name_of_unnamed(experiment: str, run_id: str) -> str:
    """A name such as `wine-3f9c1a2b`. MLflow gave runs none before its version 2."""
    return f"{'run' if experiment == 'Default' else experiment.rpartition('/')[2]}-{run_id[:8]}"


def as_run(logged: LoggedRun, address: Address) -> Run:
    tags, record = logged.tags, unpack(RECORD, logged.tags)
    status = _STATUSES.get(logged.status, "incomplete")
    run = Run(
        name=tags.get(NAME) or logged.name or name_of_unnamed(logged.experiment, logged.id),
        series=logged.series,
        params={key: param_value(text) for key, text in logged.params.items()},
        tags={ORIGIN_TAG: f"mlflow:{logged.id}"} | {k: v for k, v in tags.items() if not k.startswith(_NOT_TAGS)},
        notes=[Note("text", tags[DESCRIPTION])] if tags.get(DESCRIPTION) else [],
        status="unknown" if status == "finished" and tags.get(STATUS) == "unknown" else status,
        start_time=logged.start_time / 1000 if logged.start_time else None,
        end_time=logged.end_time / 1000 if logged.end_time else None,
        source=logged.source or run_location(address.uri, logged.id),
        step_from="step",
        is_whole=bool(record),
    )
    if logged.models:
        run.notices.append(Notice("dropped", "models are not converted", count=logged.models, code="unconverted-data"))
    if record:
        run = _restored(run, logged, record)
    elif logged.experiment != "Default":
        run.tags[PROJECT_TAG] = logged.experiment
    if logged.files is None:
        message = "any artifacts, images and tables, which are not on this disk or could not be listed"
        run.notices.append(Notice("dropped", message, code="artifacts-out-of-reach"))
    else:
        add_files(run, logged.files, tags, only_own=bool(address.written_by))
    _add_family(run, logged, record.get("tags"))
    return run


def _add_family(run: Run, logged: LoggedRun, written_tags: dict[str, str] | None) -> None:
    """Another store gives the parent another id, so a child names it by its origin. Both are in the parent's group."""
    if PARENT not in (written_tags or ()) and (parent := run.tags.pop(PARENT, None)):
        run.tags.setdefault(PARENT_TAG, f"mlflow:{parent}")
        run.group = run.group or logged.parent_name or name_of_unnamed(logged.experiment, parent)
    if logged.has_children and written_tags is None:
        run.tags[IS_PARENT_TAG] = "true"
        run.group = run.group or run.name


def _restored(run: Run, logged: LoggedRun, record: dict[str, Any]) -> Run:
    """A run that logbridge wrote, with its original names and values, and with what a person has added since."""
    curves, params, values, wrote = record["curves"], record["params"], record["values"], record["wrote"]
    edited = logged.tags.get(DESCRIPTION, "").replace(wrote.get(DESCRIPTION, ""), "").strip()
    added = {key: value for key, value in run.tags.items() if wrote.get(key) != value and key != ORIGIN_TAG}
    return replace(
        run,
        series={curves.get(key, key): series for key, series in run.series.items()},
        params={params.get(key, key): values.get(key, value) for key, value in run.params.items()},
        tags={ORIGIN_TAG: run.tags[ORIGIN_TAG]} | record["tags"] | added,
        notes=[Note(**note) for note in record["notes"]] + ([Note("text", edited)] if edited else []),
        step_from=record["step_from"],
        group=record.get("group"),
    )
