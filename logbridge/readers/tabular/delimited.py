"""Finds the table in a delimited file: its separator, its header and how it writes numbers."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, takewhile

from logbridge.knowledge.regexes import lazy
from logbridge.model.errors import SourceError
from logbridge.readers.tabular import cells, vocabulary
from logbridge.readers.tabular.dialects import HEADERLESS

_SAMPLE_ROWS = 200
_TITLE_ROWS = 12
_PROSE_LINES = 4
_FEWEST_ACROSS = 9  # fewer values beside a name may be the scores of folds or of models
_OPENS_WITH_NUMBER = lazy(r"\s*[-+]?\.?\d")
_COMMA_NUMBER = lazy(r"[-+]?(\d{1,3}([.\s]\d{3})+|\d*),\d+([eE][-+]?\d+)? ?%?")
_THOUSANDS = lazy(r"[-+]?[1-9]\d{0,2}(,\d{3})+")
_POINT_NUMBER = lazy(r"[-+]?(\d[\d,]*)?\.\d+([eE][-+]?\d+)? ?%?")
_DOTTED_THOUSANDS = lazy(r"[-+]?[1-9]\d{0,2}(\.\d{3})+")
# A console line such as `epoch: 1, loss: 0.5` has its values in the cells that would be names.
_HAS_VALUE = lazy(
    r"""
    (?<!^Unnamed)                # `Unnamed: 0` is a name that pandas gives
    (?: (?<!\d)[:=] | [:=]\s )   # `loss:0.5` and `top1: 0.5`, but not the range in `mAP_0.5:0.95`
    \s* [-+]?\.?\d[\d.e+-]* $
    | \s\d+\.\d+ $               # `loss 0.5`
    """,
    re.VERBOSE,
)
_COMMENT = lazy(r"\s*#(?!\d|N/A)")
_NAME_GAPS = [re.compile(gap) for gap in (r"\s*[,;|\t]\s*", r"\s{2,}", r"\s+")]

csv.field_size_limit(2**27)


@dataclass(frozen=True)
class Layout:
    delimiter: str
    header: tuple[str, ...]
    start: int
    """How many rows come before the first with values."""
    clean: bool = True
    """Whether nothing but the table, and a title, is in the file's head."""
    across: bool = False
    """Whether each curve is a row, with its name in the first cell."""


def split_rows(lines: Iterable[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's cells, with the number of its last line."""
    if delimiter == " ":
        yield from enumerate((line.split() for line in lines), 1)
        return
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        yield reader.line_num, row


def plain_lines(lines: Iterable[str]) -> Iterator[str]:
    """Lines that the csv module takes, whichever way they end."""
    for line in lines:
        if "\r" in line or "\0" in line:
            yield from (part + "\n" for part in line.replace("\0", "").strip("\r\n").split("\r"))
        else:
            yield line


@lru_cache(maxsize=1)
def find_layout(head: str, file_name: str) -> Layout | None:
    """The layout of a file that is one table, else None: a console log with a table in it is not."""
    lines = list(islice(plain_lines(line + "\n" for line in head.split("\n")), _SAMPLE_ROWS))
    if len(head) > 30_000 and len(lines) > 2:
        del lines[-1]  # may be cut
    for pattern, names in HEADERLESS.items():
        if pattern.fullmatch(lines[0].rstrip()):
            return Layout(" ", tuple(names.split()), 0)
    if across := _across(lines):
        return across
    found = [_under_header(lines, delimiter) for delimiter in "\t;," if any(delimiter in line for line in lines)]
    layouts = [layout for layout in found if layout]
    layout = max(layouts, key=lambda layout: len(layout.header), default=None)
    if layout and not is_comment(list(layout.header)):
        return layout
    return _under_comment(lines) or layout or _one_curve(lines, file_name) or _nameless(lines)


def _across(lines: list[str]) -> Layout | None:
    """A curve a row: `loss,0.9,0.7,…` above `val_loss,1.1,0.8,…`."""
    delimiter = max(",;\t", key=lines[0].count)
    rows = [row for _, row in split_rows(lines, delimiter) if row]
    names = tuple(row[0].strip() for row in rows)
    if not rows or len(set(names)) < len(names) or not all(map(_is_name, names)):
        return None
    is_long = len(rows[0]) > _FEWEST_ACROSS and vocabulary.names_metric(names[0])
    is_counted = vocabulary.is_counter(names[0]) and any(map(vocabulary.names_metric, names))
    # The last cell may be cut.
    if (is_long or is_counted) and all(len(row) > 2 and _is_numbers(row[1:-1]) for row in rows):
        return Layout(delimiter, names, 0, clean=False, across=True)
    return None


def _nameless(lines: list[str]) -> Layout | None:
    rows = [line.strip() for line in lines if line.strip()]
    numeric = rows and all(cells.number(cell) is not None for row in rows for cell in re.split(r"[,;\s]+", row))
    return Layout(",", (), 0, clean=False) if numeric else None


def is_header(row: list[str]) -> bool:
    names = [cell for cell in row if cell.strip()]
    return len(names) > 1 and all(map(_is_name, names))


def _is_name(cell: str) -> bool:
    return cells.number(cell.strip()) is None and not _HAS_VALUE.search(cell.strip())


def _is_header_of(header: list[str], row: list[str]) -> bool:
    """Names such as `mAP 0.5` and `recall@k=5` hold numbers. Bare numbers below show that they are names."""
    is_above_numbers = _is_name(header[0]) and len(header) == len(row) and _is_numbers(row)
    return is_above_numbers and any(map(vocabulary.is_counter, header)) and any(map(vocabulary.names_metric, header))


def _is_numbers(row: list[str]) -> bool:
    return has_number(row) and all(has_number([cell]) or cell.strip() in cells.MISSING for cell in row)


def has_number(row: list[str]) -> bool:
    return any(cells.number(cell.strip()) is not None or _COMMA_NUMBER.fullmatch(cell.strip()) for cell in row)


def is_comment(row: list[str]) -> bool:
    """`# resumed, 3` is a comment, and `#3,0.5` is a numbered row."""
    return _COMMENT.match(row[0]) is not None


def is_wider(row: list[str], width: int) -> bool:
    """Whether a row is one of numbers that has more cells than the header, as a later job may append."""
    filled = [cell for cell in row if cell.strip()]
    return bool("".join(row[width:]).strip()) and 3 * sum(has_number([cell]) for cell in filled) >= 2 * len(filled)


def _under_comment(lines: list[str]) -> Layout | None:
    """Numbers under comments, one of which names them, as `numpy.savetxt` writes: `# step loss`."""
    plain = [(index, line) for index, line in enumerate(lines) if line.strip()[:1] not in ("", "#")]
    prose = [line for _, line in plain if not _OPENS_WITH_NUMBER.match(line)]
    numbered = {index: line for index, line in plain if _OPENS_WITH_NUMBER.match(line)}
    start, values = min(numbered, default=0), list(numbered.values())
    comments = [line for line in lines[:start] if line.lstrip().startswith("#")]
    if not comments or len(prose) > _PROSE_LINES or any(re.search(r"\d\.\d", line) for line in prose):
        return None
    delimiter = next((one for one in ",;" if one in values[0] and "." in values[0]), " ")
    rows = [row for _, row in split_rows(values, delimiter)]
    # The last row may be cut inside a number.
    if not all(has_number([cell]) or cell in cells.MISSING for row in rows[:-1] or rows for cell in row):
        return None
    for comment in reversed(comments):
        for gap in _NAME_GAPS:
            names = gap.split(comment.strip().lstrip("# \t"))
            if len(names) == len(rows[0]) and is_header(names):
                return Layout(delimiter, tuple(names), start)
    return None


def _under_header(lines: list[str], delimiter: str) -> Layout | None:
    rows = [row for _, row in split_rows(lines, delimiter)]
    filled = [index for index, row in enumerate(rows) if "".join(row).strip()]
    remarks = {index for index in filled if is_comment(rows[index])}
    comments = sum(1 for _ in takewhile(remarks.__contains__, filled))
    for title, index in enumerate(filled[: comments + _TITLE_ROWS]):
        header, below = rows[index], filled[title + 1 :]
        body = [rows[place] for place in below[:1]]
        if is_comment(header) and any(is_header(row) and len(row) >= len(header) for row in body):
            continue
        body = [rows[place] for place in below if place not in remarks]
        is_named = is_header(header) or any(_is_header_of(header, row) for row in body[:1])
        if not is_named or any(_share_prefix(header[0], row[0]) for row in body[:1]):
            continue
        body[1:] = [row for row in body[1:] if row != header]
        if len(filled) == 1 and any(map(vocabulary.names_metric, header)):
            return Layout(delimiter, tuple(header), index + 1, clean=False)
        # A row of units may follow the header, and a title may look like one.
        speaks = [sum(map(vocabulary.names_metric, row[:_SAMPLE_ROWS])) for row in (header, *body[:1])]
        if not any(
            map(has_number, body[: 2 if speaks[0] > speaks[-1] and [len(header)] == list(map(len, body[:1])) else 1])
        ):
            continue
        widest = max(len(row) for row in body if is_header(row)) if any(map(is_header, body)) else 0
        width = max(len(header), widest)
        if _fits(body[0], width):
            body = [row for row in body if not is_wider(row, width)]
        fits = Counter(_fits(row, width) for row in body)
        strays = sum(bool(re.search(r"\d\.\d", "".join(row))) for row in body if not _fits(row, width))
        if fits[True] >= 9 * (fits[False] - 2) and fits[True] > 2 * strays and strays <= 2:
            return Layout(delimiter, tuple(header), index + 1, clean=not title and not fits[False])
    return None


def _share_prefix(heading: str, cell: str) -> bool:
    """Whether a logger put its time or name before both lines, which makes them the text reader's."""
    first, second = (re.sub(r"\d", "", text.strip()).partition(" ")[:2] for text in (heading, cell))
    return first == second and bool(first[1])


def _fits(row: list[str], width: int) -> bool:
    return len(row) > 1 and not "".join(row[width:]).strip() and (has_number(row) or is_header(row))


def _one_curve(lines: list[str], file_name: str) -> Layout | None:
    """A column of numbers, perhaps after their steps, named by its first line or by the file."""
    start = next((index for index, line in enumerate(lines) if line.strip()), 0)
    name = file_name.rpartition(".")[0] or file_name
    if not has_number(re.split(r"[,;\s]+", lines[start].strip())):
        name, start = lines[start].strip().strip('"'), start + 1
    if not vocabulary.names_metric(name) or len(name) > 60:
        return None
    for delimiter in " ,;":
        rows = [row for _, row in split_rows(lines[start:], delimiter) if row]
        if len(rows) > 1 and all(cells.number(cell.strip()) is not None for row in rows for cell in row):
            widths = set(map(len, rows))
            if widths == {1} or (widths == {2} and all((cells.number(row[0].strip()) or 0) % 1 == 0 for row in rows)):
                return Layout(delimiter, ("step", name)[-widths.pop() :], start, clean=False)
    return None


def has_decimal_commas(header: list[str], rows: list[list[str]], location: str) -> bool:
    """Whether `1,234` is a little over one. Raises `SourceError` where the table does not tell."""
    sample = [(name, cell.strip()) for row in rows[:_SAMPLE_ROWS] for name, cell in zip(header, row, strict=False)]
    commas = [(name, cell) for name, cell in sample if "," in cell and _COMMA_NUMBER.fullmatch(cell)]
    if any(not _THOUSANDS.fullmatch(cell) for _, cell in commas):
        return True
    unsure = [(name, cell) for name, cell in commas if cell.count(",") == 1 and vocabulary.names_metric(name)]
    if unsure and not any(_POINT_NUMBER.fullmatch(cell) for _, cell in sample):
        name, cell = unsure[0]
        raise SourceError(
            f"{location}: {cell} in the column {name} may have a decimal comma or a thousands comma;"
            " save the table with decimal points"
        )
    return False


def with_decimal_point(cell: str) -> str:
    cell = cell.strip()
    if _COMMA_NUMBER.fullmatch(cell) or _DOTTED_THOUSANDS.fullmatch(cell):
        return cell.replace(".", "").replace(",", ".")
    return cell
