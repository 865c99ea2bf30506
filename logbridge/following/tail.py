"""A private copy of all that a file has held, through rotation and truncation.

The file is polled, and opened anew each time: that is what makes NFS show its new bytes, and lets Windows rotate it.
"""

import io
import os
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO

from logbridge.model.errors import SourceError
from logbridge.sources.layout import rotation

_BLOCK = 2**20
_COMPARED = 256  # bytes at each end of the copy that show whether a file is still the same


class Tail:
    """Each time that the file is rotated, truncated or rewritten, a new part of the copy begins."""

    def __init__(self, path: Path) -> None:
        self.path, self.size, self.starts = path, 0, [0]
        self.modified = 0.0
        self.lock = threading.RLock()
        """Held while the copy changes."""
        self._copy = TemporaryFile(prefix="logbridge-")  # noqa: SIM115

    def catch_up(self) -> None:
        with self.lock:
            if self._copy.closed:
                return
            try:
                with suppress(FileNotFoundError):
                    if self._copy_rest(self.path):
                        return
                self._follow_rotation()
            except OSError as error:
                raise SourceError(f"{self.path}: cannot be followed: {error.strerror or error}") from error

    def read(self, start: int, end: int) -> bytes:
        with self.lock:
            self._copy.seek(start)
            return self._copy.read(end - start)

    def open(self, start: int, end: int) -> BinaryIO:
        return io.BufferedReader(_Range(self, start, end))

    def forget_earlier_parts(self) -> None:
        with self.lock, self._copy as old:
            old.seek(self.starts[-1])
            self._copy, self.size, self.starts = TemporaryFile(prefix="logbridge-"), 0, [0]  # noqa: SIM115
            self._append(old)

    def close(self) -> None:
        with self.lock:
            self._copy.close()

    def _copy_rest(self, path: Path) -> bool:
        """False unless the file goes on from the last part."""
        with path.open("rb") as file:
            if not self._begins(file, self.size - self.starts[-1]):
                return False
            self._append(file)
            self.modified = os.fstat(file.fileno()).st_mtime
            return True

    def _begins(self, file: BinaryIO, length: int) -> bool:
        """Whether the file has the first `length` bytes of the last part. If so, it is left just after them."""
        start, compared = self.starts[-1], min(length, _COMPARED)
        for offset in (0, length - compared):
            file.seek(offset)
            if file.read(compared) != self.read(start + offset, start + offset + compared):
                return False
        return True

    def _follow_rotation(self) -> None:
        for path in [*self._rotated_meanwhile(), self.path]:
            with suppress(FileNotFoundError), path.open("rb") as file:
                size = os.fstat(file.fileno()).st_size
                # A file that is being saved again is for a moment the start of what it was.
                is_rewritten = size < self.size - self.starts[-1] and self._begins(file, size)
                file.seek(0)
                if not is_rewritten and (size > _BLOCK or b"\n" in file.read()):
                    self.starts.append(self.size)
                    self._copy_rest(path)

    def _rotated_meanwhile(self) -> Iterator[Path]:
        """Copies the last lines from where the file has gone, and yields the files that were rotated after it."""
        with suppress(OSError):
            names = [name for name in os.listdir(self.path.parent) if name.startswith(self.path.stem)]  # noqa: PTH208
            parts = sorted((name for name in names if rotation(name)[0] == self.path.name), key=rotation)
            for name in [*reversed(parts), *(name for name in names if name.startswith(self.path.name))]:
                path = self.path.with_name(name)
                if path != self.path and path.is_file() and self._copy_rest(path):
                    later = parts[parts.index(name) + 1 :] if name in parts else []
                    yield from (self.path.with_name(one) for one in later if one != self.path.name)
                    return

    def _append(self, file: Any) -> None:
        for block in iter(partial(file.read, _BLOCK), b""):
            self._copy.seek(self.size)
            self.size += self._copy.write(block)


class _Range(io.RawIOBase):
    def __init__(self, tail: Tail, start: int, end: int) -> None:
        self._tail, self._at, self._end = tail, start, end

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._tail.read(self._at, min(self._at + len(buffer), self._end))
        buffer[: len(data)], self._at = data, self._at + len(data)
        return len(data)
