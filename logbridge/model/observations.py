"""What a reader hands to inference: names, values and counters as the source gives them."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from logbridge.knowledge.vocabulary import Role
from logbridge.model.notices import Notice
from logbridge.model.plan import Plan
from logbridge.model.run import Status
from logbridge.model.series import Bools, Floats, Ints

MarkKind = Literal["checkpoint", "resume", "error", "cancelled", "finished"]


@dataclass(eq=False)
class Field:
    """One named number on every row of a `Records`."""

    name: str
    """As printed; empty for a bare counter such as `[3/10]`."""
    values: Floats
    role: Role = "unknown"
    """What the source itself says the number is. Inference works out `unknown` ones from behaviour."""
    total: Floats | None = None
    """The announced length, as in `3/10`."""
    split: str | None = None
    """`train`, `val`, `test` or `eval`, where the row states it apart from the name."""
    verbatim: bool = False
    """The name is final: it takes no split prefix and no tidying."""
    decimal: bool = False
    """Printed with a point or an exponent, even where the value is whole."""
    loose: bool = False
    """Only word order ties the name to the number, as in prose."""
    echo: bool = False
    """Worded as a repeat of an earlier value: `best so far`, `improved to`."""
    average: bool = False
    """The running mean of a meter, `0.41 (0.52)`, under the same name as its latest value."""

    def take(self, rows: Ints | Bools | slice) -> "Field":
        return replace(self, values=self.values[rows], total=None if self.total is None else self.total[rows])


@dataclass(eq=False)
class Records:
    """Rows of one kind: the lines of one shape, or the rows of a table that fill the same columns."""

    positions: Ints
    """Rising. Orders these rows among all the others of the source."""
    fields: list[Field]
    lines: Ints | None = None
    times: Floats | None = None
    """Unix seconds."""
    split: str | None = None
    """The split that the rows state as a whole, as in a `mode` column. Rows with no field are a banner."""
    ranks: Floats | None = None
    """Which process printed each row."""
    lead: str = ""
    """The line's opening words, tags and text values, which tell its curves from others of the same name."""
    bar: bool = False
    """The rows are redraws of a progress bar."""
    sample: str = ""
    """The first row as text."""

    def take(self, rows: Ints | Bools | slice) -> "Records":
        """A copy with only some of the rows."""
        fields = [field.take(rows) for field in self.fields]
        lines = None if self.lines is None else self.lines[rows]
        times, ranks = (None if column is None else column[rows] for column in (self.times, self.ranks))
        return replace(self, positions=self.positions[rows], fields=fields, lines=lines, times=times, ranks=ranks)


@dataclass(frozen=True)
class Mark:
    """A line that tells what happened rather than a measurement."""

    kind: MarkKind
    position: int
    text: str
    line: int | None = None


@dataclass(frozen=True)
class Param:
    """A stated setting. It belongs to the launch that follows its position."""

    name: str
    value: Any
    position: int = 0


@dataclass(eq=False)
class Observations:
    """Everything that one source says."""

    records: list[Records] = field(default_factory=list)
    params: list[Param] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    name: str = ""
    """The run's name, where the source gives one."""
    status: Status | None = None
    """How the last run ended, where the source says so outright."""
    start_time: float | None = None
    free_text: bool = False
    """The numbers were picked out of text, so only those that behave like measurements are kept."""
    headings: dict[str, Ints] = field(default_factory=dict)
    """The positions of each short line that has no values, such as `Evaluating on CIFAR`, by its text."""
    profiles: tuple[str, ...] = ()
    """The frameworks that the reader recognised."""
    plan: Plan | None = None
    """Set by inference where the observations give no run, to say why."""
