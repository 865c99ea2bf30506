"""Reads `np.savez("history.npz", loss=..., val_loss=...)`, and writes each run as one such archive."""

import io
import json
import shlex
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from logbridge import (
    Attachment,
    DestinationError,
    Field,
    Observations,
    Reader,
    ReadOptions,
    Records,
    Run,
    Series,
    Source,
    SourceError,
    Stored,
    Writer,
)

ABOUT = "about"  # the entry that holds, as JSON, all that is not a curve


class NpzReader(Reader):
    description = "NumPy archives of arrays that hold a value an epoch"

    def score(self, source: Source) -> float:
        return 0.9 if source.head.startswith(b"PK\3\4") and b".npy" in source.head[:300] else 0

    def read(self, source: Source, options: ReadOptions) -> Iterator[Observations | Run]:
        with source.open() as stream:
            content = io.BytesIO(stream.read())
        try:
            arrays = dict(np.load(content, allow_pickle=False))
            found = _written_run(arrays) if ABOUT in arrays else _history(arrays)
        except Exception as error:  # zipfile, zlib and NumPy each have their own
            raise SourceError(f"{source.location}: not a NumPy archive of curves: {error}") from error
        yield found


def _history(arrays: dict[str, Any]) -> Observations:
    """Only what the file says. Inference finds the counter, and makes `val/loss` of `val_loss`."""
    fields = [Field(name, array.astype(np.float64)) for name, array in arrays.items() if array.ndim == 1]
    lengths = sorted({len(field.values) for field in fields} - {0})
    return Observations([Records(np.arange(n), [f for f in fields if len(f.values) == n]) for n in lengths])


def _written_run(arrays: dict[str, Any]) -> Run:
    """Names and steps are final here, so this is a `Run`."""
    about = json.loads(arrays[ABOUT].item())
    series = {name: Series(arrays[f"steps{n}"], arrays[f"values{n}"]) for n, name in enumerate(about["curves"])}
    return Run(about["name"], series, about["params"], status=about["status"])


class NpzWriter(Writer):
    description = "a NumPy archive a run, with its curves, params and status"
    needs_times = False
    takes_attachments = False

    @property
    def folder(self) -> Path:
        return self.options.out or Path()

    def check(self) -> None:
        with self._writing():
            self.folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.folder).close()

    def stored(self, run_id: str | None = None) -> list[Stored]:
        found = []
        for path in [self._path(run_id)] if run_id else sorted(self.folder.glob("*.run.npz")):
            if path.exists():
                with np.load(path) as arrays:
                    about = json.loads(arrays[ABOUT].item())
                found.append(Stored(str(path), about["name"], about["mark"]))
        return found

    def write(self, run: Run, mark: dict[str, str], attachments: list[Attachment], replaces: Stored | None) -> Stored:
        about = {"name": run.name, "params": run.params, "status": run.status, "curves": [*run.series], "mark": mark}
        arrays: dict[str, Any] = {ABOUT: json.dumps(about)}
        for n, curve in enumerate(run.series.values()):
            arrays |= {f"steps{n}": curve.steps, f"values{n}": curve.values}
        path = self._path(mark["id"])
        with self._writing():
            with path.with_suffix(".part").open("wb") as file:
                np.savez(file, **arrays)
            path.with_suffix(".part").replace(path)  # the run appears whole, or not at all
        if replaces and replaces.location != str(path):
            self.remove(replaces)
        return Stored(str(path), run.name, mark)

    def remove(self, stored: Stored) -> None:
        with self._writing():
            Path(stored.location).unlink()

    def as_stored(self, run: Run) -> Run:
        series = {name: Series(curve.steps, curve.values) for name, curve in run.series.items()}
        return Run(run.name, series, run.params, status=run.status)

    def open_command(self, written: list[Stored]) -> str:
        return shlex.join(["logbridge", "inspect", *(stored.location for stored in written)])

    def _path(self, run_id: str) -> Path:
        """Names and ids come from untrusted logs, so neither goes into a path as it is."""
        return self.folder / f"{uuid.uuid5(uuid.NAMESPACE_OID, run_id)}.run.npz"

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise DestinationError(f"cannot write to {self.folder}: {error.strerror}") from error
