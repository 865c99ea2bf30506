"""Takes one import back in one destination."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from logbridge.model.errors import DestinationError
from logbridge.sync.deliver import new_import_id
from logbridge.sync.destination import Destination
from logbridge.sync.old_copies import OldCopy
from logbridge.sync.outcome import Removed, Undoing
from logbridge.sync.receipt import Entry
from logbridge.transform.masking import mask_text

_NO_COPY = "its old copy was purged, is damaged or is on another machine, or the destination cannot be read back"


def take_back(destination: Destination, import_id: str) -> list[Removed]:
    with destination.guarded():
        return sorted(_steps(destination, import_id), key=lambda one: one.name)


def _steps(destination: Destination, import_id: str) -> Iterator[Removed]:
    entries, own_id = destination.entries(), new_import_id()
    copies = {}
    for copy in destination.history.made_by(import_id):
        with suppress(DestinationError):  # a damaged copy must not keep the other runs from being restored
            copies[copy.entry.receipt.key] = copy
    # An interrupted replacement may have left two copies of a run. The whole and earlier one counts.
    ranked = sorted(entries, key=lambda one: (one.stored.complete, one.receipt.written_by != import_id))
    current = {one.receipt.key: one for one in ranked}
    for entry in (one for one in entries if not one.stored.deleted):
        receipt = entry.receipt
        if receipt.created_by == import_id:
            copies.pop(receipt.key, None)
            yield _remove(destination, entry, own_id)
        elif receipt.written_by == import_id and entry is not current[receipt.key]:
            if not (destination.dry_run or current[receipt.key].stored.deleted):
                destination.writer.hand_over(entry.stored, current[receipt.key].stored)
            yield _remove(destination, entry, own_id)
        elif receipt.written_by == import_id and receipt.key not in copies:
            yield _report(destination, entry, "left", _NO_COPY)
    for key, copy in copies.items():
        try:
            yield from _restore(destination, copy, current.get(key))
        except DestinationError as error:
            yield _report(destination, current.get(key, copy.entry), "left", mask_text(str(error)))


def _remove(destination: Destination, entry: Entry, own_id: str) -> Removed:
    """What later imports put into the run may be in no log any more, so then this removal can be undone too."""
    is_changed = entry.receipt.written_by != entry.receipt.created_by and entry.stored.complete
    if destination.dry_run:
        return _report(destination, entry, "removed", None)
    with destination.locked(entry.receipt.id):
        if is_changed:
            destination.set_aside(entry, own_id, removed=True)
        destination.writer.remove(entry.stored)
    is_kept = any(copy.import_id == own_id for copy in destination.history.of(entry.receipt.key))
    reason = f"a later import had changed it; undoing {own_id} brings it back" if is_kept else None
    return _report(destination, entry, "removed", reason)


def _restore(destination: Destination, copy: OldCopy, entry: Entry | None) -> Iterator[Removed]:
    was, report = copy.entry, partial(_report, destination)
    if entry is None and not copy.was_removed:
        return  # a person has removed it since
    if entry and entry.stored.deleted:
        yield report(entry, "left", "a person has deleted it")
    elif entry and entry.receipt.written_by not in (copy.import_id, was.receipt.written_by):
        yield report(entry, "left", f"import {entry.receipt.written_by} has changed it since: undo that first")
    elif destination.dry_run:
        yield report(was, "restored", None)
    else:
        with destination.locked((entry or was).receipt.id):
            is_untouched = entry and entry.stored.complete and entry.receipt.written_by == was.receipt.written_by
            restored = entry if entry and is_untouched else Entry(destination.restore(copy, entry), was.receipt)
            copy.delete()
        yield report(restored, "restored", None)


def _report(destination: Destination, entry: Entry, action: Undoing, reason: str | None) -> Removed:
    return Removed(destination.name, entry.stored.name, mask_text(entry.stored.location), action, reason)
