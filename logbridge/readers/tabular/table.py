"""CSV and TSV files."""

import csv
import json
import math
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, zip_longest

from logbridge.knowledge.vocabulary import split_in
from logbridge.model import limits
from logbridge.model.errors import SourceError
from logbridge.model.notices import Notice
from logbridge.model.observations import Observations, Param
from logbridge.model.options import ReadOptions
from logbridge.model.run import Run
from logbridge.model.source import Source
from logbridge.readers.base import Reader
from logbridge.readers.events import MALFORMED
from logbridge.readers.settings import flatten
from logbridge.readers.tabular import delimited, vocabulary
from logbridge.readers.tabular.columns import Table, TableBuilder, is_full_batch
from logbridge.readers.tabular.delimited import Layout
from logbridge.sources.stored import lines_of


class TableReader(Reader):
    description = "CSV and TSV tables: Lightning, Keras, Ultralytics, Ray, tracker downloads and home-made ones"
    is_structured_text = True

    def score(self, source: Source) -> float:
        layout = source.is_text and delimited.find_layout(source.head_lines, source.name)
        return 0 if not layout else 0.9 if layout.clean else 0.6

    def read(self, source: Source, options: ReadOptions) -> Iterable[Observations | Run]:
        from logbridge.readers.tabular.exports import observe_export
        from logbridge.readers.tabular.observing import Context, observe_table

        layout = delimited.find_layout(source.head_lines, source.name)
        if layout is None:
            raise SourceError(f"{source.location}: is not a table of numbers under a header")
        if not layout.header:
            return [
                Observations(
                    notices=[
                        Notice("damaged", "the numbers have no header: add one, or use --pattern", code="no-header")
                    ]
                )
            ]
        rows = _Rows(source, layout)
        try:
            table = rows.table()
        except csv.Error as error:
            raise SourceError(f"{source.location}: is not a valid table: {error}") from error
        stem = source.name.rpartition(".")[0] or source.name
        stated = (param.value for param in table.params if param.name == "t_start")
        start = next((value for value in stated if isinstance(value, float) and math.isfinite(value)), None)
        context = Context(split=_split_of_file(stem, rows.header), start_time=start)
        return observe_export(table, rows.header, stem, options) or observe_table(table, options, context)


class _Rows:
    """Sorts a file's rows into headers, values and the rest."""

    def __init__(self, source: Source, layout: Layout) -> None:
        self.header = _distinct(layout.header)
        self._source, self._layout = source, layout
        self._builder = TableBuilder()
        self._rows: list[list[str]] = []
        self._lines: list[int] = []
        self._decimal_commas = False
        self._ends_in_line = False

    def table(self) -> Table:
        rows = delimited.split_rows(
            delimited.plain_lines(self._noting_end(lines_of(self._source))), self._layout.delimiter
        )
        if self._layout.across:
            rows = self._turned(rows)
        for _, title in islice(rows, self._layout.start):
            self._read_title(self._layout.delimiter.join(title))
        for line, row in rows:
            if is_full_batch(len(self._rows), len(self._rows) * len(self.header)) and not self._ends_in_line:
                self._flush()
            if len(row) == len(self.header) and row[0][:1].isdigit():
                self._rows.append(row)
                self._lines.append(line)
            else:
                self._add_odd(line, row)
        self._drop_cut_value()
        self._flush()
        table = self._builder.table()
        if not table.size:
            table.notices.append(Notice("damaged", "the table has a header and no rows", code="no-rows"))
        _read_settings_cells(table)
        return table

    def _turned(self, rows: Iterator[tuple[int, list[str]]]) -> Iterator[tuple[int, list[str]]]:
        """The columns of a table that has a curve a row, as rows. They all count as the first line."""
        curves = [row for _, row in rows if row]
        limits.check_curves(len(curves))
        self.header = _distinct(row[0] for row in curves)
        self._ends_in_line = False
        return ((1, list(row)) for row in islice(zip_longest(*curves, fillvalue=""), 1, None))

    def _noting_end(self, lines: Iterator[str]) -> Iterator[str]:
        for line in lines:
            self._ends_in_line = line[-1] not in '\r\n"'
            yield line

    def _read_title(self, text: str) -> None:
        """Stable-Baselines3 states the environment and the start time in a comment."""
        if text.startswith("#{"):
            with suppress(ValueError, RecursionError):
                line = next(line for line in self._source.head_lines.splitlines() if line.startswith("#{"))
                self._builder.params += [Param(*item) for item in flatten(json.loads(line[1:])).items()]

    def _add_odd(self, line: int, row: list[str]) -> None:
        width = len(self.header)
        if not "".join(row).strip() or (tuple(row) == self._layout.header and _distinct(row) == self.header):
            return
        if not delimited.has_number(row) and delimited.is_header(row):
            names = _distinct(row[row[0] == "#" and self._layout.delimiter == " " :])
            if 2 * len(set(names) & set(self.header)) >= max(
                min(len(names), width), 3
            ):  # repeated, or changed at a resume
                self._flush()
                self.header = names
                return
        labelled = vocabulary.NAME_COLUMN.fullmatch(vocabulary.key(self.header[0]))
        is_summary = vocabulary.SUMMARY_ROW.fullmatch(vocabulary.key(row[0])) and not labelled
        is_prose = delimited.is_comment(row) or (self._layout.delimiter == " " and row[0][0].isalpha())
        fits = (len(row) > 1 or width == 1) and not "".join(row[width:]).strip()
        short = len(row) < width and "".join(self._layout.header[len(row) :]).strip()
        if short and self._ends_in_line:
            self._builder.notices.append(
                Notice("damaged", "the file is cut short inside its last row", line, code="cut-short")
            )
        elif delimited.has_number(row) and fits and not (is_summary or is_prose):
            self._rows.append([*row, *[""] * width][:width])
            self._lines.append(line)
        elif any(character.isdigit() for cell in row for character in cell):
            sample = self._layout.delimiter.join(row)[:200]
            wider = f"rows with more cells than the header's {width}" if delimited.is_wider(row, width) else None
            message = wider or "lines that are not rows of the table"
            self._builder.add_stray(Notice("dropped", message, line, sample=sample, code="stray-lines"))

    def _drop_cut_value(self) -> None:
        """Without a line end, a last number with fewer decimals than its column always has is not whole."""
        if self._ends_in_line and len(self._rows) > 2:
            *earlier, last = (len(re.split("[.,]", row[-1] + ".")[1]) for row in self._rows)
            if len(set(earlier)) == 1 and last < earlier[0]:
                self._rows[-1][-1] = ""
                self._builder.notices.append(
                    Notice("damaged", "the file is cut short inside a number", self._lines[-1], code="cut-short")
                )

    def _flush(self) -> None:
        rows = self._rows
        if self._layout.delimiter != "," or '"' in self._source.head_lines:
            self._decimal_commas = self._decimal_commas or delimited.has_decimal_commas(
                self.header, rows, self._source.location
            )
        if self._decimal_commas:
            rows = [list(map(delimited.with_decimal_point, row)) for row in rows]
        self._builder.add_cells(self.header, rows, self._lines)
        self._rows, self._lines = [], []


def _distinct(header: Iterable[str]) -> list[str]:
    """Column names without padding, each of its own. Only a first column, an index, may go unnamed."""
    counts: dict[str, int] = defaultdict(int)
    names = []
    for index, cell in enumerate(header):
        name = cell.strip().lstrip("#\ufeff ").removesuffix(":") or (f"column_{index + 1}" if index else "")
        counts[name] += 1
        names.append(name if counts[name] == 1 else f"{name}_{counts[name]}")
    while len(names) > 1 and names[-1] == f"column_{len(names)}":
        names.pop()
    return names


def _split_of_file(stem: str, header: list[str]) -> str | None:
    """`test_error.tsv` holds test values. `train_log.csv` says less: such a file often has validation columns too."""
    split = split_in(stem)
    own = any(split_in(name) for name in header)
    return (
        None if own or (split == "train" and "learn" not in stem) or len(vocabulary.key(stem).split("_")) > 2 else split
    )


def _read_settings_cells(table: Table) -> None:
    """Older Ray prints a whole config, as a Python literal, into a cell of every row."""
    import ast

    for name in [name for name, column in table.words.items() if str(column.values[0]).startswith("{")]:
        column = table.words.pop(name)
        if not vocabulary.SETTINGS.fullmatch(name):
            table.notices.append(
                Notice("dropped", f"the nested values in {name}", count=len(column.rows), code="nested-values")
            )
            continue
        with suppress(*MALFORMED, SyntaxError, MemoryError), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the parser warns of an unknown escape, as in a Windows path
            literal = re.sub(r"<[^<>]*>", "None", column.values[0][:100_000])
            settings = json.loads(json.dumps(ast.literal_eval(literal), default=str))
            table.params += [Param(*item) for item in flatten(settings).items()]
