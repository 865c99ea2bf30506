"""Runs the two sides of a comparison in turn, as whole processes, and checks what they leave."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.points import Tally
from tests.servers import NO_CALLING_OUT

STOPWATCH = [sys.executable, "-S", Path(__file__).with_name("stopwatch.py")]
PATIENCE = 100
"""Seconds after which a side is not repeated: by then noise is a small part of its time."""


class BenchmarkError(Exception):
    pass


@dataclass(frozen=True)
class Side:
    """A command that runs in an empty folder. An argument `{folder}` becomes that folder's name."""

    command: list
    wanted: Tally | None = None
    found: Callable[[Path], Tally] | None = None
    """Reads the points back, given the folder."""
    second_time: bool = False
    """Run it once before the run that is timed."""
    before: list | None = None
    """Another command, which prepares the folder and is not timed."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak: int


def compare(sides, repeats, scratch):
    """Each side's best time and highest peak."""
    costs, spent = [[] for _ in sides], [0] * len(sides)
    for _ in range(repeats):
        for index, side in enumerate(sides):
            if spent[index] < PATIENCE:
                started = time.monotonic()
                costs[index].append(_try(side, scratch, check=not costs[index]))
                spent[index] += time.monotonic() - started
    return [Cost(min(cost.seconds for cost in tries), max(cost.peak for cost in tries)) for tries in costs]


def _try(side, scratch, check):
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        folder = Path(name)
        command = [folder.name if part == "{folder}" else str(part) for part in side.command]
        if side.second_time:
            _run(command, folder)
        if side.before:
            _run([*map(str, side.before)], folder)
        cost = _run(command, folder)
        if check and side.wanted:
            found = side.found(folder)
            if wrong := [name for name in side.wanted if found.get(name) != side.wanted[name]]:
                raise BenchmarkError(f"{' '.join(command)}\ngave other points than the input's for {wrong[:5]}")
        return cost


def _run(command, folder):
    # No tracker, login or cache of the user's takes part, and bytecode is cached as after an install.
    ignored = ("WANDB_", "MLFLOW_", "XDG_", "PYTHONDONTWRITEBYTECODE")
    env = {name: value for name, value in os.environ.items() if not name.startswith(ignored)}
    env |= {**NO_CALLING_OUT, "WANDB_MODE": "offline", "HOME": str(folder)}
    done = subprocess.run([*STOPWATCH, *command], cwd=folder, env=env, capture_output=True, text=True)
    if done.returncode:
        raise BenchmarkError(f"{' '.join(command)}\n{done.stderr[-2000:]}")
    seconds, peak = done.stdout.split()
    return Cost(float(seconds), int(peak))
