"""How two versions of a run differ: for `verify`, and for the report of a run that is replaced."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from logbridge.model.origin import ORIGIN_TAG, PARENT_TAG, TIME_TAG
from logbridge.model.run import SUMMARY_PREFIX, Run
from logbridge.model.series import Series
from logbridge.sync.media import lacking, media_changes


def differences(expected: Run, found: Run) -> list[str]:
    """One line for each curve, param, status or file that differs. Further params and files do not count."""
    return [line for of in (_of_curves, _of_params, _of_status, _of_structure, lacking) for line in of(expected, found)]


def changes(old: Run, new: Run) -> list[str]:
    """One line for each thing that writing `new` over `old` changes."""
    found = [f"curve {name} is removed" for name in old.series if name not in new.series]
    for name, curve in new.series.items():
        if name not in old.series:
            found.append(f"curve {name} is added")
        elif change := _change_of_points(old.series[name], curve):
            found.append(f"curve {name} {change}")
    for kind, before, after in (("param", old.params, new.params), ("tag", old.tags, new.tags)):
        found += [f"{kind} {name} is removed" for name in before if name not in after and name != TIME_TAG]
        for name, value in after.items():
            if name not in before:
                found.append(f"{kind} {name} is added")
            elif not _is_same(before[name], value):
                found.append(f"{kind} {name} goes from {_shown(before[name])[:80]} to {_shown(value)[:80]}")
    found += media_changes(old, new)
    facts = ((fact, getattr(old, fact), getattr(new, fact)) for fact in ("name", "status", "group"))
    return found + [f"the {fact} goes from {was} to {now}" for fact, was, now in facts if was != now]


def overturned(old: Run, new: Run) -> list[str]:
    """The `changes` to what `old` holds, without what `new` only adds at its end."""
    both = ((name, new.series[name], len(curve)) for name, curve in old.series.items() if name in new.series)
    series = {name: Series(curve.steps[:length], curve.values[:length]) for name, curve, length in both}
    params = {name: value for name, value in new.params.items() if name in old.params}
    return changes(old, replace(new, series=series, params=params, status=old.status))


def is_only_added(old: Run, new: Run) -> bool:
    """Whether `new` has every point, param, tag and file of `old`."""
    for name, curve in old.series.items():
        now = new.series.get(name)
        if now is None or _of_points(curve, now.take(np.isin(now.steps, curve.steps))):
            return False
    lacks = any(_of_params(old, new)) or any(lacking(old, new))
    return not lacks and all(new.tags.get(k) == v for k, v in old.tags.items() if k != TIME_TAG)


def _change_of_points(old: Series, new: Series) -> str | None:
    if len(old) != len(new):
        return f"goes from {len(old):,} to {len(new):,} points"
    if not np.array_equal(old.steps, new.steps):
        return f"goes from steps {old.steps[0]}–{old.steps[-1]} to {new.steps[0]}–{new.steps[-1]}"
    if not np.array_equal(old.values, new.values, equal_nan=True):
        return "has other values"
    has_moved = old.times is not None and new.times is not None and np.any(np.abs(old.times - new.times) > 1)
    return "has other times" if has_moved else None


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
        elif not _is_same(found.params[name], value):
            yield f"param {name} is {_shown(found.params[name])[:80]}, not {_shown(value)[:80]}"


def _of_status(expected: Run, found: Run) -> Iterator[str]:
    if expected.status != found.status:
        yield f"status is {found.status}, not {expected.status}"


def _of_structure(expected: Run, found: Run) -> Iterator[str]:
    """What a tracker stated. A group that reading found is named otherwise by each command."""
    if ORIGIN_TAG not in expected.tags or ORIGIN_TAG not in found.tags:
        return
    if expected.group != found.group:
        yield f"group is {found.group}, not {expected.group}"
    for name, value in expected.tags.items():
        if name.startswith((PARENT_TAG, SUMMARY_PREFIX)) and found.tags.get(name) != value:
            yield f"tag {name} is {_shown(found.tags.get(name))[:80]}, not {_shown(value)[:80]}"


def _is_same(value: Any, other: Any) -> bool:
    return bool(value == other or _shown(value) == _shown(other))  # NaN equals only as text


def _shown(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
