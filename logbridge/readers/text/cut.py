"""A file that stops inside a number."""

import re
from collections.abc import Iterable
from typing import Literal

from logbridge.knowledge.regexes import lazy

# Looser than a finished number: `1,2` and `3.5e-` are ones that were cut short.
_NUMBER = r"[-+]?\d[\d,]*(?:\.\d*)?(?:[eE][-+]?\d*)?"
_ENDS_IN_NUMBER = lazy(rf"{_NUMBER}(?: ?/ ?)?$")
_ENDS_IN_RATIO = lazy(r"\d+/\d+ ?[(=]$")  # which the number after it stands for
_ANY_NUMBER = lazy(rf"{_NUMBER}|nan|inf")
Verdict = Literal["whole", "cut", "unsure"]


def last_number(text: str, earlier: Iterable[str]) -> tuple[Verdict, int]:
    """What earlier lines show of the number that closes a file's last line, and where that number starts."""
    tail = _ENDS_IN_NUMBER.search(text, max(0, len(text) - 40))
    if not tail:
        return "whole", len(text)
    opening = _words(text[: tail.start()])
    last_word = opening[-1].rpartition(" ")[2]
    lines = [(line.rstrip(), _words(line)) for line in earlier if last_word in line]
    numbers = [(words[: at + 1], one) for line, words in lines for at, one in enumerate(_ANY_NUMBER.finditer(line))]
    numbers = [(words, one) for words, one in numbers if one[0][-1] not in "nf"]
    # The same place in like lines, else the same name in any.
    alike = [one for words, one in numbers if words == opening]
    alike = alike or [one for words, one in numbers if opening[-1] and words[-1] == opening[-1]]
    ratio = _ENDS_IN_RATIO.search(text, max(0, tail.start() - 40), tail.start())
    return _verdict(tail[0], alike), (ratio or tail).start()


def _verdict(number: str, alike: list[re.Match[str]]) -> Verdict:
    if not number[-1].isdigit():
        return "cut" if alike or number[-1] not in ".," else "unsure"
    if not alike:
        return "unsure"
    precisions = {_precision(one[0].rstrip(",")) for one in alike}
    line_is_cut = all(one.end() < len(one.string) for one in alike)
    if precisions == {0}:
        return "cut" if line_is_cut or len(number) < len(alike[-1][0]) else "whole"
    if precisions == {_precision(number)}:
        return "whole"
    return "cut" if line_is_cut or _precision(number) < min(precisions) else "unsure"


def _words(text: str) -> list[str]:
    """What stands between a line's numbers."""
    return [" ".join(part.split()) for part in _ANY_NUMBER.split(text)]


def _precision(number: str) -> int:
    """How many characters follow the whole part."""
    return len(number.lstrip("-+0123456789,"))
