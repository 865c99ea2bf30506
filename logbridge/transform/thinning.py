"""`--max-points`: fewer points that still draw the same picture."""

from dataclasses import replace

import numpy as np

from logbridge.model.notices import Notice
from logbridge.model.run import Run
from logbridge.model.series import Series


def thin(run: Run, most: int) -> Run:
    """The run with at most `most` points a curve, besides its non-finite values."""
    series = {name: _thin_curve(curve, most) for name, curve in run.series.items()}
    dropped = sum(len(run.series[name]) - len(curve) for name, curve in series.items())
    if not dropped:
        return run
    notice = Notice("dropped", f"--max-points {most} left out {dropped:,} points", count=dropped, code="thinned-points")
    return replace(run, series=series, notices=[*run.notices, notice])


def _thin_curve(curve: Series, most: int) -> Series:
    """Keep both ends, every non-finite value, and the lowest and highest value of each of equal stretches."""
    if len(curve) <= most:
        return curve
    keep = ~np.isfinite(curve.values)
    keep[[0, -1]] = True
    inner = np.flatnonzero(~keep)
    if len(inner) <= most - 2:
        return curve
    for stretch in np.array_split(inner, (most - 2) // 2):
        values = curve.values[stretch]
        keep[stretch[[values.argmin(), values.argmax()]]] = True
    return curve.take(keep)
