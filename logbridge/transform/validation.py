"""Checks a run that a reader or a program made, and puts its names, steps and times into the form that writers need."""

import math
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, get_args

import numpy as np

from logbridge.model.blobs import Blob
from logbridge.model.errors import LimitError, SourceError
from logbridge.model.limits import CURVES_PER_RUN, NESTING
from logbridge.model.media import KINDS, Media
from logbridge.model.notices import Notice
from logbridge.model.run import Note, Run, Status, has_more_than_curves
from logbridge.model.series import Series

_LATEST_TIME = 32_503_680_000  # the year 3000; a time in milliseconds is past it


def validated(run: Run) -> Run:
    """A copy with rising steps, flat params that JSON can hold, and text that UTF-8 can. Raises `SourceError`."""
    if not isinstance(run, Run):
        raise SourceError(f"only a Run can be written, not a {type(run).__name__}")
    try:
        if run.status not in get_args(Status):
            raise ValueError(f"its status is {run.status!r}, not one of {', '.join(get_args(Status))}")
        notices = list(run.notices)
        series = _curves(_mapping(run.series, "series"), notices)
        if not (series or has_more_than_curves(run)):
            raise ValueError("it has no points")
        return replace(
            run,
            id=_text(run.id or ""),
            name=_text(run.name or "run"),
            group=_text(run.group) if run.group else None,
            source=None if run.source is None else _text(run.source),
            series=series,
            is_whole=True,
            media=[_media(one, notices) for one in run.media],
            artifacts={_path(path): _blob(one, path) for path, one in _mapping(run.artifacts, "artifacts").items()},
            params=flattened(_mapping(run.params, "params")),
            tags={_text(name): _text(value) for name, value in _mapping(run.tags, "tags").items()},
            notes=[_note(note) for note in run.notes],
            start_time=_time(run.start_time, "start_time", notices),
            end_time=_time(run.end_time, "end_time", notices),
            notices=notices,
        )
    except ValueError as error:
        raise SourceError(f"the run {run.name or run.source or ''!r} cannot be written: {error}") from error


def flattened(params: Mapping[Any, Any], prefix: str = "", depth: int = 0) -> dict[str, Any]:
    """Nested settings under dotted names."""
    flat = {}
    for name, value in params.items():
        if isinstance(value, Mapping) and value and depth < NESTING:
            flat.update(flattened(value, f"{prefix}{_text(name)}.", depth + 1))
        else:
            flat[prefix + _text(name)] = _plain(value, depth)
    return flat


def _plain(value: Any, depth: int) -> Any:
    if depth > NESTING:
        raise LimitError(f"a param is nested more than {NESTING} deep")
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if value is None or isinstance(value, bool | int | float):
        return value
    if isinstance(value, Mapping):
        return {_text(name): _plain(item, depth + 1) for name, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        items = value if isinstance(value, list | tuple) else sorted(value, key=repr)
        return [_plain(item, depth + 1) for item in items]
    return _text(value)


def _text(value: object) -> str:
    return str(os.fspath(value) if isinstance(value, os.PathLike) else value).encode(errors="replace").decode()


def _mapping(value: object, field: str) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        raise ValueError(f"its {field} must be a dict, not a {type(value).__name__}")
    return value


def _curves(series: Mapping[Any, Any], notices: list[Notice]) -> dict[str, Series]:
    if len(series) > CURVES_PER_RUN:
        raise LimitError(f"a run can hold at most {CURVES_PER_RUN:,} curves")
    curves = {}
    for name, curve in series.items():
        _check_curve(name, curve)
        if _text(name) in curves:
            raise ValueError(f"two curves are named {_text(name)!r}")
        if len(curve):
            curves[_text(name)] = _with_possible_times(name, curve, notices)
        else:
            notices.append(Notice("dropped", f"{_text(name)} has no points", code="empty-curve"))
    if any(np.any(curve.steps[1:] <= curve.steps[:-1]) for curve in curves.values()):
        from logbridge.inference.overlaps import resolve_overlaps

        notices.append(
            Notice(
                "guessed", "steps repeat or fall in a curve, so its overlaps were resolved", code="overlapping-steps"
            )
        )
        return resolve_overlaps(curves)
    return curves


def _check_curve(name: object, curve: object) -> None:
    if not isinstance(name, str) or not name.strip():
        raise ValueError(f"a curve's name must be some text, not {name!r}")
    if not isinstance(curve, Series):
        raise ValueError(f"the curve {name!r} must be a Series(steps, values), not a {type(curve).__name__}")
    for field in ("steps", "values", "times", "lines"):
        column = getattr(curve, field)
        if column is not None and column.ndim != 1:
            raise ValueError(f"the {field} of {name!r} must be a flat sequence")
        if column is not None and len(column) != len(curve.steps):
            raise ValueError(f"the curve {name!r} has {len(curve.steps)} steps and {len(column)} {field}")


def _with_possible_times(name: str, curve: Series, notices: list[Notice]) -> Series:
    if curve.times is None or not (impossible := (curve.times < 0) | (curve.times > _LATEST_TIME)).any():
        return curve
    notices.append(
        Notice(
            "dropped",
            f"times of {_text(name)} that are not Unix seconds",
            count=int(impossible.sum()),
            code="impossible-time",
        )
    )
    return Series(curve.steps, curve.values, np.where(impossible, np.nan, curve.times), curve.lines)


def _time(value: object, field: str, notices: list[Notice]) -> float | None:
    if value is None:
        return None
    if not isinstance(value, Real):
        raise ValueError(f"its {field} must be Unix seconds, not a {type(value).__name__}")
    if 0 <= (seconds := float(value)) <= _LATEST_TIME:
        return seconds
    if not math.isnan(seconds):
        notices.append(Notice("dropped", f"the {field} {seconds:g} is not Unix seconds", code="impossible-time"))
    return None


def _note(note: object) -> Note:
    if not isinstance(note, Note):
        raise ValueError(f"each note must be a Note(kind, text), not a {type(note).__name__}")
    if not all(number is None or isinstance(number, Integral) for number in (note.step, note.line)):
        raise ValueError(f"the step and line of the note {note.text!r} must be whole numbers")
    step, line = (None if number is None else int(number) for number in (note.step, note.line))
    return Note(_text(note.kind), _text(note.text), step, line)


def _media(media: object, notices: list[Notice]) -> Media:
    if not isinstance(media, Media):
        raise ValueError(f"each of its media must be a Media(name, kind, content), not a {type(media).__name__}")
    if media.kind not in KINDS:
        raise ValueError(f"the kind of {media.name!r} is {media.kind!r}, not one of {', '.join(KINDS)}")
    if media.step is not None and not (isinstance(media.step, Integral) and abs(media.step) < 2**63):
        raise ValueError(f"the step of {media.name!r} must be a whole number of 64 bits")
    step, time = None if media.step is None else int(media.step), _time(media.time, "time", notices)
    name, content = _text(media.name) or media.kind, _blob(media.content, media.name)
    return Media(name, media.kind, content, step, time, _text(media.suffix), _text(media.caption))


def _blob(content: object, name: object) -> Blob:
    if not isinstance(content, Blob | bytes | os.PathLike):
        raise ValueError(f"the content of {name!r} must be bytes, a Path or a Blob, not a {type(content).__name__}")
    return Blob.of(content)


def _path(path: object) -> str:
    """Any writer may join it to a folder."""
    parts = _text(path).replace("\\", "/").replace("\0", "_").split("/")
    return re.sub(r"^([A-Za-z]):", r"\1_", "/".join(part for part in parts if part not in ("", ".", ".."))) or "_"
