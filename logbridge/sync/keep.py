"""Adds what a stored run holds to a run whose source has shrunk, so that writing it takes nothing away."""

from dataclasses import replace

import numpy as np

from logbridge.inference.overlaps import resolve_overlaps
from logbridge.loading.agreement import matches
from logbridge.model.digests import digest
from logbridge.model.precision import agree
from logbridge.model.run import Run
from logbridge.model.series import Series
from logbridge.sync.contents import Contents
from logbridge.sync.overlap import same_at_shared_steps
from logbridge.transform.attachments import END_BYTES
from logbridge.transform.best import has_best, with_best, without_best
from logbridge.writers.base import Attachment

_NAMED = 3
_ENDINGS = ("finished", "failed")


def keep(stored: Contents, given: Contents, takes_new_names: bool) -> tuple[Contents, str]:
    """Both together, and in words what only `stored` has. If that is nothing, `given` comes back as it is."""
    is_ranked = has_best(given.run)  # the best value may be among the kept points, so it is worked out again
    old, new = (without_best(one.run) if is_ranked else one.run for one in (stored, given))
    series, points = _curves(old, new, takes_new_names)
    params = [name for name in old.params if name not in new.params]
    attachments, files = _attachments(stored.attachments, given.attachments, is_only_longer=not points)
    kept = [
        *([f"{sum(points.values()):,} points of {listed([*points])}"] if points else []),
        *([f"the params {listed(params)}"] if params else []),
        *([f"the attached {listed(files)}"] if files else []),
    ]
    is_further = _last_step(new) > _last_step(old)
    has_ended = new.status in _ENDINGS and old.status not in _ENDINGS
    status = new.status if is_further or has_ended else old.status
    if not kept and status == new.status:
        return given, ""
    told = {(note.kind, note.text) for note in old.notes}

    run = replace(
        new,
        series=series,
        params=old.params | new.params,
        tags=old.tags | new.tags,
        notes=[*old.notes, *(note for note in new.notes if (note.kind, note.text) not in told)],
        status=status,
        start_time=old.start_time or new.start_time,
        end_time=new.end_time if is_further else old.end_time or new.end_time,
        group=new.group or old.group,
    )
    return Contents(with_best(run) if is_ranked else run, attachments), "; ".join(kept) or f"the status {status}"


def listed(names: list[str]) -> str:
    return ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else "")


def _curves(old: Run, new: Run, takes_new_names: bool) -> tuple[dict[str, Series], dict[str, int]]:
    """The curves together, and how many points of each only the stored run has."""
    series, kept = dict(old.series), {name: len(curve) for name, curve in old.series.items()}
    found = matches(old, new)
    for name, curve in new.series.items():
        match = found.get(name)
        # Another file of the run may give a stored curve under its own name, and count its steps otherwise.
        is_renamed = match and name not in old.series and match.name in series and match.name not in new.series
        old_name = match.name if match and is_renamed else name
        if old_name not in series:
            series[name] = curve
            continue
        stored = series[old_name]
        if match and match.name == old_name and not _fits(stored, curve):
            shifts = np.unique(match.steps - match.other_steps)
            if len(shifts) > 1:  # its steps do not tell the stored ones
                continue
            curve = Series(curve.steps + shifts[0], curve.values, curve.times)
        kept[old_name] = int(np.count_nonzero(~np.isin(stored.steps, curve.steps)))
        if takes_new_names and name != old_name:
            del series[old_name]
            kept[name], old_name = kept.pop(old_name), name
        if _fits(stored, curve) or not np.isin(curve.steps, stored.steps).any():
            series[old_name] = _union(stored, curve)
        else:  # the new values take the steps, as after a resume
            for part, points in resolve_overlaps({old_name: _joined(stored, curve)}).items():
                series[part if part == old_name else _free_name(part, series)] = points
            kept[old_name] = len(stored)
    return series, {name: count for name, count in kept.items() if count}


def _fits(stored: Series, new: Series) -> bool:
    """Whether they share steps, and have the same values there to the precision that either was printed with."""
    _, old_places, places = np.intersect1d(stored.steps, new.steps, assume_unique=True, return_indices=True)
    if not len(places):
        return False
    same = same_at_shared_steps(stored, new)
    return bool(same.all() or (same | agree(stored.values[old_places], new.values[places])).all())


def _union(stored: Series, new: Series) -> Series:
    both = _joined(stored, new.take(~np.isin(new.steps, stored.steps)))
    return both.take(np.argsort(both.steps, kind="stable"))


def _joined(*parts: Series) -> Series:
    times = np.concatenate([np.full(len(one), np.nan) if one.times is None else one.times for one in parts])
    steps, values = np.concatenate([one.steps for one in parts]), np.concatenate([one.values for one in parts])
    return Series(steps, values, None if np.isnan(times).all() else times)


def _free_name(superseded: str, series: dict[str, Series]) -> str:
    name = superseded.split("/", 2)[2]
    return next(free for number in range(1, len(series) + 2) if (free := f"superseded/{number}/{name}") not in series)


def _last_step(run: Run) -> int:
    return max(int(curve.steps[-1]) for curve in run.series.values())


def _attachments(
    stored: list[Attachment], given: list[Attachment], is_only_longer: bool
) -> tuple[list[Attachment], list[str]]:
    """The attachments together, and the names of those that stay. With `is_only_longer`, no point has been lost."""
    together, kept = {one.name: one for one in given}, []
    for old in stored:
        opening = old.content[: old.content.rfind(b"\n", 0, END_BYTES // 2) + 1]
        new = together.get(old.name)
        grown = (one for one in given if len(one.content) >= min(len(old.content), END_BYTES))
        if any(one.content.startswith(opening) if opening else one.content == old.content for one in grown):
            continue
        if new and is_only_longer and len(new.content) >= len(old.content):
            continue  # a file that is rewritten as it grows
        is_cut = new and old.content.startswith(new.content)
        name = f"earlier-{digest(old.content)[:6]}-{old.name}" if new and not is_cut else old.name
        together[name] = replace(old, name=name)
        kept.append(name)
    return [*together.values()], kept
