"""Draws curves in the terminal: as a table with sparklines, as the lines they came from, and as a plot."""

import math
import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from logbridge.api.explain import Explanation, Point
from logbridge.api.inspect import CurveSummary
from logbridge.cli.terminal import console, counted, inert, one_line
from logbridge.model.run import Run
from logbridge.model.series import Series

BARS = "▁▂▃▄▅▆▇█"
COLUMNS: dict[str, dict[str, Any]] = {
    "curve": {"overflow": "fold"},
    **{name: {"justify": "right", "no_wrap": True} for name in ("points", "first", "last", "lowest", "highest")},
    "": {"no_wrap": True, "style": "cyan"},
    "role": {"no_wrap": True, "style": "dim"},
}
MOST_ROWS = 20
SMALLEST_GROUP = 4
MOST_PLOTTED = 8

# Ever coarser ways to find a curve's group: `layer*/grad`, `grad/encoder/*`, `grad/*`, `grad_*`, `*`.
GROUPINGS: list[Callable[[str], str]] = [
    lambda name: re.sub(r"\d+", "*", name),
    lambda name: re.sub(r"(?<=/)[^/]*$", "*", name),
    lambda name: re.sub(r"(?<=/).*", "*", name),
    lambda name: re.sub(r"(?<=[_.]).*", "*", name),
    lambda name: "*",
]


def show_curves(curves: list[CurveSummary], show_all: bool) -> None:
    rows = {curve.name: [curve] for curve in curves} if show_all else _folded(curves)
    cells = [_cells(name, group) for name, group in rows.items()]
    columns = [column for column in COLUMNS if any(row.get(column) for row in cells)]
    table = Table(box=None, pad_edge=False, padding=(0, 0, 0, 1), header_style="dim")
    for column in columns:
        table.add_column(column, **COLUMNS[column])
    for row in cells:
        table.add_row(*(row.get(column, "") for column in columns))
    out = console()
    out.print()
    out.print(Padding(table, (0, 0, 0, 2), expand=False))
    if len(rows) < len(curves):
        out.print("  --include GLOB opens a group, and --all every one.", style="dim")
    out.print()


def _cells(name: str, group: list[CurveSummary]) -> dict[str, str]:
    cells = {"curve": one_line(name), "points": f"{sum(curve.count for curve in group):,}"}
    if len(roles := {curve.role for curve in group}) == 1:
        cells["role"] = roles.pop()
    if len(group) > 1:
        return cells | {"": counted(len(group), "curve")}
    [curve] = group
    if curve.count == 1:
        return cells | {"last": _short(curve.last)}
    values = {column: _short(getattr(curve, column)) for column in ("first", "last", "lowest", "highest")}
    return cells | values | {"": _sparkline(curve.trend)}


def _folded(curves: list[CurveSummary]) -> dict[str, list[CurveSummary]]:
    """Folds the largest groups of like names into a row each, until the table fits a screen. A loss stays in view."""
    rows = {curve.name: [curve] for curve in curves}
    pinned = [name for name in rows if name.rpartition("/")[2] == "loss"][:SMALLEST_GROUP]
    for group_of in GROUPINGS:
        groups = defaultdict(list)
        for name in rows:
            if name not in pinned:
                groups[group_of(name)].append(name)
        for group, names in sorted(groups.items(), key=lambda item: -len(item[1])):
            if len(rows) > MOST_ROWS and len(names) >= SMALLEST_GROUP:
                names = names[MOST_ROWS - len(pinned) - 1 :] if group == "*" else names
                rows[group] = [curve for name in names for curve in rows.pop(name)]
    return rows


def _short(value: float) -> str:
    if value.is_integer() and abs(value) < 1e7:
        return str(int(value))
    text = f"{value:.4g}" if 1e-3 <= abs(value) < 1e4 else f"{value:.0f}" if 1e4 <= abs(value) < 1e7 else f"{value:.3g}"
    return re.sub(r"e\+?(-?)0?", r"e\1", text)


def _sparkline(trend: list[float]) -> str:
    halves = [value / 2 for value in trend if math.isfinite(value)]  # so that their range cannot overflow
    low, high = min(halves, default=0), max(halves, default=0)
    extent = math.inf if math.isclose(low, high) else high - low
    return "".join(BARS[round((v / 2 - low) / extent * (len(BARS) - 1))] if math.isfinite(v) else "!" for v in trend)


def show_explanation(run_name: str, explanation: Explanation) -> None:
    out = console()
    title = f"{explanation.name} in {run_name}: {counted(explanation.count, 'point')} from {explanation.file}"
    out.print(one_line(title), style="bold")
    table = Table(box=None, header_style="dim", padding=(0, 0, 0, 2))
    for heading in ("step", "value", "line"):
        table.add_column(heading, justify="right", no_wrap=True)
    table.add_column("", overflow="fold")
    for point in explanation.points:
        table.add_row(str(point.step), f"{point.value:.8g}", str(point.line or ""), _marked(point, out.color_system))
    out.print(table)
    if not any(point.line for point in explanation.points):
        out.print("  This format has no lines to show.", style="dim")
    if len(explanation.points) < explanation.count:
        out.print("  These are its ends and extremes; --all shows every point.", style="dim")


def _marked(point: Point, colours: str | None) -> Text:
    if point.span is None:
        return Text(one_line(point.text))
    start, end = point.span
    before, after = (re.sub(r"\s+", " ", inert(text)) for text in (point.text[:start].lstrip(), point.text[end:]))
    value = point.text[start:end]
    return Text.assemble(before, (value, "bold reverse") if colours else f"»{value}«", after)


def show_plot(curves: list[tuple[Run, str]]) -> None:
    import plotext

    out = console()
    several_runs = len({id(run) for run, _ in curves}) > 1
    plotext.clear_figure()
    plotext.theme("clear")
    plotext.limit_size(False, False)
    plotext.plot_size(out.width, max(min(out.height - 4, 24), 10))
    legend = Text()
    marks = zip("•x+o#*%@", ("blue", "red", "green", "magenta", "cyan", "blue+", "red+", "green+"), strict=True)
    drawn = []
    for (run, name), (mark, colour) in zip(curves, marks, strict=False):
        whole = run.series[name]
        curve = _outline(whole.take(np.abs(whole.values) < 1e300), out.width * 2)
        skipped = int((~np.isfinite(whole.values)).sum())
        label = f"{run.name}: " * several_runs + name + f" ({skipped:,} not finite)" * bool(skipped)
        legend.append(f"{'━' if out.color_system else mark} ", colour.rstrip("+")).append(f"{one_line(label)}   ")
        if len(curve):
            marker = "braille" if out.color_system else mark
            plotext.plot(curve.steps.tolist(), curve.values.tolist(), marker=marker, color=colour)
            drawn.append(curve)
    out.print(legend.append(f"and {len(curves) - MOST_PLOTTED} more, not drawn" * (len(curves) > MOST_PLOTTED)))
    if drawn:
        steps = np.unique(np.linspace(min(c.steps[0] for c in drawn), max(c.steps[-1] for c in drawn), 5).round())
        values = np.unique(np.linspace(min(c.values.min() for c in drawn), max(c.values.max() for c in drawn), 5))
        plotext.xticks(steps.tolist(), [f"{step:.0f}" for step in steps])
        plotext.yticks(values.tolist(), [_short(value) for value in values.tolist()])
        out.print(Text.from_ansi(plotext.build().rstrip()), no_wrap=True)


def _outline(curve: Series, columns: int) -> Series:
    """The lowest and highest point of each column, which draw the same picture as all the points."""
    if len(curve) <= 2 * columns:
        return curve
    parts = np.array_split(np.arange(len(curve)), columns)
    extremes = [part[pick(curve.values[part])] for part in parts for pick in (np.argmin, np.argmax)]
    return curve.take(np.unique([0, *extremes, len(curve) - 1]))
