"""`logbridge view`."""

import os
import sys
from contextlib import suppress
from typing import Any

import click

from logbridge.cli.convert import show_failures, show_runs
from logbridge.cli.follow import live_lines, stop_on_signals
from logbridge.cli.options import Command, read_options, sources_argument
from logbridge.cli.terminal import one_line, say


@click.command(cls=Command)
@sources_argument
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="Default: the first free one from 6006.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@read_options
def view(sources: tuple[str, ...], no_browser: bool, **settings: Any) -> None:
    """See logs in TensorBoard, leaving nothing behind.

    Converts to a scratch folder and serves it on 127.0.0.1, with every point loaded, until Ctrl-C. Logs that grow
    are followed. A SRC that is already a TensorBoard folder is shown as it is.

    \b
    Examples:
      logbridge view train.log
      logbridge view old/*.log runs/ --port 7007
    """
    from logbridge import view

    stop_on_signals()
    with view(sources, **settings) as viewer, suppress(KeyboardInterrupt):
        show_runs(viewer.report, outcomes=False)
        for folder in viewer.linked:
            say(f"{click.style(one_line(folder), bold=True)}: a TensorBoard folder, shown as it is")
        show_failures(viewer.report)
        if viewer.url:
            say(f"\nTensorBoard is at {click.style(viewer.url, fg='cyan')} (Ctrl-C stops it)")
            if not no_browser and _has_screen():
                click.launch(viewer.url)
            with live_lines(viewer.follower, waiting=""):
                viewer.wait()
    if viewer.report.failures:
        raise SystemExit(1)


def _has_screen() -> bool:
    """Over SSH, a browser would open in this terminal or not at all."""
    return sys.stderr.isatty() and (sys.platform != "linux" or bool({"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)))
