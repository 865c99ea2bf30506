"""The result of `compare`, as data."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from logbridge.comparing.metrics import Directions
from logbridge.comparing.ranking import ComparedRow
from logbridge.model.events import strict
from logbridge.model.extras import imported
from logbridge.model.notices import Notice

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True)
class Comparison:
    """A row for each run or group, best first."""

    rows: list[ComparedRow]
    metrics: Directions
    """Whether `min` or `max` is best for each. The first ranks the rows."""
    params: list[str]
    """Those that the rows show."""
    select: str | None = None
    over: list[str] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)
    """Why each source that could not be read is missing."""

    def to_json(self) -> dict[str, Any]:
        """Return what `--json` prints. NaN and the infinities are strings."""
        rows = [
            {"run": row.run, "status": row.status, "params": row.params, "metrics": row.metrics}
            | ({"n": row.n, "runs": row.runs} if self.over else {})
            for row in self.rows
        ]
        failures = [{"source": source, "message": message} for source, message in self.failures.items()]
        return vars(self) | {"rows": strict(rows), "notices": [*map(asdict, self.notices)], "failures": failures}

    def to_pandas(self) -> pandas.DataFrame:
        """A data frame with the columns `run`, `status`, the params, and `val/loss best` and so on for each metric."""
        header, records = self.records()
        return imported("pandas", "to_pandas").DataFrame(records, columns=header)

    def records(self) -> tuple[list[str], list[list[Any]]]:
        """The names of the columns, and each row's values in full. A missing value is None."""
        figures = [(name, kind) for name in self.metrics for kind in self.rows[0].metrics[name]]
        own = ["run", "status", *["n"] * bool(self.over)]
        params = [f"param {name}" if name in own else name for name in self.params]
        return [*own, *params, *(f"{name} {kind}" for name, kind in figures)], [
            [
                *(getattr(row, name) for name in own),
                *map(row.params.get, self.params),
                *(row.metrics[name][kind] for name, kind in figures),
            ]
            for row in self.rows
        ]
