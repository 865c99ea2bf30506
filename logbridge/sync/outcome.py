"""What happened to a run in each destination."""

from dataclasses import dataclass, field
from typing import Literal

from logbridge.model.notices import Notice
from logbridge.model.run import Status

Action = Literal["converted", "unchanged", "extended", "replaced", "already tracked", "deleted", "skipped"]
Undoing = Literal["removed", "restored", "left", "purged"]


@dataclass(frozen=True)
class Outcome:
    """What happened to one run in one destination. `deleted` means that a person deleted it, and it was left so."""

    destination: str
    action: Action
    name: str
    location: str
    """Empty where there is no copy to point at."""
    notices: list[Notice] = field(default_factory=list)
    reason: str | None = None
    """For `replaced`: why, and what changed. For `skipped`: why the destination cannot take it."""


@dataclass(frozen=True)
class RunReport:
    """One run, and what happened to it in each destination."""

    id: str
    name: str
    source: str | None
    format: str
    status: Status
    step_from: str | None
    curves: int
    points: int
    notices: list[Notice]
    outcomes: list[Outcome]


@dataclass(frozen=True)
class Removed:
    """What `undo` or `purge` did with one run, or would do. `left` means that it could not be taken back."""

    destination: str
    name: str
    location: str
    action: Undoing = "removed"
    reason: str | None = None
