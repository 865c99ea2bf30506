"""Turns summaries into the rows of a comparison, best first."""

import math
import re
from collections import Counter
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from logbridge.comparing.metrics import Directions
from logbridge.comparing.params import differing
from logbridge.comparing.summary import Summary

Figures = dict[str, Any]


@dataclass(frozen=True)
class ComparedRow:
    """One run, or with `over` one group of runs."""

    run: str
    status: str
    params: dict[str, Any]
    """Those that differ between the rows."""
    metrics: dict[str, Figures]
    """By name: `best`, `best_step` and `last`. A group has `best_mean`, `best_std`, `last_mean`, `last_std` and `n`."""
    runs: list[str]
    """The names of the runs that the row stands for."""
    measured: dict[str, int] = field(default_factory=dict)
    """How many of those runs have each metric."""

    @property
    def n(self) -> int:
        return len(self.runs)


def ranked(
    groups: list[list[Summary]], metrics: Directions, is_selected: bool, is_grouped: bool, show: tuple[str, ...]
) -> tuple[list[ComparedRow], list[str]]:
    """The rows, and the params that they show."""
    params = [group[0].params for group in groups]
    known = dict.fromkeys(name for some in params for name in some)
    shown = [*{name: None for glob in show for name in known if fnmatchcase(name, glob)}] if show else differing(params)
    rows = []
    for group, own in zip(groups, params, strict=True):
        figures = [figures_of(run, metrics, is_selected) for run in group]
        cells = {name: _averaged([one[name] for one in figures]) for name in metrics} if is_grouped else figures[0]
        names = [run.name for run in group]
        measured = {name: sum(name in run.curves for run in group) for name in metrics}
        chosen = {name: own[name] for name in shown if name in own}
        rows.append(ComparedRow(_shared(names), _status(group), chosen, cells, names, measured))

    def costs(row: ComparedRow) -> list[float]:
        # With `select`, not even a tie is decided by the other metrics.
        values = ((best_of(row.metrics[name]), metrics[name]) for name in [*metrics][: 1 if is_selected else None])
        return [math.inf if value is None else value if better == "min" else -value for value, better in values]

    return sorted(rows, key=costs), shown


def best_of(figures: Figures) -> float | None:
    """The value that ranks a row."""
    value: float | None = figures.get("best", figures.get("best_mean"))
    return value


def figures_of(run: Summary, metrics: Directions, is_selected: bool) -> dict[str, Figures]:
    curves = {name: run.curves[name] for name in metrics if name in run.curves}
    points = {name: curve.extremes.get(better) for name, curve in curves.items() if (better := metrics[name])}
    if is_selected:
        place = run.steps.index(chosen[0]) if (chosen := points.get(next(iter(metrics)))) else None
        points = {name: None if place is None else curve.at[place] for name, curve in curves.items()}
    found = {}
    for name in metrics:
        step, value = points.get(name) or (None, None)
        found[name] = {"best": value, "best_step": step, "last": curves[name].last if name in curves else None}
    return found


@np.errstate(over="ignore", invalid="ignore")
def _averaged(figures: list[Figures]) -> Figures:
    """Runs without a value are left out, and `n` counts the others."""
    found: Figures = {}
    for kind in ("best", "last"):
        values = [one[kind] for one in figures if one[kind] is not None]
        found[f"{kind}_mean"] = float(np.mean(values)) if values else None
        found[f"{kind}_std"] = float(np.std(values, ddof=1)) if len(values) > 1 else None
    return found | {"n": sum(one["best"] is not None for one in figures)}


def _shared(names: list[str]) -> str:
    """`a_seed1` and `a_seed2` give `a_seed*`."""
    pieces = [re.findall(r"\d+|[^\W\d_]+|.", name, re.DOTALL) for name in names]
    if len({*map(len, pieces)}) == 1:
        shared = "".join(same[0] if len({*same}) == 1 else "*" for same in zip(*pieces, strict=True))
        if any(map(str.isalnum, shared)):
            return shared
    return names[0] + f" and {len(names) - 1} more" * (len(names) > 1)


def _status(group: list[Summary]) -> str:
    counts = Counter(run.status for run in group)
    return (
        ", ".join(f"{count} {status}" for status, count in counts.most_common()) if len(counts) > 1 else group[0].status
    )
