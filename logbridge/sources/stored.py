"""The bytes and the text of a file, wherever it is stored."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, BinaryIO, Literal

import webencodings

from logbridge.model import limits
from logbridge.model.errors import LimitError, LogbridgeError, SettingsError, SourceError
from logbridge.model.notices import Notice
from logbridge.model.source import HEAD_BYTES, Source

CHUNK_BYTES = 2**20
COMPRESSION_SUFFIX = re.compile(r"\.(gz|bz2|xz|zst)$", re.IGNORECASE)


@contextmanager
def reading(location: str) -> Iterator[None]:
    """Turn a failure to get at `location` into a `SourceError`."""
    try:
        yield
    except LogbridgeError:
        raise
    except FileNotFoundError as error:
        raise SourceError(f"{location}: no such file or folder") from error
    except Exception as error:  # every file system and decompressor has an exception family of its own
        reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise SourceError(f"{location}: cannot be read: {reason}") from error


def text_encoding(label: str | None) -> Any:
    """The encoding with this web or Python name, for a file without a byte-order mark."""
    if known := webencodings.lookup(label or "utf-8"):
        return known
    try:
        "".encode(label or "")  # refuses codecs that are not for text, such as `zip`
    except (LookupError, ValueError):
        raise SettingsError(f"unknown --encoding {label!r}; try gbk, latin-1, shift_jis or utf-16") from None
    return webencodings.Encoding(label, codecs.lookup(label or ""))


@dataclass(eq=False, kw_only=True)
class StoredSource(Source):
    """A source that holds nothing open, so that it can be sent to another process."""

    location: str
    name: str
    kind: Literal["file", "folder", "store"] = "file"
    path: Path | None = None
    modified: float | None = None
    size: int | None = None
    parents: tuple[str, ...] = ()
    encoding: str | None = None
    opener: Callable[[], BinaryIO] = field(default=io.BytesIO, repr=False)
    """Opens the bytes as they are stored."""
    notices: list[Notice] = field(default_factory=list, repr=False)

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        from xopen import xopen

        with ExitStack() as stack:
            with reading(self.location):
                # The wrapper hides the file's name, which xopen would trust over the content.
                stored = io.BufferedReader(_Guarded(stack.enter_context(self.opener()), self, limits.UNPACKED_BYTES))
                stream = stack.enter_context(xopen(stored, "rb", threads=0))
            most = limits.most_unpacked(self.size)
            yield stream if stream is stored else io.BufferedReader(_Guarded(stream, self, most))

    @cached_property
    def head(self) -> bytes:
        with self.open() as stream:
            return stream.read(HEAD_BYTES)

    @cached_property
    def head_text(self) -> str:
        return "".join(webencodings.iter_decode([self.head], text_encoding(self.encoding))[0])

    def text(self) -> Iterator[str]:
        replaced = 0
        with self.open() as stream, reading(self.location):
            blocks = iter(partial(stream.read, CHUNK_BYTES), b"")
            chunks, encoding = webencodings.iter_decode(blocks, text_encoding(self.encoding))
            for chunk in self._with_bounded_lines(chunks):
                replaced += chunk.count("\ufffd")
                yield chunk
        if replaced:
            message = f"{self.name} has bytes that are not {encoding.name} text; if names look wrong, pass --encoding"
            self.report(Notice("damaged", message, count=replaced, code="wrong-encoding"))

    def report(self, notice: Notice) -> None:
        """Keep a notice once, however often the source is read."""
        if notice not in self.notices:
            self.notices.append(notice)

    def _with_bounded_lines(self, chunks: Iterable[str]) -> Iterator[str]:
        length = 0
        for chunk in chunks:
            end = chunk.rfind("\n")
            end = max(end, chunk.rfind("\r", end + 1))
            length = len(chunk) - end - 1 + (length if end < 0 else 0)
            if length > limits.LINE_BYTES:
                raise LimitError(f"{self.location}: a line is longer than {limits.LINE_BYTES:,} characters")
            yield chunk

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("head")}


class _Guarded(io.RawIOBase):
    """Reads a stream up to the size limit, with failures as `SourceError`s."""

    def __init__(self, stream: Any, source: StoredSource, most: int) -> None:
        self._read = getattr(stream, "read1", stream.read)  # `read` would lose what precedes a cut
        self._source = source
        self._count = 0
        self._most = most

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        source = self._source
        with reading(source.location):
            try:
                data = self._read(len(buffer))
            except EOFError:
                if not self._count:
                    raise
                source.report(Notice("damaged", f"{source.name}: the compressed file is cut short", code="cut-short"))
                return 0
        self._count += len(data)
        if self._count > self._most:
            raise LimitError(f"{source.location}: unpacks to more than {self._most:,} bytes")
        buffer[: len(data)] = data
        return len(data)


def whole_text(source: Source, most: int) -> str:
    """All the text of a source that has at most `most` characters."""
    chunks, length = [], 0
    for chunk in source.text():
        chunks.append(chunk)
        if (length := length + len(chunk)) > most:
            raise LimitError(f"{source.location}: a document is longer than {most:,} characters")
    return "".join(chunks)


def lines_of(source: Source) -> Iterator[str]:
    """The lines of a source as `grep -n` counts them, each with its line end if it has one."""
    pending: list[str] = []
    for chunk in source.text():
        whole, end, rest = chunk.rpartition("\n")
        if end:
            yield from io.StringIO("".join([*pending, whole, end]), newline="\n")
            pending = []
        pending.append(rest)
    if last := "".join(pending):
        yield last
