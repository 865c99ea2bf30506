"""What following costs, and how often it has to correct a run. On Linux: `python -m benchmarks.following --help`."""

import os
import random
import signal
import sqlite3
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import pairwise
from pathlib import Path

import click

import logbridge
from logbridge.api.convert import Conversion
from logbridge.api.follow import Converting
from logbridge.following.budget import Budget
from logbridge.following.watch import Watch
from tests.servers import NO_CALLING_OUT

LINES_A_SECOND = 10
VALIDATES_EVERY = 300


@click.group()
def main():
    os.environ.update(NO_CALLING_OUT)


def lines(step):
    noise = random.Random(step).random
    moment = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(1_709_625_600 + step // LINES_A_SECOND))
    text = f"{moment} INFO step {step} | loss {3 / (1 + step / 5000) + noise():.4f} | acc {noise():.4f}"
    text += f" | lr {3e-4 - 1e-4 * noise():.3e} | grad_norm {0.5 + 2 * noise():.3f} | tps {5e4 + 4e3 * noise():.1f}\n"
    return text + f"{moment} INFO validation accuracy: {noise():.4f}\n" * (step % VALIDATES_EVERY == 0)


def stored_version(folder, to):
    """Changes when points arrive."""
    if to != "mlflow":
        return [file.stat().st_size for file in folder.rglob("events.out.*" if to == "tensorboard" else "*.wandb")]
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"file:{folder}/mlflow.db?mode=ro", uri=True)) as database:
        return database.execute("SELECT step FROM latest_metrics").fetchall()
    return []


def usage(process):
    """CPU seconds, and resident bytes."""
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK"), int(fields[21]) * os.sysconf("SC_PAGE_SIZE")


@main.command()
@click.option("--to", multiple=True, default=["tensorboard", "mlflow", "wandb"])
@click.option("--megabytes", multiple=True, type=float, default=[0.1, 100])
@click.option("--seconds", default=60, help="How long the log grows at ten lines a second.")
def cost(to, megabytes, seconds):
    """Print the share of a core, the longest wait between deliveries, and the memory."""
    click.echo(
        "| log | destination | of a core | longest wait | memory at the start | at the end |\n" + "|---" * 6 + "|"
    )
    for size, name in ((size, name) for size in megabytes for name in to):
        with tempfile.TemporaryDirectory() as scratch, Path(scratch, "train.log").open("a") as log:
            first = int(size * 1e6 / len(lines(10**5 + 1)))
            log.writelines(map(lines, range(1, first)))
            log.flush()
            command = ["logbridge", "convert", "train.log", "--to", name, "--follow"]
            with subprocess.Popen(command, cwd=scratch, stderr=subprocess.PIPE) as process:
                process.stderr.readline()  # which says that the run is being followed
                (cpu, memory), start = usage(process), time.monotonic()
                version, changes = stored_version(Path(scratch), name), [start]
                for count in range(seconds * LINES_A_SECOND):
                    print(lines(first + count), end="", file=log, flush=True)
                    time.sleep(max(0, start + count / LINES_A_SECOND - time.monotonic()))
                    if (now := stored_version(Path(scratch), name)) and now != version:
                        version, changes = now, [*changes, time.monotonic()]
                (cpu_after, memory_after), changes = usage(process), [*changes, time.monotonic()]
                process.send_signal(signal.SIGINT)
                process.communicate()
            if not logbridge.verify(
                Path(scratch, "train.log"), name, out=Path(scratch, "runs" * (name == "tensorboard"))
            ).ok:
                raise click.ClickException(f"{name} does not hold the log's points")
        wait = max(later - earlier for earlier, later in pairwise(changes))
        share, memories = (cpu_after - cpu) / seconds, f"{memory / 1e6:,.0f} MB | {memory_after / 1e6:,.0f} MB"
        click.echo(f"| {size:g} MB | {name} | {share:.1%} | {wait:.1f} s | {memories} |")


@main.command()
@click.argument("logs", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--pieces", default=25)
@click.option("--verbose", "-v", is_flag=True, help="Print each correction.")
def corrections(logs, pieces, verbose):
    """Follow each log as it arrives in pieces that end at seeded random bytes, and count the corrections."""
    counts = []
    Budget.has_room = True  # the pieces come faster than any training prints them
    for original in logs:
        data = original.read_bytes()
        cuts = sorted(random.Random(len(data)).choices(range(len(data)), k=pieces - 1))
        with tempfile.TemporaryDirectory() as scratch:
            path, out = Path(scratch, original.name), Path(scratch, "runs")
            watch = Watch(
                Converting(Conversion({"out": out, "attach": "none"}), [str(path)], None), ["tensorboard"], None, False
            )
            for start, end in zip([0, *cuts], [*cuts, len(data)], strict=True):
                with path.open("ab") as file:
                    file.write(data[start:end])
                watch.look()
                watch.step()
            outcomes = [outcome for run in watch.finish().runs for outcome in run.outcomes]
            watch.close()
            said = [notice.message for notice in watch.notices if notice.code == "corrected-run"]
            said += [f"at the end: {outcome.reason}" for outcome in outcomes if outcome.action == "replaced"]
            checked = logbridge.verify(path, "tensorboard", out=out, executor=ThreadPoolExecutor(1))
            if not checked.ok or len(list(out.rglob("events.out.*"))) != len(outcomes):
                click.echo(f"{original} ends otherwise than it converts: {checked.rows}", err=True)
        counts.append(len(said))
        for message in (
            [*said, *(one.message for one in watch.notices if one.code != "corrected-run")] if verbose else ()
        ):
            click.echo(f"{original}: {message}")
    click.echo(f"{sum(counts):,} corrections in {len(logs) * pieces:,} pieces ({sum(counts) / len(logs) / pieces:.1%})")
    click.echo(
        f"of {len(logs)} logs, {counts.count(0)} needed none and {sum(count > 3 for count in counts)} over three"
    )


if __name__ == "__main__":
    main()
