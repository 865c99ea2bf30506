"""How the points of a run stand to those of a stored run: the same, different, or later."""

import numpy as np

from logbridge.knowledge.vocabulary import is_result
from logbridge.loading.agreement import is_telling
from logbridge.model.run import Run
from logbridge.model.series import Bools, Series

_FLOAT32 = 1e-6  # TensorBoard keeps no more


def same_at_shared_steps(stored: Series, new: Series) -> Bools:
    """Whether the values are equal, at each step that both curves have."""
    _, old_places, places = np.intersect1d(stored.steps, new.steps, assume_unique=True, return_indices=True)
    same: Bools = np.isclose(stored.values[old_places], new.values[places], _FLOAT32, 0, equal_nan=True)
    if len(same) and places[-1] == len(new) - 1:  # a file may end in the middle of a number
        whole, cut = f"{stored.values[old_places[-1]]:.7g}", f"{new.values[-1]:.7g}"
        same[-1] |= whole.startswith(cut)
    return same


def contradicts(stored: Run, run: Run) -> bool:
    return not all(same.all() for same in _comparisons(stored, run))


def shares_points(stored: Run, run: Run) -> bool:
    return any(same.any() for same in _comparisons(stored, run))


def carries_on(stored: Run, run: Run) -> bool:
    """Whether the run has a stored run's curves, and begins after its last step, as a log does once it is rotated."""
    names = [name for name in run.series if name in stored.series and is_telling(name)]
    if not names or stored.status == "finished":
        return False
    name = max(names, key=lambda name: len(run.series[name]))
    old, new = stored.series[name].steps, run.series[name].steps
    stride = np.median(np.diff(new if len(new) > 1 else np.append(0, old)))
    return bool(new[0] > max(old[-1], 1.5 * stride))


def _comparisons(stored: Run, run: Run) -> list[Bools]:
    """Unrelated runs can share an epoch count, a schedule or a constant, so those are left out."""
    names = [name for name in run.series if name in stored.series and is_telling(name)]
    telling = [name for name in names if is_result(name) or len(np.unique(run.series[name].values[:100])) > 2]
    return [same_at_shared_steps(stored.series[name], run.series[name]) for name in telling]
