import numpy as np
import pytest

from logbridge.model.precision import agree


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ([0.693, 0.65], [0.6931472, 0.6504], [True, True]),
        ([0.693, 0.65], [0.6941472, 0.654], [False, False]),
        ([1.2e-5, 3.4e-7], [1.234e-5, 3.9e-7], [True, False]),
        ([0.123456789], [float(np.float32(0.123456789))], [True]),
        ([np.nan, np.inf, np.inf, np.nan], [np.nan, np.inf, 1.0, 1.0], [True, True, False, False]),
        ([], [], []),
    ],
)
def test_values_agree_to_the_precision_of_the_coarser_column(a, b, expected):
    assert agree(np.array(a), np.array(b)).tolist() == agree(np.array(b), np.array(a)).tolist() == expected
