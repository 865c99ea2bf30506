"""The options that only `compare` takes. Each field is also a flag and a keyword: see CONTRIBUTING.md."""

from dataclasses import dataclass
from pathlib import Path

from logbridge.archive.options import ARCHIVING
from logbridge.model.declaring import option, options_of
from logbridge.model.option_parsers import path


@dataclass(repr=False, eq=False)
class CompareOptions:
    """What to compare runs by."""

    metrics: tuple[str, ...] = option(
        (),
        "Show this metric; the first ranks the runs. Default: the validation metrics that most runs share.",
        "NAME[:min|:max]",
        flags=("--metric",),
    )
    select: str | None = option(None, "Rank by this metric, and read the others at its best step.", "NAME[:min|:max]")
    over: tuple[str, ...] = option((), "Average runs that differ only in this param, such as seed.", "PARAM")
    where: tuple[str, ...] = option((), "Keep runs like 'lr=0.1', 'epochs>=90' or 'status!=failed'.", "TEST")
    show: tuple[str, ...] = option((), "Show these params. Default: those that differ.", "GLOB")
    plot: Path | None = option(None, "Draw the curves to a PNG, SVG or PDF file.", "FILE", parse=path)


SEARCHING = {
    name: ARCHIVING[name] for name in ("ignore", "join", "min_points", "jobs", "scheduler", "executor", "progress")
}
COMPARING = options_of(CompareOptions) | SEARCHING
