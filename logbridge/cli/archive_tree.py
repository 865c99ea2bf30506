"""Shows an archive's runs as a tree of folders, and the places that deserve a second look."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from posixpath import dirname
from typing import TYPE_CHECKING

import click

from logbridge.cli.terminal import counted, one_line, say

if TYPE_CHECKING:
    from logbridge.archive.report import Row

FOLDED = 10
"""A folder with this many files that are no logs gets one line."""
_NAMES = 3
_BRANCHES = 8
_MOST_LINES = 40
_MANY = 10  # runs of one file, and the least that a folder must give to stand out
_TIMES_USUAL = 5


def by_folder(rows: Iterable[Row]) -> dict[str, list[Row]]:
    """Return the rows by the folder of their first file."""
    found = defaultdict(list)
    for row in rows:
        found[dirname(row.files[0]) or "."].append(row)
    return found


def show_tree(rows: list[Row]) -> None:
    """Print the runs by folder, then what gave unusually many of them, then the folders of files that gave none."""
    runs = {row.name: row for row in rows if row.points is not None and row.destination}
    if runs:
        paths = [name.split("/") for name in runs]
        trees = (_lines("", paths, depth) for depth in (4, 3, 2, 1))
        for line in next(lines for lines in trees if len(lines) <= _MOST_LINES):
            say(line)
        say()
    for line in _outliers(list(runs.values()))[:_BRANCHES]:
        say(f"{click.style('Unusually many:', fg='yellow')} {line}")
    passed = by_folder(row for row in rows if row.outcome == "not a log").items()
    for folder, found in sorted(passed, key=lambda item: -len(item[1]))[:_BRANCHES]:
        if len(found) >= FOLDED:
            say(click.style(f"No run in {counted(len(found), 'file')} of {one_line(folder)}/", dim=True))


def _lines(label: str, paths: list[list[str]], depth: int) -> list[str]:
    """Return a folder's line, with a few of its runs' names, and below it the lines of its subfolders."""
    inside = defaultdict(list)
    for first, *rest in paths:
        inside[first].append(rest)
    folders = {name: rests for name, rests in inside.items() if depth and len(rests) > 1 and all(rests)}
    if len(inside) == len(folders) == 1:
        [(name, rests)] = folders.items()
        return _lines(f"{label}{name}/", rests, depth)
    names = ["/".join(path) for path in paths if path[0] not in folders]
    shown = ", ".join(one_line(name) for name in names[:_NAMES])
    shown += f" and {len(names) - _NAMES:,} more" if len(names) > _NAMES else ""
    lines = [f"{click.style(one_line(label or './'), bold=True)}  {counted(len(paths), 'run')}{shown and ': '}{shown}"]
    largest = sorted(folders, key=lambda name: -len(folders[name]))
    for name in sorted(largest[:_BRANCHES]):
        lines += [f"  {line}" for line in _lines(f"{name}/", folders[name], depth - 1)]
    if rest := largest[_BRANCHES:]:
        lines.append(
            f"  and {counted(sum(len(folders[name]) for name in rest), 'run')} in {counted(len(rest), 'more folder')}"
        )
    return lines


def _outliers(runs: list[Row]) -> list[str]:
    """Name each file that gave many runs, and each folder that gave far more than the others do."""
    files = Counter(row.files[0] for row in runs)
    lines = [f"{one_line(file)} gave {count:,} runs" for file, count in files.most_common() if count >= _MANY]
    folders = Counter(dirname(row.name) for row in runs if files[row.files[0]] < _MANY)
    usual = sorted(folders.values())[(len(folders) - 1) // 2] if folders else 0
    crowded = [item for item in folders.most_common() if item[1] >= max(_MANY, _TIMES_USUAL * usual)]
    return lines + [
        f"{one_line(folder or '.')}/ gave {count:,} runs; {usual:,} is usual here" for folder, count in crowded
    ]
