"""`logbridge backfill` and `verify`."""

from __future__ import annotations

from typing import Any

import click

from logbridge.archive.options import ARCHIVING
from logbridge.cli.archive import progress_bar, run_with_progress, show_report
from logbridge.cli.follow import follow_options, is_following, watch_to_the_end
from logbridge.cli.options import (
    Command,
    flags_for,
    json_option,
    label_options,
    read_options,
    sources_argument,
    write_options,
)
from logbridge.cli.undo import show_undo_command

archive_options = flags_for(ARCHIVING)


@click.command(cls=Command)
@sources_argument
@write_options
@label_options
@click.option("--dry-run", is_flag=True, help="List each run and what would happen to it; write nothing.")
@follow_options
@archive_options
@json_option
@read_options
def backfill(sources: tuple[str, ...], as_json: bool, **settings: Any) -> None:
    """Convert every run in an archive.

    SRC is a folder, a quoted glob, a tar or zip file, or a URL such as s3://bucket/runs. Runs are named after their
    paths. It is safe to stop at any moment, and to run again: what is already there is skipped.

    --name, --project and --tag may hold parts of a run's path: {path}, {name}, {parent}, {root}, {0}, {1}, {-1}, or
    the key of a key=value folder.

    \b
    Examples:
      logbridge backfill ~/experiments --to mlflow --dry-run
      logbridge backfill ~/experiments --to mlflow --project '{0}' --tag 'sweep={parent}'
      logbridge backfill 'jobs/slurm-*.out' old.tar.gz --to tensorboard
      logbridge backfill ~/jobs --to tensorboard --follow
    """
    import logbridge

    if is_following(settings):
        with progress_bar() as advance:
            follower = logbridge.follow_backfill(sources, progress=advance, **settings)
        show_report(report := watch_to_the_end(follower), settings, as_json)
    else:
        report = run_with_progress(logbridge.backfill, sources, settings, as_json)
    if not as_json and report.import_id:
        show_undo_command(report.import_id, report.counts, settings)
    raise SystemExit(0 if report.ok else 1)


@click.command(cls=Command)
@sources_argument
@write_options
@label_options
@archive_options
@json_option
@read_options
def verify(sources: tuple[str, ...], as_json: bool, **settings: Any) -> None:
    """Check that a destination matches its sources.

    Reads every run back, and compares each point, param and status. Give it the options that backfill or convert was
    given. Exits with 1 if a run is missing or differs.

    \b
    Examples:
      logbridge verify ~/experiments --to mlflow
      logbridge verify train.log --to tensorboard --out charts
    """
    from logbridge import verify

    raise SystemExit(0 if run_with_progress(verify, sources, settings, as_json).ok else 1)
