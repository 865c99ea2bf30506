"""A run that is running in one destination, and takes its new points from growing logs."""

import time
from dataclasses import dataclass, replace

import numpy as np

from logbridge.following.curves import Curves, Link, extended, links
from logbridge.following.log import GrowingLog
from logbridge.model.run import Run
from logbridge.model.series import Series, times_or_nan
from logbridge.sync.destination import Destination
from logbridge.sync.receipt import Entry
from logbridge.transform.masking import mask_text

_RECENT = 200  # points of each curve
_CHECK_SECONDS = 60


@dataclass(frozen=True)
class FollowedRun:
    """Where a running run stands."""

    name: str
    step: int
    values: dict[str, float]
    """The latest of each curve."""
    quiet_seconds: float
    """Since its files last grew."""


class LiveRun:
    def __init__(self, run: Run, logs: list[GrowingLog], destination: Destination, entry: Entry) -> None:
        self.logs, self.entry, self._destination = logs, entry, destination
        self.is_behind = False
        """It has missed points, and takes no more until an import has brought those."""
        self._left_out: tuple[float, int] | None = None
        """Since when points have been left out as copies of another file's, and the step that they have reached."""
        self._is_one_file = len(run.files) == 1
        self._run = Run(entry.stored.name, extended({}, run.series, _RECENT), start_time=run.start_time)
        sources = {(log, name): (name, curve) for log in logs for name, curve in log.latest.items()}
        self._links, self._sources = links(self._run.series, sources), set(sources)

    @property
    def progress(self) -> FollowedRun:
        curves = self._run.series
        values = {name: float(curve.values[-1]) for name, curve in curves.items()}
        quiet = time.monotonic() - max(log.changed_at for log in self.logs)
        return FollowedRun(self._run.name, max(int(curve.steps[-1]) for curve in curves.values()), values, quiet)

    @property
    def has_ended(self) -> bool:
        return all(log.has_ended for log in self.logs)

    @property
    def needs_check(self) -> bool:
        """Whether what was left out is ahead of the run, or has had time to part from the curves that it copies."""
        if not self._left_out:
            return False
        return self._left_out[1] > self.progress.step or time.monotonic() - self._left_out[0] > _CHECK_SECONDS

    def append(self, log: GrowingLog, found: Curves) -> bool:
        """False if the log's new points cannot simply be added to the stored run."""
        self._link_new(log, found)
        own = {name: link for name, link in self._links.items() if link.key[0] is log and link.key[1] in found}
        others = found.keys() - {link.key[1] for link in own.values()}
        # Where several files record a training, the run leaves out the curves that a better file has too.
        is_fed = all(name in self._links or len(curve) == 1 for name, curve in self._run.series.items())
        if others and (self._is_one_file or not is_fed or any((log, name) not in self._sources for name in others)):
            return False
        if others:
            since, _ = self._left_out or (time.monotonic(), 0)
            self._left_out = since, min(int(found[name].steps[-1]) for name in others)
        points = _timed({name: link.carried(found[link.key[1]]) for name, link in own.items()})
        if not points:
            return True
        first = min(curve.steps[0] for curve in points.values())
        if any(len(curve) == _RECENT and curve.steps[0] > first for curve in self._run.series.values()):
            return False
        recent = replace(self._run, series=extended(self._run.series, points))
        with self._destination.guarded(), self._destination.locked(self.entry.receipt.id):
            if not self._destination.writer.append(self.entry.stored, points, recent):
                return False
        self._run.series = extended(self._run.series, points, _RECENT)
        return True

    def _link_new(self, log: GrowingLog, found: Curves) -> None:
        """Where the run is the log's curves just as they are read, a new curve is one more of them."""
        if self._is_one_file and all(link == Link((log, name), 0) for name, link in self._links.items()):
            new = (name for name in found if name not in self._run.series and mask_text(name) == name)
            self._links |= {name: Link((log, name), 0) for name in new}


def _timed(points: Curves) -> Curves:
    """A point without a printed time has just been printed."""
    now = time.time()
    times = {name: np.nan_to_num(times_or_nan(one), nan=now) for name, one in points.items()}
    return {name: Series(one.steps, one.values, times[name]) for name, one in points.items()}
