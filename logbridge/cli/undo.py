"""`logbridge undo` and `purge`."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import click

from logbridge.cli.options import PLACES, Command, json_option, place_options, write_options
from logbridge.cli.terminal import counted, inert, one_line, print_json, say
from logbridge.knowledge.shell import command_line, runnable

VERBS = {"removed": "remove", "restored": "restore", "left": "leave"}


@click.command(cls=Command)
@click.argument("import_id", metavar="IMPORT")
@write_options
@click.option("--dry-run", is_flag=True, help="List the runs; change none.")
@json_option
def undo(import_id: str, as_json: bool, **settings: Any) -> None:
    """Take back what one import did.

    IMPORT is the id that convert or backfill printed. The runs that it created are removed, and those that it
    extended, replaced or removed are restored. Exits with 1 if a run had to be left as it is.

    \b
    Examples:
      logbridge undo 20250301-091500-3fa9c1 --to mlflow --dry-run
    """
    from logbridge import undo

    runs, dry_run = undo(import_id, **settings), settings["dry_run"]
    if as_json:
        listed = {action: [asdict(run) for run in runs if run.action == action] for action in VERBS}
        print_json({"import_id": import_id, "dry_run": dry_run, **listed})
    for run in () if as_json else runs:
        if dry_run or run.reason:
            say(f"{one_line(run.name)}  {run.destination}: {one_line(run.reason or run.location)}")
    for action, count in () if as_json else Counter(run.action for run in runs).items():
        say(f"{f'Would {VERBS[action]}' if dry_run else action.capitalize()} {counted(count, 'run')}.")
    raise SystemExit(any(run.action == "left" for run in runs))


@click.command(cls=Command)
@place_options
@click.option("--older-than", metavar="DAYS", type=click.FloatRange(min=0), default=0, help="Spare newer copies.")
@click.option("--dry-run", is_flag=True, help="List the copies; delete none.")
@json_option
def purge(as_json: bool, **settings: Any) -> None:
    """Delete the old copies that undo needs.

    An import keeps a copy of each run that it extends, replaces or removes. This frees their space. The runs
    themselves are not touched.

    \b
    Examples:
      logbridge purge --to tensorboard --older-than 7
    """
    from logbridge import purge

    copies, dry_run = purge(**settings), settings["dry_run"]
    if as_json:
        print_json({"dry_run": dry_run, "purged": [*map(asdict, copies)]})
        return
    for copy in copies if dry_run else ():
        say(f"{one_line(copy.name)}  {copy.destination}: {one_line(copy.location)}")
    say(f"{'Would delete' if dry_run else 'Deleted'} {len(copies):,} old {'copy' if len(copies) == 1 else 'copies'}.")


def show_undo_command(import_id: str, actions: Iterable[str], settings: dict[str, Any]) -> None:
    """If the import wrote anything."""
    if not {"converted", "extended", "replaced"}.isdisjoint(actions) and settings["out"] != "-":
        place = [word for name in settings["to"] for word in ("--to", name)]
        place += [word for name in PLACES if settings[name] for word in (f"--{name.replace('_', '-')}", settings[name])]
        say(f"\nUndo with:\n  {inert(runnable(command_line('logbridge', 'undo', import_id, *place)))}")
