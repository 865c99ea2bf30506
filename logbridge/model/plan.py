"""The decisions that turned what a source says into a run, each with its reason. `inspect --why` prints them."""

from dataclasses import dataclass, field
from typing import Any, Literal

ColumnRole = Literal["metric", "system", "summary", "param", "counter", "label", "duplicate", "ignored"]
Verdict = Literal["new run", "resumed", "counted on"]


@dataclass(frozen=True)
class ColumnDecision:
    """What became of one column: a number that has the same place on every line of a kind."""

    name: str
    """As printed. Empty for a bare number."""
    role: ColumnRole
    rule: str
    """The name of the rule that decided, such as `size`."""
    reason: str
    """That rule in words."""
    evidence: dict[str, Any]
    """The measurements of the column, by name."""
    rows: int
    line: int | None
    """Of the first row."""
    sample: str
    """A line that holds the column. Empty for a table's."""
    curves: tuple[str, ...] = ()
    """The curves that it feeds, by their names before any correction."""


@dataclass(frozen=True)
class ResetDecision:
    """What it meant that the outermost counter went back, or that the job was launched again."""

    line: int | None
    """Of the first training row after it."""
    counter: str
    before: float | None
    after: float | None
    verdict: Verdict
    evidence: dict[str, int]
    """Each sign that was seen, in words, with its weight. A sum above zero means a new run."""


@dataclass(frozen=True)
class Grouping:
    """Why a file is part of a run, or why it is not."""

    file: str
    verdict: Literal["joined", "apart", "passed over"]
    rule: str
    reason: str
    evidence: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Plan:
    """The decisions about the part of a source that one run came from."""

    columns: list[ColumnDecision] = field(default_factory=list)
    resets: list[ResetDecision] = field(default_factory=list)
    """The one that began this run, if it is not its source's first, and those inside it."""
    profiles: tuple[str, ...] = ()
    """The frameworks that the source was recognised as."""
