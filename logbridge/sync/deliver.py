"""Takes the runs of one source to the destinations, so that each ends up holding one whole copy.

For each run and destination: `match` finds the stored run, `decide` says what to do, and this module does it.
"""

import secrets
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import lru_cache, partial

from logbridge.model.notices import Notice
from logbridge.model.run import Run
from logbridge.model.source import Source
from logbridge.sync.decide import Decision, decide
from logbridge.sync.destination import Destination
from logbridge.sync.keeping import listed
from logbridge.sync.match import Match, Matcher
from logbridge.sync.outcome import Outcome, RunReport
from logbridge.sync.prepare import prepare
from logbridge.sync.reasons import kept_notice
from logbridge.sync.receipt import Entry, Receipt
from logbridge.sync.request import Request
from logbridge.transform.attachments import attachments
from logbridge.transform.estimated_times import with_times
from logbridge.transform.masking import mask_text
from logbridge.transform.media import as_asked, without_media
from logbridge.writers.base import Attachment, Stored

Attach = Callable[[], tuple[list[Attachment], list[Notice]]]
Deliver = Callable[[list[Run], Sequence[Destination], Request], list[RunReport]]


def new_import_id() -> str:
    """An id for one call of `convert`, `write` or `backfill`, which `undo` takes."""
    return f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


def ready(runs: list[Run], request: Request) -> list[Run]:
    options = request.options
    return prepare([as_asked(run, options) for run in runs], request.labels, options.keep_secrets, options.best)


def deliver(runs: list[Run], destinations: Sequence[Destination], request: Request) -> list[RunReport]:
    runs = ready(runs, request)
    matchers = [Matcher(one.in_project(request.labels.project), request, runs) for one in destinations]
    attach = lru_cache(maxsize=1)(partial(attachments, options=request.options))
    groups = [tuple(request.sources or run.files) for run in runs]
    parts, done = Counter(groups), Counter[tuple[Source, ...]]()
    reports = []
    for run, group in zip(runs, groups, strict=True):
        done[group] += 1
        receipt, outcomes = lru_cache(partial(request.receipt, part=done[group], parts=parts[group])), []
        for matcher in matchers:
            with matcher.destination.guarded():
                outcomes.append(_deliver_one(run, receipt, matcher, partial(attach, tuple(run.files))))
        points = sum(map(len, run.series.values()))
        facts = (run.id, run.name, run.source, run.format, run.status, run.step_from, len(run.series), points)
        reports.append(RunReport(*facts, run.notices, outcomes))
    return reports


def stored_copy(run: Run, destination: Destination, request: Request, runs: list[Run]) -> tuple[Run, Match]:
    """For `verify`: the run as reading it back should give it, and the stored run that it is."""
    destination = destination.in_project(request.labels.project)
    with destination.guarded():
        taken = _taken(run, destination)[0]
        match = Matcher(destination, request, runs).match(run, request.receipt(taken))
        return destination.writer.as_stored(with_times(taken) if destination.writer.needs_times else taken), match


def why_not_taken(run: Run, destination: Destination) -> str | None:
    is_taken = run.series or destination.writer.takes_media
    return None if is_taken else f"it has no curves, and {destination.name} takes only runs that have"


def _taken(run: Run, destination: Destination) -> tuple[Run, list[Notice]]:
    return (run, []) if destination.writer.takes_media else without_media(run, destination.name)


def _deliver_one(run: Run, receipt_of: Callable[[Run], Receipt], matcher: Matcher, attach: Attach) -> Outcome:
    destination, lock_id = matcher.destination, run.id
    if destination.writer.tracks(run):
        return Outcome(destination.name, "already tracked", run.name, "")
    taken, left = _taken(run, destination)
    if reason := why_not_taken(run, destination):
        return Outcome(destination.name, "skipped", run.name, "", left, reason)
    receipt = receipt_of(taken)
    attach = attach if destination.writer.takes_attachments else lambda: ([], [])
    while True:
        with destination.locked(lock_id):
            match = matcher.match(run, receipt)
            # The stored run may have had another id, and that one's lock is the one that guards it.
            if (held_id := match.entry.receipt.id if match.entry else run.id) == lock_id:
                decision = decide(destination, taken, receipt, match, lambda: attach()[0])
                stored = _carry_out(destination, decision, match, attach)
                break
        lock_id = held_id
    for entry in match.obsolete if stored and not destination.dry_run else ():
        _retire(destination, entry, stored, decision.receipt, matcher.request.import_id)
    if stored and not stored.deleted:
        destination.delivered.append(replace(stored, notices=[]))
    if decision.action == "unchanged" and match.entry and _is_own_work(match.entry.receipt, receipt):
        decision = replace(decision, action="converted")
    decision = replace(decision, notices=decision.notices + left)
    return _outcome(destination.name, decision, match, stored, not destination.dry_run)


def _carry_out(destination: Destination, decision: Decision, match: Match, attach: Attach) -> Stored | None:
    entry, receipt = match.entry, decision.receipt
    if entry and decision.action == "unchanged" and not destination.dry_run and _is_news(receipt, match):
        destination.writer.update_mark(entry.stored, receipt.mark())
        return replace(entry.stored, mark=receipt.mark())
    if destination.dry_run or decision.action in ("unchanged", "deleted"):
        return entry and entry.stored
    run = replace(decision.run, id=receipt.key, notices=[])
    run = with_times(run) if destination.writer.needs_times else run
    files, notices = attach()
    # Undoing a follow removes a run that it made, so that run's earlier states need no copies.
    if entry and not (entry.receipt.is_running and entry.receipt.created_by == receipt.written_by):
        destination.set_aside(entry, receipt.written_by)
    files = files if decision.attachments is None else decision.attachments
    stored = destination.write(run, receipt, files, entry, decision.is_prefix)
    return replace(stored, notices=[*run.notices, *notices, *stored.notices])


def _is_news(new: Receipt, match: Match) -> bool:
    """Whether an unchanged run needs a new receipt. Converting a mere copy of its log must not write."""
    assert match.entry
    old = match.entry.receipt
    # Only a backfill gives a skip key, and a plain conversion in between must not make it parse the source again.
    compared = ["id", "content", "given", "release", *["skip_key", "part", "parts"] * bool(new.skip_key)]
    compared += ["written_by"] * new.is_running  # so that another follower of the run stops adding to it
    has_moved = new.main.origin not in ("", old.main.origin)
    return has_moved or any(getattr(new, name) != getattr(old, name) for name in compared)


def _is_own_work(old: Receipt, new: Receipt) -> bool:
    """A backfill's worker can die between writing a run and reporting it. The second try then finds the run whole."""
    is_same = (old.created_by, old.stamp, old.part) == (new.created_by, new.stamp, new.part)
    return is_same and bool(new.skip_key and new.stamp)


def _retire(destination: Destination, entry: Entry, heir: Stored | None, receipt: Receipt, import_id: str) -> None:
    """Remove a run that `heir` has taken the place of."""
    with destination.locked(entry.receipt.id):
        if entry.receipt.key != receipt.key:
            destination.set_aside(entry, import_id, removed=True)
        if heir and not heir.deleted:
            destination.writer.hand_over(entry.stored, heir)
        destination.writer.remove(entry.stored)


def _outcome(destination: str, decision: Decision, match: Match, stored: Stored | None, is_written: bool) -> Outcome:
    action, reason, notices = decision.action, decision.reason, [*decision.notices, *(stored.notices if stored else ())]
    if match.is_outgrown and action == "unchanged":
        notices += kept_notice("the rest of a longer copy of this log")
    retired = [one.stored.name for one in match.obsolete if one.receipt.key != decision.receipt.key]
    notices += [
        Notice("info", f"it takes the place of {name}", sample=name, code="took-the-place-of") for name in retired
    ]
    if retired and action == "unchanged":
        action, reason = "replaced", f"its files make fewer runs now: it takes the place of {listed(retired)}"
    name = stored.name if stored and (is_written or decision.action in ("unchanged", "deleted")) else decision.run.name
    location = stored.location if stored else ""
    return Outcome(destination, action, name, location, notices, reason and mask_text(reason))
