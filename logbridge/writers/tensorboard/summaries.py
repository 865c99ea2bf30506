"""The records that are not curves: the HParams tab, the Text tab, and the run's facts for reading back."""

import json
import math
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from datetime import datetime, timezone
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.types_pb2 import DT_FLOAT, DT_STRING
from tensorboard.plugins.hparams import api_pb2
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData

from logbridge.codecs.tfevents import frame
from logbridge.model.events import strict
from logbridge.model.run import Note, Run
from logbridge.writers.base import Attachment
from logbridge.writers.description import UNPRINTABLE

_START, _END, _FACTS = "_hparams_/session_start_info", "_hparams_/session_end_info", "_logbridge_/run"
_ABOUT, _NOTES, _PARAMS, _LOG = "logbridge/about", "logbridge/notes", "logbridge/params", "logbridge/source_log"
TAGS = frozenset({_START, _END, _FACTS, _ABOUT, _NOTES, _PARAMS, _LOG})

_STATUSES = {"finished": api_pb2.STATUS_SUCCESS, "failed": api_pb2.STATUS_FAILURE}
_SHOWN_BYTES, _SHOWN_LOG_LINES, _SHOWN_ROWS, _COLUMNS = 2**15, 40, 2000, 120


def fits_hparams_tab(run: Run) -> bool:
    """The tab holds last steps in 32 bits, and one that does not fit makes it fail for every run."""
    return all(abs(int(curve.steps[-1])) < 2**31 for curve in run.series.values())


def opening_records(run: Run) -> Iterator[bytes]:
    start = run.start_time or 0
    yield frame(Event(wall_time=start, file_version="brain.Event:2").SerializeToString())
    facts = {
        name: getattr(run, name) for name in ("name", "status", "start_time", "end_time", "params", "tags", "group")
    }
    content = json.dumps({"schema": 1, **facts, "notes": [asdict(note) for note in run.notes]})
    yield _record(_FACTS, start, "logbridge", content.encode())
    if not fits_hparams_tab(run):
        return
    data = HParamsPluginData()
    data.session_start_info.start_time_secs = start
    data.session_start_info.SetInParent()
    for name, value in run.params.items():
        # The tab cannot sort a column that mixes text with numbers, but can one with gaps.
        if value is not None and (not isinstance(value, float) or math.isfinite(value)):
            setattr(data.session_start_info.hparams[name], *_hparam(value))
    yield _record(_START, start, "hparams", data.SerializeToString(deterministic=True))


def closing_records(run: Run, attachments: list[Attachment]) -> Iterator[bytes]:
    end = run.end_time or 0
    texts = {
        _ABOUT: _table(_about(run)),
        _NOTES: _table((_where(note), f"{note.kind}: {note.text}") for note in run.notes),
        _PARAMS: _table((name, _as_text(value)) for name, value in run.params.items()),
        _LOG: _end_of(attachments[0]) if attachments else "",
    }
    yield from (text_record(tag, end, text) for tag, text in texts.items() if text)
    if run.is_running or not fits_hparams_tab(run):
        return
    data = HParamsPluginData()
    data.session_end_info.SetInParent()
    data.session_end_info.end_time_secs = end
    data.session_end_info.status = _STATUSES.get(run.status, api_pb2.STATUS_UNKNOWN)
    yield _record(_END, end, "hparams", data.SerializeToString())


def text_record(tag: str, time: float, text: str, step: int = 0) -> bytes:
    return _record(tag, time, "text", text=_verbatim(text), step=step)


def _record(tag: str, time: float, plugin: str, content: bytes = b"", text: str | None = None, step: int = 0) -> bytes:
    event = Event(wall_time=time, step=step)
    value = event.summary.value.add(tag=tag)
    value.metadata.plugin_data.plugin_name = plugin
    value.metadata.plugin_data.content = content
    if text is None:
        value.tensor.dtype = DT_FLOAT
        value.tensor.float_val.append(0)
    else:
        value.tensor.dtype = DT_STRING
        value.tensor.string_val.append(text.encode())
    return frame(event.SerializeToString())


def _hparam(value: Any) -> tuple[str, bool | float | str]:
    """The HParams tab knows booleans, finite doubles and text."""
    if isinstance(value, bool):
        return "bool_value", value
    if isinstance(value, float) or (isinstance(value, int) and abs(value) <= 2**53):
        return "number_value", value
    return "string_value", _as_text(value)


def _as_text(value: Any) -> str:
    value = strict(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _about(run: Run) -> list[tuple[str, str]]:
    rows = {"status": run.status, "start": _date(run.start_time), "end": _date(run.end_time)}
    rows |= {"status": "running", "end": ""} if run.is_running else {}
    rows |= {"source": run.source or "", "steps by": run.step_from or "", "group": run.group or ""}
    return [*((name, value) for name, value in rows.items() if value), *run.tags.items()]


def _date(time: float | None) -> str:
    return "" if time is None else f"{datetime.fromtimestamp(time, timezone.utc):%Y-%m-%d %H:%M:%S} UTC"


def _where(note: Note) -> str:
    return ", ".join(f"{name} {one}" for name, one in (("step", note.step), ("line", note.line)) if one is not None)


def _table(rows: Iterable[tuple[str, str]]) -> str:
    rows = list(rows)
    if len(rows) > _SHOWN_ROWS:
        rows[_SHOWN_ROWS // 2 : -_SHOWN_ROWS // 2] = [("", f"… {len(rows) - _SHOWN_ROWS:,} more")]
    width = min(40, max((len(name) for name, _ in rows), default=0)) + 2
    cells = ((name + "  ", textwrap.indent(text[:_SHOWN_BYTES], " " * width).lstrip(" ")) for name, text in rows)
    return "\n".join(name.ljust(width) + text for name, text in cells)


def _end_of(log: Attachment) -> str:
    """The log's last lines as a terminal left them: a browser could not show it all."""
    tail = log.blob[-_SHOWN_BYTES:].read().decode(errors="ignore").rstrip()
    lines = [line.rstrip("\r").rpartition("\r")[2] for line in tail.split("\n")[-_SHOWN_LOG_LINES:]]
    return "\n".join([f"The end of {log.name}, which is in the run's folder:", "", *lines])


def _verbatim(text: str) -> str:
    """The Text tab renders Markdown, in which an indented block is shown as it is."""
    lines = UNPRINTABLE.sub("", text).splitlines()
    wrap = textwrap.TextWrapper(_COLUMNS, subsequent_indent="    ", break_on_hyphens=False).wrap
    pieces = (piece for line in lines for piece in (wrap(line) if len(line) > _COLUMNS else [line]))
    return "\n".join("    " + piece for piece in pieces)
