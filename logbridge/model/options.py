"""How to read a source, and where to write its runs."""

from dataclasses import dataclass, field
from datetime import tzinfo
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class ReadOptions:
    """The settings that can change what a source gives. The defaults guess everything."""

    format: str | None = None
    encoding: str | None = None
    tz: tzinfo | None = None
    """The zone of printed times that name none. None is the local zone."""
    patterns: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    rename: dict[str, str] = field(default_factory=dict)
    names: Literal["split", "printed"] = "split"
    step_from: str | None = None
    step_scale: float = 1
    step_offset: int = 0
    single_run: bool = False
    start_time: float | None = None
    split_runs: bool = False


@dataclass(frozen=True)
class WriteOptions:
    """Where runs go, and what goes with them."""

    out: Path | None = None
    """The folder to write under. `Path("-")` is standard output."""
    tracking_uri: str | None = None
    project: str | None = None
    attach: Literal["none", "ends", "full"] = "ends"
    keep_secrets: bool = False
    replace: bool = False
