"""Bytes that are read only when they are needed, so that memory does not grow with a run's pictures and files."""

import hashlib
import os
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from logbridge.model.errors import SourceError

BLOCK_BYTES = 2**20
_HELD_BYTES = 256  # less than a reference to them would take

Fetch = Callable[[int, int], bytes]
"""Takes an offset and a length."""


class Blob:
    """A reference to some bytes. Two are equal if their bytes are. Reading raises `SourceError` if they are gone."""

    __slots__ = ("_digest", "_fetch", "_offset", "size")

    def __init__(self, fetch: Fetch, size: int, offset: int = 0) -> None:
        self._fetch, self.size, self._offset = fetch, size, offset
        self._digest: str | None = None

    @classmethod
    def of(cls, content: "bytes | os.PathLike[str] | Blob") -> "Blob":
        """Bytes in memory, or a file at the length that it has now."""
        if isinstance(content, Blob):
            return content
        if isinstance(content, bytes):
            return cls(partial(_from_memory, content), len(content))
        try:
            return file_blob(Path(content).absolute(), Path(content).stat().st_size)
        except OSError as error:
            raise SourceError(f"{content}: cannot be read: {error.strerror}") from error

    @property
    def digest(self) -> str:
        """SHA-256, in hex."""
        if self._digest is None:
            running = hashlib.sha256()
            for block in self.blocks():
                running.update(block)
            self._digest = running.hexdigest()
        return self._digest

    def blocks(self) -> Iterator[bytes]:
        """The bytes, a megabyte at a time."""
        for start in range(0, self.size, BLOCK_BYTES):
            yield self._fetch(self._offset + start, min(BLOCK_BYTES, self.size - start))

    def read(self) -> bytes:
        return self._fetch(self._offset, self.size) if self.size else b""

    def __getitem__(self, part: slice) -> "Blob":
        start, stop, _ = part.indices(self.size)
        return Blob(self._fetch, max(0, stop - start), self._offset + start)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Blob) and (self is other or (self.size == other.size and self.digest == other.digest))

    def __hash__(self) -> int:
        return self.size

    def __repr__(self) -> str:
        return f"<Blob: {self.size:,} bytes>"

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process cannot reach this one's scratch file or connections."""
        is_file = getattr(self._fetch, "func", None) is _from_file
        return (Blob, (self._fetch, self.size, self._offset)) if is_file else (Blob.of, (self.read(),))


def file_blob(path: str | Path, size: int, offset: int = 0) -> Blob:
    return Blob(partial(_from_file, path), size, offset)


def begins_with(blob: Blob, start: Blob) -> bool:
    return blob.size >= start.size and all(map(bytes.__eq__, blob[: start.size].blocks(), start.blocks()))


def spooled(content: bytes | Iterable[bytes]) -> Blob:
    """For bytes that lie in no plain file: they go to a nameless scratch file, which lasts as long as its blobs."""
    if isinstance(content, bytes):
        return Blob.of(content) if len(content) <= _HELD_BYTES else _Spool.current().append([content])
    return _Spool.current().append(content)


def deferred(download: Callable[[], Iterable[bytes]], size: int, location: str) -> Blob:
    """A remote file, which is spooled when it is first read."""
    copies: list[Blob] = []

    def fetch(offset: int, length: int) -> bytes:
        if not copies:
            copies.append(spooled(download()))
        return _whole(copies[0][offset : offset + length].read(), length, location)

    return Blob(fetch, size)


def _from_memory(content: bytes, offset: int, length: int) -> bytes:
    return content[offset : offset + length]


def _from_file(path: str | Path, offset: int, length: int) -> bytes:
    try:
        with open(path, "rb") as file:  # noqa: PTH123 (a `Path` for each of a million files is slow and large)
            file.seek(offset)
            return _whole(file.read(length), length, path)
    except OSError as error:
        raise SourceError(f"{path}: cannot be read: {error.strerror}") from error


def _whole(data: bytes, length: int, location: object) -> bytes:
    if len(data) < length:
        raise SourceError(f"{location}: has become shorter while it was being read")
    return data


class _Spool:
    """One scratch file serves many blobs, since a process may open only so many files."""

    _idle = threading.local()

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(prefix="logbridge-", buffering=0)  # noqa: SIM115
        self._lock, self._process, self._end, self._is_filling = threading.Lock(), os.getpid(), 0, False
        weakref.finalize(self, self._file.close)

    @classmethod
    def current(cls) -> "_Spool":
        """This thread's, unless that is being filled from a blob that has yet to be downloaded."""
        spool: _Spool | None = getattr(cls._idle, "spool", lambda: None)()
        if spool is None or spool._is_filling or spool._process != os.getpid():
            spool = cls()
            cls._idle.spool = weakref.ref(spool)
        return spool

    def append(self, blocks: Iterable[bytes]) -> Blob:
        start, self._is_filling = self._end, True
        try:
            for block in blocks:
                self._write(memoryview(block))
        finally:
            self._is_filling = False
        return Blob(self._read, self._end - start, start)

    def _write(self, rest: memoryview) -> None:
        try:
            with self._lock:
                self._file.seek(self._end)
                while rest:
                    written = self._file.write(rest)
                    self._end, rest = self._end + written, rest[written:]
        except OSError as error:
            raise SourceError(f"cannot write a scratch file in {tempfile.gettempdir()}: {error.strerror}") from error

    def _read(self, offset: int, length: int) -> bytes:
        with self._lock:
            self._file.seek(offset)
            return b"".join(self._file.read(min(BLOCK_BYTES, length - done)) for done in range(0, length, BLOCK_BYTES))
