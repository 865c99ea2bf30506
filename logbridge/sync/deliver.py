"""Delivers the runs of one source to destinations, so that each ends up holding one whole copy."""

import secrets
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from datetime import datetime
from functools import lru_cache, partial

from logbridge.config.plugins import load_writer
from logbridge.model.notices import Notice
from logbridge.model.options import WriteOptions
from logbridge.model.run import Run
from logbridge.model.source import Source
from logbridge.sync.decide import Plan, plan
from logbridge.sync.fingerprints import files_of
from logbridge.sync.outcome import Outcome, RunReport
from logbridge.sync.prepare import Labels, prepare
from logbridge.sync.receipt import Mark, file_mark, mark_of
from logbridge.transform.attachments import attachments
from logbridge.transform.estimated_times import with_times
from logbridge.writers.base import Attachment, Stored, Writer

NO_LABELS = Labels()
_FILES_LOOKED_UP = 8
Attach = Callable[[], tuple[list[Attachment], list[Notice]]]


def new_import_id() -> str:
    """An id for one call of `convert`, `write` or `backfill`, which `undo` takes."""
    return f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


class Destination:
    """A writer under the identity rule. Keep one a process: it remembers what it has looked up."""

    def __init__(self, name: str, options: WriteOptions) -> None:
        self.name = name
        self.options = options
        self.writer = load_writer(name)(options)
        self.delivered: list[Stored] = []
        self._writers = {options.project: self.writer}

    def check(self) -> None:
        self.writer.check()

    def expected(self, run: Run, labels: Labels = NO_LABELS) -> tuple[Run, Stored | None]:
        """The run as reading it back should give it, and its stored copy."""
        (run,) = prepare([run], labels, self.options.keep_secrets)
        mark = mark_of(run, _asked(labels, self.options), run.files, "", "1/1")
        stored = self._plan(run, mark, labels, "").stored
        return self._writer_for(labels).as_stored(with_times(run) if self.writer.needs_times else run), stored

    def deliver(self, run: Run, mark: Mark, labels: Labels, attach: Attach, import_id: str, dry_run: bool) -> Outcome:
        """Bring the destination up to date with one prepared run."""
        writer = self._writer_for(labels)
        if writer.tracks(run):
            return Outcome(self.name, "already tracked", run.name, "")
        with nullcontext() if dry_run else writer.lock(run.id):
            todo = self._plan(run, mark, labels, import_id)
            stored = todo.stored if dry_run else _carry_out(todo, run, writer, attach)
        if stored is None:
            return Outcome(self.name, todo.action, run.name, "")
        if not stored.deleted:
            self.delivered.append(replace(stored, notices=[]))
        return Outcome(self.name, todo.action, stored.name, stored.location, stored.notices)

    def _writer_for(self, labels: Labels) -> Writer:
        project = labels.project or self.options.project
        if project not in self._writers:
            self._writers[project] = type(self.writer)(replace(self.options, project=project))
            self._writers[project].check()
        return self._writers[project]

    def _plan(self, run: Run, mark: Mark, labels: Labels, import_id: str) -> Plan:
        assert run.identity
        writer = self._writer_for(labels)
        related = (self.writer.related(mark | file_mark(file)) for file in files_of(run)[:_FILES_LOOKED_UP])
        ids = set().union(*related) - run.identity.siblings | {run.id}
        return plan(run, mark, [one for run_id in sorted(ids) for one in writer.stored(run_id)], import_id)


def deliver(
    runs: list[Run],
    destinations: Sequence[Destination],
    import_id: str,
    labels: Labels = NO_LABELS,
    settings: str = "",
    dry_run: bool = False,
    sources: Sequence[Source] | None = None,
) -> list[RunReport]:
    """Write all the runs of one source. `settings` and `sources` are what `Imported.unchanged` will be asked."""
    options = destinations[0].options
    runs = prepare(runs, labels, options.keep_secrets)
    attach = lru_cache(maxsize=1)(partial(attachments, options=options))
    groups = [tuple(sources or run.files) for run in runs]
    parts, done = Counter(groups), Counter[tuple[Source, ...]]()
    reports = []
    for run, group in zip(runs, groups, strict=True):
        done[group] += 1
        mark = mark_of(run, _asked(labels, options), group, settings, f"{done[group]}/{parts[group]}")
        files = partial(attach, tuple(run.files))
        outcomes = [one.deliver(run, mark, labels, files, import_id, dry_run) for one in destinations]
        points = sum(map(len, run.series.values()))
        facts = (run.id, run.name, run.source, run.format, run.status, run.step_from, len(run.series), points)
        reports.append(RunReport(*facts, run.notices, outcomes))
    return reports


def _asked(labels: Labels, options: WriteOptions) -> tuple[object, ...]:
    return labels.name, labels.project or options.project, options.attach, options.keep_secrets


def _carry_out(todo: Plan, run: Run, writer: Writer, attach: Attach) -> Stored:
    stored = todo.stored
    if stored and todo.action == "deleted":
        return stored
    if stored and todo.action == "unchanged":
        # Only a backfill gives settings, and a plain conversion in between must not make it parse the source again.
        compared = ("content", "settings", "part") if todo.mark["settings"] else ("content",)
        if any(todo.mark[field] != stored.mark[field] for field in compared):
            writer.update_mark(stored, todo.mark)
    else:
        stored = _write(todo, run, writer, attach)
    for copy in todo.obsolete:
        writer.remove(copy)
    return stored


def _write(todo: Plan, run: Run, writer: Writer, attach: Attach) -> Stored:
    old = todo.stored
    run = replace(run, id=todo.mark["key"], notices=[])
    if writer.needs_times:
        run = with_times(run)
    files, notices = attach() if writer.takes_attachments else ([], [])
    if old and todo.action == "extended":
        # A log that has grown elsewhere, or is now piped in, keeps the name that it was first given.
        stored = writer.extend(replace(run, name=old.name), todo.mark, files, old)
    else:
        stored = writer.write(run, todo.mark, files, old)
    return replace(stored, notices=[*run.notices, *notices, *stored.notices])
