"""Makes the names of one source's runs distinct."""

from collections import Counter, defaultdict
from itertools import takewhile
from typing import Literal

from logbridge.model.run import Run


def prefix_namesakes(runs: list[Run], field: Literal["name", "group"]) -> None:
    """Put the folders in which they differ before equal names: `a/job.log` and `b/job.log` give `a/job` and `b/job`."""
    namesakes = defaultdict(list)
    for run in runs:
        namesakes[getattr(run, field)].append(run)
    for own, same in namesakes.items():
        levels = zip(*(run.files[0].parents for run in same), strict=False)
        shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
        for run in same:
            folders = [name for name in run.files[0].parents[shared:] if name != own]
            setattr(run, field, "/".join([*folders, own]))


def number_namesakes(runs: list[Run]) -> None:
    """Number the runs that share a name: `sweep-1`, `sweep-2`."""
    taken = Counter(run.name for run in runs)
    numbers: Counter[str] = Counter()
    for run in [run for run in runs if taken[run.name] > 1]:
        name = run.name
        while run.name in taken:
            numbers[name] += 1
            run.name = f"{name}-{numbers[name]}"
        taken[run.name] = 1
