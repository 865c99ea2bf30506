"""A private copy of all that a file has held, through rotation and truncation.

The file is polled, and opened anew each time: that is what makes NFS show its new bytes, and lets Windows rotate it.
"""

import glob
import io
import threading
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO

from xopen import xopen

from logbridge.model.errors import SourceError
from logbridge.sources.layout import rotation
from logbridge.sources.stored import COMPRESSION_SUFFIX

_BLOCK = 2**20
_COMPARED = 256  # bytes at each end of the copy that show whether a file is still the same


class Tail:
    """Each time that the file is rotated, truncated or rewritten, a new part of the copy begins."""

    def __init__(self, path: Path) -> None:
        self.path, self.size, self.starts = path, 0, [0]
        self.rotations: set[int] = set()
        """The starts of the parts before which the file was moved or copied aside, and not just overwritten."""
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

    def last_line_end(self, start: int, end: int) -> int:
        """Or `end`, if there is none near it."""
        last = self.read(start := max(start, end - _BLOCK), end)
        return start + (last.rfind(b"\n") + 1 or len(last))

    def begin_with(self, rotated: Path) -> None:
        """For a file that was rotated while nothing followed it: the parts from that one on come first."""
        with self.lock, suppress(OSError, EOFError):
            self._copy_rest(rotated)

    def forget(self, parts: int) -> None:
        """Drop so many parts from the start."""
        with self.lock, self._copy as old:
            first = old.seek(self.starts[parts])
            self.starts = [start - first for start in self.starts[parts:]]
            self.rotations = {start - first for start in self.rotations}
            self._copy, self.size = TemporaryFile(prefix="logbridge-"), 0  # noqa: SIM115
            self._append(old)

    def close(self) -> None:
        with self.lock:
            self._copy.close()

    def _copy_rest(self, path: Path) -> bool:
        """False unless the file goes on from the last part."""
        with self._opened(path) as file:
            if not self._begins(file, self.size - self.starts[-1]):
                return False
            self._append(file)
            self.modified = path.stat().st_mtime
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
        later = self._finish_rotated()
        for path in [*(later or ()), self.path]:
            with suppress(FileNotFoundError, EOFError), self._opened(path) as file:
                opening = file.read(_BLOCK)
                # A file that is being saved again is for a moment the start of what it was.
                size = len(opening) if len(opening) < _BLOCK else path.stat().st_size
                is_rewritten = later is None and size < self.size - self.starts[-1] and self._begins(file, size)
                if not is_rewritten and (size >= _BLOCK or b"\n" in opening or b"\r" in opening):
                    self.starts.append(self.size)
                    self.rotations |= set() if later is None else {self.size}
                    self._copy_rest(path)

    def _finish_rotated(self) -> list[Path] | None:
        """Copy the last lines from where the file has gone. Returns the files that were rotated after it."""
        parts = rotated_parts(self.path)
        for path in [*reversed(parts), *self.path.parent.glob(f"{glob.escape(self.path.name)}?*")]:
            with suppress(OSError, EOFError):  # it may be half compressed
                if path.is_file() and self._copy_rest(path):
                    return parts[parts.index(path) + 1 :] if path in parts else []
        return None

    def _opened(self, path: Path) -> Any:
        return (
            xopen(path, "rb", threads=0)
            if path != self.path and COMPRESSION_SUFFIX.search(path.name)
            else path.open("rb")
        )

    def _append(self, file: Any) -> None:
        for block in iter(partial(file.read, _BLOCK), b""):
            self._copy.seek(self.size)
            self.size += self._copy.write(block)


def rotated_parts(path: Path) -> list[Path]:
    """The files that a log was rotated to, oldest first."""
    found = {
        one: rotation(COMPRESSION_SUFFIX.sub("", one.name)) for one in path.parent.glob(f"{glob.escape(path.stem)}*")
    }
    return sorted((one for one in found if found[one][0] == path.name and one != path), key=found.__getitem__)


class _Range(io.RawIOBase):
    def __init__(self, tail: Tail, start: int, end: int) -> None:
        self._tail, self._at, self._end = tail, start, end

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._tail.read(self._at, min(self._at + len(buffer), self._end))
        buffer[: len(data)], self._at = data, self._at + len(data)
        return len(data)
