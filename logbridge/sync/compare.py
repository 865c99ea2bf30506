"""How a run that was read back differs from the one that should be there."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from logbridge.model.run import Run
from logbridge.model.series import Series


def differences(expected: Run, found: Run) -> list[str]:
    """One line for each curve, param or status that differs. Params that a person added do not count."""
    return [*_of_curves(expected, found), *_of_params(expected, found), *_of_status(expected, found)]


def _of_curves(expected: Run, found: Run) -> Iterator[str]:
    for name, curve in expected.series.items():
        if name not in found.series:
            yield f"curve {name} is missing"
        elif difference := _of_points(curve, found.series[name]):
            yield f"curve {name} {difference}"
    yield from (f"curve {name} is not in the source" for name in found.series if name not in expected.series)


def _of_points(expected: Series, found: Series) -> str | None:
    if not np.array_equal(expected.steps, found.steps):
        if len(missing := np.setdiff1d(expected.steps, found.steps)):
            return f"lacks {len(missing):,} of {len(expected):,} points, the first at step {missing[0]}"
        return f"has {len(found):,} points, not {len(expected):,}"
    wrong = np.flatnonzero((expected.values != found.values) & ~(np.isnan(expected.values) & np.isnan(found.values)))
    if not len(wrong):
        return None
    first = wrong[0]
    return (
        f"differs at {len(wrong):,} of {len(expected):,} points, "
        f"the first at step {expected.steps[first]}: {found.values[first]}, not {expected.values[first]}"
    )


def _of_params(expected: Run, found: Run) -> Iterator[str]:
    for name, value in expected.params.items():
        if name not in found.params:
            yield f"param {name} is missing"
        elif found.params[name] != value and _shown(found.params[name]) != _shown(value):  # NaN equals only as text
            yield f"param {name} is {_shown(found.params[name])[:80]}, not {_shown(value)[:80]}"


def _of_status(expected: Run, found: Run) -> Iterator[str]:
    if expected.status != found.status:
        yield f"status is {found.status}, not {expected.status}"


def _shown(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
