"""Files behind fsspec URLs: object stores, web servers, and the members of tar and zip archives."""

import os
import re
import shutil
import tempfile
from datetime import datetime
from functools import lru_cache, partial
from pathlib import Path
from typing import IO, Any, BinaryIO, cast

from logbridge.sources.stored import CHUNK_BYTES, COMPRESSION_SUFFIX, StoredSource, reading

_ARCHIVE = re.compile(r"\.(?:(zip)|tar|tgz|tar\.(?:gz|bz2|xz|zst))$", re.IGNORECASE)
_MEMBER = re.compile(r"(tar|zip)://(.*?)::(.+)", re.DOTALL)


def archive_url(location: str) -> str | None:
    """The URL of the top folder inside `location`, if it is named like an archive and is not itself inside one."""
    match = None if "::" in location else _ARCHIVE.search(location)
    return match and f"{'zip' if match[1] else 'tar'}://::{location}"


def open_url(url: str, encoding: str | None) -> StoredSource:
    """The file or folder at an fsspec URL."""
    with reading(url):
        system, path = _locate(url)
        info = system.info(path) if path.strip("/.") else {"type": "directory"}
    return _source(url, info, encoding)


def list_url(url: str, encoding: str | None) -> list[StoredSource]:
    """What the folder at an fsspec URL holds."""
    with reading(url):
        system, path = _locate(url)
        entries = system.ls(path, detail=True)
    folder, chain, outer = url.partition("::")
    folder = folder if folder.endswith("/") else folder + "/"
    return [
        _source(folder + entry["name"].rstrip("/").rpartition("/")[2] + chain + outer, entry, encoding)
        for entry in entries
        if entry["name"].strip("/") != path.strip("/")
    ]


def _source(url: str, info: dict[str, Any], encoding: str | None) -> StoredSource:
    paths = [part.rpartition("://")[2].partition("?")[0] for part in reversed(url.split("::"))]
    if "://" not in url.rpartition("::")[2]:  # an archive on the disk lies among the files there
        paths[0] = os.path.abspath(paths[0])  # noqa: PTH100
    *parents, name = [_ARCHIVE.sub("", part) for path in paths for part in path.split("/") if part] or [url]
    folder = info["type"] == "directory"
    return StoredSource(
        location=url,
        name=COMPRESSION_SUFFIX.sub("", name),
        kind="folder" if folder else "file",
        modified=_modified(info),
        size=info.get("size"),
        parents=tuple(parents),
        encoding=encoding,
        opener=StoredSource.opener if folder else partial(_open, url),
    )


def _modified(info: dict[str, Any]) -> float | None:
    stamp = info.get("mtime") or info.get("LastModified") or info.get("date_time")
    if isinstance(stamp, tuple):  # a zip member's local time, whose fields may all be zero
        stamp = datetime(*stamp) if all(stamp[:3]) else None
    if isinstance(stamp, datetime):
        return stamp.timestamp()
    return float(stamp) if isinstance(stamp, int | float) else None


def _open(url: str) -> BinaryIO:
    system, path = _locate(url)
    # Not every web server can send a part of a file.
    return cast(BinaryIO, system.open(path, "rb", **({"block_size": 0} if url.startswith(("http:", "https:")) else {})))


def _locate(url: str) -> tuple[Any, str]:
    import fsspec

    if member := _MEMBER.fullmatch(url):
        protocol, path, archive = member.groups()
        version = None if "://" in archive else Path(archive).stat().st_mtime_ns
        system, top = _archive(protocol, archive, os.getpid(), version)
        return system, (top + path).strip("/")
    system, path = fsspec.core.url_to_fs(url)
    return system, path


@lru_cache(maxsize=4)
def _archive(protocol: str, archive: str, _process: int, _version: int | None) -> tuple[Any, str]:
    """An archive's file system and the prefix of its members' names.

    Opening one reads its whole index, so it is kept; but a forked worker must not share its file offset.
    """
    import fsspec

    seekable = (protocol == "zip" or archive.endswith(".tar")) and not archive.startswith(("http:", "https:"))
    stream = _open(archive) if seekable else _unpacked(archive)
    system = fsspec.filesystem(protocol, fo=stream)
    return system, "./" if system.ls("", detail=False) in (["."], ["./"]) else ""


def _unpacked(archive: str) -> IO[bytes]:
    """An archive in a nameless scratch file, since going back to a member would read it all again."""
    scratch = tempfile.TemporaryFile()  # noqa: SIM115 (lives as long as its file system)
    with open_url(archive, None).open() as stream:
        shutil.copyfileobj(stream, scratch, CHUNK_BYTES)
    scratch.seek(0)
    cast(Any, scratch).raw.name = "unpacked.tar"  # fsspec goes by the name
    return scratch
