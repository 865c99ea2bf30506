"""The record that a destination on disk keeps of each run: its mark, its place, and the size of each of its files."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from operator import attrgetter
from pathlib import Path

from logbridge.writers.placement import MARKER, holds_only_runs

_LARGE_FAMILY = 16
_STORED_FIELDS = ("name", "mark", "wanted", "place", "sizes", "complete")


@dataclass(frozen=True)
class Record:
    """Paths are relative to the root, so that the whole destination can be moved."""

    name: str
    mark: dict[str, str]
    wanted: str
    """The place that it would have had if that had been free."""
    place: str
    sizes: dict[str, int]
    complete: bool
    damaged: bool = False
    """Found on loading: it was complete, and one of its files has been changed or deleted since."""

    def to_json(self) -> str:
        return json.dumps({name: getattr(self, name) for name in _STORED_FIELDS} | {"version": 1})

    @classmethod
    def from_json(cls, text: bytes) -> "Record":
        """Raises `ValueError`, `KeyError` or `TypeError` for anything but a record whose paths stay under the root."""
        stored = json.loads(text)
        record = cls(*(stored[name] for name in _STORED_FIELDS))
        record.check_paths()
        return record

    def check_paths(self) -> None:
        if any(path.anchor or ".." in path.parts for path in map(Path, (self.place, *self.sizes))):
            raise ValueError("a path leads out of the destination")


class Records:
    """In `<state>/runs/<hash of the run's id>/<hash of its key>.json`."""

    def __init__(self, root: Path, state: Path, single_files: bool, is_attachment: Callable[[str], object]) -> None:
        self._root, self._state, self._single_files, self._is_attachment = root, state, single_files, is_attachment
        self._known: dict[tuple[str, int, int], Record | None] = {}

    def find(self, run_id: str | None) -> list[Record]:
        families = _listing(self._state / "runs") if run_id is None else [self._family(run_id)]
        return [record for family in families for record in self._members(family)]

    def load(self, mark: dict[str, str]) -> Record | None:
        return self._load(self._held_file(mark))

    def save(self, record: Record, old: Record | None = None) -> None:
        file = self._file(record.mark)
        if old and (held := self._held_file(old.mark)) != file:  # moved first, so that a kill never leaves two
            file.parent.mkdir(parents=True, exist_ok=True)
            held.replace(file)
        self._write(file, record.to_json())

    def forget(self, mark: dict[str, str]) -> None:
        self._held_file(mark).unlink(missing_ok=True)

    def claim(self, place: str, key: str) -> None:
        self._write(self.claim_file(place), key)

    def claim_file(self, place: str) -> Path:
        """The file that says which run a place belongs to."""
        return self._state / "claims" / hashed(place) if self._single_files else self._root.joinpath(place, MARKER)

    def places(self, record: Record) -> list[str]:
        """The run's place, and any that it was moving out of when it was interrupted."""
        former = (Path(path).parent.as_posix() for path in record.sizes if Path(path).name == MARKER)
        return [record.place, *(one for one in former if self._owns_its_place(replace(record, place=one)))]

    def _family(self, run_id: str) -> Path:
        return self._state / "runs" / hashed(run_id)

    def _file(self, mark: dict[str, str]) -> Path:
        return self._family(mark["id"]) / f"{hashed(mark['key'])}.json"

    def _held_file(self, mark: dict[str, str]) -> Path:
        """A writer that was killed while it gave a run another id has left the record under that id."""
        file = self._file(mark)
        others = () if file.exists() else self._state.glob(f"runs/*/{file.name}")
        return next((one for one in others if (record := self._load(one)) and record.mark == mark), file)

    def _members(self, family: os.PathLike[str]) -> Iterator[Record]:
        """A sweep's logs may all begin alike, so in a large family each record is read once, not once a member."""
        files = _listing(family)
        known = self._known if len(files) > _LARGE_FAMILY else {}
        for file in files:
            try:
                version = (file.path, file.inode(), file.stat().st_mtime_ns)
            except FileNotFoundError:
                continue
            if version not in known:
                known[version] = self._load(file)
            if record := known[version]:
                yield record

    def _load(self, file: os.PathLike[str]) -> Record | None:
        """The record, unless its run is gone. An attachment or a single file that a person has edited is theirs."""
        try:
            record = Record.from_json(_bytes_of(file))
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None
        if not self._owns_its_place(record):
            return None
        now = {path: _size(f"{self._root}/{path}") for path in record.sizes} if record.complete else record.sizes
        if not (changed := {path for path, size in record.sizes.items() if now[path] != size}):
            return record
        if self._single_files:
            return None
        inner = {path: path.removeprefix(f"{record.place}/") for path in changed if now[path] is not None}
        edited = {path for path in inner if self._is_attachment(inner[path])}
        sizes = {path: size for path, size in record.sizes.items() if path not in edited}
        return replace(record, sizes=sizes, complete=changed == edited, damaged=changed != edited)

    def _owns_its_place(self, record: Record) -> bool:
        with suppress(FileNotFoundError, NotADirectoryError):
            return _bytes_of(self.claim_file(record.place)) == record.mark["key"].encode()
        # Killed before it could claim the place, or while giving it up.
        return not record.complete and holds_only_runs(self._root / record.place)

    def _write(self, path: Path, text: str) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        part = self._state / f"{hashed(str(path))}.part"
        part.write_bytes(text.encode())
        part.replace(path)


def hashed(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:20]


def _listing(folder: os.PathLike[str]) -> list[os.DirEntry[str]]:
    with suppress(FileNotFoundError, NotADirectoryError):
        return sorted(os.scandir(folder), key=attrgetter("name"))
    return []


# A listing calls these for every run, and making a `Path` costs more than the call.
def _bytes_of(path: os.PathLike[str]) -> bytes:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        return file.readall()


def _size(path: str) -> int | None:
    with suppress(OSError):
        return os.stat(path).st_size  # noqa: PTH116
    return None
