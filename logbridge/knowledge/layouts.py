"""Loads `layouts.toml`, which says by which files the folder of a framework's job is recognised."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import tomli


@dataclass(frozen=True)
class JobLayout:
    title: str
    settings: str = ""
    """A glob for the job's settings file, from the job's folder."""
    beside: str = "*"
    """A glob for another file that lies beside it."""
    one_training: bool = False


@cache
def job_layouts() -> list[JobLayout]:
    document = tomli.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return [JobLayout(**layout) for layout in document.values()]
