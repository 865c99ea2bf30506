"""The Parquet tables that logbridge writes, read back exactly."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from logbridge.model import limits
from logbridge.model.errors import LimitError, NoCurvesError, SourceError
from logbridge.model.extras import imported
from logbridge.model.options import ReadOptions
from logbridge.model.run import Run
from logbridge.model.series import Series
from logbridge.model.source import Source
from logbridge.readers.base import Reader
from logbridge.readers.events import MALFORMED, described_run
from logbridge.sources.opening import open_source

_TABLES = {"runs", "params", "points"}
_COLUMNS = ["name", "step", "value", "time", "line"]
_BYTES_A_POINT = 4  # against the limit on unpacking: regular steps and constant values pack very tightly


class ParquetReader(Reader):
    description = "logbridge's own Parquet tables"
    is_tracker = True
    is_export = True

    def score(self, source: Source) -> float:
        return float(source.head.startswith(b"PAR1") or bool(_files_of_points(source)))

    def read(self, source: Source, options: ReadOptions) -> Iterable[Run]:
        return map(_read_file, map(open_source, _files_of_points(source)) if source.kind == "folder" else [source])


def _files_of_points(source: Source) -> list[Path]:
    """Those in a folder that is the table of points, or that holds the three tables and nothing else."""
    if source.kind == "folder" and (folder := source.path):
        with suppress(OSError):
            if (folder / "points").is_dir() and {one.name for one in folder.glob("[!.]*")} <= _TABLES:
                folder /= "points"
            return sorted(folder.glob("*.parquet")) if folder.absolute().name == "points" else []
    return []


def _read_file(source: Source) -> Run:
    arrow, parquet = (imported(name, "reading Parquet", SourceError) for name in ("pyarrow", "pyarrow.parquet"))
    with source.open() as stream:
        content = stream.read()
    try:
        file = parquet.ParquetFile(arrow.BufferReader(content))
        if not (about := (file.metadata.metadata or {}).get(b"logbridge")):
            raise NoCurvesError(f"{source.location}: of Parquet files, only logbridge's own in `points` are read")
        if file.metadata.num_rows * _BYTES_A_POINT > (most := limits.most_unpacked(len(content))):
            raise LimitError(f"{source.location}: unpacks to more than {most:,} bytes")
        run = described_run(facts := json.loads(about))
        run.id, run.source = str(facts["id"]), str(facts["source"] or "") or None
        run.series = _series(parquet.ParquetFile(arrow.BufferReader(content), read_dictionary=["name"]).read(_COLUMNS))
    except (arrow.ArrowException, OSError, *MALFORMED) as error:
        raise SourceError(f"{source.location}: is not a whole Parquet file of points: {error}") from error
    return run


def _series(table: Any) -> dict[str, Series]:
    names = table["name"].unify_dictionaries().combine_chunks() if table.num_rows else None
    if names is None:
        return {}
    limits.check_curves(len(names.dictionary))
    codes = names.indices.to_numpy()
    steps, values, times = (table[name].to_numpy() for name in ("step", "value", "time"))
    lines = table["line"].fill_null(0).to_numpy()
    order = np.argsort(codes, kind="stable")
    return {
        str(names.dictionary[codes[rows[0]]].as_py()): Series(
            steps[rows],
            values[rows],
            None if np.isnan(times[rows]).all() else times[rows],
            lines[rows] if lines[rows].any() else None,
        )
        for rows in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
    }
