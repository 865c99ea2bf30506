"""The run that the records of a `.wandb` file build up."""

import hashlib
import json
import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from logbridge.codecs.wandb import INTERRUPTED, NOT_FINITE, RESERVED, record_type
from logbridge.model import limits
from logbridge.model.events import SCHEMA
from logbridge.model.media import Media
from logbridge.model.media_index import INDEX, add_indexed, index_events, missing_notices
from logbridge.model.notices import Notice
from logbridge.model.origin import ORIGIN_TAG, PROJECT_TAG
from logbridge.model.run import SUMMARY_PREFIX, Note, Run, Status
from logbridge.model.series import Ints, Series
from logbridge.readers.events import described_run
from logbridge.readers.settings import flatten
from logbridge.readers.wandb.declared import Axes, Declared
from logbridge.readers.wandb.media import MediaValues
from logbridge.sources.run_files import Listing

_STATUSES: dict[int, Status] = {0: "finished", INTERRUPTED: "incomplete"}
_TABLES = "run_table"  # the client makes an artifact of every logged table


class Replay:
    def __init__(self, files: Listing) -> None:
        self.points: defaultdict[str, tuple[array[int], array[float]]] = defaultdict(lambda: (array("q"), array("d")))
        """Each curve's rows and values."""
        self._steps, self._times = array("q"), array("d")
        self._config: dict[str, Any] = {}
        self._summary: dict[str, Any] = {}
        self._left_out: Counter[str] = Counter()
        self._summary_rows: dict[str, int] = {}
        """How many rows there were when each key of the summary was last set."""
        self._files, self._values, self._declared = files, MediaValues(files.files, self._left_out), Declared()
        self._media: dict[str, dict[int, list[Media]]] = {}
        """By name and row."""
        self._about = record_type()().run
        self._exit: Any = None
        self._start: float | None = None

    def take(self, record: Any) -> None:
        if record.HasField("history"):
            self._take_row(record.history)
        elif record.HasField("summary"):
            _apply(record.summary, self._summary)
            self._summary_rows.update(
                {(one.nested_key or [one.key])[0]: len(self._steps) for one in record.summary.update}
            )
        elif record.HasField("config"):
            _apply(record.config, self._config)
        elif record.HasField("run"):  # again whenever the name, tags or notes change
            self._about, start = record.run, record.run.start_time
            self._start = self._start or start.seconds + start.nanos / 1e9 or None
            _apply(record.run.config, self._config)
        elif record.HasField("exit"):
            self._exit = record.exit
        elif record.HasField("metric"):
            self._declared.take(record.metric)
        elif record.HasField("stats"):
            self._left_out["samples of system metrics"] += 1
        elif record.HasField("artifact") and record.artifact.type != _TABLES:
            self._left_out["W&B Artifacts, whose files lie outside the run's folder,"] += 1

    def _take_row(self, history: Any) -> None:
        numbers: dict[str, float] = {}
        others: dict[str, Any] = {}
        for item in history.item:
            path = item.nested_key or (item.key,)
            try:
                (name,) = path
                numbers[name] = float(item.value_json)
            except ValueError:
                _put(others, path, _value(item))
        if others:
            others = dict(_leaves(others))
            numbers.update({name: others.pop(name) for name in [*others] if isinstance(others[name], float)})
        row = len(self._steps)
        self._steps.append(int(numbers.get("_step", history.step.num if history.HasField("step") else row)))
        self._times.append(numbers.get("_timestamp", (self._start or math.nan) + numbers.get("_runtime", math.nan)))
        for name, number in numbers.items():
            if name not in RESERVED:
                rows, values = self.points[name]
                rows.append(row)
                values.append(number)
        for name, value in others.items():
            self._take_media(name, value, row)

    def _take_media(self, name: str, value: Any, row: int) -> None:
        if not isinstance(value, str | dict):
            self._left_out["logged lists and booleans"] += 1
        elif not (self._about.logbridge and isinstance(value, dict) and value["_type"] != "histogram"):  # else indexed
            time = self._times[row] if math.isfinite(self._times[row]) else None
            self._media.setdefault(name, {})[row] = self._values.media_of(name, value, self._steps[row], time)

    def run(self) -> Run:
        about = self._about
        tags = dict(tag.partition("=")[::2] for tag in about.tags)
        known = {"group": about.run_group, "job_type": about.job_type, PROJECT_TAG: about.project}
        known[ORIGIN_TAG] = about.run_id and f"wandb:{about.run_id}"
        ended = self._exit is not None and not self._exit.not_complete
        run = Run(
            name=about.display_name or about.run_id,
            params=flatten({name: value for name, value in self._config.items() if name != "_wandb"}),
            tags=tags | {name: value for name, value in known.items() if value},
            notes=[Note("text", about.notes)] if about.notes else [],
            status=_STATUSES.get(self._exit.exit_code, "failed") if ended else "incomplete",
            start_time=self._start,
            end_time=self._end(),
            group=about.run_group or None,
        )
        self._add_history(run)
        run = _restored(run, json.loads(about.logbridge)) if about.logbridge else run
        self._add_files(run)
        run.notices += [
            Notice("dropped", f"{what} are not converted", count=n, code="unconverted-data")
            for what, n in self._left_out.items()
        ]
        return run

    def _add_history(self, run: Run) -> None:
        steps, times = np.array(self._steps, np.int64), np.array(self._times)
        columns = {name: (np.asarray(rows), np.asarray(values)) for name, (rows, values) in self.points.items()}
        # The axes that logbridge declares only choose among charts, and its steps are the run's.
        declared = Declared() if self._about.logbridge else self._declared
        axes = Axes(declared, steps, columns)
        shared: dict[tuple[bytes, bytes], tuple[Any, Any]] = {}  # by curves that are logged together
        for name, (rows, values) in columns.items():
            at = axes.steps(name, rows)
            at, when = shared.setdefault((_hashed(rows), _hashed(at)), (at, times[rows]))
            run.series[name] = Series(at, values, None if np.isnan(when).all() else when)
        for name, by_row in self._media.items():
            placed = zip(axes.steps(name, np.array([*by_row])).tolist(), by_row.values(), strict=True)
            run.media += [replace(one, step=step) for step, media in placed for one in media]
        run.step_from = max(axes.used, key=axes.used.__getitem__, default="_step")
        run.notices += axes.notices()
        self._add_summary(run, axes, declared.summaries(run.series))

    def _add_summary(self, run: Run, axes: Axes, declared: dict[str, Series]) -> None:
        """Adds what only the summary has. Of its own runs, logbridge's record and index have that."""
        finals, last_row = {}, len(self._steps) - 1
        when = self._times[-1:] or None
        for key, item in self._summary.items():
            for name, value in () if key in RESERVED else _leaves({key: item}):
                if not isinstance(value, float):
                    self._add_summary_value(run, name, value)
                    continue
                if name in self.points:  # it is kept only if it was set by hand after the curve's last point
                    rows, values = self.points[name]
                    if self._about.logbridge or self._summary_rows[key] <= rows[-1] or repr(values[-1]) == repr(value):
                        continue
                    finals[f"{name}.summary"] = Series(run.series[name].steps[-1:], [value], when)
                elif key not in self.points and key not in self._media:
                    at = axes.steps(name, np.array([last_row])) if last_row >= 0 else [0]
                    finals[name] = Series(at, [value], when)
        run.series = finals | declared | run.series

    def _add_summary_value(self, run: Run, name: str, value: Any) -> None:
        if self._about.logbridge:
            return
        if not isinstance(value, dict):
            run.tags[SUMMARY_PREFIX + name] = value if isinstance(value, str) else json.dumps(value)
        elif name not in self._media:
            run.media += self._values.media_of(name, value, None, None)

    def _add_files(self, run: Run) -> None:
        if self._about.logbridge:
            add_indexed(run, index_events(self._files.files.get(INDEX)), self._files.files)
        else:
            run.artifacts = self._values.other_files()
            run.notices += missing_notices(self._values.missing) + self._files.notices()

    def _end(self) -> float | None:
        ends = list(filter(math.isfinite, self._times[-1:]))
        if self._start and self._exit and self._exit.runtime:
            ends.append(self._start + self._exit.runtime)
        return max(ends, default=None)


def _restored(run: Run, kept: dict[str, Any]) -> Run:
    """A run that logbridge wrote, with what W&B's records could not hold."""
    curves, params, shift = kept["curves"], kept["params"], int(kept["step_shift"])
    media = kept.get("media", {})
    described = described_run(kept | {"schema": SCHEMA, "name": kept.get("name", run.name), "params": {}})
    return replace(
        run,
        name=described.name,
        series={
            str(curves.get(name, name)): Series(s.steps - shift, s.values, s.times) for name, s in run.series.items()
        },
        params={str(params.get(name, name)): value for name, value in run.params.items()},
        tags={ORIGIN_TAG: run.tags[ORIGIN_TAG], **described.tags},
        media=[
            replace(one, name=str(media.get(one.name, one.name)), step=(one.step or 0) - shift) for one in run.media
        ],
        is_whole=True,
        notes=described.notes,
        status="unknown" if run.status == "finished" and kept["status"] == "unknown" else run.status,
        start_time=described.start_time,
        end_time=described.end_time,
        step_from=described.step_from,
        group=described.group,
    )


def _value(item: Any) -> Any:
    if text := item.value_json or item.json:
        return json.loads(text)
    field = item.WhichOneof("typed")
    return getattr(item, field) if field else item.text or None


def _leaves(values: dict[str, Any], prefix: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Nested values under the dotted names that W&B shows. A number is a float, and a dict has a `_type`."""
    limits.check_nesting(depth, prefix)
    for name, value in values.items():
        if isinstance(value, dict) and "_type" not in value:
            yield from _leaves(value, f"{prefix}{name}.", depth + 1) if name != "_wandb" else ()
        elif type(value) in (int, float) or value in NOT_FINITE:
            yield prefix + name, float(value)
        elif value is not None:
            yield prefix + name, value


def _hashed(column: Ints) -> bytes:
    return hashlib.sha256(column.data).digest()


def _apply(changes: Any, tree: dict[str, Any]) -> None:
    for item in changes.update:
        if item.value_json:
            _put(tree, item.nested_key or (item.key,), json.loads(item.value_json))
    for item in changes.remove:
        *parents, name = item.nested_key or (item.key,)
        _branch(tree, parents).pop(name, None)


def _put(tree: dict[str, Any], path: Any, value: Any) -> None:
    *parents, name = path
    _branch(tree, parents)[name] = value


def _branch(tree: dict[str, Any], path: list[str]) -> dict[str, Any]:
    limits.check_nesting(len(path))
    for name in path:
        if not isinstance(tree.get(name), dict):
            tree[name] = {}
        tree = tree[name]
    return tree
