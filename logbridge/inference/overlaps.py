"""Steps that a run went over twice."""

import numpy as np

from logbridge.model import limits
from logbridge.model.series import Series
from logbridge.model.superseded import with_superseded


def resolve_overlaps(series: dict[str, Series]) -> dict[str, Series]:
    """Curves in logged order, made to rise strictly.

    Of several values at one step the last counts. Where steps fall back, the later values take the overlap and the
    earlier ones move to `superseded/<n>/<name>`. A curve logged at one constant step is numbered in time order.
    """
    resolved, abandoned = {}, {}
    for name, curve in series.items():
        resolved[name], *earlier = _resolve(curve)
        if earlier:
            abandoned[name] = earlier
    return with_superseded(resolved, abandoned)


def _resolve(curve: Series) -> list[Series]:
    steps = curve.steps
    if (steps[1:] > steps[:-1]).all():
        return [curve]
    if (steps == steps[0]).all():
        curve = curve if curve.times is None else curve.take(np.argsort(curve.times, kind="stable"))
        first = min(steps[0], 2**63 - len(steps))
        return [Series(first + np.arange(len(steps)), curve.values, curve.times, curve.lines)]
    curve = curve.take(np.append(steps[1:] != steps[:-1], True))
    steps = curve.steps
    stands = np.append(steps[:-1] < np.minimum.accumulate(steps[::-1])[::-1][1:], True)
    lost = np.flatnonzero(~stands)
    launch = np.cumsum(np.append(False, steps[1:] < steps[:-1]))[lost]
    cuts = np.flatnonzero(np.diff(launch)) + 1
    limits.check_curves(len(cuts))
    parts = np.split(lost, cuts) if len(lost) else []
    return [curve.take(stands), *(curve.take(part) for part in parts)]
