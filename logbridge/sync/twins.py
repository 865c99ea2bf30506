"""Tells a log that was moved or copied from another training's log that only begins like it."""

from pathlib import PurePosixPath

import numpy as np

from logbridge.model.digests import digest
from logbridge.model.run import Run
from logbridge.sources.layout import run_folder, stem
from logbridge.sync.receipt import Receipt

_TIMES_SAMPLED = 50


def is_twin(run: Run, new: Receipt, old: Receipt, is_whole: bool) -> bool:
    """Seeded trainings in two places can share their curves, or the start of them. Neither replaces the other.

    `is_whole` means that the run has every file of the stored one, as it was or longer.
    """
    if paths_disagree(new, old):
        return True
    if not (new.main.origin and old.main.origin):  # only their labels tell piped logs apart
        return not has_same_bytes(new, old) and any(_is_given_otherwise(one, new, old) for one in ("name", "params"))
    # Nothing shows whether a file in a bucket or in a tar file is still there.
    is_beside = old.written_by == new.written_by and not old.is_running  # a followed log may move meanwhile
    is_there = is_beside or old.is_still_there or (old.files and not old.path)
    if is_there and old.files is not None and old.folder_params != new.folder_params:
        return True
    if has_same_bytes(new, old) or has_same_bytes(old, new) or _is_same_job(new.path, old.path):
        return False
    if _is_given_otherwise("params", new, old) or (is_there and not has_clock(run)):
        return True
    if old.main.length and is_whole:
        return False  # its files have only grown, and may go on to state more params
    is_same_file = any(one.hash == old.main.hash for one in new.records)
    return new.params != old.params or (is_same_file and (new.result, new.labels) != (old.result, old.labels))


def is_elsewhere(new: Receipt, old: Receipt) -> bool:
    places = {one.origin for one in new.records}
    homes = {digest(old.path), *(one.origin for one in old.records if one.hash == old.main.hash)}
    return bool(new.main.origin and old.main.origin) and places.isdisjoint(homes)


def has_same_bytes(new: Receipt, old: Receipt) -> bool:
    """Whether each of the new files is one of the old ones, unchanged."""
    hashes = {one.hash for one in new.files or ()}
    return new.content == old.content or (bool(hashes) and hashes <= {one.hash for one in old.files or ()})


def paths_disagree(new: Receipt, old: Receipt) -> bool:
    """True of `seed=1/train.log` and `seed=2/train.log`."""
    return any(new.folder_params.get(name, value) != value for name, value in old.folder_params.items())


def _is_given_otherwise(setting: str, new: Receipt, old: Receipt) -> bool:
    given = [(one.settings or {}).get(setting) for one in (new, old)]
    return all(given) and given[0] != given[1]


def _is_same_job(path: str, other: str) -> bool:
    """True of `checkpoint-100/trainer_state.json` and `checkpoint-200/trainer_state.json`."""
    jobs = {(run_folder(one), stem(one.name)) for one in (PurePosixPath(path), PurePosixPath(other))}
    return bool(path and other) and len(jobs) == 1


def has_clock(run: Run) -> bool:
    """Two trainings can print the same values, but not at the same times."""
    return any(curve.times is not None and np.ptp(curve.times[:_TIMES_SAMPLED]) > 0 for curve in run.series.values())
