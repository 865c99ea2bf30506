"""The notices of a comparison: what may make it unfair, and what was changed to make it fair."""

from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatchcase

from logbridge.archive.report import NOT_A_LOG, Row
from logbridge.comparing.gathering import COPY
from logbridge.comparing.metrics import Directions
from logbridge.comparing.ranking import figures_of
from logbridge.comparing.summary import Summary
from logbridge.knowledge.metrics import parsed
from logbridge.model.notices import Notice
from logbridge.transform.names import listed
from logbridge.transform.scales import mixed_scales


def about_sources(rows: list[Row]) -> Iterator[Notice]:
    if copies := [f"{row.name} ({row.reason})" for row in rows if row.outcome == COPY]:
        yield Notice("dropped", f"not compared: {listed(copies, 3)}", count=len(copies), code="copied-runs")
    if others := [row.name for row in rows if row.outcome == NOT_A_LOG]:
        yield Notice("dropped", f"no run in {listed(others, 3)}", count=len(others), code="without-runs")


def about_flags(runs: list[Summary], show: tuple[str, ...]) -> Iterator[Notice]:
    """The corrections and `--show` globs that match in no run."""
    misses = Counter(miss for run in runs for miss in dict.fromkeys(map(tuple, run.unmatched)))
    for code, message in (miss for miss, count in misses.items() if count == len(runs)):
        if code == "no-such-curve":
            yield Notice("info", message, code="no-such-curve")
        else:
            yield Notice("info", message, code="no-such-param")
    for glob in show:
        if not any(fnmatchcase(name, glob) for run in runs for name in run.params):
            yield Notice("info", f"no param matches '{glob}'", code="no-such-param")


def about_runs(runs: list[Summary], metrics: Directions, is_selected: bool) -> Iterator[Notice]:
    yield from mixed_scales((run.name, {one: run.scales[one] for one in metrics if one in run.scales}) for run in runs)
    for name in metrics:
        yield from _made_common(runs, name)
        yield from _missing(runs, name)
    if is_selected:
        yield from _unmeasured(runs, metrics)
    if 0 < (count := sum((run.step_from or "").lower() == "epoch" for run in runs)) < len(runs):
        message = f"steps are epochs in only {_some(count, runs)}; --step-from epoch counts them alike"
        yield Notice("info", message, count=count, code="mixed-steps")


def _made_common(runs: list[Summary], metric: str) -> Iterator[Notice]:
    if printed := Counter(run.printed[metric] for run in runs if metric in run.printed):
        message = f"{metric} was {listed(f'{name} in {_some(count, runs)}' for name, count in printed.most_common())}"
        yield Notice("renamed", message, count=printed.total(), code="common-names")
    if divided := [run.name for run in runs if run.printed.get(metric, metric) in run.percentages]:
        message = f"{metric} was a percentage in {listed(divided, 2)}, and is a fraction here"
        yield Notice("guessed", message, count=len(divided), code="percentages-to-fractions")


def _missing(runs: list[Summary], metric: str) -> Iterator[Notice]:
    if lacking := [run for run in runs if metric not in run.curves]:
        split, rest = _meaning(metric)
        names = Counter(name for run in lacking for name in run.curves)
        alike = [name for name, _ in names.most_common() if _meaning(name) == (split, rest)]
        advice = f"; --names common or --rename can bring in {listed(alike, 5)}" if alike else ""
        message = f"there is no {metric} in {_some(len(lacking), runs)}{advice}"
        yield Notice("info", message, count=len(lacking), code="missing-metric")


def _unmeasured(runs: list[Summary], metrics: Directions) -> Iterator[Notice]:
    figures = (pair for run in runs for pair in figures_of(run, metrics, True).items())
    gaps = Counter(name for name, one in figures if one["best"] is None and one["last"] is not None)
    for name, count in gaps.items():
        message = f"{name} has no value at the selected step in {_some(count, runs)}"
        yield Notice("info", message, count=count, code="not-at-selected-step")


def _meaning(name: str) -> tuple[str | None, str]:
    parts = parsed(name)
    return "val" if parts.split == "eval" else parts.split, parts.rest


def _some(count: int, runs: list[Summary]) -> str:
    return f"{count:,} of {len(runs):,} runs"
