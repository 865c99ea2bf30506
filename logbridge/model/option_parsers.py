"""The `parse` functions of options that are given in one form and held in another."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date, datetime, timezone, tzinfo
from pathlib import Path
from typing import Any


def path(value: str | os.PathLike[str]) -> Path:
    return Path(value).expanduser()


def path_texts(value: str | os.PathLike[str] | Iterable[str | os.PathLike[str]]) -> tuple[str, ...]:
    return tuple(os.fspath(one) for one in ([value] if isinstance(value, str | os.PathLike) else value))


def table(value: Mapping[str, Any]) -> dict[str, Any]:
    return dict(value)


def text_table(value: Mapping[str, str]) -> dict[str, str]:
    return {key: str(text) for key, text in dict(value).items()}


def zone(value: str | tzinfo) -> tzinfo:
    from zoneinfo import ZoneInfo

    if isinstance(value, tzinfo):
        return value
    if str.upper(value) == "UTC":
        return timezone.utc
    with suppress(ValueError):
        return datetime.strptime(value, "%z").tzinfo or timezone.utc
    with suppress(KeyError, OSError):
        return ZoneInfo(value)
    raise ValueError(value)


def moment(value: str | float | date) -> datetime:
    """A time with no zone stays so until the `tz` that goes with it is known."""
    from dateutil.parser import isoparse

    text = str(value)
    is_unix = isinstance(value, int | float) or re.fullmatch(r"\d{9,}(\.\d*)?", text)
    with suppress(OverflowError, OSError):
        found = datetime.fromtimestamp(float(text), timezone.utc) if is_unix else isoparse(text)
        if 1970 <= found.year < 9999:
            return found
    raise ValueError(value)


def globs_or_all(value: bool | str | Iterable[str]) -> tuple[str, ...]:
    globs = ("*",) * value if isinstance(value, bool) else (value,) if isinstance(value, str) else tuple(value)
    if not all(isinstance(one, str) and one for one in globs):
        raise ValueError(value)
    return globs
