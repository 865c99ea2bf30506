"""Adds points to the `.wandb` file of a running run.

A step has one row, and `wandb sync` would renumber a second. So the rows from the first new step on are written again.
"""

import json
import os
from typing import BinaryIO

from logbridge.codecs.wandb import BLOCK_BYTES, framed, read_records, record_type, records_after
from logbridge.model.run import Run
from logbridge.writers.wandb.history import history_records, row_times
from logbridge.writers.wandb.media import WandbMedia
from logbridge.writers.wandb.records import summary_record, unreserved


def append_rows(file: BinaryIO, recent: Run, first: int) -> bool:
    """`recent` has every point from step `first` on, but no media, so rows that may hold some are left alone."""
    about = json.loads(record_type().FromString(next(read_records(file))).run.logbridge)
    keys, shift, start = {name: key for key, name in about["curves"].items()}, about["step_shift"], about["start_time"]
    series = {keys.get(name, name): curve for name, curve in recent.series.items()}
    is_misnamed = len(series) < len(recent.series) or any(unreserved(key) != key for key in series)
    if is_misnamed or "media" in about or first + shift < 0 or (offset := _offset_of_row(file, first + shift)) is None:
        return False
    later = {key: curve.take(curve.steps >= first) for key, curve in series.items() if curve.steps[-1] >= first}
    steps, times = row_times(Run(series=later))
    summary = summary_record(
        series, {"_step": int(steps[-1]) + shift, "_timestamp": times[-1]}, max(0, times[-1] - start)
    )
    rows = history_records(later, steps, times, start, shift, WandbMedia(Run(), set()))
    file.seek(offset)
    file.write(b"".join(framed([*rows, summary], offset)))
    file.truncate()
    return True


def _offset_of_row(file: BinaryIO, step: int) -> int | None:
    """Of the first row from that step on, or else of the summary. None if anything else follows it."""
    size, blocks, parse = file.seek(0, os.SEEK_END), 1, record_type().FromString
    while True:
        start = file.seek(max(0, size // BLOCK_BYTES - blocks) * BLOCK_BYTES)
        found = None
        for offset, data in reversed([*records_after(file.read(), start)]):
            record = parse(data)
            if not (record.HasField("summary") or (record.HasField("history") and record.history.step.num >= step)):
                return found
            found = offset
        if not start:
            return None
        blocks *= 4
