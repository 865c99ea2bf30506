"""Gets JSON out of a file as people keep it: pasted among other text, one value after another, or cut short."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from logbridge.knowledge.regexes import lazy
from logbridge.model import limits
from logbridge.model.errors import LimitError

_DECODER = json.JSONDecoder(strict=False)
_START = lazy(r'(?:^[ \t]*(?:```\w* *)?|(?<=: ))(\{\s*["}]|\[\s*(?:\{\s*"|\[\s*-?\d|-?\d+\.\d+\s*,))', re.MULTILINE)
_GAP = lazy(r"[\s,\0]*")
_TOKEN = lazy(r'"[^"\\]*(?:\\.[^"\\]*)*"|[][{},]', re.DOTALL)
_BARS = lazy(r"^[ \t]*\|[ \t]?(?:[-: |]*$)?|[ \t]?\|[ \t\r]*$", re.MULTILINE)
_QUOTE_MARKS = lazy(r"^> ?", re.MULTILINE)
_CUT_TAIL = lazy(r'\s*(?:"[^"\\\n]*(?:\\.[^"\\\n]*)*\\?|\\?[-+.\w]*)\s*')


@dataclass
class Found:
    values: list[Any] = field(default_factory=list)
    before: str = ""
    after: str = ""
    """The text around the JSON."""
    cut: bool = False
    """Whether the text ends inside the last value, which holds what came before the cut."""
    fault: json.JSONDecodeError | None = None
    """Why the last value stops early, if it is not cut but malformed."""


def find_json(text: str) -> Found:
    """The first run of JSON values in the text."""
    for marks in (_BARS, _QUOTE_MARKS):
        if re.search(rf"(?:{marks.pattern.partition('(?:')[0]})[ \t]*[\[{{]", text[:20_000], re.MULTILINE):
            text = marks.sub("", text)
    start = _START.search(text)
    if not start:
        return Found(before=text)
    position = start.start(1)
    found = Found(before=text[: start.start()])
    while text.startswith(("{", "["), position):
        try:
            value, position = _DECODER.raw_decode(text, position)
        except json.JSONDecodeError as error:
            found.cut = bool(_CUT_TAIL.fullmatch(text, error.pos))
            found.fault = None if found.cut else error
            found.values += _whole_part(text, position, error.pos)
            position = len(text) if found.cut else error.pos
            break
        except (RecursionError, ValueError) as error:
            raise LimitError(f"JSON is nested more than {limits.NESTING} deep, or has a huge number") from error
        found.values.append(value)
        position = _GAP.match(text, position).end()  # type: ignore[union-attr]
    found.after = text[position:]
    return found


def _whole_part(text: str, start: int, stop: int) -> list[Any]:
    """The value at `start`, closed after the last entry that is whole. A row of a list counts only if all of it is."""
    closers, whole = "", None
    for token in _TOKEN.finditer(text, start, stop):
        mark = token[0]
        if mark in ("{", "["):
            closers = ("}" if mark == "{" else "]") + closers
            limits.check_nesting(len(closers))
        elif mark in ("}", "]", ","):
            closers = closers if mark == "," else closers[1:]
            if "]" not in closers[1:]:
                whole = token.start() if mark == "," else token.end(), closers
    try:
        return [_DECODER.decode(text[start : whole[0]] + whole[1])] if whole else []
    except ValueError:
        return []
