"""`--follow`: its flags, and a live line for each run."""

from __future__ import annotations

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING, Any, TypeVar

import click

from logbridge.cli.options import F
from logbridge.cli.terminal import console, one_line, say

if TYPE_CHECKING:
    from logbridge.following.follower import Follower
    from logbridge.following.live import FollowedRun

Report = TypeVar("Report")

_REDRAW_SECONDS = 1
_VALUES_SHOWN = 6


def follow_options(function: F) -> F:
    follow = click.option("--follow", is_flag=True, help="Go on adding points as the logs grow, until Ctrl-C.")
    idle = click.option("--idle", metavar="TIME", help="With --follow, end after so long without a line: 90s, 2h.")
    return follow(idle(function))


def is_following(settings: dict[str, Any]) -> bool:
    """Sets those that do not apply to None, which means "not given"."""
    follows = bool(settings.pop("follow"))
    for name in settings.keys() & ({"dry_run"} if follows else {"idle", "tee"}):
        if settings[name]:
            flag = "--" + name.replace("_", "-")
            raise click.UsageError(f"{flag} does not go with --follow." if follows else f"{flag} needs --follow.")
        settings[name] = None
    return follows


def stop_on_signals() -> None:
    """Being terminated, or losing the terminal, must clear up just as Ctrl-C does."""
    for stop in {"SIGTERM", "SIGHUP"} & set(dir(signal)):
        if signal.getsignal(getattr(signal, stop)) != signal.SIG_IGN:
            signal.signal(getattr(signal, stop), signal.default_int_handler)


def watch_to_the_end(follower: Follower[Report], shares_terminal: bool = False) -> Report:
    """Show the runs until following ends or is interrupted. A second Ctrl-C leaves them running."""
    stop_on_signals()
    with live_lines(follower, shares_terminal), follower, suppress(KeyboardInterrupt):
        follower.wait()
    assert follower.report
    return follower.report


@contextmanager
def live_lines(
    follower: Follower[Any], shares_terminal: bool = False, waiting: str = "waiting for a training line"
) -> Iterator[None]:
    """Where lines cannot be redrawn, only each run's name is given: in a file, the values would make a training log."""
    from rich.live import Live
    from rich.text import Text

    live = Live(console=console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False)
    told, named, done = 0, set[str](), threading.Event()

    def tell() -> None:
        nonlocal told
        for notice in follower.notices[told:]:
            told += 1
            live.console.print(f"logbridge: {one_line(notice.message, 1000)}", soft_wrap=True)

    def show() -> None:
        while not done.wait(_REDRAW_SECONDS):
            tell()
            if live.is_started:
                lines = "\n".join(map(_line, follower.runs)) or waiting
                live.update(Text(lines, no_wrap=True, overflow="ellipsis"), refresh=True)
            for name in () if live.is_started else {run.name for run in follower.runs} - named:
                named.add(name)
                say(f"logbridge: following {one_line(name)}")

    shower = threading.Thread(target=show, daemon=True)
    with live if sys.stderr.isatty() and not shares_terminal else nullcontext():
        shower.start()
        try:
            yield
        finally:
            done.set()
            shower.join()
            tell()


def _line(run: FollowedRun) -> str:
    from logbridge.model.run import curve_role

    names = sorted(run.values, key=lambda name: curve_role(name, 2) != "metric")[:_VALUES_SHOWN]
    values = "  ".join(f"{one_line(name)} {run.values[name]:.4g}" for name in names)
    minutes, seconds = divmod(int(run.quiet_seconds), 60)
    quiet = f"{minutes}m {seconds:02}s" if minutes else f"{seconds}s"
    return f"{one_line(run.name)}  step {run.step:,}  {quiet} ago  {values}"
