"""`read`, and the loop over sources that `convert` and `inspect` share with it."""

from collections import deque
from collections.abc import Iterable, Iterator

from typing_extensions import Unpack

from logbridge.api.keywords import ReadSettings
from logbridge.api.recipe_labels import labelled
from logbridge.api.saving import saves_recipe
from logbridge.config.settings import Reading, Sources, as_list
from logbridge.loading.finding import Search, find_one
from logbridge.loading.load import read_found
from logbridge.loading.pattern_check import PatternCheck
from logbridge.model.errors import SourceError
from logbridge.model.run import Run


@saves_recipe
def read(sources: Sources, **settings: Unpack[ReadSettings]) -> list[Run]:
    """Return the runs in a file, folder, glob, URL or store, or in a list of them.

    Raises `SourceError` for the first source that fails. Credentials are masked on writing, not here.
    """
    runs, reading = [], Reading(settings)
    for location, result in read_each(sources, reading):
        if isinstance(result, SourceError):
            raise result
        runs += labelled(location, result, reading)
    return runs


def read_each(sources: Sources, reading: Reading) -> Iterator[tuple[str, list[Run] | SourceError]]:
    """Yield each source with its runs, or with the error that says why it has none."""
    return read_searches((location, search(location, reading)) for location in as_list(sources))


def read_searches(
    searches: Iterable[tuple[str, Search | SourceError]],
) -> Iterator[tuple[str, list[Run] | SourceError]]:
    """Results are held back until every pattern has matched, so that a mistyped one leaves nothing written."""
    unread = deque(searches)
    check = PatternCheck(group for _, found in unread if isinstance(found, Search) for group in found.groups)
    held: deque[tuple[str, list[Run] | SourceError]] = deque()
    while unread:
        location, found = unread.popleft()
        try:
            held.append((location, read_found(location, found, check) if isinstance(found, Search) else found))
        except SourceError as error:
            held.append((location, error))
        while held and not check.unmatched:
            yield held.popleft()
    check.finish()
    yield from held


def search(location: str, reading: Reading) -> Search | SourceError:
    try:
        return find_one(location, reading.options_for)
    except SourceError as error:
        return error
