"""The progress bar and the closing table of `backfill` and `verify`."""

from __future__ import annotations

import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from logbridge.cli.archive_tree import FOLDED, by_folder, show_tree
from logbridge.cli.convert import show_open_commands
from logbridge.cli.terminal import LOUD, console, counted, inert, one_line, print_json, say, show_overall_notices

if TYPE_CHECKING:
    from logbridge.archive.report import ArchiveReport, Row

IMPORT_OUTCOMES = (
    "converted",
    "unchanged",
    "extended",
    "replaced",
    "already tracked",
    "skipped",
    "deleted",
    "not a log",
    "failed",
)
CHECK_OUTCOMES = ("same", "different", "missing", "already tracked", "skipped", "deleted", "not a log", "failed")
COLOURS = {"converted": "green", "same": "green", "failed": "red", "different": "red", "missing": "red"}
LISTED = 20
REASONS = 8
LONGEST_REASON = 2000


def run_with_progress(
    function: Callable[..., ArchiveReport], sources: tuple[str, ...], settings: dict[str, Any], as_json: bool
) -> ArchiveReport:
    """Call the function and show its report; after Ctrl-C, what there is of it."""
    latest: dict[None, ArchiveReport] = {}
    try:
        with progress_bar() as advance:

            def progress(report: ArchiveReport) -> None:
                latest[None] = report
                advance(report)

            report = function(sources, progress=progress, **settings)
    except KeyboardInterrupt:
        for report in latest.values():
            report.stopped = "interrupted"
            show_report(report, settings, as_json)
        raise
    show_report(report, settings, as_json)
    return report


@contextmanager
def progress_bar() -> Iterator[Callable[[ArchiveReport], None]]:
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.progress import BarColumn, Progress, TimeRemainingColumn

    columns = ("{task.description}", BarColumn(), TimeRemainingColumn(), "left")
    with Progress(*columns, console=console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task("Looking for logs", total=None)

        def advance(report: ArchiveReport) -> None:
            failed = report.counts.get("failed")
            text = f"{report.sources_done:,}/{report.sources:,} sources" + (f", {failed:,} failed" if failed else "")
            halves = report.sources_read + report.sources_done
            bar.update(task, description=text, total=2 * report.sources, completed=halves)

        yield advance


def show_report(report: ArchiveReport, settings: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(asdict(report))
    else:
        is_import = "dry_run" in settings
        if settings.get("dry_run"):
            _show_plan(report.rows)
        show_tree(report.rows)
        _show_table(report.rows, IMPORT_OUTCOMES if is_import else CHECK_OUTCOMES, list(dict.fromkeys(settings["to"])))
        if not report.rows and not report.stopped:
            say("\nNo file could be a log. Weights, code, environments and logbridge's own output are passed over.")
        _show_faults(report.rows)
        _show_changes(report.rows, settings.get("dry_run", False))
        _show_gaps(report.rows)
        show_overall_notices(report.notices)
        _show_listed("Not yet synced:", report.unsynced)
        show_open_commands(report.open_commands)
        if settings.get("dry_run"):
            say("\nThis was a dry run: no run was written.")
    if report.stopped:
        left = counted(report.sources - report.sources_done, "source")
        say(f"\n{click.style('Stopped:', fg='red', bold=True)} {inert(report.stopped)}")
        say(f"{left} left. The same command goes on from here.")


def _show_plan(rows: list[Row]) -> None:
    passed = by_folder(row for row in rows if row.outcome == "not a log")
    crowds = {folder: found for folder, found in passed.items() if len(found) >= FOLDED}
    for folder, found in crowds.items():
        say(f"{'not a log':<15} {click.style(one_line(folder) + '/', bold=True)}  ({counted(len(found), 'file')})")
    folded = {id(row) for found in crowds.values() for row in found}
    for row in (row for row in rows if id(row) not in folded):
        facts = [row.destination, None if row.points is None else counted(row.points, "point"), row.reason]
        outcome = click.style(f"{row.outcome:<15}", fg=COLOURS.get(row.outcome))
        details = one_line(", ".join(filter(None, facts)), 1000)
        say(f"{outcome} {click.style(one_line(row.name), bold=True)}  ({details})")
        for file in row.files:
            say(f"{'':18}{one_line(file)}")
    say()


def _show_table(rows: list[Row], outcomes: tuple[str, ...], destinations: list[str]) -> None:
    """A column a destination. What concerns no destination stands in the first."""
    counts = Counter((row.outcome, row.destination or destinations[0]) for row in rows)
    reasons: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        if row.reason and row.outcome in ("unchanged", "same", "not a log"):
            reasons[row.outcome][_kind_of(row.reason)] += row.destination in (None, destinations[0])
    say(" " * 15 + "".join(f"{one_line(name):>13}" for name in destinations))
    for outcome in outcomes:
        numbers = [counts[outcome, name] for name in destinations[: 1 if outcome in ("not a log", "failed") else None]]
        if outcome != "deleted" or any(numbers):
            line = f"{outcome:<15}" + "".join(f"{number:>13,}" for number in numbers)
            say(click.style(line, fg=COLOURS.get(outcome)) if any(numbers) else click.style(line, dim=True))
        for reason, count in reasons[outcome].most_common(REASONS):
            say(click.style(f"{count:>28,}  {_whole(reason)}", dim=True))
        if rarer := sum(count for _, count in reasons[outcome].most_common()[REASONS:]):
            say(click.style(f"{rarer:>28,}  for other reasons, which --json lists", dim=True))


def _whole(reason: str) -> str:
    """A reason on one line. Only one of absurd length is shortened, and between words."""
    import textwrap

    return textwrap.shorten(inert(reason), LONGEST_REASON, break_on_hyphens=False)


def _kind_of(reason: str) -> str:
    """The reason without what is particular to one source."""
    return next((kind for kind in ("a copy", "a data set", "a second record") if reason.startswith(kind)), reason)


def _show_faults(rows: list[Row]) -> None:
    for outcome in ("failed", "different", "missing"):
        faults = [(row.name, row.destination, row.reason) for row in rows if row.outcome == outcome]
        _show_listed(f"{outcome.capitalize()}:", [": ".join(filter(None, fault)) for fault in faults])


def _show_changes(rows: list[Row], is_listed: bool) -> None:
    """Why runs were replaced, unless each is listed above, and what was kept of those whose sources have shrunk."""
    replaced = [f"{row.name}: {row.reason}" for row in rows if row.outcome == "replaced" and not is_listed]
    _show_listed("Replaced:", [*dict.fromkeys(replaced)])
    kept = [f"{row.name}: {one.message}" for row in rows for one in row.notices if one.code == "kept-from-earlier"]
    _show_listed("Sources that have shrunk:", [*dict.fromkeys(kept)])


def _show_gaps(rows: list[Row]) -> None:
    if names := [*{row.name: None for row in rows if any(notice.kind in LOUD for notice in row.notices)}]:
        say(f"\nSome lines were damaged or not read in {counted(len(names), 'run')}, such as {one_line(names[0])}.")
        say("--json has every notice, and `logbridge inspect` shows those of one source.")


def _show_listed(heading: str, lines: list[str]) -> None:
    if lines:
        say(f"\n{heading}")
    for line in lines[:LISTED]:
        say(f"  {_whole(line)}")
    if len(lines) > LISTED:
        say(f"  and {len(lines) - LISTED:,} more, which --json lists")
