"""`logbridge formats`."""

import click

from logbridge.cli.options import json_option
from logbridge.cli.terminal import inert, print_json, say


@click.command()
@json_option
def formats(as_json: bool) -> None:
    """List the readers and writers, plugins included.

    \b
    Example:
      logbridge formats
    """
    from logbridge.config import plugins

    readers = {name: reader.description for name, reader in plugins.readers().items()}
    writers = {name: writer.description for name, writer in plugins.writers().items()}
    if as_json:
        print_json({"readers": readers, "writers": writers, "broken": plugins.broken_plugins()})
        return
    page = click.HelpFormatter()
    for heading, descriptions in (("Readers (found by content, or --format)", readers), ("Writers (--to)", writers)):
        with page.section(heading):
            page.write_dl(list(descriptions.items()) or [("none", "")])
    say(inert(page.getvalue().rstrip()), err=False)
    for fault in plugins.broken_plugins():
        say(f"Warning: {inert(fault)}")
