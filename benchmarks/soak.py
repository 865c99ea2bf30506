"""Kills imports and undos at random moments, and checks what a retry makes of it: `python -m benchmarks.soak`."""

import gc
import os
import random
import shutil
import signal
import statistics
import tempfile
import time
import traceback
from collections import Counter
from contextlib import suppress
from functools import cache, partial, partialmethod
from itertools import product
from pathlib import Path
from select import select
from struct import Struct

import click

import logbridge
from benchmarks.trackers import TRACKERS
from logbridge.config.plugins import load_writer
from logbridge.sync.destination import Destination
from logbridge.sync.old_copies import History
from tests.servers import NO_CALLING_OUT

FIRST, GROWN, ROTATED = range(1, 201), range(1, 301), range(101, 301)
REPLACING = {"exclude": ["*acc"], "params": {"seed": 2}}
# What the log holds when the command is killed, the command's options, and the steps that the run must then have.
WORK = {
    "first import": (FIRST, {}, FIRST),
    "extension": (GROWN, {}, GROWN),
    "replacement": (FIRST, REPLACING, FIRST),
    "shrunk source": (ROTATED, {}, GROWN),
    "undo": (GROWN, REPLACING, FIRST),
}
COLUMNS = ["kills", "nothing yet", "midway", "all written", "faults"]
TIMINGS = 3
SECONDS = Struct("d")


class Trial:
    """One kind of work in one tracker. Every kill starts from a copy of the same destination."""

    def __init__(self, to, work, folder):
        self.to, self.out, self.start, self.log = to, folder / "out", folder / "start", folder / "train.log"
        self.tracker, self.is_undo = TRACKERS[to](self.out), work == "undo"
        steps, options, expected = WORK[work]
        self.write_log(FIRST)
        first = self.convert()
        if work == "first import":
            self.undo(first)  # which leaves MLflow's database, whose making takes seconds
        else:
            self.tracker.add_peoples_work()
        original = self.tracker.view()
        self.write_log(steps)
        self.command = partial(self.undo, self.convert(**options)) if self.is_undo else partial(self.convert, **options)
        self.before = self.tracker.view()
        shutil.copytree(self.out, self.start)
        self.command()
        [run] = self.after = self.tracker.view()
        assert self.after != self.before and (self.after == original or not self.is_undo)
        assert set(expected) <= set(run["steps"]) and (work == "first import" or self.tracker.has_peoples_work(run))
        self.seconds = statistics.median(self.fork(None) for _ in range(TIMINGS))

    def write_log(self, steps):
        lines = (f"2024-06-01 10:{n // 60:02}:{n % 60:02} step {n} loss {9 / n:.5f} acc {n / 400:.4f}\n" for n in steps)
        self.log.write_text("Namespace(seed=1, lr=0.01)\n" + "".join(lines))

    def convert(self, **options):
        report = logbridge.convert(self.log, self.to, out=self.out, **options)
        assert not report.failures, report.failures
        return report.import_id

    def undo(self, import_id):
        logbridge.undo(import_id, self.to, out=self.out)

    def fork(self, moment):
        """Run the command in a child, and kill it once it has been writing for `moment` seconds.

        Returns how long it wrote, or None if it was killed first. Times are of the child's CPU, so that the moments
        are spread evenly on a busy machine too.
        """
        shutil.rmtree(self.out)
        shutil.copytree(self.start, self.out)
        reader, writer = os.pipe()
        if not (child := os.fork()):
            self.be_the_child(writer)
        os.close(writer)
        (began,) = SECONDS.unpack(os.read(reader, SECONDS.size))
        if moment is not None:
            clock = ~child << 3 | 2  # what Linux's clock_getcpuclockid gives
            while (left := began + moment - time.clock_gettime(clock)) > 0 and not select([reader], [], [], left)[0]:
                pass
            os.kill(child, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        ended = os.read(reader, SECONDS.size)
        os.close(reader)
        assert ended or status == -signal.SIGKILL, "the command failed by itself"
        return SECONDS.unpack(ended)[0] - began if ended else None

    def be_the_child(self, pipe):
        """Sends its CPU time when it begins to write, and when it is done."""

        def tell():
            os.write(pipe, SECONDS.pack(time.process_time()))

        tell_once = cache(tell)

        def announced(method, *arguments, **keywords):
            tell_once()
            return method(*arguments, **keywords)

        try:
            for owner, name in [(History, "save"), (Destination, "write"), (Destination, "restore")]:
                setattr(owner, name, partialmethod(partial(announced, getattr(owner, name))))
            self.command()
            tell()
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(0)

    def progress(self):
        """How far the killed command got, going by the files alone."""
        if self.tracker.is_half_written():
            return "midway"
        return "nothing yet" if self.tracker.view() == self.before else "all written"

    def check(self):
        with suppress(*[logbridge.LogbridgeError] * self.is_undo):  # the killed undo may have left nothing to do
            self.command()
        assert self.tracker.view() == self.after, "the retry gives another result than one unbroken command"
        [stored] = load_writer(self.to)(logbridge.WriteOptions(out=self.out)).stored()
        assert stored.complete, "the run is still flagged as half-written"
        if not self.is_undo:
            self.undo(stored.mark["written"])
            assert self.tracker.view() == self.before, "undo does not restore the original"


def soak(trial, kills, chance, keep):
    counts = Counter()
    while counts["kills"] < kills:
        if trial.fork(chance.uniform(0, trial.seconds)) is None:
            counts.update(["kills", trial.progress()])
            try:
                trial.check()
            except Exception:
                counts["faults"] += 1
                click.echo(traceback.format_exc(limit=-1), err=True)
                if keep:
                    shutil.copytree(trial.out, tempfile.mkdtemp(dir=keep), dirs_exist_ok=True)
    return counts


def show(cells):
    click.echo(f"| {' | '.join(map(str, cells))} |")


@click.command()
@click.argument("trackers", nargs=-1, type=click.Choice(TRACKERS))
@click.option("--kills", type=click.IntRange(1), default=1000, help="In all. Only those that land in time count.")
@click.option("--seed", default=0, help="Of the moments.")
@click.option("--scratch", type=click.Path(exists=True, file_okay=False, resolve_path=True), help="Where files go.")
@click.option("--keep", type=click.Path(exists=True, file_okay=False), help="Copy faulty destinations here.")
def main(trackers, kills, seed, scratch, keep):
    """Print a Markdown table of kills and faults, for all trackers or those named. Exits 1 if there is a fault."""
    os.environ.update(NO_CALLING_OUT)
    cells, total = [*product(trackers or TRACKERS, WORK)], Counter()
    show(["tracker", "work", *COLUMNS])
    show(["---"] * (2 + len(COLUMNS)))
    for number, (to, work) in enumerate(cells):
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            trial = Trial(to, work, Path(folder))
            gc.freeze()  # or each child would copy the memory of all that is imported
            counts = soak(trial, len(range(number, kills, len(cells))), random.Random(f"{seed} {to} {work}"), keep)
        show([to, work, *(counts[column] for column in COLUMNS)])
        total += counts
    show(["all", "", *(total[column] for column in COLUMNS)])
    click.echo(f"\n{sum(os.times()[:4]):.0f} seconds of CPU.")
    raise SystemExit(bool(total["faults"]))


if __name__ == "__main__":
    main()
