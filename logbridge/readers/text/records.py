"""Names what a line alone leaves open: its rank, the class that it is about, a value with no name, a table's cells."""

from dataclasses import replace
from itertools import takewhile

import numpy as np

from logbridge.knowledge import vocabulary
from logbridge.knowledge.vocabulary import counter_word
from logbridge.model.observations import Field, Records
from logbridge.model.series import Floats, Ints, Sharing
from logbridge.readers.text.kinds import groups
from logbridge.readers.text.scan import Scan
from logbridge.readers.text.tables import CLOCK_CELL, TableLine, column_names, is_per_class

_MOST_LONE_VALUES = 4
_FEWEST_BARE_LISTS = 5
_HEADER_REACH = 12  # positions from a header down to its first row
_LIST_REACH = 400  # the same, for the row of one class among many
_RULED_REACH = 4  # the same, with no more than a rule between
_CLOCKS = ("time", "timestamp", "ts", "wall_time")
_UNIX_TIMES = (1.3e9, 2.2e9)  # the years 2011 to 2039
_Header = tuple[list[str], Ints]


def records_of(scan: Scan, headers: dict[str, Ints]) -> list[Records]:
    found: list[Records] = []
    shared = Sharing()
    for kind in scan.kinds.values():
        row = kind.statement.row
        fitting = _headers_over(row, headers) if row else []
        labelled = list(kind.records())
        for field in (field for records in labelled for field in records.fields if not field.decimal):
            field.values = shared(field.values)
        by_class = sum(one.lead.lower() not in vocabulary.SPLITS for one in labelled) > len(labelled) / 2
        for records in map(_unround_steps, map(_unsign_spreads, labelled)):
            found += (
                _name_cells(records, row, fitting, by_class)
                if row
                else [_name_lone_values(_take_rank(_take_time(records)))]
            )
    return found


def above_rows(headers: dict[str, Ints], records: list[Records]) -> set[int]:
    """The positions of headers with numbers right under them. `| step | loss |` is then no setting."""
    piped = [positions for text, positions in headers.items() if "|" in text]
    if not piped:
        return set()
    rows = np.sort(np.concatenate([[2**62], *(one.positions for one in records if len(one.fields) > 1)]))
    positions = np.concatenate(piped)
    return set(positions[rows[np.searchsorted(rows, positions)] - positions <= _RULED_REACH].tolist())


def _is_small_index(values: Floats) -> bool:
    return bool(((values >= 0) & (values < 4096) & (values == np.round(values))).all())


def _without(records: Records, field: Field) -> Records:
    return replace(records, fields=[other for other in records.fields if other is not field])


def _unsign_spreads(records: Records) -> Records:
    """The minus of `0.7+-0.01` is no sign."""
    for field in records.fields:
        if field.name.endswith(" std"):
            field.values = np.abs(field.values)
    return records


def _unround_steps(records: Records) -> Records:
    """The steps `600, 800, 1K, 1K, 1K` keep their stride, if that rounds to every one as printed."""
    for field in records.fields:
        if counter_word(field.name) in vocabulary.STEPS and len(field.values) > 2 and field.values[-1] % 1000 == 0:
            even = field.values[0] + (field.values[1] - field.values[0]) * np.arange(len(field.values))
            if even[1] > even[0] and np.array_equal(np.where(even < 1000, even, even.round(-3)), field.values):
                field.values = even
    return records


def _take_rank(records: Records) -> Records:
    """Finds a rank that is printed among the values."""
    for field in records.fields:
        if field.name.lower().removeprefix("local").strip(" _") in vocabulary.RANKS and _is_small_index(field.values):
            return replace(_without(records, field), ranks=field.values)
    return records


def _take_time(records: Records) -> Records:
    """Finds a Unix time that opens the line, or is named as one among its values."""
    for at, field in enumerate(records.fields if len(records.fields) > 1 else ()):
        is_named = field.name.lower().strip("_") in _CLOCKS if field.name else at == 0
        if is_named and ((field.values > _UNIX_TIMES[0]) & (field.values < _UNIX_TIMES[1])).all():
            return replace(_without(records, field), times=field.values)
    return records


def _name_lone_values(records: Records) -> Records:
    """`Epoch 3: 0.52` and `Epoch 3: 912 / 1000` measure something, though they do not say what."""
    values = [field for field in records.fields if not counter_word(field.name)]
    is_counted = 0 < len(values) < len(records.fields) and not records.bar
    if is_counted and any(field.name for field in values):  # `Epoch 3: 0.52, time 12s`
        values = list(takewhile(lambda field: not field.name and field.total is None, values))
        is_counted = bool(counter_word(records.fields[0].name))
    if not is_counted or len(values) > _MOST_LONE_VALUES:
        return records
    once_each = len(records.positions) > 2 and np.diff(records.fields[0].values).all()
    for field in values:
        if field.total is None and (field.values % 1).any():
            field.name = "value"
        elif field.total is not None and once_each and len(np.unique(np.diff(field.values))) > len(field.values) / 2:
            field.name, field.total, field.decimal = "value", None, True
    return records


def _under(records: Records, group: str) -> Records:
    for field in records.fields:
        if field.name and not counter_word(field.name):
            field.name, field.loose = f"{group}/{field.name}", True
    return records


def _headers_over(row: TableLine, headers: dict[str, Ints]) -> list[_Header]:
    """A name for each cell. A list has one name for all its items, unless the header names each."""
    fitting = _headers_of(len(row.cells), headers)
    if not row.lists and all(row.cells) and len(row.cells) > 1:
        row = replace(row, lists=((0, len(row.cells)),))
        headers = {text: positions for text, positions in headers.items() if is_per_class(text)}
    if not row.lists:
        return fitting
    whole = [(row.spread(names), positions) for names, positions in _headers_of(row.width, headers)]
    return fitting + whole


def _headers_of(width: int, headers: dict[str, Ints]) -> list[_Header]:
    """Those with so many columns. One may run over two lines."""
    fitting = [(names, positions) for text, positions in headers.items() if (names := column_names(text, width))]
    above = {positions[0] + 2: names for names, positions in fitting}
    return [
        (
            [" ".join(words).strip() for words in zip(above.get(positions[0], [""] * width), names, strict=True)],
            positions,
        )
        for names, positions in fitting
    ]


def _name_cells(records: Records, row: TableLine, headers: list[_Header], by_class: bool) -> list[Records]:
    """Each row takes its names from the latest header that tops such rows."""
    if records.bar and records.fields[0].total is not None:  # `49/100` is no class, though its own header was lost
        counted = [header for header in headers if counter_word(header[0][0])]
        headers = [(counted[0][0], np.append(-1, counted[0][1])), *counted[1:]] if counted else headers
    headers = [([""] * len(row.cells), np.array([-2])), *(header for header in headers if _tops(header, records))]
    positions = np.concatenate([positions for _, positions in headers])
    order = np.argsort(positions)
    owners = np.repeat(np.arange(len(headers)), [len(positions) for _, positions in headers])[order]
    owner = owners[np.searchsorted(positions[order], records.positions) - 1]
    if row.lists and row.width == 1:  # a lone list belongs only to the heading right above it
        latest = positions[order][np.searchsorted(positions[order], records.positions) - 1]
        owner[records.positions - latest > _RULED_REACH] = 0
    return [_name_by_header(records.take(rows), row, headers[owner[rows][0]][0], by_class) for rows in groups([owner])]


def _tops(header: _Header, records: Records) -> bool:
    """Whether some rows stand right under a header. Bars may come between, if it plainly names epochs and results."""
    names, positions = header
    if records.lead and counter_word(names[0]) and records.lead.lower() == "all":
        return False
    if counter_word(names[0]) and any(map(vocabulary.is_result, names)):
        return True
    below = np.append(records.positions, 2**62)[np.searchsorted(records.positions, positions)]
    return bool((below - positions <= (_LIST_REACH if records.lead else _HEADER_REACH)).any())


def _name_bare_list(records: Records) -> None:
    """`[2.5, 1.5, 200, 0.0003]` is a line of training if one of its numbers counts upwards."""
    wholes = [field for field in records.fields if not (field.values % 1).any()]
    steps = [field for field in wholes if (np.diff(field.values) > 0).all()]
    if len(steps) == 1 and len(records.positions) >= _FEWEST_BARE_LISTS:
        for at, field in enumerate(records.fields):
            field.name, field.decimal = ("step", False) if field is steps[0] else (f"value_{at}", True)


def _name_by_header(records: Records, row: TableLine, names: list[str], by_class: bool) -> Records:
    """Among the rows of other classes, `train` is the vehicle."""
    cell_names = [name.strip("#") for name, cell in zip(names, row.cells, strict=True) if cell]
    for field, name in zip(records.fields, cell_names, strict=False):  # a bar's own fields come after the cells
        field.name = name if field.name != CLOCK_CELL else f"{name} s" if vocabulary.is_elapsed(name) else "eta"
    if row.lists and not any(names):
        _name_bare_list(records)
    label, records.lead = records.lead, ""
    if label.lower() in vocabulary.SPLITS and not by_class:
        if not any(names) and len(records.fields) == 2 and (records.fields[1].values % 1).any():  # `20 train 0.52`
            records.fields[1].name = "value"
        return replace(records, split=vocabulary.SPLITS[label.lower()])
    return records if label.lower() in ("", "all", "overall", "total") else _under(records, label)
