"""The atlas's findings in RobPy, each shown with RobPy alone."""

import numpy as np
import pytest

covariance = pytest.importorskip("robpy.covariance")
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")

ROWS = np.random.default_rng(0).normal(size=(30, 3))


@pytest.mark.parametrize("name", ["FastMCD", "DetMCD", "OGK", "WrappingCovariance"])
def test_a_far_row_makes_the_classical_covariance_singular(name):
    def fit(far):
        return getattr(covariance, name)().fit(np.vstack([ROWS[:, :2], [far, -far]]))

    assert np.abs(fit(1e6).covariance_).max() < 3
    with pytest.raises(np.linalg.LinAlgError, match="Singular"):
        fit(2.0**40)


def test_cellmcd_assigns_a_matrix_to_a_cell():
    with pytest.raises(ValueError, match="array element with a sequence"):
        covariance.CellMCD().fit(np.vstack([ROWS, [0, 0, 100]]))
