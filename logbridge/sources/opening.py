"""From what a user typed to a `Source`."""

import atexit
import os
import re
import shutil
import stat
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

from logbridge.model.errors import SourceError
from logbridge.model.source import Source
from logbridge.sources.remote import archive_url, list_url, open_url
from logbridge.sources.stored import COMPRESSION_SUFFIX, StoredSource, reading, text_encoding

_URL = re.compile(r"[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_STORE = re.compile(
    r"(sqlite|postgresql|mysql|mssql|databricks)(\+\w+)?://"
    # A web address that names no file is a tracking server.
    r"|https?://([^/?#]*|[^?#]*/)([?#].*)?$|(https?|file)://.*(#/|[?&](experiment|run)=)",
    re.IGNORECASE,
)


def open_source(src: str | os.PathLike[str], encoding: str | None = None) -> Source:
    """The file, folder, archive, URL or tracker store that `src` names; `-` is standard input.

    Raises `SourceError` if there is none. Only a pipe is read now, so that it can be read again later.
    """
    location = os.fspath(src)
    text_encoding(encoding)
    if location == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise SourceError("-: nothing is piped to standard input")
        return _spooled(location, sys.stdin.buffer, encoding)
    if is_store_address(location):
        return store_source(location)
    location = location.removeprefix("file://")
    source = open_url(location, encoding) if _URL.match(location) else _open_path(location, encoding)
    if source.kind == "file" and (inside := archive_url(location)):
        return replace(open_url(inside, encoding), modified=source.modified)
    return source


def is_store_address(location: str) -> bool:
    """Whether a location names a tracker's database or server, as `sqlite:///mlflow.db` does."""
    return bool(_STORE.match(location))


def store_source(location: str, parents: tuple[str, ...] = ()) -> Source:
    """A tracker's store, which only its reader can open."""
    return StoredSource(location=location, name=location.partition(":")[0], kind="store", parents=parents)


def children(
    folder: Source, encoding: str | None = None, skip: Callable[[str], bool] = lambda _: False
) -> list[Source]:
    """The files and folders directly in a folder, by name, but for the files whose names `skip` picks.

    Pipes, devices and broken links are left out.
    """
    if folder.path is None:
        listed = [
            child for child in list_url(folder.location, encoding) if child.kind != "file" or not skip(child.name)
        ]
        return sorted(listed, key=lambda child: child.location)
    with reading(folder.location), os.scandir(folder.location) as entries:
        found = sorted((entry.path, entry.stat()) for entry in entries if _is_wanted(entry, skip))
    return [_local(path, status, encoding) for path, status in found]


def _is_wanted(entry: os.DirEntry[str], skip: Callable[[str], bool]) -> bool:
    try:
        return entry.is_dir() or (entry.is_file() and not skip(COMPRESSION_SUFFIX.sub("", entry.name)))
    except OSError:  # a link to itself
        return False


def _open_path(location: str, encoding: str | None) -> Source:
    with reading(location):
        status = os.stat(location)  # noqa: PTH116 (`Path("")` would be the current folder)
        if stat.S_ISFIFO(status.st_mode):
            with Path(location).open("rb") as pipe:
                return _spooled(location, pipe, encoding)
    return _local(location, status, encoding)


def _local(location: str, status: os.stat_result, encoding: str | None) -> StoredSource:
    path = Path(os.path.abspath(location))  # noqa: PTH100 (a link keeps the name that it was given)
    folder = stat.S_ISDIR(status.st_mode)
    return StoredSource(
        location=location,
        name=COMPRESSION_SUFFIX.sub("", path.name),
        kind="folder" if folder else "file",
        path=path,
        modified=status.st_mtime,
        size=status.st_size,
        parents=path.parts[1:-1],
        encoding=encoding,
        opener=StoredSource.opener if folder else partial(_open_binary, path),
    )


def _open_binary(path: Path) -> BinaryIO:
    return path.open("rb")


def _spooled(location: str, pipe: BinaryIO, encoding: str | None) -> Source:
    with reading(location), tempfile.NamedTemporaryFile(prefix="logbridge-", delete=False) as spool:
        path = Path(spool.name)
        atexit.register(path.unlink, missing_ok=True)
        shutil.copyfileobj(pipe, spool)
    return open_pipe_copy(path, encoding, location)


def open_pipe_copy(path: Path, encoding: str | None, location: str = "-") -> Source:
    return replace(_local(str(path), path.stat(), encoding), location=location, name="stdin", parents=())
