"""The atlas's findings in RobPy, each shown with RobPy alone."""

import traceback

import numpy as np
import pytest

covariance = pytest.importorskip("robpy.covariance")
regression = pytest.importorskip("robpy.regression")
pca = pytest.importorskip("robpy.pca")
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")

ROWS = np.random.default_rng(0).normal(size=(30, 3))


@pytest.mark.parametrize("name", ["FastMCD", "DetMCD", "OGK", "WrappingCovariance"])
def test_a_far_row_makes_the_classical_covariance_singular(name):
    def fit(far):
        return getattr(covariance, name)().fit(np.vstack([ROWS[:, :2], [far, -far]]))

    assert np.abs(fit(1e6).covariance_).max() < 3
    with pytest.raises(np.linalg.LinAlgError, match="Singular"):
        fit(2.0**40)


def test_robpca_meets_the_same_in_fastmcd():
    def frames(far, seed):
        try:
            pca.ROBPCA(n_components=2, random_seed=seed).fit(np.vstack([ROWS[:19], [far] * 3]))
        except np.linalg.LinAlgError as error:
            if "Singular" not in str(error):
                raise
            return [frame.name for frame in traceback.extract_tb(error.__traceback__)]
        return []

    # Rounding decides on which seeds a pivot is exactly 0, and processors round differently.
    assert any("_perform_c_step" in frames(2**40, seed) for seed in range(10))
    assert not any(frames(1e3, seed) for seed in range(10))


def test_cellmcd_assigns_a_matrix_to_a_cell():
    with pytest.raises(ValueError, match="array element with a sequence"):
        covariance.CellMCD().fit(np.vstack([ROWS, [0, 0, 100]]))


def test_s_regression_iterates_without_end():
    def steps(far):
        rows = np.random.default_rng(1).normal(size=(20, 3))
        rows[[8, 11]] = -far
        model, counted = regression.SRegression(n_initial_subsets=10, n_best_subsets=2), []
        converged = model._converged

        def counting(*pair):
            counted.append(pair)
            return len(counted) > 2000 or converged(*pair)

        model._converged = counting
        model.fit(rows[:, :2], rows[:, 2])
        return len(counted)

    assert steps(1e9) < 100
    assert steps(1e12) > 2000


def test_lts_reweights_by_a_plain_deviation():
    X, y = ROWS[:20, :2], np.append([3e6, 1.3e6], ROWS[2:20, 2])
    raw, reweighted = (
        np.abs(
            regression.FastLTSRegression(n_initial_subsets=50, reweighting=each)
            .fit(X, y)
            .predict(X)
        ).max()
        for each in (False, True)
    )
    assert raw < 10 < 1e4 < reweighted
