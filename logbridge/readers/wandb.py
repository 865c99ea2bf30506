"""The `.wandb` file that every W&B run leaves in its folder, online or offline."""

import json
import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from logbridge.codecs.wandb import INTERRUPTED, MAGIC, RESERVED, read_records, record_type
from logbridge.model import limits
from logbridge.model.errors import SourceError
from logbridge.model.events import SCHEMA
from logbridge.model.notices import Notice
from logbridge.model.options import ReadOptions
from logbridge.model.origin import ORIGIN_TAG, PROJECT_TAG
from logbridge.model.run import Note, Run, Status
from logbridge.model.series import Series
from logbridge.model.source import Source
from logbridge.readers.base import Reader
from logbridge.readers.events import MALFORMED, described_run
from logbridge.readers.settings import flatten
from logbridge.sources.opening import open_source

_STATUSES: dict[int, Status] = {0: "finished", INTERRUPTED: "incomplete"}
_UNCONVERTED = {"stats": "samples of system metrics", "artifact": "artifacts and models"}


class WandbReader(Reader):
    description = "The .wandb file in a W&B run's folder, from old and new clients"
    is_tracker = True
    weight = 2

    def score(self, source: Source) -> float:
        return float(source.head.startswith(MAGIC) or _own_file(source) is not None)

    def read(self, source: Source, options: ReadOptions) -> Iterator[Run]:
        from google.protobuf.message import DecodeError

        source = _own_file(source) or source
        if not source.head.startswith(MAGIC):
            raise SourceError(f"{source.location}: is not a .wandb file")
        replay, parse, damaged = _Replay(), record_type().FromString, 0
        with source.open() as stream:
            for data in read_records(stream):
                try:
                    replay.take(parse(data))
                except (DecodeError, *MALFORMED):  # a cut record comes as None
                    damaged += 1
                limits.check_curves(len(replay.points))
        try:
            run = replay.run()
        except MALFORMED as error:
            raise SourceError(f"{source.location}: the run's own record is damaged") from error
        if damaged:
            message = f"{source.name} is cut short or damaged; its whole records were read"
            run.notices.append(Notice("damaged", message, count=damaged, code="damaged-records"))
        yield run


def _own_file(folder: Source) -> Source | None:
    """The record file of a run folder that logbridge wrote, in which the other files are only attachments."""
    if folder.kind == "folder" and folder.path and (folder.path / ".logbridge-run").exists():
        return next(map(open_source, folder.path.glob("run-*.wandb")), None)
    return None


class _Replay:
    """The state that a file's records build up."""

    def __init__(self) -> None:
        self.points: defaultdict[str, tuple[array[int], array[float]]] = defaultdict(lambda: (array("q"), array("d")))
        """Each curve's rows and values."""
        self._steps, self._times = array("q"), array("d")
        self._config: dict[str, Any] = {}
        self._summary: dict[str, Any] = {}
        self._left_out: Counter[str] = Counter()
        self._about = record_type()().run
        self._exit: Any = None
        self._start: float | None = None

    def take(self, record: Any) -> None:
        if record.HasField("history"):
            self._take_row(record.history)
        elif record.HasField("summary"):
            _apply(record.summary, self._summary)
        elif record.HasField("config"):
            _apply(record.config, self._config)
        elif record.HasField("run"):  # again whenever the name, tags or notes change
            self._about, start = record.run, record.run.start_time
            self._start = self._start or start.seconds + start.nanos / 1e9 or None
            _apply(record.run.config, self._config)
        elif record.HasField("exit"):
            self._exit = record.exit
        else:
            self._left_out.update(what for field, what in _UNCONVERTED.items() if record.HasField(field))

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
            numbers.update(_numbers(others, self._left_out))
        row = len(self._steps)
        self._steps.append(int(numbers.get("_step", history.step.num if history.HasField("step") else row)))
        self._times.append(numbers.get("_timestamp", (self._start or math.nan) + numbers.get("_runtime", math.nan)))
        for name, number in numbers.items():
            if name not in RESERVED:
                rows, values = self.points[name]
                rows.append(row)
                values.append(number)

    def run(self) -> Run:
        about = self._about
        tags = dict(tag.partition("=")[::2] for tag in about.tags)
        known = {"group": about.run_group, "job_type": about.job_type, PROJECT_TAG: about.project}
        known[ORIGIN_TAG] = about.run_id and f"wandb:{about.run_id}"
        ended = self._exit is not None and not self._exit.not_complete
        run = Run(
            name=about.display_name or about.run_id,
            series=self._series(),
            params=flatten({name: value for name, value in self._config.items() if name != "_wandb"}),
            tags=tags | {name: value for name, value in known.items() if value},
            notes=[Note("text", about.notes)] if about.notes else [],
            status=_STATUSES.get(self._exit.exit_code, "failed") if ended else "incomplete",
            start_time=self._start,
            end_time=self._end(),
            step_from="_step",
            notices=[
                Notice("dropped", f"{what} are not converted", count=n, code="unconverted-data")
                for what, n in self._left_out.items()
            ],
        )
        return _restored(run, json.loads(about.logbridge)) if about.logbridge else run

    def _series(self) -> dict[str, Series]:
        steps, times = np.array(self._steps, np.int64), np.array(self._times)
        shared: dict[bytes, tuple[Any, Any]] = {}  # curves that are logged together share their steps and times
        series = {}
        for name, (rows, values) in self.points.items():
            at, when = shared.setdefault(rows.tobytes(), (steps[np.asarray(rows)], times[np.asarray(rows)]))
            series[name] = Series(at, values, None if np.isnan(when).all() else when)
        taken = {*RESERVED, *series}
        finals = {name: value for name, value in self._summary.items() if name not in taken}
        last = (steps[-1:], times[-1:]) if len(steps) else ([0], None)
        return {name: Series(last[0], [value], last[1]) for name, value in _numbers(finals, Counter())} | series

    def _end(self) -> float | None:
        ends = list(filter(math.isfinite, self._times[-1:]))
        if self._start and self._exit and self._exit.runtime:
            ends.append(self._start + self._exit.runtime)
        return max(ends, default=None)


def _restored(run: Run, kept: dict[str, Any]) -> Run:
    """A run that logbridge wrote, with what W&B's records could not hold."""
    curves, params, shift = kept["curves"], kept["params"], int(kept["step_shift"])
    described = described_run(kept | {"schema": SCHEMA, "name": kept.get("name", run.name), "params": {}})
    return replace(
        run,
        name=described.name,
        series={
            str(curves.get(name, name)): Series(s.steps - shift, s.values, s.times) for name, s in run.series.items()
        },
        params={str(params.get(name, name)): value for name, value in run.params.items()},
        tags={ORIGIN_TAG: run.tags[ORIGIN_TAG], **described.tags},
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


def _numbers(
    values: dict[str, Any], left_out: Counter[str], prefix: str = "", depth: int = 0
) -> Iterator[tuple[str, float]]:
    """The numbers among nested values, under the dotted names that W&B shows. The rest are counted."""
    limits.check_nesting(depth, prefix)
    for name, value in values.items():
        if isinstance(value, dict) and "_type" in value:
            left_out[f"values of type {value['_type']}"] += 1
        elif isinstance(value, dict):
            yield from _numbers(value, left_out, f"{prefix}{name}.", depth + 1) if name != "_wandb" else ()
        elif type(value) in (int, float) or value in ("NaN", "Infinity", "-Infinity"):
            yield prefix + name, float(value)
        elif value is not None:
            left_out["logged values that are not numbers"] += 1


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
