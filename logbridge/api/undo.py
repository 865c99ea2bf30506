"""`undo` takes an import back, and `purge` deletes the old copies that it would need."""

from collections import Counter
from collections.abc import Iterable

from typing_extensions import Unpack

from logbridge.api.keywords import WriteSettings
from logbridge.config.settings import write_options
from logbridge.model.errors import LogbridgeError, SettingsError
from logbridge.sync.destination import Destination, open_destinations
from logbridge.sync.outcome import Removed
from logbridge.sync.undoing import take_back
from logbridge.transform.masking import mask_text

_IMPORTS_SHOWN = 5


def undo(
    import_id: str, to: str | Iterable[str], *, dry_run: bool = False, **settings: Unpack[WriteSettings]
) -> list[Removed]:
    """Remove the runs that an import created, and restore those that it extended, replaced or removed.

    Raises `LogbridgeError`, naming the latest imports, if this one has left nothing in any destination.
    """
    destinations = open_destinations(to, write_options(settings), for_writing=False, dry_run=dry_run)
    if done := [one for destination in destinations for one in take_back(destination, import_id)]:
        return done
    raise LogbridgeError(f"no run here was created or changed by import {import_id}; {_latest(destinations)}")


def purge(
    to: str | Iterable[str], *, older_than: float = 0, dry_run: bool = False, **settings: Unpack[WriteSettings]
) -> list[Removed]:
    """Delete the old copies that are at least `older_than` days old. Their imports can then no longer be undone."""
    if not (isinstance(older_than, int | float) and older_than >= 0):
        raise SettingsError(f"older_than: expected a number of days, not {older_than!r}")
    purged = []
    for destination in open_destinations(to, write_options(settings), for_writing=False, dry_run=dry_run):
        for copy in destination.history.older_than(older_than):
            purged.append(Removed(destination.name, copy.name, mask_text(str(copy.path)), "purged"))
            if not dry_run:
                copy.delete()
    return purged


def _latest(destinations: list[Destination]) -> str:
    receipts = [one.receipt for destination in destinations for one in destination.entries() if not one.stored.deleted]
    runs = Counter(import_id for one in receipts for import_id in {one.created_by, one.written_by})
    latest = [f"{import_id} ({count:,})" for import_id, count in sorted(runs.items(), reverse=True)[:_IMPORTS_SHOWN]]
    return (
        f"the latest imports, with their runs, are {', '.join(latest)}"
        if latest
        else "no run of logbridge's is left here"
    )
