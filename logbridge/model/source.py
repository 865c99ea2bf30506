"""What a reader is given."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, Literal

from logbridge.model import limits
from logbridge.model.notices import Notice

HEAD_BYTES = 64 * 2**10
_HEAD_LINES = 16

# A run of NULs counts once, because a crash leaves such holes in good logs.
_UNPRINTABLE = re.compile(r"\x00+|[\x01-\x06\x0e-\x1a\x1c-\x1f]")


class Source(ABC):
    """One file, stream, folder or store. It can be read any number of times, and is never modified."""

    location: str
    """As the user would write it: a path, a URL or `-`."""
    name: str
    """The file's name without a compression suffix. Only a hint."""
    path: Path | None
    """The local file or folder, where there is one."""
    modified: float | None
    """Modification time in Unix seconds."""
    notices: list[Notice]
    """What decompression lost, and what decoding had to replace."""
    kind: Literal["file", "folder", "store"] = "file"
    """A folder, or a store such as `sqlite:///mlflow.db`, has no bytes of its own."""
    size: int | None = None
    """Bytes as stored, before decompression."""
    parents: tuple[str, ...] = ()
    """The names of the folders above it, outermost first. Only a hint."""

    @abstractmethod
    def open(self) -> AbstractContextManager[BinaryIO]:
        """The bytes, decompressed. The stream need not be seekable."""

    @property
    @abstractmethod
    def head(self) -> bytes:
        """The first 64 KiB of the bytes, for scoring."""

    @property
    @abstractmethod
    def head_text(self) -> str:
        """`head`, decoded."""

    @abstractmethod
    def text(self) -> Iterator[str]:
        """The decoded text in bounded chunks that may end anywhere. Line ends are left as they are."""

    @cached_property
    def head_lines(self) -> str:
        """`head_text`, or the first 16 lines where they are longer than that, as those of a wide table are."""
        if len(self.head) < HEAD_BYTES or _count_lines(self.head_text) >= _HEAD_LINES:
            return self.head_text
        chunks, lines, length = [], 0, 0
        for chunk in self.text():
            chunks.append(chunk)
            lines, length = lines + _count_lines(chunk), length + len(chunk)
            if lines >= _HEAD_LINES or length > limits.LINE_BYTES // 2:
                break
        *whole, rest = "".join(chunks).split("\n", _HEAD_LINES)
        text = "\n".join([*whole, "" if len(whole) == _HEAD_LINES else rest])
        return text if _count_lines(text.strip()) and len(text) > len(self.head_text) else self.head_text

    @cached_property
    def is_text(self) -> bool:
        """Whether the source begins like text, in any encoding, rather than like binary data."""
        sample = self.head_text.lstrip("\0")[:8192]
        if not sample:
            return len(self.head) == HEAD_BYTES  # a log that was truncated while its writer held it open
        return len(_UNPRINTABLE.findall(sample)) * 50 <= len(sample) - sample.count("\0")


def _count_lines(text: str) -> int:
    return max(text.count("\n"), text.count("\r"))
