"""The canonical events, one a line."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from logbridge.model.events import Event, by_step, listed, positions, strict
from logbridge.model.frames import Frame
from logbridge.model.media import counted
from logbridge.model.media_index import BESIDE_EVENTS
from logbridge.model.notices import Notice
from logbridge.model.run import Run, closing_events, media_events, opening_events
from logbridge.writers.base import Attachment, Stored
from logbridge.writers.folder import Files
from logbridge.writers.media_files import lay_out
from logbridge.writers.textfile import TextFileWriter, encoded


class JsonlWriter(TextFileWriter):
    description = "logbridge's events as JSON Lines: everything but the attached log"
    kind = "jsonl"
    suffix = ".events.jsonl"
    attachments_folder = "attachments/"  # there are none, and media are not to be taken for them
    takes_media = True

    def path_at(self, place: str, inner: str) -> str:
        return place + inner

    def files(self, run: Run, mark: dict[str, str], attachments: list[Attachment], notices: list[Notice]) -> Files:
        laid = lay_out(run.media, run.artifacts)
        notices += laid.notices()
        files: Files = {f"{BESIDE_EVENTS}/{path}": content.blocks() for path, content in laid.files.items()}
        return files | {"": encoded(self._lines(run, laid.events))}

    def write(self, run: Run, mark: dict[str, str], attachments: list[Attachment], replaces: Stored | None) -> Stored:
        stored = super().write(run, mark, attachments, replaces)
        if stored.location == "-" and (what := counted(run.media, len(run.artifacts))):
            message = f"standard output takes only the names and digests of {what}"
            count = len(run.media) + len(run.artifacts)
            stored.notices.append(Notice("dropped", message, count=count, code="media-not-taken"))
        return stored

    def lines(self, run: Run) -> Iterator[str]:
        return self._lines(run, media_events(run))

    def _lines(self, run: Run, media: Iterable[Event]) -> Iterator[str]:
        yield from map(_line, opening_events(run))
        yield from by_step(run.series, _metrics_lines)
        yield from map(_line, media)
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
