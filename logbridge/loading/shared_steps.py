"""Values that a tracker holds at one step, of which a curve keeps the last."""

import numpy as np

from logbridge.inference.overlaps import resolve_overlaps
from logbridge.model.notices import Notice
from logbridge.model.run import Run
from logbridge.model.series import Series


def resolve_and_report(run: Run) -> None:
    """Resolve the overlaps of a tracker's curves, and count the values that give way to another at their step."""
    lost = {name: count for name, curve in run.series.items() if (count := _overwritten(curve))}
    if lost:
        first, *others = lost
        names = f"{first} and {len(others)} more" if others else first
        message = f"values of {names} that share a step with a later one, which was kept"
        run.notices.append(Notice("dropped", message, count=sum(lost.values()), code="shared-steps"))
    run.series = resolve_overlaps(run.series)


def _overwritten(curve: Series) -> int:
    """How many values differ from the last one at their step."""
    is_repeated = curve.steps[1:] == curve.steps[:-1]
    if is_repeated.all() or not is_repeated.any():
        return 0
    lost, kept = np.flatnonzero(is_repeated), np.flatnonzero(np.append(~is_repeated, True))
    values, last = curve.values[lost], curve.values[kept[np.searchsorted(kept, lost)]]
    return int(np.count_nonzero((values != last) & ~(np.isnan(values) & np.isnan(last))))
