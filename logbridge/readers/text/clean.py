"""From a terminal's output to plain lines, in batches. Each redraw of a line counts as a line of its own."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise

import numpy as np

from logbridge.knowledge.regexes import lazy
from logbridge.knowledge.terminal import ESCAPE
from logbridge.knowledge.vocabulary import is_result
from logbridge.model.series import Ints

_ESCAPE = lazy(ESCAPE.pattern.encode())
# A colour code as it stands in a bug report, its escape character lost or spelled out.
_PASTED_ESCAPE = lazy(rb"(?:\xef\xbf\xbd|\^\[|\\x1b|\\033|\xe2\x90\x9b|\xe2\x86\x90)?\[(?:\d\d?;)*\d\d?m")
_TYPED_KEY = lazy(rb"\^\[\[[A-D]")  # an arrow key, echoed by the terminal
_LINE_END = lazy(rb"\r(?<!\r\r)\r*\n")  # tried once for a run of returns, not at each
_BACKSPACES = lazy(rb"\x08+")
_SPACED_ZONE = lazy(rb"(:\d\d(?:[.,]\d+)?) (?=[-+][01]\d:?[034][05]\b)")  # else read as a signed number
# Julia's `1.5f-3`, Fortran's `1.5D-03`, and `1.5 x 10^-3`.
_OTHER_EXPONENT = lazy(rb"(\.\d+)(?:f(?=-?\d\d?(?![\w.]))|D(?=[-+]\d\d\b)| ?(?:x|\xc3\x97) ?10\^(?=-?\d))")
_COMMA_RESULT = lazy(r"\b([^\W\d]{1,40}) ?[:= ] *(?:0,\d\d|\d+,\d{4})")
_DECIMAL_COMMA = lazy(rb"(?<![\d,])(?<!\d:)(\d+),(?=\d)")
_TASK_LABEL = lazy(rb"^ *(\d{1,4}): ", re.MULTILINE)
_GREP_NUMBER = lazy(rb"^([1-9]\d{0,8})[:-]", re.MULTILINE)
_OWN_COUNTER = lazy(rb"(?i)(?:epoch|step|iter|batch)\w*\W{0,3}\d")
SAMPLE = 20_000  # bytes that show how a batch's lines begin
_CONTROLS = bytes(range(8))


@dataclass(frozen=True)
class Batch:
    """Lines of UTF-8 joined by newlines, with the number that `grep -n` gives each."""

    data: bytes
    lines: Ints
    unterminated: bool = False
    """The file stops in this line."""

    @cached_property
    def texts(self) -> list[bytes]:
        return self.data.split(b"\n")


@dataclass(frozen=True)
class Habits:
    """What a log's first lines show of all of them."""

    is_labelled: bool
    is_grepped: bool
    has_decimal_commas: bool

    @classmethod
    def of(cls, opening: bytes) -> "Habits":
        opening = _ESCAPE.sub(b"", opening[:SAMPLE])
        return cls(_has_task_labels(opening), _has_grep_numbers(opening), _has_decimal_commas(opening))


def batches(chunks: Iterable[str]) -> Iterator[Batch]:
    line = 1
    held: list[bytes] = []
    opening, encoded = _peek(chunk.encode(errors="replace") for chunk in chunks)
    habits = Habits.of(opening)
    for data in encoded:
        end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        if end:
            batch, line = clean(b"".join([*held, data[:end]]), line, habits)
            yield batch
            held = []
        held.append(data[end:])
    if rest := b"".join(held):
        batch, _ = clean(rest + b"\n", line, habits)
        yield Batch(batch.data, batch.lines, unterminated=True)


def _peek(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """The first bytes, and all the chunks."""
    seen: list[bytes] = []
    size = 0
    while size < SAMPLE and (chunk := next(chunks, None)) is not None:
        seen.append(chunk)
        size += len(chunk)
    return b"".join(seen), chain(seen, chunks)


def clean(data: bytes, line: int, habits: Habits) -> tuple[Batch, int]:
    """The batch of some terminated lines, and the number of the line after them."""
    if b"\x1b" in data:
        data = _ESCAPE.sub(b"", data)
    if b"[" in data and b"[0m" in data:  # one byte is far quicker to look for
        data = _PASTED_ESCAPE.sub(b"", data)
    if b"^" in data:
        data = _TYPED_KEY.sub(b"", data)
    if any(control in data for control in _CONTROLS):
        data = data.translate(None, _CONTROLS)
    if habits.has_decimal_commas:
        data = _DECIMAL_COMMA.sub(rb"\1.", data)
    if habits.is_grepped:
        data = _GREP_NUMBER.sub(b"", data)
    if _SPACED_ZONE.search(data, 0, SAMPLE):
        data = _SPACED_ZONE.sub(rb"\1", data)
    if _OTHER_EXPONENT.search(data, 0, SAMPLE):
        data = _OTHER_EXPONENT.sub(rb"\1e", data)
    if habits.is_labelled or (len(data) > SAMPLE and _has_task_labels(data[:SAMPLE])):
        data = _TASK_LABEL.sub(rb"[rank\1]: ", data)
    if b"\x08" in data:
        data = _BACKSPACES.sub(b"\r", data)
    if b"\r" not in data:
        count = int(np.count_nonzero(np.frombuffer(data, np.uint8) == 10))
        return Batch(data[:-1], np.arange(line, line + count)), line + count
    data = _LINE_END.sub(b"\n", data)
    codes = np.frombuffer(data, np.uint8)
    is_newline = codes[(codes == 10) | (codes == 13)] == 10
    lines = line + np.cumsum(is_newline) - is_newline
    return Batch(data.replace(b"\r", b"\n")[:-1], lines), line + int(is_newline.sum())


def _has_task_labels(data: bytes) -> bool:
    """`srun --label` opens lines with `3: `. So do some counters, but those do not repeat."""
    labels = _TASK_LABEL.findall(data)
    return len(labels) > data.count(b"\n") / 2 and len(set(labels)) <= len(labels) / 2 and not _counts_up(labels)


def _has_grep_numbers(data: bytes) -> bool:
    """`grep -n` opens every line with `124:`. A step does too, but it rises evenly and is the line's only counter."""
    lines = [line for line in data.split(b"\n")[:-1] if line.strip(b"-\r")]
    found = [number for line in lines if (number := _GREP_NUMBER.match(line))]
    if len(found) < max(3, len(lines)) or all(number.string.startswith(b" ", number.end()) for number in found):
        return False
    gaps = np.diff([int(number[1]) for number in found])
    return bool(gaps.min() > 0) and (len(set(gaps[1:-1])) > 1 or _OWN_COUNTER.search(data) is not None)


def _has_decimal_commas(data: bytes) -> bool:
    """Whether results are printed as `loss: 0,4312`, and no value has a point."""
    if re.search(rb"[:= ]\d+\.\d+(?![.\d])(?<!:\d\d\.\d{3})", data):
        return False
    return sum(map(is_result, _COMMA_RESULT.findall(data.decode(errors="replace")))) > 1


def _counts_up(labels: list[bytes]) -> bool:
    return len(set(labels)) > 16 and sum(int(a) < int(b) for a, b in pairwise(labels)) > 0.9 * len(labels)
