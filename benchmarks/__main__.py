"""Times logbridge against the scripts that people would write by hand. From the checkout: `python -m benchmarks`."""

import os
import platform
import tempfile
from contextlib import ExitStack
from fnmatch import fnmatch
from importlib.metadata import version
from pathlib import Path

import click
import cpuinfo
import pytest

from benchmarks import media, rows
from benchmarks.measure import BenchmarkError, compare
from benchmarks.rows import MB, Bench
from tests.servers import NO_CALLING_OUT

ROWS = rows.ROWS | media.ROWS
COLUMNS = ["work", "baseline", "logbridge: time, peak", "baseline: time, peak", "result", "target", "met"]


def machine():
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    hardware = (
        f"{cpuinfo.get_cpu_info().get('brand_raw', platform.machine())}, {os.cpu_count()} cores, {memory:.0f} GiB"
    )
    libraries = [f"{name} {version(name)}" for name in ("numpy", "tensorboard", "tensorboardX", "mlflow", "wandb")]
    return f"{hardware}; {platform.system()}, Python {platform.python_version()}, {', '.join(libraries)}."


def measured_cells(row, scale, repeats, scratch):
    with tempfile.TemporaryDirectory(dir=scratch) as folder, ExitStack() as servers:
        sides = row.sides(Bench(Path(folder), scale, servers))
        costs = compare(sides, repeats, folder)
    result, target, met = row.judge(*costs, sides[0].wanted)
    shown = [f"{cost.seconds:.2f} s, {cost.peak / MB:,.0f} MB" for cost in costs]
    return [*shown, result, target, "yes" if met else "**no**"]


def show(cells):
    click.echo(f"| {' | '.join(cells)} |")


@click.command(epilog="\n  ".join(["\b\nRows:", *ROWS]))
@click.argument("patterns", metavar="[ROW]...", nargs=-1)
@click.option("--scale", type=click.FloatRange(0, min_open=True), default=1, help="Multiply the inputs' sizes.")
@click.option("--repeats", type=click.IntRange(1), default=5, help="The most runs of each side; the best counts.")
@click.option("--scratch", type=click.Path(exists=True, file_okay=False, resolve_path=True), help="Where files go.")
def main(patterns, scale, repeats, scratch):
    """Print a Markdown table of times and peak memory, for all rows or those named (`read-*` works too).

    Exits 1 if a command fails or its output lacks a point of its input. A missed target is only shown.
    """
    for pattern in patterns:
        if not any(fnmatch(name, pattern) for name in ROWS):
            raise click.UsageError(f"No row is called {pattern}.")
    os.environ.update(NO_CALLING_OUT)
    click.echo(machine() + (f" Inputs at {scale:g} of the stated sizes.\n" if scale != 1 else "\n"))
    show(COLUMNS)
    show(["---"] * len(COLUMNS))
    failed = False
    for name, row in ROWS.items():
        if any(fnmatch(name, pattern) for pattern in patterns or ["*"]):
            try:
                show([row.work, row.baseline, *measured_cells(row, scale, repeats, scratch)])
            except (BenchmarkError, pytest.skip.Exception) as error:  # the tests' servers skip if not installed
                click.echo(f"{name} failed: {error}", err=True)
                failed = True
    raise SystemExit(failed)


if __name__ == "__main__":
    main()
