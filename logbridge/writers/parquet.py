"""Three tables, `runs`, `params` and `points`. Each is a folder with one Parquet file for each run."""

import io
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from logbridge.knowledge.shell import command_line
from logbridge.model.errors import DestinationError
from logbridge.model.events import SCHEMA, strict
from logbridge.model.extras import imported
from logbridge.model.notices import Notice
from logbridge.model.run import Run
from logbridge.model.series import times_or_nan
from logbridge.writers.base import Attachment, Stored
from logbridge.writers.folder import Files, FolderWriter
from logbridge.writers.placement import safe_name

_FACTS = {"status": "string", "start_time": "float64", "end_time": "float64"}
_FACTS |= {"source": "string", "step_from": "string", "group": "string"}
_RUNS = _FACTS | {"tags": "string", "notes": "string"}
_PARAMS = {"name": "string", "value": "string", "number": "float64"}
_POINTS = {"name": "string", "step": "int64", "value": "float64", "time": "float64", "line": "int64"}
_ROWS_AT_ONCE = 2**18


class ParquetWriter(FolderWriter):
    """A run's file of points also has the rest of the run in its metadata, so that it reads back alone."""

    description = "Parquet tables of runs, params and points, for pandas and DuckDB"
    kind = "parquet"
    suffix = ".parquet"
    attachments_folder = "attachments/"  # there are none, and the other tables are not to be taken for them
    needs_times = False
    takes_attachments = False

    @property
    def root(self) -> Path:
        return self.options.out or Path("parquet")

    def check(self) -> None:
        imported("pyarrow.parquet", "writing Parquet", DestinationError)
        super().check()

    def place(self, run: Run, mark: dict[str, str]) -> str:
        # Readers take a subfolder such as `lr=0.1` for a column, and skip a file that begins with `_`.
        return f"points/{safe_name(run.name.replace('/', '_')).lstrip('_.') or 'run'}"

    def path_at(self, place: str, inner: str) -> str:
        return f"{inner.partition('/')[0]}/{place.rpartition('/')[2]}" if inner else place

    def files(self, run: Run, mark: dict[str, str], attachments: list[Attachment], notices: list[Notice]) -> Files:
        facts = {name: getattr(run, name) for name in _FACTS}
        notes = [asdict(note) for note in run.notes]
        about = {name: [value] for name, value in facts.items()} | {"tags": [_text(run.tags)], "notes": [_text(notes)]}
        values = run.params.values()
        params = {"name": [*run.params], "value": [*map(_text, values)], "number": [*map(_number, values)]}
        whole = {"schema": SCHEMA, "id": run.id, "name": run.name, "params": run.params, "tags": run.tags}
        return {
            "params": self._file(run, _PARAMS, [params]),
            "runs": self._file(run, _RUNS, [about]),
            "": self._file(run, _POINTS, self._points(run), logbridge=json.dumps(whole | facts | {"notes": notes})),
        }

    def open_command(self, written: list[Stored]) -> str:
        program = "import pandas, sys; print(pandas.read_parquet(sys.argv[1]))"
        return command_line("python", "-c", program, str(self.root / "runs"))

    @cached_property
    def _arrow(self) -> Any:
        imported("pyarrow.parquet", "writing Parquet", DestinationError)
        return imported("pyarrow", "writing Parquet")

    def _points(self, run: Run) -> Iterator[dict[str, Any]]:
        arrow, curves = self._arrow, run.series.values()
        owners = np.repeat(np.arange(len(curves), dtype=np.int32), [len(curve) for curve in curves])
        steps, values = np.concatenate([one.steps for one in curves]), np.concatenate([one.values for one in curves])
        times = np.concatenate([*map(times_or_nan, curves)])
        lines = np.concatenate([np.zeros(len(one), np.int64) if one.lines is None else one.lines for one in curves])
        for start in range(0, len(steps), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            yield {
                "name": arrow.array([*run.series]).take(owners[rows]),
                "step": steps[rows],
                "value": values[rows],
                "time": arrow.array(times[rows], mask=np.isnan(times[rows])),
                "line": arrow.array(lines[rows], mask=lines[rows] < 1),
            }

    def _file(self, run: Run, types: dict[str, str], chunks: Iterable[dict[str, Any]], **metadata: str) -> list[bytes]:
        arrow, content = self._arrow, io.BytesIO()
        schema = arrow.schema(({"run_id": "string", "run": "string"} | types).items(), metadata)
        with arrow.parquet.ParquetWriter(content, schema) as writer:
            for chunk in chunks:
                count = len(next(iter(chunk.values())))
                owner = {"run_id": arrow.repeat(run.id, count), "run": arrow.repeat(run.name, count)}
                writer.write_table(arrow.table(owner | chunk, schema=schema))
        return [content.getvalue()]


def _text(value: Any) -> str:
    value = strict(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _number(value: Any) -> float | None:
    with suppress(OverflowError):
        return float(value) if isinstance(value, int | float) else None
    return None
