"""Blanks out text that changes from line to line, so that an id, a file name or a sentence makes no new template.

Blanked text keeps its numbers, marked `DROPPED`, since they still have their places among the line's values.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from logbridge.knowledge.regexes import lazy
from logbridge.readers.text.numbers import DECIMAL, WHOLE

DROPPED = b"\x04"
BLANK = "…".encode()
_NOT_NUMBERS = bytes(set(range(256)) - {*WHOLE, *DECIMAL, *DROPPED})
_AS_DROPPED = bytes.maketrans(WHOLE + DECIMAL, 2 * DROPPED)
_MOST_FILES = 30  # on lines that are otherwise alike
_MOST_TEXTS = 200  # between the same two values
_FEW_WORDS = 12  # at one place in those texts, as in `dataset=cifar`
_MOST_WATCHED = 20_000

# Eight hexadecimal digits or more, with letters among them: not `decade12`, `1234e-05` or `12345678b`.
_HEX_ID = lazy(
    rb"(?<![^\W_])(?<!\d\.)(?=[a-f\d]{8})(?!\d+e[-+\d]\d{1,2}\b|[a-f]{3,}\d+\b|\d+[bde]\b)"
    rb"(?=(?:[a-f\d]|-(?=[a-f\d]{4}))*?(?:\d[a-f]|[a-f]\d))[a-f\d]{8,}(?![^\W_])(?:-[a-f\d]{4,}\b)*"
)
_MAY_BE_ID = lazy(rb"(?<![^\W_])(?<!\d\.)[a-f\d]{8,}(?![^\W_])")
_MASKED_ID = lazy(rb"(?<![A-Za-z])[a-f\x01\x02]+(?:-[a-f\x01\x02]+)*(?![A-Za-z])")
_HEX_AS_ZERO = bytes.maketrans(b"123456789abcdef", b"0" * 15)
_SUFFIX = lazy(
    rb"\.(?i:wav|flac|ogg|mp\x01|avi|jpe?g|png|bmp|tiff?|nii|dcm|np[yz]|h\x01|txt|jsonl?|csv|parquet|pkl|tar)\b"
)
_FILE = lazy(rb"(?<![^\s'\"=:,(\[|])[^\s'\"=:,(\[|]+" + _SUFFIX.pattern)
_MAY_BE_SENTENCE = lazy(rb"[:=] *(?:[^\s\x01\x02]+ ){3}")
_SENTENCE = lazy(
    rb"(?i)\b(?:sample|generat|predict|hyp|ref|prompt|response|output|input|target|source|text|question|answer|"
    rb"completion|caption|translation)[a-z]*(?:[ #-]*\x01)?\]? ?[:=] *"
    rb"(?!.*(?:[:=] *[\x01\x02]|(?:loss|acc)\w* [\x01\x02]))(?P<text>(?:[^\s\x01\x02]+ ){3}[^\x02]+$)"
)
# A number that is not part of a word, and the words that name it.
_VALUE = lazy(rb"(?<![A-Za-z_\x01\x02\x04])([\x01\x02])(?![A-Za-z_]+[\x01\x02]|[A-Za-z]{4})")
_NAME_BACKWARDS = lazy(rb"[^\w\x80-\xff]*(?:[\w\x80-\xff\x01/@.-]+(?![\w\x80-\xff\x01/@.=-]| :) ?)*")
_TOKEN = lazy(rb"[\w\x01\x02\x80-\xff]+|.", re.DOTALL)


@dataclass
class _Gap:
    """The texts seen between two values, until they are so many that their middle is taken for data."""

    texts: set[bytes] = field(default_factory=set)
    kept: tuple[int, int] | None = None
    """How many tokens stay at the start and at the end."""

    def watch(self, text: bytes) -> None:
        self.texts.add(text)
        if len(self.texts) > _MOST_TEXTS:
            tokens = [_TOKEN.findall(text) for text in self.texts]
            self.kept = _steady(tokens), _steady([one[::-1] for one in tokens])
            self.texts = set()

    def blanked(self, text: bytes) -> bytes:
        if not self.kept:
            return text
        tokens = _TOKEN.findall(text)
        start, end = self.kept[0], len(tokens) - self.kept[1]
        middle = b"".join(tokens[start:end])
        return b"".join([*tokens[:start], _blank(middle), *tokens[end:]]) if start < end else text


class ChangingText:
    def __init__(self) -> None:
        self._files: defaultdict[bytes, set[bytes]] = defaultdict(set)
        self._gaps: dict[tuple[int, int], _Gap] = {}
        self._has_learnt = False
        self._with_ids: set[int] = set()

    def without_ids(self, template: bytes, line: bytes) -> bytes:
        """`81330276` is an id too, on a line that had `8f33a276` in its place."""
        start = line.translate(_HEX_AS_ZERO).find(b"00000000")
        if start < 0 or not (first := _MAY_BE_ID.search(line, start)):
            return template
        blanked = _blank_ids(template, line, _HEX_ID.finditer(line, first.start()))
        if blanked == template:
            blanked = _blank_ids(template, line, _MAY_BE_ID.finditer(line, first.start()))
            return blanked if _opening(blanked) in self._with_ids else template
        if len(self._with_ids) < _MOST_WATCHED:
            self._with_ids.add(_opening(blanked))
        return blanked

    def blanked(self, template: bytes) -> bytes:
        if _MAY_BE_SENTENCE.search(template) and (sentence := _SENTENCE.search(template)):
            template = template[: sentence.start("text")] + _blank(sentence["text"])
        template = self._without_files(template)
        if not self._has_learnt:
            return template
        parts, keys = _gaps_of(template)
        parts[::2] = [
            self._gaps[key].blanked(text) if key in self._gaps else text
            for key, text in zip(keys, parts[::2], strict=True)
        ]
        return b"".join(parts)

    def watch(self, template: bytes) -> None:
        """Takes note of a new template that holds measurements."""
        parts, keys = _gaps_of(template)
        for key, text in zip(keys, parts[::2], strict=True):
            if key in self._gaps or len(self._gaps) < _MOST_WATCHED:
                gap = self._gaps.setdefault(key, _Gap())
                if not gap.kept:
                    gap.watch(text)
                self._has_learnt |= bool(gap.kept)

    def _without_files(self, template: bytes) -> bytes:
        if not (suffix := _SUFFIX.search(template)):
            return template
        start = template.rfind(b" ", 0, suffix.start()) + 1
        blanked = template[:start] + _FILE.sub(lambda name: _blank(name[0]), template[start:])
        if blanked == template or len(self._files) > _MOST_WATCHED:
            return blanked
        seen = self._files[blanked.replace(DROPPED, b"")]
        if len(seen) < _MOST_FILES:
            seen.add(template)
        return template if template in seen else blanked


def _blank_ids(template: bytes, line: bytes, ids: Iterable[re.Match[bytes]]) -> bytes:
    """Only the printed line shows how long an id is. Numbers hold no spaces, so its words match the template's."""
    words = template.split(b" ")
    for found in ids:
        at = line.count(b" ", 0, found.start())
        if at < len(words) and (masked := max(_MASKED_ID.finditer(words[at]), key=lambda m: len(m[0]), default=None)):
            words[at] = words[at][: masked.start()] + _blank(masked[0]) + words[at][masked.end() :]
    return b" ".join(words)


def numbers_in(template: bytes) -> bytes:
    return template.translate(None, _NOT_NUMBERS)


def _opening(template: bytes) -> int:
    return hash(template.partition(BLANK)[0])


def _blank(text: bytes) -> bytes:
    return BLANK + text.translate(_AS_DROPPED, _NOT_NUMBERS)


def _gaps_of(template: bytes) -> tuple[list[bytes], list[tuple[int, int]]]:
    """Texts and values in turn, and a key for each text that is shared by lines whose values have the same names."""
    parts = _VALUE.split(template)
    names = hash(tuple(name[0] for text in parts[:-1:2] if (name := _NAME_BACKWARDS.match(text[::-1]))))
    return parts, [(names, at) for at in range(0, len(parts), 2)]


def _steady(texts: list[list[bytes]]) -> int:
    """How many of the first tokens take only a few values."""
    places = [len(set(tokens)) for tokens in zip(*texts, strict=False)]
    return next((at for at, count in enumerate(places) if count > _FEW_WORDS), len(places))
