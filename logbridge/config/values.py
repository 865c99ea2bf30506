"""Checks each setting's value, from a flag, a keyword argument or a recipe alike, and gives it one form."""

import math
import os
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from datetime import datetime, timezone, tzinfo
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from logbridge.config.plugins import load_reader
from logbridge.model.errors import SettingsError

Check = Callable[[Any], Any]


def checked(name: str, value: Any, checks: Mapping[str, Check]) -> Any:
    """The setting's value in the form that the options hold."""
    if name not in checks:
        raise SettingsError(unknown(name, checks))
    try:
        return checks[name](value)
    except SettingsError as error:
        raise SettingsError(f"{name}: {error}") from None


def with_opposites(layer: dict[str, Any]) -> dict[str, Any]:
    """Settings from one place. Asking for `single_run` or `split_runs` turns the other off."""
    if layer.get("single_run") and layer.get("split_runs"):
        raise SettingsError("single_run (--single-run) and split_runs (--split-runs) are opposites: give only one")
    is_asked = layer.get("single_run") or layer.get("split_runs")
    return {"single_run": False, "split_runs": False} | layer if is_asked else layer


def unknown(name: str, known: Collection[str]) -> str:
    close = get_close_matches(name, list(known), n=1)
    return f"there is no setting '{name}': " + (f"did you mean '{close[0]}'?" if close else f"use {', '.join(known)}")


def _expect(holds: object, value: Any, what: str) -> Any:
    if not holds:
        raise SettingsError(f"expected {what}, not {value!r}")
    return value


def _text(value: Any) -> Any:
    return _expect(isinstance(value, str) and value, value, "text")


def _texts(value: Any) -> tuple[str, ...]:
    several = [value] if isinstance(value, str) else value
    _expect(isinstance(several, list | tuple), value, "text or a list of texts")
    return tuple(map(_text, several))


def _flag(value: Any) -> Any:
    return _expect(isinstance(value, bool), value, "true or false")


def _one_of(*choices: str) -> Check:
    return lambda value: _expect(value in choices, value, " or ".join(map(repr, choices)))


def _path(value: Any) -> Path:
    return Path(_expect(isinstance(value, str | os.PathLike), value, "a path")).expanduser()


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def _scale(value: Any) -> float:
    return float(_expect(_is_number(value) and value > 0, value, "a number above 0"))


def _offset(value: Any) -> int:
    return int(_expect(_is_number(value) and value == int(value) and abs(value) < 2**62, value, "a whole number"))


def _format(value: Any) -> Any:
    load_reader(_text(value))
    return value


def _patterns(value: Any) -> tuple[str, ...]:
    patterns = _texts(value)
    for pattern in patterns:
        from logbridge.readers.text.patterns import Pattern

        Pattern(pattern)
    return patterns


def _renames(value: Any) -> dict[str, str]:
    _expect(isinstance(value, Mapping), value, "a table of old and new names")
    return {_text(old): _text(new) for old, new in value.items()}


def _zone(value: Any) -> tzinfo:
    from zoneinfo import ZoneInfo

    if isinstance(value, tzinfo):
        return value
    if _text(value).upper() == "UTC":
        return timezone.utc
    with suppress(ValueError):
        return datetime.strptime(value, "%z").tzinfo or timezone.utc
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(value)
    raise SettingsError(f"expected a zone such as UTC, Asia/Tokyo or +09:00, not {value!r}")


def _moment(value: Any) -> datetime:
    """A time with no zone stays so until the `tz` that goes with it is known."""
    from dateutil.parser import isoparse

    with suppress(ValueError, OverflowError, OSError):
        is_unix = _is_number(value) or re.fullmatch(r"\d{9,}(\.\d*)?", str(value))
        moment = datetime.fromtimestamp(float(value), timezone.utc) if is_unix else isoparse(str(value))
        if 1970 <= moment.year < 9999:
            return moment
    raise SettingsError(f"expected a time such as 2024-06-01T09:30, or Unix seconds, not {value!r}")


CORRECTIONS: dict[str, Check] = {
    "format": _format,
    "encoding": _text,
    "tz": _zone,
    "patterns": _patterns,
    "include": _texts,
    "exclude": _texts,
    "rename": _renames,
    "names": _one_of("split", "printed"),
    "step_from": _text,
    "step_scale": _scale,
    "step_offset": _offset,
    "single_run": _flag,
    "split_runs": _flag,
    "start_time": _moment,
}
READING: dict[str, Check] = {**CORRECTIONS, "recipe": _path}
WRITING: dict[str, Check] = {
    "out": _path,
    "tracking_uri": _text,
    "project": _text,
    "attach": _one_of("none", "ends", "full"),
    "keep_secrets": _flag,
    "replace": _flag,
}
