"""What destinations on disk share: placing a run's files only once they are whole, and leaving people's files alone.

Everything but the runs themselves is in `<root>/.logbridge/<kind>/`.
"""

import os
import shutil
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO, ClassVar

from logbridge.model.blobs import Blob
from logbridge.model.errors import DestinationError, SettingsError
from logbridge.model.notices import Notice
from logbridge.model.run import Run
from logbridge.writers.base import Attachment, Stored, Writer, lock_in
from logbridge.writers.folder_records import Record, Records, hashed
from logbridge.writers.placement import MARKER, candidates, files_in, fitted, free_name, holds_only_runs, safe_path

Files = dict[str, Iterable[bytes]]

_RECORD = "/record"  # among saved files, under a name that no file of a run has


def is_own_output(folder_listing: Iterable[str]) -> bool:
    """Whether the names are those in a run folder that logbridge wrote."""
    return MARKER in folder_listing


class FolderWriter(Writer):
    """A destination in which each run is a folder, or with `suffix` a single file, under `root`."""

    kind: ClassVar[str]
    suffix: ClassVar[str] = ""
    leftovers: ClassVar[tuple[str, ...]] = ()
    """Globs for what the tracker adds to a run's folder that must go when the run is replaced or removed."""
    attachments_folder: ClassVar[str] = ""
    """Where in a run's folder its attachments are, with a closing slash."""

    @property
    @abstractmethod
    def root(self) -> Path:
        """The folder that holds the runs."""

    @abstractmethod
    def files(self, run: Run, mark: dict[str, str], attachments: list[Attachment], notices: list[Notice]) -> Files:
        """The content of each file, by its path in the run's folder. The one file of a `suffix` has the path ``."""

    def is_main_file(self, path: str) -> bool:
        """Whether a path in a run's folder is that of the file with its curves."""
        return not path

    def place(self, run: Run, mark: dict[str, str]) -> str:
        """Where under the root the run should go. A number is added if that is taken."""
        return fitted(self.root.absolute(), safe_path(run.name))

    def path_at(self, place: str, inner: str) -> str:
        """Where under the root one of a run's `files` goes."""
        return Path(place, inner).as_posix()

    @property
    def state_folder(self) -> Path:
        return self.root / ".logbridge" / self.kind

    def check(self) -> None:
        if str(self.options.out) == "-":
            raise SettingsError(f"{self.kind} cannot be written to standard output: give --out a folder")
        with self._disk_errors():
            nearest = next(folder for folder in (self.root, *self.root.absolute().parents) if os.path.lexists(folder))
            TemporaryFile(dir=nearest).close()

    def lock(self, run_id: str) -> AbstractContextManager[object]:
        return self._holding(lock_in(self.state_folder / "locks", run_id))

    def stored(self, run_id: str | None = None) -> list[Stored]:
        with self._disk_errors():
            return list(map(self._stored, self._records.find(run_id)))

    def write(self, run: Run, mark: dict[str, str], attachments: list[Attachment], replaces: Stored | None) -> Stored:
        notices: list[Notice] = []
        with self._disk_errors():
            old = replaces and self._records.load(replaces.mark)
            theirs = [path.removeprefix(self.attachments_folder) for path in self._additions(old)] if old else []
            is_taken = {*theirs, *(one.name for one in attachments)}.__contains__
            attachments = [
                Attachment(free_name(one.name, is_taken), one.blob) if one.name in theirs else one
                for one in attachments
            ]
            files = self.files(run, mark, attachments, notices)
        return replace(self._store(run.name, mark, self.place(run, mark), files, replaces), notices=notices)

    def update_mark(self, stored: Stored, mark: dict[str, str]) -> None:
        with self._disk_errors():
            if old := self._records.load(stored.mark):
                self._records.save(replace(old, mark=mark), old)

    @contextmanager
    def appending(self, stored: Stored) -> Iterator[BinaryIO | None]:
        """The run's main file to change in place, unless someone else has changed the run."""
        with self._disk_errors():
            record = self._records.load(stored.mark)
            if not (record and record.complete and record.mark == stored.mark):
                yield None
                return
            path = Path(self.own_location(stored))
            with path.open("r+b") as file:
                yield file
            sizes = record.sizes | {path.relative_to(self.root).as_posix(): path.stat().st_size}
            self._records.save(replace(record, sizes=sizes))

    def remove(self, stored: Stored) -> None:
        with self._holding(self._places_lock):
            if record := self._records.load(stored.mark):
                self._records.save(replace(record, complete=False), record)
                self._clear(record, keep=())
            self._records.forget(stored.mark)

    def own_location(self, stored: Stored) -> str:
        main = (path for inner, path in self._own_files(stored).items() if self.is_main_file(inner))
        return str(next(main, self.state_folder / "missing"))

    def attachments(self, stored: Stored) -> list[Attachment]:
        with self._disk_errors():
            files = self._own_files(stored).items()
            return [Attachment(path.name, Blob.of(path)) for inner, path in files if self._is_attachment(inner)]

    def hand_over(self, stored: Stored, heir: Stored) -> None:
        with self._holding(self._places_lock):
            if (old := self._records.load(stored.mark)) and (new := self._records.load(heir.mark)):
                self._move_additions(old, new.place)

    def saved_files(self, stored: Stored) -> Files:
        """All that `put_back` needs to make the run as it is now."""
        with self._disk_errors():
            record, paths = self._records.load(stored.mark), self._own_files(stored)
            if not record:
                return {}
            paths |= {path.relative_to(self.root / record.place).as_posix(): path for path in self._leftovers(record)}
        return {_RECORD: [record.to_json().encode()]} | {inner: _blocks(path) for inner, path in paths.items()}

    def put_back(self, saved: Files, replaces: Stored | None) -> Stored:
        files = dict(saved)
        try:
            record = Record.from_json(b"".join(files.pop(_RECORD)))
            replace(record, sizes=dict.fromkeys([record.wanted, *files], 0)).check_paths()
        except (ValueError, KeyError, TypeError) as error:
            raise DestinationError(f"an old copy in {self.state_folder} is damaged") from error
        return self._store(record.name, record.mark, record.wanted, files, replaces)

    @cached_property
    def _records(self) -> Records:
        return Records(self.root, self.state_folder, bool(self.suffix), self._is_attachment)

    @cached_property
    def _location(self) -> Callable[[str], str]:
        """Joining paths would be most of the work of listing a large family of runs."""
        root = self.root
        return cache(lambda place: str(root / place))

    @property
    def _places_lock(self) -> AbstractContextManager[None]:
        return lock_in(self.state_folder / "locks" / "places", "")

    def _is_attachment(self, inner: str) -> bool:
        name = inner.removeprefix(self.attachments_folder)
        return inner.startswith(self.attachments_folder) and "/" not in name and not self.is_main_file(inner)

    def _stored(self, record: Record) -> Stored:
        return Stored(self._location(record.place), record.name, record.mark, record.complete, damaged=record.damaged)

    def _own_files(self, stored: Stored) -> dict[str, Path]:
        """Those that are still there, by their paths in the run's folder."""
        if not (record := self._records.load(stored.mark)):
            return {}
        paths = {path.removeprefix(record.place).lstrip("/"): self.root / path for path in record.sizes}
        return {inner: path for inner, path in paths.items() if path.is_file()}

    def _leftovers(self, record: Record) -> list[Path]:
        return [path for pattern in self.leftovers for path in (self.root / record.place).glob(pattern)]

    def _paths(self, record: Record) -> set[str]:
        """Of all the files that go with the run."""
        return {*record.sizes, *(path.relative_to(self.root).as_posix() for path in self._leftovers(record))}

    def _additions(self, record: Record) -> list[str]:
        """The files that people have put in a run's folder, by their paths there."""
        folder = self.root / record.place
        own = {folder / MARKER, *self._leftovers(record), *(self.root / path for path in record.sizes)}
        return [path.relative_to(folder).as_posix() for path in files_in(folder) if path not in own]

    def _move_additions(self, record: Record, place: str) -> None:
        for former in (one for one in self._records.places(record) if one != place):
            for inner in self._additions(replace(record, place=former)):
                source, target = self.root / former / inner, self.root / place / inner
                target.parent.mkdir(parents=True, exist_ok=True)
                source.rename(target.with_name(free_name(target.name, partial(_exists_in, target.parent))))
                self._prune(source)

    def _store(self, name: str, mark: dict[str, str], wanted: str, files: Files, replaces: Stored | None) -> Stored:
        with self._disk_errors(), self._staged(files, mark["key"]) as staged, self._places_lock:
            old = self._records.load(replaces.mark) if replaces else None
            return self._stored(self._put_in_place(name, mark, wanted, staged, old))

    @contextmanager
    def _staged(self, files: Files, key: str) -> Iterator[dict[str, Path]]:
        """The files, written under names that no tracker picks up. What a killed writer left here goes too."""
        folder = self.state_folder / "staging" / hashed(key)
        folder.mkdir(parents=True, exist_ok=True)
        try:
            staged = {name: folder / f"{index}.part" for index, name in enumerate(files)}
            for name, path in staged.items():
                with path.open("wb") as file:
                    file.writelines(files[name])
            yield staged
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def _put_in_place(
        self, name: str, mark: dict[str, str], wanted: str, staged: dict[str, Path], old: Record | None
    ) -> Record:
        """Between the two saves the record is incomplete and lists every file, so that a kill there can be mended."""
        place = old.place if old and old.wanted == wanted else self._free_place(wanted, mark["key"], staged)
        theirs = self._additions(old) if old and old.place == place else []
        targets = {self.path_at(place, inner): path for inner, path in staged.items() if inner not in theirs}
        record = Record(name, mark, wanted, place, {path: part.stat().st_size for path, part in targets.items()}, True)
        outgoing = dict.fromkeys(self._paths(old), 0) if old else {}
        if old and old.place != place:
            outgoing[self._records.claim_file(old.place).relative_to(self.root).as_posix()] = 0
        self._records.save(replace(record, sizes=outgoing | record.sizes, complete=False), old)
        self._records.claim(place, mark["key"])
        for path, part in targets.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            part.replace(self.root / path)
        if old:
            self._move_additions(old, place)
            self._clear(old, keep={*targets, place})
        # An old copy brings back the tracker's files too, and the tracker may change them.
        leftovers = self._leftovers(record)
        record = replace(record, sizes={one: n for one, n in record.sizes.items() if self.root / one not in leftovers})
        self._records.save(record)
        return record

    def _free_place(self, wanted: str, key: str, names: Iterable[str]) -> str:
        def is_free(place: str) -> bool:
            path = self.root / place
            return holds_only_runs(path) and not any(os.path.lexists(path / name) for name in names)

        if self.suffix:
            places = (place + self.suffix for place in candidates(self.root, wanted, key))
            return next(one for one in places if not any(_exists_in(self.root, self.path_at(one, n)) for n in names))
        return next(filter(is_free, candidates(self.root, wanted, key)))

    def _clear(self, record: Record, keep: Iterable[str]) -> None:
        """Delete a run's files, and folders that this leaves empty. What a person put beside them stays."""
        paths = [self.root / path for path in sorted(self._paths(record).difference(keep))]
        if record.place not in keep:
            paths.append(self._records.claim_file(record.place))
        for path in paths:
            path.unlink(missing_ok=True)
            self._prune(path)

    def _prune(self, path: Path) -> None:
        with suppress(OSError):
            for folder in path.relative_to(self.root).parents[:-1]:
                (self.root / folder).rmdir()

    @contextmanager
    def _holding(self, lock: AbstractContextManager[None]) -> Iterator[None]:
        with self._disk_errors(), lock:
            yield

    @contextmanager
    def _disk_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise DestinationError(f"cannot write to {self.root}: {error.strerror or error}") from error


def _exists_in(folder: Path, name: str) -> bool:
    return os.path.lexists(folder / name)


def _blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(partial(file.read, 2**20), b"")
