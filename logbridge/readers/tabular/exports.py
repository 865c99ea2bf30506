"""The tables that trackers and logbridge export, whose names and steps are final."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from logbridge.model.notices import Notice
from logbridge.model.observations import Observations
from logbridge.model.options import ReadOptions
from logbridge.model.run import Run
from logbridge.readers.tabular.columns import Column, Table
from logbridge.readers.tabular.dialects import Dialect
from logbridge.readers.tabular.observing import Context, observe_table
from logbridge.readers.tabular.vocabulary import key, named
from logbridge.sources.layout import DOWNLOAD_NAME

TENSORBOARD_COLUMNS = ["wall_time", "step", "value"]
_WANDB_BAND = ("__MIN", "__MAX")


def observe_export(
    table: Table, header: list[str], stem: str, options: ReadOptions
) -> Iterator[Observations | Run] | None:
    """The runs of a table that TensorBoard, a W&B chart or logbridge exported; None for any other table."""
    if [key(name) for name in header] == TENSORBOARD_COLUMNS:
        return _tensorboard(table, stem, options)
    if {"run", "step", "time", "name", "value"} <= set(map(key, header)):  # logbridge's own, after a spreadsheet
        return observe_table(table, options, Context(dialect=Dialect("logbridge", step="step", final=True)))
    if len(header) > 1 and all(" - " in name for name in header[1:]) and header[0] in table.numbers:
        return _wandb(table, header[0], options)
    return None


def _tensorboard(table: Table, stem: str, options: ReadOptions) -> Iterator[Observations | Run]:
    """The file's name is all that tells the run and the tag."""
    match = DOWNLOAD_NAME.fullmatch(stem)
    run, tag = (match[1].strip("."), match[2]) if match else ("", "value" if stem == "stdin" else stem)
    for name in named(table.numbers, "value"):
        table.numbers[f"{tag}_value" if key(tag) in TENSORBOARD_COLUMNS[:2] else tag] = table.numbers.pop(name)
    return observe_table(table, options, Context(run, dialect=Dialect("TensorBoard", step="step", final=True)))


def _wandb(table: Table, axis: str, options: ReadOptions) -> Iterator[Observations | Run]:
    """Columns are named `<run> - <key>`, beside the chart's horizontal axis."""
    runs: dict[str, dict[str, Column]] = defaultdict(dict)
    for name, column in table.numbers.items():
        if name != axis and not name.endswith(_WANDB_BAND):
            run, _, curve = name.partition(" - ")
            runs[run][curve] = column
    along = table.numbers[axis]
    whole = not (along.values % 1).any() and "time" not in key(axis).split("_")
    for run, columns in runs.items():
        notices = list(table.notices)
        if whole:
            columns["_step"] = along
        elif "_step" not in columns:
            columns["_step"] = Column(along.rows, np.arange(len(along.rows), dtype=np.float64))
            notices.append(
                Notice(
                    "guessed", f"the chart's axis is {axis}, so its rows are numbered as steps", code="numbered-rows"
                )
            )
        context = Context(run, dialect=Dialect("W&B chart", step="_step", final=True))
        for found in observe_table(Table(table.size, columns, {}, table.lines, notices=notices), options, context):
            if whole and isinstance(found, Run):
                found.step_from = axis
            yield found
