"""What the destinations that are one text file a run share, standard output included."""

import sys
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import chain, islice
from pathlib import Path
from typing import ClassVar

from logbridge.knowledge.shell import IS_WINDOWS, command_line
from logbridge.knowledge.terminal import without_controls
from logbridge.model.errors import DestinationError
from logbridge.model.notices import Notice
from logbridge.model.options import WriteOptions
from logbridge.model.run import Run
from logbridge.writers.base import Attachment, Stored
from logbridge.writers.folder import Files, FolderWriter

_LINES_PER_WRITE = 4096


class TextFileWriter(FolderWriter):
    """Writes `<run><suffix>` as UTF-8, or every run to standard output under one header."""

    needs_times = False
    takes_attachments = False
    header: ClassVar[str] = ""

    def __init__(self, options: WriteOptions) -> None:
        super().__init__(options)
        self._prints = str(options.out) == "-"
        self._printed: dict[str, list[Stored]] = {}

    @abstractmethod
    def lines(self, run: Run) -> Iterator[str]:
        """The run's lines, each with its line end."""

    @property
    def root(self) -> Path:
        return self.options.out or Path()

    def files(self, run: Run, mark: dict[str, str], attachments: list[Attachment], notices: list[Notice]) -> Files:
        return {"": encoded(chain([self.header], self.lines(run)))}

    def check(self) -> None:
        if not self._prints:
            super().check()

    def lock(self, run_id: str) -> AbstractContextManager[object]:
        return nullcontext() if self._prints else super().lock(run_id)

    def stored(self, run_id: str | None = None) -> list[Stored]:
        if self._prints:
            return self._printed.get(run_id, []) if run_id else [*chain(*self._printed.values())]
        return super().stored(run_id)

    def write(self, run: Run, mark: dict[str, str], attachments: list[Attachment], replaces: Stored | None) -> Stored:
        if not self._prints:
            return super().write(run, mark, attachments, replaces)
        _print(chain([] if self._printed else [self.header], self.lines(run)))
        stored = Stored("-", run.name, mark)
        self._printed.setdefault(mark["id"], []).append(stored)
        return stored

    def remove(self, stored: Stored) -> None:
        if not self._prints:
            super().remove(stored)

    def open_command(self, written: list[Stored]) -> str:
        if self._prints:
            return ""
        pager, lister = ("more", "dir") if IS_WINDOWS else ("less", "ls")
        return command_line(pager, written[0].location) if len(written) == 1 else command_line(lister, str(self.root))


def encoded(lines: Iterator[str]) -> Iterator[bytes]:
    while batch := "".join(islice(lines, _LINES_PER_WRITE)):
        yield batch.encode()


def _print(lines: Iterator[str]) -> None:
    lines = map(without_controls, lines)  # through `head` or `tee`, even a pipe ends at a terminal
    try:
        sys.stdout.flush()
        if hasattr(sys.stdout, "buffer"):
            sys.stdout.buffer.writelines(encoded(lines))
        else:  # a notebook
            sys.stdout.writelines(lines)
        sys.stdout.flush()
    except BrokenPipeError:
        raise  # the reader has seen enough, as `head` does
    except OSError as error:
        raise DestinationError(f"cannot write to standard output: {error.strerror}") from error
