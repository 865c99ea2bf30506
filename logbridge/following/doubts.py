"""Holds back what later lines are likely to overturn, so that a run seldom has to be corrected."""

import time

from logbridge.following.curves import Curves, begins, without_open_line
from logbridge.model.series import Series

_MOST_READINGS, _MOST_SECONDS = 3, 30


class Doubts:
    def __init__(self) -> None:
        self.open_line: int | None = None
        """A curve's last point is held back if it is from this line or a later one."""
        self._revised: set[str] = set()
        self._readings, self._since = 0, 0.0

    @property
    def is_waiting(self) -> bool:
        return self._readings > 0

    @property
    def is_overdue(self) -> bool:
        return self.is_waiting and time.monotonic() - self._since > _MOST_SECONDS

    def firm(self, curves: Curves, redrawn_line: int | None) -> Curves:
        """Without the points of a line that is being redrawn, or of an evaluation that is still printing its mean."""
        last = {name: int(curve.lines[-1]) for name, curve in curves.items() if curve.lines is not None}
        latest = max(last.values(), default=None)
        self.open_line = (
            latest if any(last.get(name) == latest for name in self._revised) and not redrawn_line else redrawn_line
        )
        firm = {name: without_open_line(curve, self.open_line) for name, curve in curves.items()}
        return {name: curve for name, curve in firm.items() if len(curve)}

    def weighed(self, known: Curves, curves: Curves) -> Curves:
        """A block that is half printed can change how its lines are read, until the rest comes.

        So while the longest curve carries on, the others stay as they are known for a few readings.
        """
        contested = {name for name, curve in known.items() if not begins(curves.get(name), curve)}
        self._revised |= {name for name in contested if _is_revised(known[name], curves.get(name))}
        has_waited = self._readings >= _MOST_READINGS or self.is_overdue
        if not contested or has_waited or max(known, key=lambda name: len(known[name])) in contested:
            self._readings = 0
            return curves
        self._readings, self._since = self._readings + 1, self._since if self._readings else time.monotonic()
        return {name: curve if name in contested else curves[name] for name, curve in known.items()}


def _is_revised(old: Series, new: Series | None) -> bool:
    """Whether only the last point has changed, to one that was printed later."""
    if new is None or new.lines is None or old.lines is None or len(new) < len(old):
        return False
    return bool(new.lines[len(old) - 1] > old.lines[-1]) and begins(new, old.take(slice(-1)))
