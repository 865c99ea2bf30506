"""Turning a run's name into a path that stays inside the output folder and is not taken."""

import os
from collections.abc import Callable, Iterator
from itertools import chain, count
from pathlib import Path, PurePath, PureWindowsPath

from pathvalidate import sanitize_filename

from logbridge.model.digests import digest

MARKER = ".logbridge-run"
"""In each run folder that logbridge wrote. It holds the run's key."""

_PART_BYTES = 180  # leaves room for suffixes within the usual 255
_DEEPEST = 16
_WINDOWS_PATH, _FILES_IN_A_RUN = 259, 80  # characters
_SINGLE_FILE_RUNS = (".events.jsonl", ".metrics.csv")


def safe_name(name: str) -> str:
    """One part of a path that every platform accepts, and none hides or takes for an option."""
    name = name.encode(errors="replace").decode()  # a file's name may be in any encoding
    safe = str(sanitize_filename(name, replacement_text="_", platform="universal", max_len=_PART_BYTES))
    safe = safe.encode()[:_PART_BYTES].decode(errors="ignore")  # older pathvalidate counts characters
    return safe.lstrip(".- ") or "_"


def safe_path(name: str) -> str:
    """A relative path in which each `/` of the name is a folder."""
    parts = [part for part in name.split("/") if part.strip(". ")] or ["run"]
    return "/".join(map(safe_name, parts[-_DEEPEST:]))


def fitted(root: PurePath, place: str) -> str:
    """On Windows, the end of a place that is too long for its files to be opened, after a hash of all of it."""
    room = _WINDOWS_PATH - _FILES_IN_A_RUN - len(str(root))
    if not isinstance(root, PureWindowsPath) or len(place) <= room:
        return place
    return f"{digest(place)[:8]}-{place[len(place) - max(room - 9, 1) :].replace('/', '-')}"


def candidates(root: Path, wanted: str, key: str) -> Iterator[str]:
    """Paths under `root` to try for a run, best first. None leads through a file or a link."""
    *folders, name = wanted.split("/")
    parent = Path()
    for folder in folders:
        parent /= next(one for one in _numbered(folder, key) if _can_enter(root / parent / one))
    return ((parent / one).as_posix() for one in _numbered(name, key))


def holds_only_runs(folder: Path) -> bool:
    """Whether the folder is missing, or is there only as the parent of runs that logbridge wrote."""
    if not os.path.lexists(folder):
        return True
    return _can_enter(folder) and all((one / MARKER).exists() or holds_only_runs(one) for one in folder.iterdir())


def files_in(folder: Path) -> Iterator[Path]:
    """The files and links below a run's folder, but not those of other runs that lie inside it."""
    for path in sorted(folder.iterdir()) if _can_enter(folder) and folder.exists() else ():
        if not _can_enter(path):
            yield from [] if path.name.endswith(_SINGLE_FILE_RUNS) else [path]
        elif not (path / MARKER).exists():
            yield from files_in(path)


def free_name(name: str, is_taken: Callable[[str], bool]) -> str:
    """`train.log`, or else `2-train.log`, `3-train.log` and so on."""
    return next(one for one in chain([name], (f"{number}-{name}" for number in count(2))) if not is_taken(one))


def _numbered(name: str, key: str) -> Iterator[str]:
    yield name
    yield from (f"{name}-{number}" for number in range(2, 10))
    name += f"-{key[:8]}"  # so that thousands of runs of one name do not each try all the others' places
    yield name
    yield from (f"{name}-{number}" for number in range(2, 2**31))


def _can_enter(path: Path) -> bool:
    return not os.path.lexists(path) or (path.is_dir() and not path.is_symlink())
