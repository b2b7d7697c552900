"""The atlas's findings in statsmodels, each shown with statsmodels alone."""

import numpy as np
import pytest
import statsmodels.api as sm
from statsmodels.robust import covariance, scale
from statsmodels.robust.resistant_linear_model import RLMDetS, RLMDetSMM

ROWS = np.random.default_rng(0).normal(size=(40, 3))


@pytest.mark.filterwarnings("error")
def test_rlm_stops_early_beside_one_bad_label():
    x = [-0.96, 0.82, 0.96, -0.99, 0.98, 0.93, -0.97, -0.89, -0.98, -0.96]
    y = [0.52, -6.7e11, -1.91, -0.07, -0.77, -1.09, 1.34, -0.66, 0.54, 0.39]
    model = sm.RLM(y, sm.add_constant(x))
    assert np.abs(model.fit().params).max() > 1e9
    assert np.abs(model.fit(conv="coefs", maxiter=1000).params).max() < 2


@pytest.mark.filterwarnings("ignore:divide by zero")
def test_rlm_divides_by_zero_degrees_of_freedom():
    with pytest.raises(ZeroDivisionError):
        sm.RLM([1, 4, -1], sm.add_constant([[1, 1], [-1, -1], [1, -1]])).fit()


def test_huber_needs_more_than_its_30_iterations():
    values = np.array([-2.58, -0.89, -0.42, -1.15, -0.96, -0.49, -2.56, -0.83, -0.77, -1.15])
    assert 0.3 < scale.Huber(maxiter=1000)(values)[1] < 1
    with pytest.raises(ValueError, match="failed to converge in 30"):
        scale.Huber()(values)


@pytest.mark.filterwarnings("ignore:invalid value")
def test_covm_starts_at_a_scale_of_one():
    assert np.isnan(covariance.CovM(100 * ROWS).fit().cov).all()
    started = covariance.CovM(100 * ROWS).fit(start_scale=100).cov
    assert started == pytest.approx(1e4 * covariance.CovM(ROWS).fit().cov, rel=0.01)


@pytest.mark.filterwarnings("ignore:invalid value")
def test_a_row_at_the_median_divides_by_zero():
    centre = np.median(ROWS, axis=0)
    assert np.isfinite(covariance.CovDetMCD(np.vstack([ROWS, centre + 0.5])).fit(22).cov).all()
    with pytest.raises(np.linalg.LinAlgError, match="did not converge"):
        covariance.CovDetMCD(np.vstack([ROWS, centre])).fit(22)


@pytest.mark.parametrize(
    "model",
    [
        covariance.CovDetS,
        covariance.CovDetMM,
        lambda X: RLMDetSMM(ROWS[:, 0], sm.add_constant(X)),
    ],
)
def test_one_singular_start_ends_the_search(model):
    with pytest.raises(np.linalg.LinAlgError, match="Singular") as raised:
        model(np.vstack([np.tile([0.5, 0, 0], (9, 1)), ROWS[9:]])).fit()
    assert "_cov_starting" in [frame.name for frame in raised.traceback]


def test_two_bad_labels_carry_off_the_s_estimator():
    first = [-96, -71, -52, 75, -178, -41, -38, 194, -66, 41, -106, -6, -110, 96, 71, 27, 46]
    second = [60, 355, 230, 84, -51, 22, 55, 59, -64, 72, -61, 49, -22, 71, 100, 72, 23]
    X = sm.add_constant(np.c_[[*first, 246, 310, 270], [*second, 265, 279, 423]] / 100)
    y = -X[:, 1] / 2 + ROWS[:20, 0] / 10
    y[[0, 5]] = 6e11
    assert np.abs(RLMDetS(y, X).fit(11).params).max() > 1e9
    assert np.abs(RLMDetSMM(y, X).fit().params).max() > 1e9
    assert np.abs(RLMDetS(y, X, include_endog=True).fit(11).params).max() < 1
