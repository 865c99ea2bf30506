"""`follow` and `follow_backfill`: `convert` and `backfill` for logs that are still being written."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from pathlib import Path, PurePosixPath
from typing import Any

import pytimeparse2
from typing_extensions import Unpack

from logbridge.api.backfill import Import, import_archive
from logbridge.api.convert import Conversion
from logbridge.api.keywords import ArchiveSettings, ConvertSettings
from logbridge.api.read import read_searches, search
from logbridge.api.report import Report
from logbridge.archive.arguments import ArchiveRequest, archive_request
from logbridge.archive.labelling import Group, find
from logbridge.archive.report import ArchiveReport
from logbridge.config.settings import Sources, as_list
from logbridge.following.follower import Follower
from logbridge.following.pipe import Pipe
from logbridge.following.watch import Watch
from logbridge.loading.finding import FileGroup, Search
from logbridge.model.errors import DestinationError, LogbridgeError, SettingsError, SourceError
from logbridge.model.options import WriteOptions
from logbridge.model.source import Source
from logbridge.sources.opening import open_pipe_copy
from logbridge.sources.walk import Passed
from logbridge.sync.deliver import Deliver, deliver, new_import_id
from logbridge.sync.destination import Destination, open_destinations

Duration = str | float | timedelta


def follow(
    sources: Sources,
    to: str | Iterable[str],
    *,
    idle: Duration | None = None,
    tee: bool = False,
    **settings: Unpack[ConvertSettings],
) -> Follower[Report]:
    """Convert logs as they grow, in the background. Use it in a `with` block, or call `close`.

    It ends by itself when a pipe closes, or when no log has grown for `idle`: seconds, or a time such as `"10m"`.
    With `tee`, standard input is passed on to standard output.
    """
    if tee and "-" not in as_list(sources):
        raise SettingsError("--tee passes standard input on: give - as the source")
    pipe = Pipe(tee) if "-" in as_list(sources) else None  # first, so that no mistake here can stop the training
    try:
        call = Conversion(settings)
        destinations = _opened(to, call.options, settings)
        names = [one.name for one in destinations]
        watch = Watch(Converting(call, _local(sources), pipe), names, _seconds(idle), ends_when_idle=not pipe)
        watch.check(destinations)
    except LogbridgeError as error:
        raise type(error)(f"{error}; the input is being saved in {pipe.path}" if pipe else str(error)) from None
    return Follower(watch, pipe)


def follow_backfill(
    sources: Sources, to: str | Iterable[str], *, idle: Duration | None = None, **settings: Unpack[ArchiveSettings]
) -> Follower[ArchiveReport]:
    """Backfill the logs that have ended, and then return and follow those that grow or appear, as `follow` does."""
    call, seconds = archive_request(_local(sources), settings), _seconds(idle)
    if "-" in call.sources or call.limit:
        raise SettingsError("backfill --follow takes neither standard input nor --limit")
    names, importer = [one.name for one in _opened(to, call.options, settings)], _Backfilling(call)
    watch = Watch(importer, names, seconds, ends_when_idle=True)
    watch.look()
    importer.import_quiet(names, watch.files.quiet_groups)
    return Follower(watch)


class Converting:
    """With `is_patient`, a file that is named stays running however long it is quiet."""

    def __init__(self, call: Conversion, locations: list[str], pipe: Pipe | None, is_patient: bool = True) -> None:
        self._call, self._locations, self._pipe, self._is_patient = call, locations, pipe, is_patient
        self._searches: dict[str, Search | SourceError] = {}
        self._found_by: dict[str, str] = {}
        self.import_id, self.has_relative_paths = call.import_id, _has_relative_paths(locations, call.options)
        self.named_paths = [Path(os.path.abspath(one)) for one in locations if one != "-"]  # noqa: PTH100
        self.latest = Report(call.import_id, [], [], {})

    def find(self) -> list[FileGroup]:
        groups = []
        for location in self._locations:
            found = self._search(location)
            if isinstance(found, Search) or not isinstance(self._searches.get(location), Search):
                self._searches[location] = found
            for group in found.groups if isinstance(found, Search) else ():
                self._found_by |= {file.location: location for file in group.files}
                groups.append(group)
        return groups

    def run(
        self, to: Sequence[str], groups: dict[FileGroup, FileGroup], owed: list[FileGroup], deliver: Deliver
    ) -> Report:
        """A source is converted whole, since its runs' names depend on each other."""
        places = {group: self._found_by[group.files[0].location] for group in (*groups, *owed)}
        wanted, searches = {places[group] for group in owed}, list[tuple[str, Search | SourceError]]()
        for location, found in self._searches.items():
            if isinstance(found, SourceError):
                searches.append((location, found))
            elif location in wanted:
                searches.append((location, replace(found, groups=[groups[g] for g in groups if places[g] == location])))
        destinations = open_destinations(to, self._call.options, for_writing=True)
        self.latest = self._call.convert(read_searches(searches), destinations, deliver)
        return self.latest

    def is_named(self, file: Source) -> bool:
        return file.location == "-" or (self._is_patient and file.location in self._locations)

    def _search(self, location: str) -> Search | SourceError:
        if not (location == "-" and self._pipe):
            return search(location, self._call.reading)
        options_for = self._call.reading.options_for
        source = open_pipe_copy(self._pipe.path, options_for(location).encoding)
        group = FileGroup(PurePosixPath(source.name), [source], options_for(location))
        return Search([source], PurePosixPath(), options_for, [group], is_whole=True)


class _Backfilling:
    def __init__(self, call: ArchiveRequest) -> None:
        self._call, self.import_id, self.named_paths = call, new_import_id(), list[Path]()
        self.has_relative_paths = _has_relative_paths(call.sources, call.options)
        self._passed: list[Passed] = []
        self._outcomes: dict[tuple[str | None, str | None], str] = {}

    def find(self) -> list[Group]:
        call, groups = self._call, list[Group]()
        with suppress(SourceError):  # a folder that has yet to be made
            groups, self._passed = find(call.sources, call.ignore, call.reading, call.templates, call.join)
        return groups

    def import_quiet(self, to: Sequence[str], groups: list[Group]) -> None:
        """These can go to worker processes. Whatever fails here is tried again at the end."""
        with suppress(DestinationError):
            self._import(self._call, to, groups, deliver)

    def run(self, to: Sequence[str], groups: dict[Group, Group], owed: list[Group], deliver: Deliver) -> ArchiveReport:
        with ThreadPoolExecutor(1) as executor:
            call = replace(self._call, executor=executor, jobs=1, scheduler=None, progress=lambda _: None)
            return self._import(call, to, [groups[group] for group in owed if group in groups], deliver)

    def is_named(self, file: Source) -> bool:
        return False

    def _import(self, call: ArchiveRequest, to: Sequence[str], groups: list[Group], deliver: Deliver) -> ArchiveReport:
        """In the report, a run that an earlier round wrote has the outcome that it had then."""
        destinations = open_destinations(to, call.options, for_writing=True)
        work = Import(call, destinations, deliver)
        work.import_id = self.import_id
        report = import_archive(call, work, destinations, (groups, self._passed))
        for index, row in enumerate(report.rows):
            if row.location and row.outcome in ("converted", "extended", "replaced", "unchanged"):
                outcome = self._outcomes.setdefault((row.destination, row.location), row.outcome)
                report.rows[index] = row if outcome == "unchanged" else replace(row, outcome=outcome)
        report.counts = dict(Counter(row.outcome for row in report.rows))
        return report


def can_follow(location: str) -> bool:
    with suppress(OSError):
        return not ("://" in location or Path(location).is_fifo() or Path(location).is_char_device())
    return True


def _local(sources: Sources) -> list[str]:
    locations = [os.path.expanduser(one.removeprefix("file://")) for one in as_list(sources)]  # noqa: PTH111
    for location in locations:
        if not can_follow(location):
            raise SettingsError(f"{location}: only files, folders and standard input can be followed; pipe it to -")
    return locations


def _has_relative_paths(locations: list[str], options: WriteOptions) -> bool:
    place = options.out or ("/" if options.tracking_uri else ".")
    return not all(Path(one).root for one in (place, *locations) if one != "-")


def _seconds(idle: Duration | None) -> float | None:
    if idle is None:
        return None
    seconds = idle.total_seconds() if isinstance(idle, timedelta) else pytimeparse2.parse(idle)
    if not isinstance(seconds, int | float) or not seconds > 0:
        raise SettingsError(f"--idle expects a time such as 90s, 10m or 2h, not {idle!r}")
    return float(seconds)


def _opened(to: str | Iterable[str], options: WriteOptions, settings: Mapping[str, Any]) -> list[Destination]:
    if str(options.out) == "-" or settings.get("save_recipe"):
        raise SettingsError("--follow goes with neither --out - nor --save-recipe")
    return open_destinations(to, options, for_writing=False)
