import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from logbridge import Run, Series
from logbridge.archive.options import FEWEST_POINTS
from logbridge.transform.thinning import thin


def run_of(values):
    return Run(series={"loss": Series(np.arange(len(values)) * 10, values)})


@given(st.lists(st.floats(), min_size=1, max_size=200), st.integers(FEWEST_POINTS, 30))
def test_thinning_keeps_ends_extremes_and_non_finite_values(values, most):
    whole = run_of(values).series["loss"]
    kept = thin(run_of(values), most).series["loss"]
    finite, kept_finite = whole.values[np.isfinite(whole.values)], kept.values[np.isfinite(kept.values)]
    np.testing.assert_array_equal(kept.values, whole.values[kept.steps // 10])
    assert {0, whole.steps[-1], *whole.steps[~np.isfinite(whole.values)]} <= set(kept.steps)
    assert len(kept_finite) <= most
    assert not len(finite) or (kept_finite.min(), kept_finite.max()) == (finite.min(), finite.max())


def test_every_spike_of_a_long_curve_survives_and_the_loss_is_reported():
    values = np.linspace(1, 0, 10_000)
    values[[1234, 5000, 8765]] = [9, -7, 5]
    run = thin(run_of(values), 100)
    assert {9, -7, 5} <= set(run.series["loss"].values)
    assert [(notice.kind, notice.count) for notice in run.notices] == [("dropped", 9_900)]


def test_a_short_curve_is_left_alone():
    run = run_of([3, 2, 1, 0])
    assert thin(run, 4) is run
