"""The options that only `backfill` and `verify` take. Each field is also a flag and a keyword: see CONTRIBUTING.md."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from logbridge.model.declaring import option, options_of
from logbridge.model.option_parsers import path_texts

if TYPE_CHECKING:  # `--help` imports this module
    from collections.abc import Callable
    from concurrent.futures import Executor

    from logbridge.archive.report import ArchiveReport

FEWEST_POINTS = 4  # thinning keeps two ends and two extremes


@dataclass(repr=False, eq=False)
class ArchiveOptions:
    """Which runs of an archive to take, and where the work is done."""

    ignore: tuple[str, ...] = option((), "Pass over these paths, as in .gitignore.", "GLOB", parse=path_texts)
    join: bool = option(True, "Whether a preempted job's later logs continue its run.", parse=bool)
    limit: int | None = option(None, "Take only the first N runs.", "N", limits={"ge": 1})
    min_points: int = option(0, "Leave out runs with fewer points.", "N", limits={"ge": 0})
    max_points: int | None = option(
        None, "Thin each curve to N points; ends and extremes stay.", "N", limits={"ge": FEWEST_POINTS}
    )
    jobs: int | None = option(
        None, "Worker processes. Default: one a core.", "N", flags=("--jobs", "-j"), limits={"ge": 1}
    )
    uploads: int | None = option(None, "Runs sent to a server at a time. Default: 4.", "N", limits={"ge": 1})
    scheduler: str | None = option(None, "Run on this Dask cluster instead.", "ADDRESS", limits={"min_length": 0})
    executor: "Executor | None" = option(None, "Run on this executor instead.", flags=())
    progress: "Callable[[ArchiveReport], None]" = option(lambda _: None, "Gets the report as it grows.", flags=())


ARCHIVING = options_of(ArchiveOptions)
