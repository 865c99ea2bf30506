"""The files in a run's folder, as blobs. They are only ever listed, so no path that a source states can lead out."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from logbridge.model.blobs import BLOCK_BYTES, Blob, deferred, file_blob
from logbridge.model.errors import SourceError
from logbridge.model.notices import Notice
from logbridge.model.source import Source
from logbridge.sources.remote import list_url
from logbridge.sources.stored import StoredSource, reading

Place = Path | str
"""A local folder, or the URL of one."""
Enters = Callable[[str, set[str]], bool]
"""Takes a folder's path, which is empty for the top, and the names in it."""


@dataclass
class Listing:
    files: dict[str, Blob] = field(default_factory=dict)
    """By their paths in the folder, in order."""
    unfollowed: list[str] = field(default_factory=list)
    """Links that lead out of the folder or to nothing, and folders that cannot be listed."""

    def notices(self) -> list[Notice]:
        message = (
            f"links that lead out of the run's folder, or unreadable folders, such as {min(self.unfollowed or [''])}"
        )
        return [Notice("dropped", message, count=len(self.unfollowed), code="outside-the-run")] * bool(self.unfollowed)


def folder_of(file: Source, levels: int = 1) -> Place | None:
    """The folder that many levels above a file. None for a pipe or a web address."""
    if file.location == "-" or file.location.startswith(("http:", "https:")) or file.name == "stdin":
        return None
    if file.path or "://" not in file.location:
        return (file.path or Path(file.location).absolute()).parents[levels - 1]
    inner, chain, outer = file.location.partition("::")
    protocol, _, path = inner.partition("://")
    return f"{protocol}://{'/'.join(path.split('/')[:-levels])}{chain}{outer}"


def list_files(folder: Place | None, inner: str = "", enters: Enters = lambda _, __: True) -> Listing:
    """The files below `folder`/`inner`, which need not exist."""
    listing = Listing()
    if isinstance(folder, Path):
        top = os.path.join(os.path.realpath(folder), "")  # noqa: PTH118
        if (folder / inner).is_dir() and (os.path.realpath(folder / inner) + os.sep).startswith(top):
            _list_local(str(folder.absolute() / inner), top, enters, listing)
        elif (folder / inner).is_symlink():
            listing.unfollowed.append(inner)
    elif folder:
        url, chain, outer = folder.partition("::")
        with suppress(SourceError):
            _list_remote(f"{url if url.endswith('/') else url + '/'}{inner}{chain}{outer}", "", enters, listing)
    listing.files = dict(sorted(listing.files.items()))
    return listing


def _list_local(start: str, top: str, enters: Enters, listing: Listing) -> None:
    waiting = [(start, "")]
    while waiting:
        folder, prefix = waiting.pop()
        try:
            with os.scandir(folder) as found:
                entries = list(found)
            for entry in entries if enters(prefix.rstrip("/"), {one.name for one in entries}) else ():
                if entry.is_symlink() and not (os.path.realpath(entry).startswith(top) and os.path.exists(entry)):  # noqa: PTH110
                    listing.unfollowed.append(prefix + entry.name)
                elif entry.is_dir(follow_symlinks=False):
                    waiting.append((entry.path, f"{prefix}{entry.name}/"))
                elif entry.is_file():
                    listing.files[prefix + entry.name] = file_blob(entry.path, entry.stat().st_size)
        except OSError:
            listing.unfollowed.append(prefix or ".")


def _list_remote(url: str, prefix: str, enters: Enters, listing: Listing) -> None:
    # Not `Source.name`, which leaves out a compression suffix.
    inside = {one.location.partition("::")[0].rpartition("/")[2]: one for one in list_url(url, None)}
    for name, child in inside.items() if enters(prefix.rstrip("/"), {*inside}) else ():
        if name in ("", ".", ".."):
            continue
        if child.kind == "folder":
            _list_remote(child.location, f"{prefix}{name}/", enters, listing)
        else:
            listing.files[prefix + name] = deferred(partial(_as_stored, child), child.size or 0, child.location)


def _as_stored(file: StoredSource) -> Iterator[bytes]:
    with reading(file.location), file.opener() as stream:
        yield from iter(partial(stream.read, BLOCK_BYTES), b"")
