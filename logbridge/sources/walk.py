"""Finds the files of a tree that runs could be read from."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from logbridge.model.errors import SettingsError, SourceError
from logbridge.model.media_index import INDEX
from logbridge.model.source import Source
from logbridge.sources import clutter
from logbridge.sources.layout import path_of
from logbridge.sources.opening import children
from logbridge.sources.remote import archive_url

IGNORE_FILE = ".logbridgeignore"
_ARCHIVE = "an archive: name it as a source to look inside"


@dataclass(frozen=True)
class Passed:
    """Something that was not looked into, though it might hold a log."""

    location: str
    reason: str
    failed: bool = False


class Ignored:
    """Patterns, written as in `.gitignore`, that are relative to a folder."""

    def __init__(self, folder: tuple[str, ...], patterns: Iterable[str]) -> None:
        from pathspec import GitIgnoreSpec

        self._depth = len(folder)
        try:
            self._patterns = GitIgnoreSpec.from_lines(patterns)
        except ValueError as error:
            raise SettingsError(f"a path to ignore in /{'/'.join(folder)} is no valid pattern: {error}") from error

    def covers(self, source: Source) -> bool:
        path = "/".join([*source.parents[self._depth :], _stored_name(source)])
        return self._patterns.match_file(path + "/" * (source.kind == "folder"))


def walk(
    folder: Source,
    ignore: Iterable[str] = (),
    own_runs: bool = False,
    is_whole: Callable[[Source], bool] = lambda _: False,
) -> Iterator[Source | Passed]:
    """The possible logs and settings below a folder, archive or URL, each once however many links lead to it.

    The only folders among them are MLflow's experiments and runs, and those that `is_whole` picks. `own_runs` takes in
    those that logbridge wrote.
    """
    real = os.path.realpath(folder.path) if folder.path else folder.location
    seen = {real, *map(str, Path(real).parents)}  # a link to a folder above is a loop too
    direct = [(folder, real, [Ignored(path_of(folder).parts, ignore)] if ignore else [])]
    linked: deque[tuple[Source, str, list[Ignored]]] = deque()
    while direct or linked:
        # Links come last, so that a run is named after its own place.
        source, real, rules = direct.pop() if direct else linked.popleft()
        if real in seen and source is not folder:
            continue
        seen.add(real)
        if source.kind == "file" or is_whole(source):
            yield source
            continue
        inside, rules = yield from _look_into(source, rules, is_top=source is folder, own_runs=own_runs)
        for child in reversed(inside):
            if child.path and child.path.is_symlink():
                linked.append((child, os.path.realpath(child.path), rules))
            else:
                direct.append((child, f"{real.rstrip(os.sep)}{os.sep}{_stored_name(child)}", rules))


def _look_into(
    folder: Source, rules: list[Ignored], is_top: bool, own_runs: bool
) -> Generator[Source | Passed, None, tuple[list[Source], list[Ignored]]]:
    """Yield what ends here; return what is worth following, and the ignore rules that hold for it."""
    try:
        inside = children(folder, skip=lambda name: name != IGNORE_FILE and clutter.is_noise(name))
        rules = rules + [
            Ignored(path_of(folder).parts, "".join(f.text()).splitlines()) for f in inside if f.name == IGNORE_FILE
        ]
    except SourceError as error:
        yield Passed(folder.location, str(error).removeprefix(f"{folder.location}: "), failed=True)
        return [], rules
    names = {child.name for child in inside}
    if clutter.OWN_RUN in names and (is_top or own_runs):
        # The log that is attached to it is no further part of the run, but runs may lie below a TensorBoard run.
        events = [child for child in inside if "tfevents" in child.name]
        below = [child for child in inside if child.kind == "folder" and events and own_runs]
        below = [child for child in below if not (child.path and (child.path / INDEX).exists())]
        return [*events, *below, *(child for child in inside if child.name.endswith(".wandb"))], rules
    if clutter.is_clutter_folder(names) and not is_top:
        return [], rules
    if folder.path and clutter.is_mlflow_store(names):
        yield folder
        return [], rules
    inside = [child for child in inside if clutter.is_wanted(child) and not any(rule.covers(child) for rule in rules)]
    files = [child for child in inside if child.kind == "file"]
    passed = {file: "a data file" for file in files if clutter.is_data_file(file)}
    passed |= {file: _ARCHIVE for file in files if archive_url(_stored_name(file))}
    yield from (Passed(file.location, reason) for file, reason in passed.items())
    if samples := clutter.data_samples(files):
        yield Passed(folder.location, f"a data set of {len(samples):,} files")
    return [child for child in inside if child not in passed and child not in samples], rules


def _stored_name(source: Source) -> str:
    """Unlike `Source.name`, this tells `a.log` from `a.log.gz`."""
    return source.path.name if source.path else source.location.partition("::")[0].rstrip("/").rpartition("/")[2]
