"""The contract of a reader."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import ClassVar

from logbridge.model.observations import Observations
from logbridge.model.options import ReadOptions
from logbridge.model.run import Run
from logbridge.model.source import Source
from logbridge.model.traits import ReaderTraits


class Reader(ReaderTraits, ABC):
    """Reads one format. Register a subclass under the `logbridge.readers` entry point.

    Every reader's module is imported to score a source, so it imports heavy libraries only inside `read`.
    A reader never changes a source, evaluates nothing from it, and raises `SourceError` for one that it cannot read.
    The attributes of `ReaderTraits` say how its files are joined with others.
    """

    description: ClassVar[str]
    """One line for `logbridge formats`."""

    @abstractmethod
    def score(self, source: Source) -> float:
        """How sure the reader is, from 0 to 1, that the content is in its format. Any text scores 0.1 as `text`.

        It is asked about folders and stores too, whose `head` is empty. Under 0.9, the next reader is tried if this one
        finds no curve.
        """

    @abstractmethod
    def read(self, source: Source, options: ReadOptions) -> Iterable[Observations | Run]:
        """Yield `Observations` for inference to interpret, or a `Run` whose names and steps are already final."""
