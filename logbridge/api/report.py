"""What a conversion did. `dataclasses.asdict` gives it as JSON can hold it."""

from dataclasses import dataclass, field
from typing import Literal

from logbridge.model.notices import Notice
from logbridge.model.run import Status

Action = Literal["converted", "unchanged", "extended", "replaced", "already tracked", "deleted"]


@dataclass(frozen=True)
class Outcome:
    """What happened to one run in one destination. `deleted` means that a person deleted it, and it was left so."""

    destination: str
    action: Action
    name: str
    location: str
    """Empty where there is no copy to point at."""
    notices: list[Notice] = field(default_factory=list)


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
class Failure:
    """A source that could not be converted."""

    source: str
    message: str
    notices: list[Notice] = field(default_factory=list)
    pattern: str | None = None
    """Where no curve was found, a pattern for the likeliest line: the `sample` of the first `unread` notice."""


@dataclass(frozen=True)
class Report:
    """The result of `convert` or `write`."""

    import_id: str
    """What `undo` takes."""
    runs: list[RunReport]
    failures: list[Failure]
    open_commands: dict[str, str]
    """For each destination, the shell command that shows the runs."""
