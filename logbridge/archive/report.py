"""What `backfill` or `verify` did. `dataclasses.asdict` gives it as JSON can hold it."""

from dataclasses import dataclass, field

from logbridge.model.notices import Notice

FAILED = "failed"
NOT_A_LOG = "not a log"
FAULTS = (FAILED, "missing", "different")


@dataclass(frozen=True)
class Row:
    """One run in one destination, or files that gave no run."""

    outcome: str
    name: str
    files: list[str]
    destination: str | None = None
    location: str | None = None
    points: int | None = None
    reason: str | None = None
    notices: list[Notice] = field(default_factory=list)


@dataclass
class ArchiveReport:
    """The result of `backfill` or `verify`: a row for each run and destination. It grows as the work goes on."""

    import_id: str | None = None
    """What `undo` takes. None where nothing is written."""
    counts: dict[str, int] = field(default_factory=dict)
    """How many rows have each outcome."""
    rows: list[Row] = field(default_factory=list)
    sources: int = 0
    """How many groups of files the walk found."""
    sources_read: int = 0
    sources_done: int = 0
    """A source that may be a part of a preempted job is done only after all have been read."""
    stopped: str | None = None
    """Why the work ended early. The same call again goes on from there."""
    unsynced: list[str] = field(default_factory=list)
    """From `verify`: the W&B runs that `wandb sync` has yet to upload."""
    open_commands: dict[str, str] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)
    """What concerns several runs."""

    @property
    def ok(self) -> bool:
        """Whether the work came to its end, with nothing failed, missing or different."""
        return not (self.stopped or any(self.counts.get(outcome) for outcome in FAULTS))

    def add(self, row: Row) -> None:
        self.rows.append(row)
        self.counts[row.outcome] = self.counts.get(row.outcome, 0) + 1
