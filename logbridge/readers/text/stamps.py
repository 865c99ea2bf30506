"""Timestamps: where a template has one, and what times a log's stamps stand for."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

import numpy as np

from logbridge.model.series import Bools, Floats, Ints
from logbridge.readers.text.notation import index, regex

_MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_WEEKDAY = r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? +)?"
_CLOCK = (
    r"(?P<hour>№):(?P<minute>№):(?P<second>§)(?:[,:](?P<milli>№))?(?: ?(?P<half>[AP]M))?"
    r"(?:(?P<utc> ?(?:Z|UTC|GMT)\b)| ?(?P<zone>[-+])(?P<zone_hour>№)(?::(?P<zone_minute>№))?(?![-§]))?"
)
_OPENING = r"(?:^|(?<=[\[(])|(?<=[\])|:\x03] )|(?<=[A-Z]{4} ))"  # elsewhere, `12/25 0:01:23` is a count and a duration
_STAMPS = (
    rf"(?P<a>№)(?P<mark>[-/._年])(?P<b>№)[-/._月](?P<c>№)日?(?:,? +|[T_:|-]| - ){_CLOCK}",
    r"(?P<a>№)(?P<mark>[-/])(?P<b>№)[-/](?P<c>№)[ T_-](?P<hour>№)[-_:](?P<minute>№)(?:[-_](?P<second>§))?",
    rf"{_WEEKDAY}(?P<day>№)[ /-]{_MONTH}[ /-](?P<year>№)[, :]+{_CLOCK}",
    rf"{_WEEKDAY}\b{_MONTH}[ -]+(?P<day>№)(?:,?[ -](?P<year>№))?,?[ _]+{_CLOCK}"
    r"(?: (?:[A-Z]{3,4} )?(?P<c>№)(?=[\])]|:?\s|$))?",
    rf"{_OPENING}(?P<day>№) {_MONTH} (?P<hour>№):(?P<minute>№)(?::(?P<second>§))?",
    rf"{_OPENING}(?P<a>№)(?P<mark>[-/])(?P<b>№)[ _]{_CLOCK}",
    rf"(?:{_OPENING}|\b[IWEF])(?P<packed>№)[ _T-]{_CLOCK}",
    rf"^(?:\W*[A-Z]+\b)?[\[(<| ]*{_CLOCK}",
)
_ANY_STAMP = re.sub(r"\(\?P<\w+>", "(?:", "|".join(_STAMPS))
_HOUR_AND_MINUTE = regex(r"№:№|№[-/]№[ T_-]№[-_]№")  # which every stamp has, and which is quick to look for
_REACH = 200  # characters
_DAY = 86400
_PARTS = ("a", "b", "c", "day", "year", "packed", "hour", "minute", "second", "milli", "zone_hour", "zone_minute")


@dataclass(frozen=True)
class Stamp:
    """Which numbers of a line make up its timestamp."""

    parts: dict[str, int]
    words: dict[str, str]

    @property
    def is_zoned(self) -> bool:
        return "utc" in self.words or "zone" in self.words

    def columns(self, numbers: dict[str, Floats]) -> list[Floats]:
        """Each line's date as the digits `yyyymmdd` (zeros for what is missing), and its seconds since midnight."""
        if "unix" in numbers:
            return _from_unix(numbers["unix"])
        hour = numbers["hour"]
        if "half" in self.words:
            hour = hour % 12 + 12 * (self.words["half"] == "PM")
        seconds = hour * 3600 + numbers["minute"] * 60 + numbers.get("second", 0)
        if "milli" in numbers:
            seconds += numbers["milli"] / (1e6 if numbers["milli"].max() > 999 else 1e3)
        if "zone" in self.words:
            hours = numbers["zone_hour"]
            minutes = (
                hours * 60 + numbers["zone_minute"] if "zone_minute" in numbers else hours // 100 * 60 + hours % 100
            )
            seconds -= minutes * (60 if self.words["zone"] == "+" else -60)
        return [self._date(numbers) + np.zeros_like(hour), seconds]

    def _date(self, numbers: dict[str, Floats]) -> Floats | float:
        if "month" in self.words:
            year = numbers.get("year", numbers.get("c", 0))
            return year * 10000 + (_MONTHS.index(self.words["month"]) + 1) * 100 + numbers["day"]
        if "a" not in numbers:
            return numbers.get("packed", 0.0)
        a, b = numbers["a"], numbers["b"]
        if "c" not in numbers:
            return a * 100 + b
        c = numbers["c"]
        if c[0] < 100 and a.max() <= 12 < b.max():  # 03.24.23
            return c * 10000 + 20_000_000 + a * 100 + b
        if a[0] > 31 or (c[0] < 100 and (a[0] > 12 or self.words["mark"] == "-")):
            return a % 100 * 10000 + 20_000_000 + b * 100 + c
        return c % 100 * 10000 + 20_000_000 + (a * 100 + b if self.words["mark"] == "/" else b * 100 + a)


def _from_unix(times: Floats) -> list[Floats]:
    """Times too large to be seconds are milliseconds."""
    days, seconds = np.divmod(np.where(times > 1e11, times / 1000, times).clip(0, 1e11), _DAY)
    dates = days.astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    years, month = np.divmod(months.astype(np.float64), 12)
    return [(years + 1970) * 10000 + (month + 1) * 100 + (dates - months).astype(np.float64) + 1, seconds]


def find_stamp(text: str) -> tuple[Stamp, int, int] | None:
    """A template's first timestamp, with where it starts and ends."""
    if not _HOUR_AND_MINUTE.search(text, 0, _REACH) or not (first := regex(_ANY_STAMP).search(text, 0, _REACH)):
        return None
    match = next(filter(None, (regex(stamp).match(text, first.start(), _REACH) for stamp in _STAMPS)))
    found = {name: value for name, value in match.groupdict().items() if value}
    parts = {name: index(found.pop(name)) for name in _PARTS if name in found}
    return Stamp(parts, found), *match.span()


def unix_times(dates: Floats, seconds: Floats, zoned: bool, tz: tzinfo | None, modified: float | None) -> Floats:
    """The times of a log's stamps, NaN for one that is no time. What they lack comes from others or from the file."""
    changes = np.flatnonzero(np.diff(dates, prepend=-1))
    days = _days(np.clip(dates[changes], 0, 1e9).astype(np.int64), tz, modified)
    naive = np.repeat(days, np.diff(changes, append=len(dates))) * _DAY + seconds
    naive[(seconds < -_DAY) | (seconds > 2 * _DAY)] = np.nan
    if not dates.all():
        naive = _date_clock_times(naive, seconds, dates == 0, tz, modified)
    return naive if zoned else naive - _offsets(naive, tz)


def _days(dates: Ints, tz: tzinfo | None, modified: float | None) -> Floats:
    """Days since 1970."""
    years, months, days = dates // 10000, dates // 100 % 100, dates % 100
    if (months > 12).any() and (days <= 12).all():
        months, days = days, months
    valid = (months >= 1) & (months <= 12) & (days >= 1) & (days <= 31) & (years < 2200)
    years = np.where((years > 0) & (years < 100), years + 2000, years)
    valid &= (years == 0) | (years > 1970)
    if (yearless := valid & (years == 0)).any():
        day_of_year = (months * 100 + days)[yearless]
        new_years = np.cumsum(np.diff(day_of_year, prepend=0) < -600)
        if (dated := valid & ~yearless).any():
            years[yearless] = years[dated][0] + new_years
        elif modified is not None:
            saved = datetime.fromtimestamp(modified + _DAY, tz)
            years[yearless] = saved.year - (day_of_year[-1] > saved.month * 100 + saved.day) - new_years[-1] + new_years
        else:
            valid &= ~yearless
    first_of_month = ((years - 1970) * 12 + months - 1).astype("datetime64[M]").astype("datetime64[D]")
    return np.where(valid, first_of_month.astype(np.int64) + days - 1, np.nan)


def _date_clock_times(naive: Floats, seconds: Floats, bare: Bools, tz: tzinfo | None, modified: float | None) -> Floats:
    """Puts times of day on the day of the log's first full date, else so that the last falls before the file's own."""
    clock = seconds[bare] + _DAY * np.cumsum(np.diff(seconds[bare], prepend=0) < -_DAY / 2)
    dated = naive[~np.isnan(naive)]
    if len(dated):
        naive[bare] = clock + dated[0] // _DAY * _DAY
    elif modified is not None:
        saved = datetime.fromtimestamp(modified, tz).replace(tzinfo=None) - datetime(1970, 1, 1)
        naive[bare] = clock + (saved.total_seconds() + 60 - clock[-1]) // _DAY * _DAY
    return naive


def _offsets(naive: Floats, tz: tzinfo | None) -> Floats:
    """How far each wall-clock time is ahead of UTC. Zones change only on the hour or half hour."""
    half_hours = np.nan_to_num(naive // 1800).clip(100, 5e6)
    changes = np.flatnonzero(np.diff(half_hours, prepend=-1))
    distinct, which = np.unique(half_hours[changes], return_inverse=True)
    moments = [datetime(1970, 1, 1, tzinfo=tz) + timedelta(minutes=30 * count) for count in distinct.tolist()]
    offsets = distinct * 1800 - np.array([moment.timestamp() for moment in moments])
    return np.repeat(offsets[which], np.diff(changes, append=len(naive)))
