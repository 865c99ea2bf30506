"""The keyword arguments of the public functions, for editors and type checkers.

Do not edit: `pytest tests/cli/test_generated_files.py --update-goldens` writes this from the declared options.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, TypedDict

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping, Sequence
    from concurrent.futures import Executor
    from datetime import date, tzinfo
    from os import PathLike

    from logbridge.archive.report import ArchiveReport


class ReadSettings(TypedDict, total=False):
    format: str | None
    encoding: str | None
    tz: str | tzinfo | None
    patterns: str | Sequence[str] | None
    include: str | Sequence[str] | None
    exclude: str | Sequence[str] | None
    rename: Mapping[str, str] | None
    names: Literal["split", "printed", "common"] | None
    step_from: str | None
    step_scale: float | None
    step_offset: int | None
    single_run: bool | None
    start_time: str | float | date | None
    split_runs: bool | None
    scale: Mapping[str, float] | None
    reduce: Literal["last", "mean"] | None
    path_params: str | Sequence[str] | None
    param_patterns: str | Sequence[str] | None
    drop_params: str | Sequence[str] | None
    rename_params: Mapping[str, str] | None
    grouping: Literal["auto", "one-run", "separate"] | None
    recipe: str | PathLike[str] | None
    save_recipe: bool | None


class WriteSettings(TypedDict, total=False):
    out: str | PathLike[str] | None
    tracking_uri: str | None
    project: str | None
    attach: Literal["none", "ends", "full"] | None
    keep_secrets: bool | None
    replace: bool | None
    best: bool | None
    media: bool | None
    artifacts: bool | str | Iterable[str] | None


class LabelledWriteSettings(WriteSettings, total=False):
    name: str | None
    tags: Mapping[str, str] | None
    params: Mapping[str, Any] | None


class ConvertSettings(ReadSettings, LabelledWriteSettings, total=False):
    pass


class ArchiveSettings(ConvertSettings, total=False):
    ignore: str | PathLike[str] | Iterable[str | PathLike[str]] | None
    join: bool | None
    limit: int | None
    min_points: int | None
    max_points: int | None
    jobs: int | None
    uploads: int | None
    scheduler: str | None
    executor: Executor | None
    progress: Callable[[ArchiveReport], None] | None


class CompareSettings(ReadSettings, total=False):
    metrics: str | Sequence[str] | None
    select: str | None
    over: str | Sequence[str] | None
    where: str | Sequence[str] | None
    show: str | Sequence[str] | None
    plot: str | PathLike[str] | None
    ignore: str | PathLike[str] | Iterable[str | PathLike[str]] | None
    join: bool | None
    min_points: int | None
    jobs: int | None
    scheduler: str | None
    executor: Executor | None
    progress: Callable[[ArchiveReport], None] | None
