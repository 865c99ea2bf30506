"""The canonical events, one a line."""

import json
from collections.abc import Iterator
from typing import Any

from logbridge.model.events import Event, by_step, listed, positions, strict
from logbridge.model.frames import Frame
from logbridge.model.run import Run, closing_events, opening_events
from logbridge.writers.textfile import TextFileWriter


class JsonlWriter(TextFileWriter):
    description = "logbridge's events as JSON Lines: everything but the attached log"
    kind = "jsonl"
    suffix = ".events.jsonl"

    def lines(self, run: Run) -> Iterator[str]:
        yield from map(_line, opening_events(run))
        yield from by_step(run.series, _metrics_lines)
        yield from map(_line, closing_events(run))


def _json(value: Any) -> str:
    """ASCII only, so that no character of a log can act on a terminal or pass for a line end."""
    return json.dumps(strict(value), allow_nan=False)


def _line(event: Event) -> str:
    return _json(event) + "\n"


def _metrics_lines(frame: Frame) -> Iterator[str]:
    """What `_line` gives for each of the frame's events, from one template."""
    values = ", ".join(_json(name).replace("%", "%%") + ": %s" for name in frame.values)
    template = '{"type": "metrics", "step": %s, "time": %s, "line": %s, "values": {' + values + "}}\n"
    columns = [listed(column, _json) for column in frame.values.values()]
    return map(template.__mod__, zip(*positions(frame, "null"), *columns, strict=False))
