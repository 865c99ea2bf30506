"""A template as text in which each number is one character that remembers which number it is.

Rewrites can then drop, move and rename numbers with plain regular expressions. In those given to `regex`,
`§` stands for any number and `№` for a whole one.
"""

import math
import re
from collections.abc import Sequence
from functools import cache
from itertools import count

from logbridge.knowledge.regexes import lazy

MOST_NUMBERS = 0x3000
_WHOLE, _DECIMAL = 0xF0000, 0xF4000  # private use
_IN_NAME = 0x20000  # rare ideographs, which regular expressions take for letters

# The words for non-finite values are numbers too, and take the indexes after a line's own.
CONSTANTS = (math.nan, math.inf, -math.inf)
_NON_FINITE = re.compile(
    r"(?<![A-Za-z_/.])(?<!of )([-+]?)(nan|NaN|NAN|Nan|[iI]nf(?:inity)?|INF)(?:\(ind\))?(?=m?s\b|(?![\w/]))"
)
_MARKER = re.compile("[\x01\x02]")
_RESERVED = re.compile("[\U00020000-\U00023fff\U000f0000-\U000f7fff]")
_NAME_DIGITS = re.compile("[\U00020000-\U00023fff]")


@cache
def regex(pattern: str) -> re.Pattern[str]:
    def expand(match: re.Match[str]) -> str:
        text = match[0].replace("§", "\U000f0000-\U000f7fff").replace("№", "\U000f0000-\U000f3fff")
        return f"[{text}]" if match[0] in "§№" else text

    return lazy(re.sub(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|[§№]", expand, pattern))


NUMBER = regex("§")


def notate(template: bytes) -> str:
    indexes = count()
    text = template.decode(errors="replace")
    text = text if text.isascii() else _RESERVED.sub("?", text)
    text = _MARKER.sub(lambda marker: chr((_WHOLE if marker[0] == "\x01" else _DECIMAL) + next(indexes)), text)
    own, lower = next(indexes), template.lower()
    if b"nan" not in lower and b"inf" not in lower.replace(b"info", b""):
        return text
    return _NON_FINITE.sub(lambda word: chr(_DECIMAL + own + (word[2][0] in "iI") * (1 + (word[1] == "-"))), text)


def index(number: str) -> int:
    """Which of the line's numbers a character stands for."""
    return ord(number) & 0x3FFF


def is_whole(number: str) -> bool:
    return ord(number) < _DECIMAL


def into_name(text: str) -> str:
    """The text with its numbers made part of a name, as in `top5`."""
    return NUMBER.sub(lambda number: chr(_IN_NAME + index(number[0])), text)


def name_digits(name: str) -> list[int]:
    return [] if name.isascii() else [index(digit) for digit in _NAME_DIGITS.findall(name)]


def spell(name: str, values: Sequence[float]) -> str:
    """A name with the given values in place of its digits, and nothing in place of any more."""
    remaining = iter(values)
    name = _NAME_DIGITS.sub(lambda _: "" if (value := next(remaining, None)) is None else f"{value:.12g}", name)
    return name.replace("@.5:0.95", "@.5:.95")  # the one common name in which a number lacks its zero


def plain(name: str) -> str:
    """A name with a 1 for each of its digits, which is enough to look up its words."""
    return name if name.isascii() else _NAME_DIGITS.sub("1", name)


def unnumbered(name: str) -> str:
    """A name that no longer says which of the line's numbers its digits are."""
    return name if name.isascii() else _NAME_DIGITS.sub(chr(_IN_NAME), name)
