"""`logbridge compare`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from logbridge.cli.archive import progress_bar
from logbridge.cli.options import Command, flags_for, json_option, read_options, sources_argument
from logbridge.cli.terminal import counted, print_json, say, show_failure, show_overall_notices
from logbridge.comparing.options import COMPARING

if TYPE_CHECKING:
    from logbridge.comparing.comparison import Comparison


@click.command(cls=Command)
@sources_argument
@flags_for(COMPARING)
@click.option("--as", "style", type=click.Choice(["markdown", "latex", "csv"]), help="Print the table for pasting.")
@json_option
@read_options
def compare(sources: tuple[str, ...], style: str | None, as_json: bool, **settings: Any) -> None:
    """Rank runs by their best values, in a table or a figure.

    SRC is a log, a folder, a quoted glob, an archive or a tracker's store. Each row has the params that differ, and
    for each metric its best value, that value's step and its last value.

    \b
    Examples:
      logbridge compare sweep/
      logbridge compare old/*.log runs/ --names common --metric val/acc
      logbridge compare sweep/ --select val/loss --metric test/acc --over seed --as latex
      logbridge compare sweep/ --where 'lr<0.1' --step-from epoch --plot curves.pdf
    """
    from logbridge import compare

    if as_json and style:
        raise click.UsageError("--json and --as both want standard output.")
    with progress_bar() as advance:
        comparison = compare(sources, progress=advance, **settings)
    if as_json:
        print_json(comparison.to_json())
    else:
        _show_table(comparison, style, has_own_params=bool(settings["show"]))
        show_overall_notices(comparison.notices)
    for source, message in comparison.failures.items():
        show_failure(message if source in message else f"{source}: {message}", [])
    if comparison.failures:
        raise SystemExit(1)


def _show_table(comparison: Comparison, style: str | None, has_own_params: bool) -> None:
    from logbridge.comparing import tables

    if style == "csv":
        return click.echo(tables.as_csv(comparison), nl=False)
    params = comparison.params if has_own_params else tables.fitting_params(comparison)
    columns = tables.columns_of(comparison, params)
    if style:
        click.echo(tables.as_markdown(columns) if style == "markdown" else tables.as_latex(columns), nl=False)
    else:
        header, *rows = tables.as_text(columns)
        say("\n".join([click.style(header, bold=True), *rows]), err=False)
    remarks = []
    if comparison.over:
        remarks.append(f"Mean ± sample standard deviation over {tables.plain(' and '.join(comparison.over))}.")
    if comparison.select and len(comparison.metrics) > 1:
        remarks.append(f"The other metrics are read at each run's best step of {tables.plain(comparison.select)}.")
    if hidden := len(comparison.params) - len(params):
        remarks.append(f"The runs differ in {counted(hidden, 'more param')}: choose with --show, or see --as csv.")
    return say("\n" + "\n".join(remarks)) if remarks else None
