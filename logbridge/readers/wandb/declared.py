"""What `define_metric` declares: the axis that a curve is charted against, and how it is summarised."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from logbridge.model.notices import Notice
from logbridge.model.run import AGGREGATES
from logbridge.model.series import Floats, Ints, Series

_LAST_STEP = 2**62


@dataclass
class _Declaration:
    axis: str = ""
    aggregates: list[str] = field(default_factory=list)


class Declared:
    def __init__(self) -> None:
        self._names: dict[str, _Declaration] = {}
        self._prefixes: dict[str, _Declaration] = {}
        """A glob has one star, at its end."""

    def take(self, metric: Any) -> None:
        known = self._prefixes if metric.glob_name else self._names
        declaration = known.setdefault(
            metric.glob_name.removesuffix("*") if metric.glob_name else metric.name, _Declaration()
        )
        declaration.axis = metric.step_metric or declaration.axis
        if metric.HasField("summary"):
            declaration.aggregates = [how for how in AGGREGATES if getattr(metric.summary, how, False)]

    def axis(self, name: str) -> str:
        return next((one.axis for one in self._of(name) if one.axis), "")

    def summaries(self, series: dict[str, Series]) -> dict[str, Series]:
        """The curves of one point, such as `acc.max`, under which W&B shows the declared summaries."""
        found = {}
        for name, curve in series.items():
            values = curve.values[~np.isnan(curve.values)]
            for how in next((one.aggregates for one in self._of(name) if one.aggregates), []) if len(values) else ():
                last = curve.take(slice(-1, None))
                found[f"{name}.{how}"] = Series(last.steps, [getattr(values, how)()], last.times)
        return found

    def _of(self, name: str) -> list[_Declaration]:
        """The most exact first."""
        prefixes = sorted(filter(name.startswith, self._prefixes), key=len, reverse=True)
        return [*([self._names[name]] if name in self._names else []), *(self._prefixes[one] for one in prefixes)]


class Axes:
    """Gives rows of the history their steps: the value that a name's axis had reached by then, or else `_step`."""

    def __init__(self, declared: Declared, steps: Ints, curves: dict[str, tuple[Ints, Floats]]) -> None:
        self._declared, self._steps, self._curves = declared, steps, curves
        self.used: dict[str, int] = {}
        """How many rows each axis has placed."""
        self._unusable: dict[str, str] = {}

    def axis(self, name: str) -> str:
        return axis if (axis := self._declared.axis(name)) in self._curves else "_step"

    def steps(self, name: str, rows: Ints) -> Ints:
        axis, steps = self.axis(name), self._steps[rows]
        if axis != "_step":
            at, values = self._curves[axis]
            reached = np.append(0, values)[at.searchsorted(rows, "right")]  # W&B also begins at 0
            is_whole = np.all((np.abs(reached) < _LAST_STEP) & (reached == np.floor(reached)))
            # A loss of every batch against the epoch would keep one point in thousands.
            stalls = np.count_nonzero(reached[1:] <= reached[:-1]) if is_whole else 0
            if is_whole and (2 * stalls < len(rows) or name == axis or self._is_only_repeated(name, reached)):
                steps = reached.astype(np.int64)
            else:
                self._unusable[name], axis = axis, "_step"
        self.used[axis] = self.used.get(axis, 0) + len(rows)
        return steps

    def notices(self) -> list[Notice]:
        if not self._unusable:
            return []
        name, axis = next(iter(self._unusable.items()))
        message = f"declared axes that are not whole numbers or do not rise, as {axis} for {name}: _step is kept"
        return [Notice("dropped", message, count=len(self._unusable), code="unusable-axis")]

    def _is_only_repeated(self, name: str, reached: Floats) -> bool:
        """Whether a curve has one value at each place on its axis, as an epoch that is logged with every row has."""
        values = self._curves[name][1] if name in self._curves else ()
        if len(values) != len(reached) or reached[0] == reached[-1]:
            return False
        return bool(np.all((np.diff(reached) > 0) | ((np.diff(reached) == 0) & (np.diff(values) == 0))))
