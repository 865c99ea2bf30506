"""Adds what a stored run holds to a run whose source has shrunk, so that writing it takes nothing away."""

from dataclasses import replace

import numpy as np

from logbridge.inference.overlaps import resolve_overlaps
from logbridge.model.run import Run
from logbridge.model.series import Series, concatenated
from logbridge.sync.alignment import Alignment, align, redone
from logbridge.sync.contents import Contents
from logbridge.transform.attachments import holds_all_of
from logbridge.transform.best import has_best, with_best, without_best
from logbridge.writers.base import Attachment

_NAMED = 3
_REWRITTEN = (".json", ".csv", ".ipynb", ".yaml", ".yml")  # files that a program saves whole, again and again
_ENDINGS = ("finished", "failed")


def keep(stored: Contents, given: Contents, takes_new_names: bool) -> tuple[Contents, str]:
    """Both together, and in words what only `stored` has. If that is nothing, `given` comes back as it is."""
    is_ranked = has_best(given.run)  # the best value may be among the kept points, so it is worked out again
    old, new = (without_best(one.run) if is_ranked else one.run for one in (stored, given))
    aligned = align(old, new)
    series, points = _curves(old, aligned, takes_new_names)
    params = [name for name in old.params if name not in new.params]
    attachments, files = keep_attachments(stored.attachments, given.attachments, lost_points=bool(points))
    kept = [
        *([f"{sum(points.values()):,} points of {listed([*points])}"] if points else []),
        *([f"the params {listed(params)}"] if params else []),
        *([f"the attached {listed(files)}"] if files else []),
    ]
    is_further = _last_step(aligned.series) > _last_step(old.series)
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


def _curves(old: Run, aligned: Alignment, takes_new_names: bool) -> tuple[dict[str, Series], dict[str, int]]:
    """The curves together, and how many points of each only the stored run has."""
    series, kept = dict(old.series), {name: len(curve) for name, curve in old.series.items()}
    for name, curve in aligned.series.items():
        stored_name = aligned.stored_names.get(name, name)
        if name.startswith("superseded/") and name not in aligned.stored_names:
            series[_free_name(name, series)] = curve
        elif stored_name not in series:
            series[name] = curve
        elif name in aligned.conflicts:  # the new values take the steps, as after a resume
            for part, points in resolve_overlaps({name: concatenated(series[name], curve)}).items():
                series[part if part == name else _free_name(part, series)] = points
        else:
            stored = series[stored_name]
            stored = stored.take(~redone(name, stored, aligned.series))
            series[stored_name] = _union(stored, curve.take(~redone(stored_name, curve, old.series)))
            kept[stored_name] = int(np.count_nonzero(~np.isin(stored.steps, curve.steps)))
            if takes_new_names and name not in series:
                series[name], kept[name] = series.pop(stored_name), kept.pop(stored_name)
    return series, {name: count for name, count in kept.items() if count}


def _union(stored: Series, new: Series) -> Series:
    both = concatenated(stored, new.take(~np.isin(new.steps, stored.steps)))
    return both.take(np.argsort(both.steps, kind="stable"))


def _free_name(superseded: str, series: dict[str, Series]) -> str:
    name = superseded.split("/", 2)[2]
    return next(free for number in range(1, len(series) + 2) if (free := f"superseded/{number}/{name}") not in series)


def _last_step(series: dict[str, Series]) -> int:
    return max(int(curve.steps[-1]) for curve in series.values()) if series else 0


def keep_attachments(
    stored: list[Attachment], given: list[Attachment], lost_points: bool = True
) -> tuple[list[Attachment], list[str]]:
    """The attachments together, and the names of the stored ones that stay."""
    together, kept = {one.name: one for one in given}, []
    for old in stored:
        new = together.get(old.name)
        is_rewritten = new and old.name.endswith(_REWRITTEN) and new.blob.size >= old.blob.size
        if (is_rewritten and not lost_points) or any(holds_all_of(one.blob, old.blob) for one in given):
            continue
        is_cut = new and holds_all_of(old.blob, new.blob)
        name = f"earlier-{old.blob.digest[:6]}-{old.name}" if new and not is_cut else old.name
        together[name] = Attachment(name, old.blob)
        kept.append(name)
    return [*together.values()], kept
