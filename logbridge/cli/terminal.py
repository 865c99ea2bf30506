"""What every command prints with. Text from a log or a path is untrusted: pass it through `inert`."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import click

from logbridge.knowledge.terminal import without_controls
from logbridge.model.errors import LogbridgeError, NoCurvesError

if TYPE_CHECKING:
    from rich.console import Console

    from logbridge.model.notices import Notice

LABELS = {"info": "note", "unread": "not read"}
LOUD = ("unread", "damaged")
WARNINGS = ("mixed-scales", "repeated-in-group")
SAMPLE_LENGTH = 300


def console(stderr: bool = False) -> Console:
    """A rich console that takes strings literally, and styles nothing when piped or under NO_COLOR."""
    from rich.console import Console

    colours: Any = None if os.environ.get("NO_COLOR") else "auto"
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, color_system=colours)


def inert(text: object) -> str:
    """Text that can neither drive the terminal nor give away a credential."""
    from logbridge.transform.masking import mask_text

    return mask_text(without_controls(str(text)))


def one_line(text: object, most: int = SAMPLE_LENGTH) -> str:
    line = " ".join(inert(text).split())
    return line if len(line) <= most else line[: most - 1] + "…"


def say(text: str = "", err: bool = True) -> None:
    """Print a line that is never wrapped, so that it can be copied. Unlike rich, this costs no time to import."""
    click.echo(text, err=err, color=False if os.environ.get("NO_COLOR") else None)


def print_json(value: Any) -> None:
    import json  # here, because `--help` imports this module

    click.echo(json.dumps(value, indent=2, allow_nan=False, default=str))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def show_error(error: LogbridgeError) -> None:
    if isinstance(error, NoCurvesError):
        show_failure(error.reason, error.notices)
    else:
        show_failure(str(error), [])


def show_failure(message: str, notices: Iterable[Notice]) -> None:
    say(f"{click.style('Error:', fg='red', bold=True)} {inert(message)}")
    show_notices(notice for notice in notices if notice.kind != "guessed")  # no guess came to anything


def show_notices(notices: Iterable[Notice], err: bool = True) -> None:
    """A labelled line for each notice. Unread lines come last, each with the pattern that would read it."""
    for notice in sorted(dict.fromkeys(notices), key=lambda notice: notice.kind == "unread"):
        colour = "yellow" if notice.kind in LOUD else None
        show_labelled(LABELS.get(notice.kind, notice.kind), notice.message + _details(notice), err, colour)
        if notice.kind == "unread" and notice.sample:
            _show_unread(notice.sample, err)


def show_overall_notices(notices: Iterable[Notice]) -> None:
    """Notices about several runs, set apart from those of the last run."""
    for index, notice in enumerate(notices):
        label = click.style("Warning:", fg="yellow", bold=True) if notice.code in WARNINGS else "Note:"
        say("\n" * (not index) + f"{label} {one_line(notice.message, 1000)}")


def _details(notice: Notice) -> str:
    """The count and the line, unless the message has them."""
    details = []
    if notice.count > 1 and notice.kind != "renamed" and str(notice.count) not in notice.message.replace(",", ""):
        details.append(f"{notice.count:,} in all")
    if notice.line and f"line {notice.line}" not in notice.message:
        details.append(f"line {notice.line}")
    return f" ({', '.join(details)})" if details else ""


def show_labelled(label: str, text: str, err: bool = True, colour: str | None = None) -> None:
    import shutil
    import textwrap

    width = max(shutil.get_terminal_size().columns - 14, 20)
    lines = textwrap.wrap(one_line(text, 1000), width, break_long_words=False, break_on_hyphens=False)
    label = click.style(f"{one_line(label):<10}", fg=colour, dim=not colour)
    say(f"  {label} " + f"\n{'':13}".join(lines), err)


def _show_unread(sample: str, err: bool) -> None:
    from logbridge.knowledge.shell import command_line
    from logbridge.loading.refusal import pattern_for

    say(f"    {one_line(sample)}", err)
    say(f"    {click.style(command_line('--pattern', inert(pattern_for(sample))), fg='cyan')}", err)
