"""Remembers the runs of a writer that cannot list them itself, so that converting again leaves one copy."""

import json
import os
from dataclasses import replace
from functools import cache
from pathlib import Path

from logbridge.model.digests import digest
from logbridge.model.run import Run
from logbridge.writers.base import Attachment, Stored, Writer


@cache
def with_ledger(writer: type[Writer]) -> type[Writer]:
    """The writer's class, or if it has no `stored`, a subclass that has."""
    return writer if writer.stored is not Writer.stored else type(writer.__name__, (_Ledger, writer), {})


class _Ledger(Writer):
    """Keeps a small JSON file for each run. A run that was written to a local path is forgotten once that is gone."""

    def stored(self, run_id: str | None = None) -> list[Stored]:
        files = self.state_folder.glob(f"runs/{'*' if run_id is None else digest(run_id)}/*.json")
        found = (json.loads(file.read_bytes()) for file in sorted(files))
        there = (one for one in found if not one["path"] or Path(one["path"]).exists())
        return [Stored(one["location"], one["name"], one["mark"]) for one in there]

    def write(self, run: Run, mark: dict[str, str], attachments: list[Attachment], replaces: Stored | None) -> Stored:
        written = super().write(run, mark, attachments, replaces)  # type: ignore[safe-super]
        return self._record(written or Stored("", run.name, mark), replaces)

    def extend(self, run: Run, mark: dict[str, str], attachments: list[Attachment], stored: Stored) -> Stored:
        return self._record(super().extend(run, mark, attachments, stored), stored)

    def update_mark(self, stored: Stored, mark: dict[str, str]) -> None:
        self._record(replace(stored, mark=mark), stored)

    def remove(self, stored: Stored) -> None:
        super().remove(stored)
        self._file(stored).unlink(missing_ok=True)

    def _file(self, stored: Stored) -> Path:
        return self.state_folder / "runs" / digest(stored.mark["id"]) / f"{digest(stored.mark['key'])}.json"

    def _record(self, stored: Stored, old: Stored | None) -> Stored:
        file, path = self._file(stored), os.path.abspath(stored.location) * os.path.exists(stored.location)  # noqa: PTH100, PTH110
        file.parent.mkdir(parents=True, exist_ok=True)
        facts = {"location": stored.location, "name": stored.name, "mark": stored.mark, "path": path}
        file.with_suffix(".part").write_text(json.dumps(facts))
        file.with_suffix(".part").replace(file)
        if old and self._file(old) != file:
            self._file(old).unlink(missing_ok=True)
        return stored
