"""logbridge's own JSONL and CSV, read back exactly."""

import csv
import json
import math
import struct
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any, get_args

from logbridge.model import limits
from logbridge.model.blobs import Blob
from logbridge.model.errors import SourceError
from logbridge.model.events import SCHEMA, Event
from logbridge.model.media_index import BESIDE_EVENTS, add_indexed
from logbridge.model.notices import Notice
from logbridge.model.options import ReadOptions
from logbridge.model.run import Note, Run, Status
from logbridge.model.source import Source
from logbridge.readers.base import Reader
from logbridge.readers.points import Points
from logbridge.sources.run_files import folder_of, list_files
from logbridge.sources.stored import lines_of

MALFORMED = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError, struct.error)
"""What a record of the wrong form can raise."""
_CSV_HEADER = "run,step,time,name,value"
_MOST_NOTICES = 20


class EventsReader(Reader):
    description = "logbridge's own JSONL and CSV"
    is_tracker = True
    is_export = True

    def score(self, source: Source) -> float:
        first = source.head_text.lstrip().partition("\n")[0].strip()
        is_jsonl = first.startswith("{") and all(f'"{word}"' in first for word in ("type", "run", "schema", "id"))
        return float(is_jsonl or first == _CSV_HEADER)

    def read(self, source: Source, options: ReadOptions) -> Iterable[Run]:
        return _read_jsonl(source) if source.head_text.lstrip().startswith("{") else _read_csv(source)


def described_run(facts: dict[str, Any]) -> Run:
    """A run without curves, from the JSON that logbridge keeps about it."""
    if facts["schema"] > SCHEMA:
        raise SourceError(f"the run was written by a later logbridge (schema {facts['schema']}); upgrade to read it")
    run = Run(str(facts["name"]), params={**facts.get("params", {})}, start_time=_time(facts.get("start_time")))
    run.tags = {name: str(value) for name, value in facts.get("tags", {}).items()}
    run.notes = [_note(note) for note in facts.get("notes", [])]
    run.step_from = str(facts["step_from"]) if facts.get("step_from") else None
    run.group = str(facts["group"]) if facts.get("group") else None
    _end(run, facts)
    run.is_whole = True
    return run


def _time(value: Any) -> float | None:
    return None if value is None else float(value)


def _note(event: dict[str, Any]) -> Note:
    step, line = (None if event.get(name) is None else int(event[name]) for name in ("step", "line"))
    return Note(str(event["kind"]), str(event["text"]), step, line)


def _end(run: Run, event: dict[str, Any]) -> None:
    run.status = event["status"] if event.get("status") in get_args(Status) else "unknown"
    run.end_time = _time(event.get("end_time"))


def _read_jsonl(source: Source) -> Iterator[Run]:
    run, points, referred = None, Points(), list[Event]()
    files = cache(lambda: list_files(folder_of(source), source.name + BESIDE_EVENTS).files)
    for number, line in enumerate(lines_of(source), 1):
        if not line.strip():
            continue
        try:
            event = json.loads(line)
            if event["type"] == "run":
                if run:
                    yield _completed(run, points, referred, files)
                run, points, referred = described_run(event), Points(), []
                run.id, run.source = str(event["id"]), str(event.get("source") or "") or None
            elif event["type"] in ("media", "artifact"):
                referred.append(event)
            elif run:
                _add_event(run, points, event)
        except MALFORMED as error:
            if line.endswith("\n") or not run:
                raise SourceError(f"{source.location}: line {number} is not a logbridge event: {error}") from error
            run.notices.append(
                Notice("damaged", "the file is cut short inside its last line", number, code="cut-short")
            )
    if run:
        yield _completed(run, points, referred, files)


def _add_event(run: Run, points: Points, event: dict[str, Any]) -> None:
    if event["type"] == "metrics":
        step, time, line = event["step"], event.get("time"), event.get("line")
        for name, value in event["values"].items():
            points.add(name, step, float(value), math.nan if time is None else time, line or 0)
    elif event["type"] == "params":
        run.params |= {**event["values"]}
    elif event["type"] == "note":
        run.notes.append(_note(event))
    elif event["type"] == "end":
        _end(run, event)
    elif len(run.notices) < _MOST_NOTICES:
        notice = Notice("dropped", f"events of the unknown type {event['type']!r}", code="unknown-events")
        run.notices += [notice] * (notice not in run.notices)


def _completed(run: Run, points: Points, referred: list[Event], files: Callable[[], dict[str, Blob]]) -> Run:
    run.series = points.series()
    add_indexed(run, referred, files() if referred else {})
    return run


def _read_csv(source: Source) -> Iterator[Run]:
    runs: dict[str, Points] = defaultdict(Points)
    notices = []
    lines = (line if line.endswith("\n") or line.count(",") >= 4 else "cut" for line in lines_of(source))
    rows = csv.reader(line.rstrip("\r\n") + "\n" if line.endswith("\r\r\n") else line for line in lines)
    try:
        for row in rows:
            if row == ["cut"]:
                notices.append(
                    Notice("damaged", "the file is cut short inside its last row", rows.line_num, code="cut-short")
                )
            elif "".join(row).strip() and ",".join(row) != _CSV_HEADER:
                # The writer puts `'` before whatever a spreadsheet would take for a formula.
                run, step, time, name, value = (cell.removeprefix("'") for cell in row)
                if value:
                    runs[run].add(name, int(step), float(value), float(time or "nan"), rows.line_num)
                    limits.check_runs(len(runs))
    except (ValueError, struct.error, csv.Error) as error:
        raise SourceError(f"{source.location}: line {rows.line_num} is not a row of {_CSV_HEADER}: {error}") from error
    return (Run(name, points.series(), notices=list(notices)) for name, points in runs.items())
