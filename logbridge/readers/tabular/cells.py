"""Numbers and times in the ways that tables spell them."""

import re
import unicodedata
from datetime import datetime, tzinfo

from logbridge.knowledge.numerals import GROUPED, NON_FINITE
from logbridge.knowledge.regexes import lazy

MISSING = frozenset({"", "NA", "N/A", "n/a", "None", "null", "-", "#N/A", "No log", "{}", "[]"})

_NUMBER = f"{GROUPED}|{NON_FINITE}"
_WRAPPED = lazy(
    rf"(?:(?:tf\.)?tensor|array|(?:np|numpy)\.\w+)\(\[?({_NUMBER})\]?(?:, *[a-z_]+=.*)?\)|\[({_NUMBER})\]"
    rf"|({_NUMBER})(?: ?(?:%|m?s|[MG]i?B|G)| ?± ?[\d.e-]+)?",
    re.IGNORECASE,
)
_GROUP_GAP = lazy("[ '_]")
_GROUPED = lazy(r"[-+]?[1-9]\d{0,2}([ '_]\d{3})+(\.\d+)?")
_COUNT = lazy(r"(?:(?:epoch|step|iter|checkpoint)\w*?[-_ ]?)?\[?(\d+)(?: ?/ ?(\d+))?\]?", re.IGNORECASE)
_DURATION = lazy(r"(?:(\d+) days?,? )?(?:(\d+):)?(\d+):(\d\d(?:\.\d+)?)")
_STAMP = lazy(r"(\d{4})[-/]?(\d\d)[-/]?(\d\d)[T _-](\d\d)[-:]?(\d\d)[-:]?(\d\d)(?:[.,](\d+))?")


def number(cell: str) -> float | None:
    """The number in `0.5`, `1,200`, `1 200`, `12.5%`, `3.2s`, `0.5 ± 0.1`, `[0.5]` or `tensor(0.5, device=…)`."""
    plain = cell if cell.isascii() else unicodedata.normalize("NFKC", cell).replace("\u2212", "-")
    match = _WRAPPED.fullmatch(_GROUP_GAP.sub(",", plain) if _GROUPED.fullmatch(plain) else plain)
    return float(match[match.lastindex or 0].replace(",", "")) if match else None


def count(cell: str) -> tuple[float, float] | None:
    """The count and the announced length in `3/10`; `Epoch 3` announces NaN."""
    match = _COUNT.fullmatch(cell)
    return (float(match[1]), float(match[2] or "nan")) if match else None


def seconds(cell: str) -> float | None:
    """The length of `1:02:03` or `02:03`."""
    match = _DURATION.fullmatch(cell)
    if not match:
        return None
    return sum(float(part or 0) * unit for part, unit in zip(match.groups(), (86400, 3600, 60, 1), strict=True))


def unix_time(cell: str, zone: tzinfo | None, *, day_first: bool = False) -> float | None:
    """The moment that a cell names, in `zone` unless it gives its own."""
    from dateutil import parser

    try:
        if match := _STAMP.fullmatch(cell):  # dateutil is slow, and misreads `2018-11-10_03-46-13`
            year, month, day, hour, minute, second = map(int, match.groups()[:6])
            return datetime(year, month, day, hour, minute, second, tzinfo=zone).timestamp() + float(
                f"0.{match[7] or 0}"
            )
        if len(cell) > 40 or not re.search(r"\d{4}.*\d:\d\d|\d:\d\d.*\d{4}", cell):
            return None
        moment = parser.parse(cell, dayfirst=day_first, tzinfos=lambda _, offset: zone if offset is None else offset)
        return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()
    except (ValueError, ArithmeticError, OSError):
        return None
