"""A comparison as text: aligned for a terminal, or as Markdown, LaTeX or CSV. Names and params stay plain text."""

import csv
import io
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from logbridge.comparing.comparison import Comparison
from logbridge.comparing.params import text_of
from logbridge.comparing.ranking import ComparedRow, best_of
from logbridge.knowledge.terminal import without_controls

_MOST_PARAMS = 5
_LONGEST_VALUE = 24
_DIGITS = 4
_MARKDOWN = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])")  # `_` inside a word is no emphasis
_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {"[": "{[}", "]": "{]}", "*": "{*}", "±": r"$\pm$"}
_LATEX |= {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "…": r"\ldots{}", "×": r"$\times$"}


@dataclass(frozen=True)
class Column:
    title: str
    cells: list[str]
    is_number: bool = False
    winners: frozenset[int] = frozenset()
    """The rows with the best value."""


def fitting_params(comparison: Comparison) -> list[str]:
    """For a table that people read: of many params, a few that a good part of the rows have."""
    names, rows = comparison.params, comparison.rows
    if len(names) > _MOST_PARAMS:
        names = [name for name in names if 3 * sum(name in row.params for row in rows) >= len(rows)]
    return names[:_MOST_PARAMS]


def columns_of(comparison: Comparison, params: list[str]) -> list[Column]:
    rows = comparison.rows
    columns = [Column("run", [plain(row.run) for row in rows]), Column("status", [row.status for row in rows])]
    for name in params:
        cells = [shortened(text_of(row.params[name])) if name in row.params else "" for row in rows]
        columns.append(Column(plain(name), cells))
    if comparison.over:
        columns.append(Column("n", [str(row.n) for row in rows], True))
    for name in comparison.metrics:
        columns += _metric_columns(comparison, name)
    return columns


def as_text(columns: list[Column]) -> list[str]:
    """The header and the rows, aligned."""
    return ["  ".join(cells).rstrip() for cells in _aligned(columns)]


def as_markdown(columns: list[Column]) -> str:
    columns = [_escaped(one, lambda text: _MARKDOWN.sub(r"\\\g<0>", text), "**{}**") for one in columns]
    header, *rows = _aligned(columns)
    rule = [
        "-" * max(2, len(title) - 1) + (":" if one.is_number else "-")
        for title, one in zip(header, columns, strict=True)
    ]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in (header, rule, *rows))


def as_latex(columns: list[Column]) -> str:
    escapes = str.maketrans(_LATEX)
    columns = [_escaped(one, lambda text: text.translate(escapes), r"\textbf{{{}}}") for one in columns]
    header, *rows = (" & ".join(cells) + r" \\" for cells in _aligned(columns))
    alignment = "".join("r" if one.is_number else "l" for one in columns)
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"]
    return "\n".join(lines) + "\n"


def as_csv(comparison: Comparison) -> str:
    """Every param, and numbers in full."""
    from logbridge.writers.csv import inert_cell

    def cell(value: Any) -> Any:
        if value is None or (isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < math.inf):
            return value
        return inert_cell(without_controls(text_of(value)))

    header, records = comparison.records()
    text = io.StringIO()
    # Text is always quoted, because a spreadsheet may also split cells at a semicolon or a tab.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows(map(cell, record) for record in (header, *records))
    return text.getvalue()


def plain(text: str) -> str:
    """On one line, and unable to drive a terminal."""
    return text if text.isprintable() else " ".join(without_controls(text).split())


def shortened(text: str) -> str:
    """Paths and names tend to differ at their ends, so the middle goes."""
    text, half = plain(text), _LONGEST_VALUE // 2
    return text if len(text) <= _LONGEST_VALUE else f"{text[: half - 1]}…{text[-half:]}"


def _metric_columns(comparison: Comparison, name: str) -> list[Column]:
    rows, better = comparison.rows, comparison.metrics[name]
    values = [best_of(row.metrics[name]) for row in rows]
    known = [value for value in values if value is not None]
    is_ranked = comparison.select in (None, name)
    top = (min if better == "min" else max)(known) if known and is_ranked and len(rows) > 1 else math.nan
    winners = frozenset(index for index, value in enumerate(values) if value == top)
    title, decimals = plain(name) + f" ({better})" * is_ranked, _decimals(known)
    if comparison.over:
        best = Column(title, [_spread(row, name, "best", decimals) for row in rows], True, winners)
        if is_ranked or all(row.metrics[name]["n"] == row.measured[name] for row in rows):
            return [best]
        decimals = _decimals([one for row in rows if (one := row.metrics[name]["last_mean"]) is not None])
        return [best, Column("last", [_spread(row, name, "last", decimals) for row in rows], True)]
    best = Column(title, [_number(value, decimals) for value in values], True, winners)
    steps = Column("step", [_number(row.metrics[name]["best_step"], 0) for row in rows], True)
    last = Column("last", [_number(row.metrics[name]["last"], decimals) for row in rows], True)
    has_gaps = any(cell and not chosen for cell, chosen in zip(last.cells, best.cells, strict=True))
    return [best, steps, last] if is_ranked else [best, last] if has_gaps else [best]


def _decimals(values: list[float]) -> int:
    """Enough for four digits of a typical value, but no more than any value has."""
    sizes = sorted(abs(value) for value in values if 0 < abs(value) < math.inf) or [1]
    enough = max(0, _DIGITS - 1 - math.floor(math.log10(sizes[(len(sizes) - 1) // 2])))
    return next((count for count in range(enough) if all(round(one, count) == one for one in values)), enough)


def _number(value: float | None, decimals: int) -> str:
    if value is None or isinstance(value, int):
        return "" if value is None else str(value)
    text = f"{value:.{decimals}f}"
    is_exact = float(text) == value
    is_legible = decimals <= 6 and abs(value) < 1e7 and (is_exact or abs(value) >= 10.0 ** (2 - decimals))
    return "NaN" if math.isnan(value) else text if is_legible else f"{value:.{_DIGITS}g}"


def _spread(row: ComparedRow, name: str, kind: str, decimals: int) -> str:
    mean, spread = row.metrics[name][f"{kind}_mean"], row.metrics[name][f"{kind}_std"]
    count = row.metrics[name]["n"] if kind == "best" else row.measured[name]
    text = _number(mean, decimals)
    if spread is not None:
        text += f" ± {spread:.{decimals}f}" if 10.0**-decimals <= spread < 1e7 and decimals <= 6 else f" ± {spread:.2g}"
    return f"{text} (n={count})" if 0 < count < row.n else text


def _escaped(column: Column, escape: Callable[[str], str], bold: str) -> Column:
    cells = [
        bold.format(escape(cell)) if row in column.winners else escape(cell) for row, cell in enumerate(column.cells)
    ]
    return Column(escape(column.title), cells, column.is_number)


def _aligned(columns: list[Column]) -> list[tuple[str, ...]]:
    from rich.cells import cell_len

    padded = []
    for column in columns:
        texts = [column.title, *column.cells]
        lengths = [len(text) if text.isascii() else cell_len(text) for text in texts]
        width = max(lengths)
        gaps = (" " * (width - length) for length in lengths)
        padded.append([gap + text if column.is_number else text + gap for text, gap in zip(texts, gaps, strict=True)])
    return list(zip(*padded, strict=True))
