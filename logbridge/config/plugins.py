"""Finds readers and writers, the built-in ones included, through their entry points."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import EntryPoint, EntryPoints, entry_points
from traceback import walk_tb
from typing import Any

from logbridge.model.errors import LogbridgeError, SettingsError, SourceError
from logbridge.model.notices import Notice
from logbridge.model.observations import Observations
from logbridge.model.options import ReadOptions
from logbridge.model.run import Run
from logbridge.model.source import Source
from logbridge.readers.base import Reader
from logbridge.writers.base import Writer


def reader_names() -> list[str]:
    return sorted(_registered("reader"))


def writer_names() -> list[str]:
    return sorted(_registered("writer"))


def load_reader(name: str) -> Reader:
    reader: Reader = _require("reader", name)
    return reader


def load_writer(name: str) -> type[Writer]:
    writer: type[Writer] = _require("writer", name)
    return writer


def readers() -> dict[str, Reader]:
    """The readers that load."""
    return {name: load_reader(name) for name in reader_names() if not _fault("reader", name)}


def writers() -> dict[str, type[Writer]]:
    """The writers that load."""
    return {name: load_writer(name) for name in writer_names() if not _fault("writer", name)}


def broken_plugins() -> list[str]:
    """A sentence for each reader or writer that does not load."""
    return _faults("reader") + _faults("writer")


def scores(source: Source) -> dict[str, float]:
    """Each reader's score for a source. A reader that fails is left out, and named in the source's notices."""
    found = {}
    faults = _faults("reader")
    for name, reader in readers().items():
        try:
            found[name] = float(reader.score(source))
        except LogbridgeError:
            raise
        except Exception as error:
            faults.append(
                f"the reader '{name}' failed on this source and was passed over: {_describe(error, 'reader', name)}"
            )
    notices = [Notice("info", fault, code="plugin-failed") for fault in faults]
    source.notices.extend(notice for notice in notices if notice not in source.notices)
    return found


def claims(folder: Source) -> bool:
    """Whether a third party's reader knows a folder as a whole."""
    added = [name for name, point in _registered("reader").items() if not _is_built_in(point)]
    return bool(added) and any(score > 0 for name, score in scores(folder).items() if name in added)


def read_with(name: str, source: Source, options: ReadOptions) -> Iterator[Observations | Run]:
    """What a reader yields. Whatever a third party's raises fails this source only, in that reader's name."""
    reader = load_reader(name)
    with blaming("reader", name, SourceError, f"{source.location}: "):
        yield from reader.read(source, options)


@contextmanager
def blaming(kind: str, name: str, family: type[LogbridgeError], prefix: str = "") -> Iterator[None]:
    """Turns an exception in a third party's reader or writer into one of logbridge's, with its file and line."""
    try:
        yield
    except Exception as error:
        if isinstance(error, LogbridgeError | BrokenPipeError) or _is_built_in(_registered(kind)[name]):
            raise
        raise family(f"{prefix}the {kind} '{name}' failed: {_describe(error, kind, name)}") from error


def _is_built_in(point: EntryPoint) -> bool:
    return point.value.startswith("logbridge.")


@cache
def _entry_points() -> EntryPoints:
    # Each call of entry_points() reads the metadata of every installed package.
    return entry_points()  # type: ignore[return-value, unused-ignore]


@cache
def _registered(kind: str) -> dict[str, EntryPoint]:
    points = _entry_points().select(group=f"logbridge.{kind}s")
    # Built-in ones come last, so that no plugin takes over their names.
    return {point.name: point for point in sorted(points, key=_is_built_in)}


@cache
def _load(kind: str, name: str) -> Any:
    """A reader, a writer's class, or the exception that loading it raised."""
    base = Reader if kind == "reader" else Writer
    try:
        plugin = _registered(kind)[name].load()
        if not (isinstance(plugin, type) and issubclass(plugin, base)):
            raise TypeError(f"it is not a subclass of logbridge.{base.__name__}")
        if missing := sorted(plugin.__abstractmethods__) + ["description"] * (not hasattr(plugin, "description")):
            raise TypeError(f"it lacks {', '.join(missing)}")
        return plugin() if kind == "reader" else plugin  # type: ignore[call-arg]
    except (Exception, SystemExit) as error:
        return error


def _fault(kind: str, name: str) -> str | None:
    plugin = _load(kind, name)
    if not isinstance(plugin, BaseException):
        return None
    return f"the {kind} '{name}' ({_registered(kind)[name].value}) does not load: {_describe(plugin, kind, name)}"


def _faults(kind: str) -> list[str]:
    return [fault for name in sorted(_registered(kind)) if (fault := _fault(kind, name))]


def _require(kind: str, name: str) -> Any:
    if name not in _registered(kind):
        raise SettingsError(f"there is no {kind} '{name}': choose from {', '.join(sorted(_registered(kind)))}")
    if fault := _fault(kind, name):
        raise LogbridgeError(fault)
    return _load(kind, name)


def _describe(error: BaseException, kind: str, name: str) -> str:
    """The exception, and the last line of the plugin's own package that it passed through."""
    package = _registered(kind)[name].module.partition(".")[0]
    places = [
        f" ({frame.f_code.co_filename}, line {line})"
        for frame, line in walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").partition(".")[0] == package
    ]
    return f"{type(error).__name__}: {error}{''.join(places[-1:])}"
