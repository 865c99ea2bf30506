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


@lru_cache(maxsize=4096)
def split_template(template: bytes) -> tuple[Prefix, str, bool]:
    """A template's prefix, its message, and whether any text was taken off."""
    text = notate(template)
    prefix, message = strip_prefix(text)
    return prefix, message, len(message) < len(text)


def message_of(line: str, template: bytes) -> str:
    """A line as printed, from where its template's message starts."""
    if not (start := _message_start(template)):
        return line
    # Numbers have no spaces in them, so the message is the same count of words from the end in both.
    indent, literal, count = start
    if not count:
        return ""
    parts, spaces = line.split(" "), count - 1
    first = parts[-count] if count <= len(parts) else ""
    first = first[max(first.rfind(literal), 0) :] if literal else first
    return indent + " ".join([first, *parts[len(parts) - spaces :]])


@lru_cache(maxsize=4096)
def _message_start(template: bytes) -> tuple[str, str, int] | None:
    """A message's indent, its text up to a space or number, and how many words it has. None if there is no prefix."""
    if template.count(WHOLE) + template.count(DECIMAL) >= MOST_NUMBERS:
        return None
    _, message, has_prefix = split_template(template)
    words = message.lstrip(" ")
    literal = NUMBER.split(words.partition(" ")[0])[0]
    count = len(words.split(" ")) if words else 0
    return (" " * (len(message) - len(words)), literal, count) if has_prefix else None
