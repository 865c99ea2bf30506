"""`logbridge convert` and its closing report."""

from __future__ import annotations

import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from logbridge.cli.follow import follow_options, is_following, watch_to_the_end
from logbridge.cli.options import Command, json_option, label_options, read_options, sources_argument, write_options
from logbridge.cli.terminal import (
    counted,
    inert,
    one_line,
    print_json,
    say,
    show_failure,
    show_labelled,
    show_notices,
    show_overall_notices,
)
from logbridge.cli.undo import show_undo_command
from logbridge.knowledge.shell import runnable

if TYPE_CHECKING:
    from logbridge.api.report import Report
    from logbridge.sync.outcome import RunReport

STATUS_COLOURS = {"finished": "green", "failed": "red", "incomplete": "yellow"}


@click.command(cls=Command)
@sources_argument
@write_options
@label_options
@click.option("--dry-run", is_flag=True, help="Say what would happen to each run; write nothing.")
@follow_options
@click.option("--tee", is_flag=True, help="With --follow, pass standard input on to standard output.")
@json_option
@read_options
def convert(sources: tuple[str, ...], as_json: bool, **settings: Any) -> None:
    """Convert logs to runs in a tracker.

    SRC is a file, a run's folder, a URL, an MLflow store, or - for standard input. Its format is found from its
    content. Converting again leaves one copy.

    \b
    Examples:
      logbridge convert train.log --to tensorboard
      logbridge convert out/*.log --to mlflow --to wandb --project vision
      kubectl logs job/sft | logbridge convert - --to csv --out -
      python train.py 2>&1 | logbridge convert - --to tensorboard --follow --tee
      logbridge convert gan.log --to jsonl --pattern 'G {step} ~ {train/loss}'
    """
    import logbridge

    if as_json and (settings["out"] == "-" or settings["tee"]):
        raise click.UsageError(f"--json and {'--tee' if settings['tee'] else '--out -'} both want standard output.")
    if is_following(settings):
        report = watch_to_the_end(logbridge.follow(sources, **settings), settings["tee"] and sys.stdout.isatty())
    else:
        report = logbridge.convert(sources, **settings)
    if as_json:
        print_json(asdict(report))
    else:
        show_runs(report)
        show_open_commands(report.open_commands)
        if settings["dry_run"]:
            say("\nThis was a dry run: no run was written.")
        else:
            show_undo_command(report.import_id, [one.action for run in report.runs for one in run.outcomes], settings)
    show_failures(report)
    if report.failures:
        raise SystemExit(1)


def show_runs(report: Report, outcomes: bool = True) -> None:
    for run in report.runs:
        say(headline(run.name, run.status, run.curves, run.points))
        show_labelled(
            "from", f"{run.source} ({run.format})" + (f", steps counted by {run.step_from}" if run.step_from else "")
        )
        show_notices([*run.notices, *(notice for outcome in run.outcomes for notice in outcome.notices)])
        if outcomes:
            _show_outcomes(run)
    if len(report.runs) > 1:
        say(f"\n{counted(len(report.runs), 'run')}, {counted(sum(run.points for run in report.runs), 'point')}")
    show_overall_notices(report.notices)


def show_failures(report: Report) -> None:
    for failure in report.failures:
        show_failure(failure.message, failure.notices)


def headline(name: str, status: str, curves: int, points: int) -> str:
    state = click.style("status unknown" if status == "unknown" else status, fg=STATUS_COLOURS.get(status))
    return f"{click.style(one_line(name), bold=True)}: {state}, {counted(curves, 'curve')}, {counted(points, 'point')}"


def _show_outcomes(run: RunReport) -> None:
    for outcome in run.outcomes:
        place = "standard output" if outcome.location == "-" else outcome.location
        left = ", by a person, and left so" if outcome.action == "deleted" else ""
        show_labelled(outcome.action, f"{outcome.destination}: {place}{left}".rstrip(": "), colour="green")
        if outcome.reason:
            show_labelled("because", outcome.reason)


def show_open_commands(commands: dict[str, str]) -> None:
    if shown := [command for command in commands.values() if command]:
        say("\nOpen with:")
        for command in shown:
            say(f"  {click.style(inert(runnable(command)), fg='cyan')}")
