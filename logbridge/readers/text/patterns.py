"""The user's own patterns: templates such as `iter {step}: {train/loss}`, and regular expressions with named groups."""

import math
import re
from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from contextlib import suppress
from copy import copy
from datetime import datetime, tzinfo

import numpy as np

from logbridge.knowledge.numerals import NUMBER, UNGROUPED_NUMBER
from logbridge.knowledge.vocabulary import Role
from logbridge.model.errors import SettingsError
from logbridge.model.notices import Notice
from logbridge.model.observations import Field, Records
from logbridge.model.series import Ints

MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
WEEKDAY = "(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)"
DATE = rf"\d+[-/]\d\d?(?:[-/]\d+)?|(?:{WEEKDAY},? )?(?:{MONTH} +\d\d?(?:,? \d{{4}})?|\d\d? {MONTH} \d{{4}})"
CLOCK = r"\d+:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M)?(?: ?(?:Z|UTC|[-+]\d\d:?\d\d)\b)?(?: (?:19|20)\d\d\b)?"
TIMESTAMP = rf"(?:(?:{DATE})(?:,? +|[T_]))?{CLOCK}|\d{{4}}-\d\d-\d\d"

PLACEHOLDER = re.compile(r"(\{\{|\}\}|\{[^{}'\"\s][^{}'\"]*\}|\s+)")
NAMED_GROUP = re.compile(r"(?<!\\)\(\?P?<([^=!>][^>]*)>")
ROLES: dict[str, Role] = {"step": "step", "epoch": "epoch"}


class Pattern:
    """One compiled pattern. `groups` maps each field's name to its group in `regex`."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.groups: dict[str, str] = {}
        is_regex = NAMED_GROUP.search(text)
        try:
            self.regex = re.compile(NAMED_GROUP.sub(self._open_group, text) if is_regex else self._template(text))
        except re.error as error:
            raise SettingsError(f"not a valid regular expression ({error.msg}): {text}") from None
        if not self.groups and "{_}" not in text and not is_regex:
            raise SettingsError(f"put a name in braces where each number is, as in 'loss {{train/loss}}': {text}")

    def _group(self, name: str) -> str:
        """Groups go by an alias, since `val/acc` is no valid name for one."""
        if name in self.groups:
            raise SettingsError(f"'{name}' is used twice (write {{_}} for what to ignore): {self.text}")
        self.groups[name] = name if name.isidentifier() else f"_field{len(self.groups)}"
        return f"(?P<{self.groups[name]}>"

    def _open_group(self, group: re.Match[str]) -> str:
        return "(?:" if group[1] == "_" else self._group(group[1])

    def _template(self, text: str) -> str:
        parts = text.strip().split("{_}")
        regexes = [self._part(part, first=not index) for index, part in enumerate(parts)]
        if len(parts) == 1:
            return regexes[0]
        # Each part settles for its first match (a lookahead is atomic), or a few {_} could backtrack for hours.
        return r"^\s*(?!\s)" + "".join(rf"(?=(?P<_part{n}>.*?{regex}))(?P=_part{n})" for n, regex in enumerate(regexes))

    def _part(self, text: str, first: bool) -> str:
        tokens = [token for token in PLACEHOLDER.split(text) if token]
        is_literal = [False, *(not _is_field(token) for token in tokens), False]
        # In `{a},{b}` a comma parts two numbers, so it cannot also group thousands.
        number = UNGROUPED_NUMBER if "},{" in self.text else NUMBER
        regex = r"(?<!\w)" if first and re.match(r"\w", text, re.ASCII) else ""
        for index, token in enumerate(tokens):
            if token.isspace():
                regex += r"\s*" if is_literal[index] and is_literal[index + 2] else _gap(tokens, index)
            elif _is_field(token):
                name = token[1:-1].strip()
                body = f"{TIMESTAMP}|{number}" if name == "time" else number
                regex += _before_field(tokens, index) + f"{self._group(name)}{body})"
            else:
                regex += re.escape(token[0] if token in ("{{", "}}") else token)
        return regex


def _is_field(token: str) -> bool:
    return token[0] == "{" and token != "{{" and PLACEHOLDER.fullmatch(token) is not None


def _gap(tokens: list[str], index: int) -> str:
    """A padded number may grow to fill the space before it, but only space parts two fields or ends a `{_}`."""
    if index == 0:
        return r"(?<!\s)\s+"  # tried once for a run of spaces, not at each
    is_needed = index == len(tokens) - 1 or (_is_field(tokens[index - 1]) and _is_field(tokens[index + 1]))
    return r"\s+" if is_needed else r"\s*"


def _before_field(tokens: list[str], index: int) -> str:
    """A number never starts inside another, and may be padded."""
    if index == 0:
        return r"(?<![\w.+-])"
    return "" if tokens[index - 1].isspace() else r"\s*"


class PatternMatcher:
    """Collects what the patterns match. Several may read one line, but a number goes to the first that takes it."""

    def __init__(self, patterns: tuple[str, ...], tz: tzinfo | None) -> None:
        self._patterns = [Pattern(text) for text in patterns]
        self._tz = tz
        self._matched: Counter[str] = Counter()
        self._undated = 0
        # By pattern and the fields that it found (groups may be optional): rows of a position and those fields.
        self._rows: defaultdict[tuple[str, tuple[str, ...]], array[float]] = defaultdict(lambda: array("d"))

    def feed(self, chunk: bytes, first_position: int) -> Ints:
        """Match whole lines of UTF-8, and return the positions of those that a pattern read."""
        lines = chunk.decode(errors="replace").split("\n") if self._patterns else []
        taken: dict[int, list[re.Match[str]]] = {}
        for pattern in self._patterns:
            for position, match in enumerate(map(pattern.regex.search, lines), first_position):
                if match and not _retakes(pattern, match, taken.get(position)) and self._add(pattern, match, position):
                    taken.setdefault(position, []).append(match)
        return np.array(sorted(taken), np.int64)

    def _add(self, pattern: Pattern, match: re.Match[str], position: int) -> bool:
        texts = {name: text for name, group in pattern.groups.items() if (text := match[group])}
        try:
            row = [self._time(text) if name == "time" else float(text.replace(",", "")) for name, text in texts.items()]
        except ValueError:
            return False
        if any(name in ROLES and not math.isfinite(value) for name, value in zip(texts, row, strict=True)):
            return False
        self._matched[pattern.text] += 1
        self._rows[pattern.text, tuple(texts)].extend([position, *row])
        return True

    def _time(self, text: str) -> float:
        time = _unix_seconds(text, self._tz)
        self._undated += math.isnan(time)
        return time

    def since(self, position: int) -> "PatternMatcher":
        """A copy with only the lines from `position` on."""
        part = copy(self)
        part._rows = defaultdict(self._rows.default_factory)
        for key, rows in self._rows.items():
            width = len(key[1]) + 1
            if later := rows[width * bisect_left(memoryview(rows)[::width], position) :]:
                part._rows[key] = later
        return part

    def records(self) -> list[Records]:
        found = []
        for (_, names), rows in self._rows.items():
            positions, *values = np.array(rows).reshape(-1, len(names) + 1).T.copy()
            columns = dict(zip(names, values, strict=True))
            times = columns.pop("time", None)
            fields = [
                Field(name, column, ROLES.get(name, "metric"), verbatim=name not in ROLES)
                for name, column in columns.items()
            ]
            if fields:
                timed = times is not None and not np.isnan(times).all()
                found.append(Records(positions.astype(np.int64), fields, times=times if timed else None))
        return found

    def notices(self) -> list[Notice]:
        found = [
            Notice(
                "matched",
                f"{count:,} line{'s' * (count != 1)} by the pattern {text}",
                count=count,
                sample=text,
                code="pattern-matched",
            )
            for text, count in self._matched.items()
        ]
        if self._undated:
            message = "{time} values that are neither a full date nor Unix time; another name keeps them as a curve"
            found.append(Notice("dropped", message, count=self._undated, code="unread-times"))
        return found


def _retakes(pattern: Pattern, match: re.Match[str], earlier: list[re.Match[str]] | None) -> bool:
    """Whether an earlier pattern took one of this match's measurements, or has no field and so discards the line."""
    if not earlier:
        return False
    spans = {other.span(group) for other in earlier for group in other.re.groupindex}
    ignored = any(all(group.startswith("_part") for group in other.re.groupindex) for other in earlier)
    return ignored or any(
        match[group] and match.span(group) in spans
        for name, group in pattern.groups.items()
        if name not in (*ROLES, "time")
    )


def _unix_seconds(text: str, tz: tzinfo | None) -> float:
    """NaN for a time with no year, which would otherwise be dated today."""
    from dateutil.parser import parse

    with suppress(ValueError):
        seconds = float(text) / (1000 if float(text) > 1e11 else 1)
        return seconds if 1e8 < seconds < 1e11 else math.nan
    with suppress(ValueError, OverflowError):
        moment = parse(text.replace("_", " "), default=datetime.min)
        if moment.year > datetime.min.year:
            return moment.replace(tzinfo=moment.tzinfo or tz).timestamp()
    return math.nan
