"""Tables parted by spaces, pipes or box lines: which lines are rows, and what a header calls their cells."""

import re
from dataclasses import dataclass, replace
from itertools import accumulate

from logbridge.knowledge.vocabulary import SPLITS, counter_word, is_result, is_score
from logbridge.readers.text.notation import NUMBER, plain, regex
from logbridge.readers.text.values import Slot, clock, counted, single

CLOCK_CELL = "h:m:s"
_CELL = regex(
    r"[\[(]?(?:(?P<clock>№:№(?::§)?)|(?P<number>§)(?: ?/ ?(?P<total>№))?(?: ?[%*]|[A-Za-z]{1,3})?)[\])]?[:,*]?"
)
_LIST = regex(r"[\[(](?![№, ]*[\])]) *§[.%]?(?:[,; ]+§[.%]?){1,31},? *[\])]")
_JOINT = "\x04"  # holds a list's items together
_EMPTY = regex(r"[-–—+*?✓]*|\[\]|(?i:n/?a|none|null|no log|#na#|true|false)")
_PER_CLASS = regex(r"(?i)(?:\b|_)(?:per|class|category|label)(?:es|wise)?(?:\b|_).*[:=] *$")
_CALL = regex(r"\w\.\w+\(")  # a traceback's `return model.fit(x)` names no columns
_FLAGS = ("cp", "best", "saved", "note", "status")  # columns that are often left blank
_REMARK = regex(r"(?<=[§%]) +\(§[a-z%]{0,3}\)$")
_SEVERAL_VALUES = regex(r"§[a-z%]{0,3}(?: +§[a-z%]{0,3})+")
_SPACED_RATIO = regex(r"(?<=§) ?/ *(?=§)")


@dataclass(frozen=True)
class TableLine:
    """A line of bare values. A cell is a slot with no name yet, or None where it holds no number."""

    cells: tuple[Slot | None, ...]
    label: str
    lists: tuple[tuple[int, int], ...] = ()
    """Where each bracketed list starts among the cells, and its length."""

    @property
    def width(self) -> int:
        """In columns, of which a list fills one."""
        return len(self.cells) - sum(length - 1 for _, length in self.lists)

    def spread(self, names: list[str]) -> list[str]:
        """A name for each cell, from a name for each column."""
        names = list(names)
        for start, length in self.lists:
            names[start : start + 1] = [f"{names[start]}_{at}" for at in range(length)]
        return names


def row_of(text: str) -> TableLine | None:
    text = _LIST.sub(lambda items: _JOINT.join(NUMBER.findall(items[0])), text)
    columns = _piped_values(text) or _SPACED_RATIO.sub("/", text).replace(",", " ").split()
    row = _row_of([cell for column in columns for cell in column.split(_JOINT)], "|" in text)
    if not row or _JOINT not in text:
        return row
    lengths = [column.count(_JOINT) + 1 for column in columns]
    starts = accumulate(lengths, initial=len(row.cells) - sum(lengths))  # a label of several words is one cell
    return replace(row, lists=tuple(pair for pair in zip(starts, lengths, strict=False) if pair[1] > 1))


def _row_of(cells: list[str], is_piped: bool) -> TableLine | None:
    slots = tuple(_slot(cell) for cell in cells)
    labels = [at for at, cell in enumerate(cells) if not slots[at] and not _EMPTY.fullmatch(cell)]
    values = sum(slot is not None for slot in slots)
    if any(NUMBER.search(cells[at]) or cells[at][-1] in ":=" for at in labels) or not values:
        return None
    if values == 1 and len(cells) > 1:
        return None
    if len(labels) > 1 and any(slots[labels[0] : labels[-1]]):
        return None
    label = " ".join(cells[at] for at in labels)
    if is_piped or label.lower() in SPLITS or not labels:
        return TableLine(slots, label)
    opens_row = (
        labels == list(range(len(labels)))
        and len(labels) <= 3
        and not any(is_result(plain(word)) or counter_word(word) for word in label.split())
    )
    return TableLine((None, *slots[len(labels) :]), label) if opens_row else None


def _split_at_pipes(text: str) -> list[str]:
    return [cell.strip() for cell in text.strip().strip("|").split("|")] if "|" in text else []


def _piped_values(text: str) -> list[str]:
    """Pipes may part groups of columns, and a remark in brackets may follow a value."""
    cells = [_REMARK.sub("", cell) for cell in _split_at_pipes(text)]
    return [value for cell in cells for value in (cell.split() if _SEVERAL_VALUES.fullmatch(cell) else [cell])]


def _slot(cell: str) -> Slot | None:
    match = _CELL.fullmatch(cell)
    if not match:
        return None
    if match["clock"]:
        return clock(CLOCK_CELL, NUMBER.findall(cell))
    return counted("", match["number"], match["total"]) if match["total"] else single("", match["number"])


def is_per_class(text: str) -> bool:
    """Whether a line is one name for all the numbers under it, as `Dice per organ:` is."""
    return len(text) < 60 and _PER_CLASS.search(text) is not None


def names_columns(text: str) -> bool:
    """Whether the numbers on a line are part of its names, as in `| AP 50:95 | AR | F1 |`."""
    cells = _split_at_pipes(text)
    named = [cell for cell in cells if is_score(plain(cell)) and not NUMBER.search(cell) and ":" not in cell]
    return len(named) > 2 and not regex("(?!№)§").search(text)


def is_header(text: str) -> bool:
    """Whether a line with no values could name the columns of a table of training."""
    if "|" in text and all(name.lower() in SPLITS for name in _split_at_pipes(text)[-2:]):
        return True
    if is_per_class(text):
        return True
    if len(text) >= 400 or _CALL.search(text):
        return False
    return any(is_score(name) or (len(name) > 2 and counter_word(name)) for name in re.split(r"[\s|,]+", plain(text)))


def column_names(header: str, count: int) -> list[str] | None:
    """The header's names, if it can be read as that many."""
    is_name = header.rstrip().endswith(":") and len(header.split()) <= 2  # `Class IoU:` is one
    is_name |= is_per_class(header)
    header = re.sub(r"^\[(\w+)\] ", r"\1 ", header.strip(" :=")) if count == 1 else header.strip(" :")
    if header.startswith("#") and (names := column_names(header.lstrip("# \t"), count)) and names[0] != "class":
        return names  # a comment sign, as numpy and gnuplot write
    if header.endswith(" \\"):  # pandas wraps a wide frame so, and leaves its index unnamed
        header = f"index  {header[:-1].strip()}"
    unpiped = header.replace("|", "  ").strip()
    readings = [_split_at_pipes(header), re.split(r" {2,}|\s*[\t,]\s*", unpiped)]
    readings += [] if is_name else [unpiped.split(), _join_splits(unpiped)]
    for names in readings:
        if len(names) == count:
            return _ungrouped(names)
    for names in filter(None, readings):
        if len(names) == count - 1 > 1 and all(is_score(name) or name.lower() in SPLITS for name in names[:2]):
            return ["class", *names]  # nothing stands over the rows' labels
        if len(filled := [name for name in names if name.lower() not in _FLAGS]) == count:
            return filled
    return None


def _ungrouped(names: list[str]) -> list[str]:
    """In `Box(P R) Mask(P R)`, a name that has come before takes its group's: `Box P`, `R`, `Mask P`, `Mask R`."""
    found: list[str] = []
    group = ""
    for name in names:
        if name.count("(") != name.count(")"):
            group, name = name.rpartition("(")[0] or group, name.replace("(", " ").strip(")")
        found.append(f"{group} {name}" if group and name in found else name)
    return found


def _join_splits(header: str) -> list[str]:
    """`Epoch Train Loss Val Loss` has three columns."""
    return re.findall(rf"(?i)(?:(?:{'|'.join(SPLITS)}) )?\S+", header)
