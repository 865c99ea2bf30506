"""What a conversion did. `dataclasses.asdict` gives it as JSON can hold it."""

from dataclasses import dataclass, field

from logbridge.model.notices import Notice
from logbridge.sync.outcome import RunReport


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
    notices: list[Notice] = field(default_factory=list)
    """What concerns several runs."""
