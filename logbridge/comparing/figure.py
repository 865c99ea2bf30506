"""Draws a comparison: a panel for each metric, a line for each row, and a band for each group."""

import io
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from logbridge.comparing.comparison import Comparison
from logbridge.comparing.params import text_of
from logbridge.comparing.ranking import ComparedRow, best_of
from logbridge.comparing.summary import Summary
from logbridge.comparing.tables import plain, shortened
from logbridge.model.errors import DestinationError, SettingsError
from logbridge.model.extras import imported
from logbridge.model.notices import Notice
from logbridge.model.series import Floats

# Okabe and Ito's colours, which stay distinct under colour blindness. Dashes tell lines apart in grey print.
_COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#888888"]
_DASHES = ["-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.5, 1, 1.5))]
_LOOKS: list[dict[str, Any]] = [
    {"color": colour, "linestyle": _DASHES[(place + 2 * turn) % len(_DASHES)]}
    for turn in range(2)
    for place, colour in enumerate(_COLOURS)
]
_MOST_PANELS, _PANELS_ACROSS, _LEGEND_PARAMS, _LEGEND_LINES = 9, 3, 3, 4
_WIDTH = 6.75  # inches, the text width of a two-column paper
_CHARACTERS_ACROSS = 115
_UNDATED: dict[str, dict[str, None]] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
_FONTS = ("DejaVu Sans", "Noto Sans CJK JP", "Microsoft YaHei", "PingFang SC")  # the later ones fill its gaps
_STYLE = {
    "font.size": 8,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e6e6e6",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.2,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "legend.frameon": False,
    "legend.handlelength": 2.4,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.4,
    "figure.constrained_layout.wspace": 0.06,
    "text.parse_math": False,  # a `$` in a name is a dollar
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.hashsalt": "logbridge",
    "savefig.dpi": 300,
}


def check_figure(path: Path) -> None:
    """Fail before any log is read."""
    if path.suffix[1:].lower() not in _UNDATED:
        raise SettingsError(f"plot: the file's name must end in .png, .svg or .pdf, not {path.name!r}")
    imported("matplotlib", "--plot")


def draw(comparison: Comparison, runs: list[Summary], path: Path) -> list[Notice]:
    from matplotlib import font_manager, style

    rows, names, kind = comparison.rows[: len(_LOOKS)], [*comparison.metrics][:_MOST_PANELS], path.suffix[1:].lower()
    installed = {font.name for font in font_manager.fontManager.ttflist}
    content, fonts = io.BytesIO(), {"font.family": [name for name in _FONTS if name in installed]}
    with (
        style.context(["default", _STYLE, fonts]),
        warnings.catch_warnings(record=True) as caught,
        np.errstate(all="ignore"),
    ):
        warnings.simplefilter("always")
        figure = _figure(rows, names, comparison, {run.name: run for run in runs})
        figure.savefig(content, format=kind, metadata=_UNDATED[kind], bbox_inches="tight", pad_inches=0.04)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.getvalue())
    except OSError as error:
        raise DestinationError(f"cannot write {path}: {error.strerror}") from error
    gaps = [f"only the best {len(rows)} of {len(comparison.rows):,} rows"] * (len(rows) < len(comparison.rows))
    gaps += [f"only the first {len(names)} metrics"] * (len(names) < len(comparison.metrics))
    gaps += ["boxes for characters that its font lacks"] * any("Glyph" in str(one.message) for one in caught)
    return [Notice("info", f"the figure has {' and '.join(gaps)}", code="partial-figure")] * bool(gaps)


def _figure(rows: list[ComparedRow], names: list[str], comparison: Comparison, runs: dict[str, Summary]) -> Any:
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

    across = 2 if len(names) == 4 else min(len(names), _PANELS_ACROSS)
    down, width = -(-len(names) // across), _WIDTH if across > 1 else _WIDTH / 2
    figure = Figure((width, down * (2.3 if across < 3 else 1.9)), layout="constrained")
    counters = {runs[name].step_from or "step" for row in rows for name in row.runs}
    is_epochs = all(one.lower() == "epoch" for one in counters)
    for place, name in enumerate(names, 1):
        axes = figure.add_subplot(down, across, place, xlabel="epoch" if is_epochs else "step", ylabel=plain(name))
        lines = []
        for rank, (row, look) in enumerate(zip(rows, _LOOKS, strict=False)):
            curves = [drawn for run in row.runs if name in runs[run].curves and (drawn := runs[run].curves[name].drawn)]
            if curves:
                lines.append(_draw_row(axes, curves, row.metrics[name], look | {"zorder": 20 - rank}))
        _fit_axes(axes, lines, [value for row in rows if (value := best_of(row.metrics[name])) is not None])
    labels = _labels(rows, comparison.params)
    fitting = max(1, int(_CHARACTERS_ACROSS * width / _WIDTH) // (max(map(len, labels)) + 8))
    columns = -(-len(labels) // -(-len(labels) // fitting))  # as few as leave the same number of lines
    handles = [Line2D([], [], **look) for look in _LOOKS[: len(rows)]]
    below: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "ncols": columns}
    beside: dict[str, Any] = {"loc": "center left", "bbox_to_anchor": (1, 0.54), "fontsize": 7, "labelspacing": 0.35}
    is_tall = across == 1 and len(labels) > _LEGEND_LINES * columns
    legend = figure.legend(handles, ["label"] * len(rows), **(beside if is_tall else below))
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)  # given directly, a label that begins with `_` is left out
    return figure


def _draw_row(axes: Any, curves: list[tuple[list[float], list[float]]], figures: dict[str, Any], look: Any) -> Floats:
    """A run's curve with a dot on the reported value, or a group's mean within one standard deviation."""
    steps = np.unique(np.concatenate([own for own, _ in curves]))
    values = np.array([np.interp(steps, *curve, left=np.nan, right=np.nan) for curve in curves])
    values[~np.isfinite(values)] = np.nan
    mean: Floats = np.nanmean(values, axis=0)
    axes.plot(steps, mean, marker="o" if len(steps) == 1 else "", markersize=3.5, **look)
    if len(curves) > 1:
        spread = np.nanstd(values, axis=0, ddof=1)
        axes.fill_between(steps, mean - spread, mean + spread, color=look["color"], alpha=0.18, linewidth=0)
    elif figures.get("best") is not None:
        dot = {"marker": "o", "markersize": 4.5, "markeredgecolor": "white", "markeredgewidth": 0.6, "zorder": 30}
        axes.plot(figures["best_step"], figures["best"], color=look["color"], **dot)
    return mean[np.isfinite(mean)]


def _fit_axes(axes: Any, lines: list[Floats], reported: list[float]) -> None:
    """Whole steps, and a logarithmic scale where a few large values would flatten the rest."""
    from matplotlib import ticker

    axes.xaxis.set_major_locator(ticker.MaxNLocator(5, integer=True, steps=[1, 2, 2.5, 5, 10]))
    if axes.get_xlim()[1] >= 10_000:
        axes.xaxis.set_major_formatter(ticker.EngFormatter(sep=""))
    values = np.concatenate([*lines, reported])
    if len(values) and values.min() > 0 and values.max() > 8 * np.median(values):
        axes.set_yscale("log")
        is_narrow = values.max() < 1000 * values.min()
        axes.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if is_narrow else (1,)))
        axes.yaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
        axes.yaxis.set_minor_locator(ticker.NullLocator())


def _labels(rows: list[ComparedRow], params: list[str]) -> list[str]:
    """The params that tell the rows apart, if a few do; else the rows' names."""
    shared = [name for name in params if all(name in row.params for row in rows)]
    names = [name for name in shared if len({text_of(row.params[name]) for row in rows}) > 1][:_LEGEND_PARAMS]
    labels = [", ".join(f"{plain(name)}={shortened(text_of(row.params[name]))}" for name in names) for row in rows]
    return labels if names and len({*labels}) == len(rows) else [plain(row.run) for row in rows]
