"""Reads the sources of one call, and makes sure that each pattern matches in at least one of them."""

from collections.abc import Iterable, Iterator

from typing_extensions import Unpack

from logbridge.config.settings import Reading, ReadSettings, Sources, as_list
from logbridge.loading.load import read_source
from logbridge.model.errors import NoCurvesError, SettingsError, SourceError
from logbridge.model.notices import Notice
from logbridge.model.run import Run


def read(sources: Sources, **settings: Unpack[ReadSettings]) -> list[Run]:
    """The runs in a file, folder, URL or store, or in several. Credentials are masked on writing, not here."""
    runs = []
    for _, result in read_each(sources, Reading(settings)):
        if isinstance(result, SourceError):
            raise result
        runs += result
    return runs


class PatternCheck:
    """Tracks which of the patterns that sources were read with have matched."""

    def __init__(self) -> None:
        self._tried: dict[str, None] = {}
        self.matched: set[str | None] = set()

    def add(self, patterns: Iterable[str], notices: Iterable[Notice]) -> None:
        self._tried.update(dict.fromkeys(patterns))
        self.matched.update(notice.sample for notice in notices if notice.kind == "matched")

    def finish(self) -> None:
        for pattern in self._tried:
            if pattern not in self.matched:
                raise SettingsError(f"this pattern matches no line of any text log: {pattern}")


def read_each(sources: Sources, reading: Reading) -> Iterator[tuple[str, list[Run] | SourceError]]:
    """Each source with its runs, or with why it has none.

    Results are held back until every pattern has matched, so that a mistyped one leaves nothing written.
    """
    planned = [(location, reading.options_for(location)) for location in as_list(sources)]
    patterns = {pattern for _, options in planned for pattern in options.patterns}
    check = PatternCheck()
    held: list[tuple[str, list[Run] | SourceError]] = []
    for location, options in planned:
        try:
            runs = read_source(location, options)
        except SourceError as error:
            held.append((location, error))
            if isinstance(error, NoCurvesError):
                check.add(options.patterns, error.notices)
        else:
            held.append((location, runs))
            check.add(options.patterns, (notice for run in runs for notice in run.notices))
            del runs  # so that a large log is not kept while the next is read
        while held and patterns <= check.matched:
            yield held.pop(0)
    check.finish()
    yield from held
