"""Takes the prefix of a logger or launcher off a line, and keeps the time, rank and split that it states."""

import re
from dataclasses import dataclass
from functools import lru_cache

from logbridge.knowledge.prefixes import PREFIXES, STAMP
from logbridge.knowledge.vocabulary import SPLITS
from logbridge.readers.text.notation import MOST_NUMBERS, NUMBER, index, notate, regex
from logbridge.readers.text.numbers import DECIMAL, WHOLE
from logbridge.readers.text.stamps import Stamp, find_stamp

_LONGEST = 300
_PREFIX = regex(rf" *(?! )(?:{'|'.join(PREFIXES)})(?:(?<!\|) *(?:[-|:]|>>|=>|->)+(?: |(?=[^\W\d]|\[)))?")
_RANK = regex(r"(?i)(?:rank|node\[|\[(?:default|gpu|worker|proc(?:ess)?|node|cuda))[ :_=]*(№)|\[№,(№)\]<")
_EVALUATION = "|".join(word for word, split in SPLITS.items() if split != "train" and word.isascii())
_LOGGER_SPLIT = re.compile(rf"(?:\[|- |\| |:)({_EVALUATION})(?:\]| -| \||:)")


@dataclass(frozen=True)
class Prefix:
    stamp: Stamp | None = None
    rank: int | None = None
    """Which number of the line is its rank."""
    split: str | None = None
    """A logger called `valid`, say."""


def strip_prefix(text: str) -> tuple[Prefix, str]:
    """A template's prefix and its message."""
    stamp = None
    spaces = []
    while found := find_stamp(text):
        stamp, start, end = found  # the last, since a runtime's own stamp comes before the program's
        spaces.append(text.count(" ", start, end))
        text = text[:start] + STAMP + text[end:]
    end = 0
    while end < _LONGEST and (match := _PREFIX.match(text, end, end + _LONGEST)):
        end = match.end()
    rank, logger = _RANK.search(text, 0, end), _LOGGER_SPLIT.search(text, 0, end)
    prefix = Prefix(stamp, index(rank[1] or rank[2]) if rank else None, SPLITS[logger[1]] if logger else None)
    message = text[end:]
    for count in spaces[text.count(STAMP, 0, end) :]:
        message = message.replace(STAMP, "|" + " " * count, 1)
    return prefix, message


def message_of(line: str, template: bytes) -> str:
    """A line as printed, from where its template's message starts."""
    message = _message(template)
    if message is None:
        return line
    # Numbers have no spaces in them, so the message is the same count of words from the end in both.
    opening, *rest = message.lstrip(" ").split(" ")
    parts = line.split(" ")
    first = parts[-len(rest) - 1] if len(rest) < len(parts) else ""
    literal = NUMBER.split(opening)[0]
    first = first[max(first.rfind(literal), 0) :] if literal else first
    return " " * (len(message) - len(message.lstrip(" "))) + " ".join([first, *parts[len(parts) - len(rest) :]])


@lru_cache(maxsize=4096)
def _message(template: bytes) -> str | None:
    """None if there is no prefix."""
    text = notate(template) if template.count(WHOLE) + template.count(DECIMAL) < MOST_NUMBERS else ""
    message = strip_prefix(text)[1]
    return message if len(message) < len(text) else None
