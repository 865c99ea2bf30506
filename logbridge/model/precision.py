"""Whether two columns hold the same numbers: exactly, or to the precision that they were printed with."""

import numpy as np

from logbridge.model.series import Bools, Floats

_FLOAT32_ERROR = 1e-6
_FEWEST_DIGITS = 2
_DIGITS_SAMPLED = 1000  # values that show how many digits a column has


def equal(a: Floats, b: Floats) -> Bools:
    """Return which pairs are exactly equal. NaN equals NaN."""
    same: Bools = (a == b) | (np.isnan(a) & np.isnan(b))
    return same


@np.errstate(all="ignore")
def agree(a: Floats, b: Floats) -> Bools:
    """Return which pairs could be one measurement, such as a console's `0.693` and an event file's `0.6931472`.

    Each column's precision is judged from its values together, so pass whole curves, not one point at a time.
    """
    rounding = np.maximum(last_place(a), last_place(b)) / 2
    gap = np.abs(a - b)
    return (np.isfinite(gap) & (gap <= rounding + _FLOAT32_ERROR * np.abs(a))) | equal(a, b)


def small_rounding(values: Floats) -> float:
    """Return how far values may be off for being printed with few decimals, or 0 if that is over 1% of them.

    This is stricter than `agree`. It is for two curves of one log, where a wrong match would drop one of them.
    """
    unit = next((10.0**-places for places in range(7) if equal(values.round(places), values).all()), 0)
    return 0.51 * unit if unit < np.median(np.abs(values)) / 100 else 0


@np.errstate(all="ignore")
def shared_digits(a: Floats, b: Floats) -> int:
    """Return how many significant digits two columns that agree have in common. A repeated value counts once."""
    digits = np.log10(np.abs(a) / np.maximum(last_place(a), last_place(b)))
    return int(np.floor(np.nan_to_num(digits[np.unique(a, return_index=True)[1]], nan=-1) + 1).clip(0, 7).sum())


def last_place(values: Floats) -> Floats:
    """Return the unit of each value's last printed digit: 0.001 for a column such as 0.693, 0.65, 0.512."""
    finite = np.nan_to_num(values, nan=0, posinf=0, neginf=0)
    sample = np.abs(finite[:: 1 + len(finite) // _DIGITS_SAMPLED]).tolist()
    digits = max([_FEWEST_DIGITS, *(len(repr(one).partition("e")[0].replace(".", "").strip("0")) for one in sample)])
    decimals = next((count for count in range(1, 9) if np.array_equal(finite.round(count), finite)), 99)
    significant = 10.0 ** (np.floor(np.log10(np.abs(finite) + 1e-300)) - digits + 1)
    units: Floats = np.maximum(significant, 10.0**-decimals)
    return units
