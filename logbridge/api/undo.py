"""`undo`: takes the runs that one import created out of the destinations again."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from typing_extensions import Unpack

from logbridge.api.keywords import WriteSettings
from logbridge.archive.arguments import existing_destinations
from logbridge.config.settings import write_options
from logbridge.model.errors import LogbridgeError
from logbridge.transform.masking import mask_text
from logbridge.writers.base import Stored

_IMPORTS_SHOWN = 5


@dataclass(frozen=True)
class Removed:
    """One run that was taken out of a destination, or would be."""

    destination: str
    name: str
    location: str


def undo(
    import_id: str, to: str | Iterable[str], *, dry_run: bool = False, **settings: Unpack[WriteSettings]
) -> list[Removed]:
    """Remove the runs that an import created. Those that it only extended or replaced stay.

    Raises `LogbridgeError`, naming the latest imports, if no destination holds a run of this one.
    """
    held = [(one, one.writer.stored()) for one in existing_destinations(to, write_options(settings))]
    removed = []
    for destination, stored in held:
        for run in sorted(stored, key=lambda run: run.name):
            if run.mark.get("import") != import_id or run.deleted:
                continue
            if not dry_run:
                with destination.writer.lock(run.mark["id"]):
                    destination.writer.remove(run)
            removed.append(Removed(destination.name, run.name, mask_text(run.location)))
    if not removed:
        raise LogbridgeError(
            f"no run here was created by import {import_id}; " + _known([r for _, s in held for r in s])
        )
    return removed


def _known(stored: list[Stored]) -> str:
    runs = Counter(run.mark.get("import", "") for run in stored if not run.deleted)
    latest = [f"{import_id} ({count:,})" for import_id, count in sorted(runs.items(), reverse=True)[:_IMPORTS_SHOWN]]
    return (
        f"the latest imports, with their runs, are {', '.join(latest)}"
        if latest
        else "no run of logbridge's is left here"
    )
