"""The atlas's findings in statsmodels, each shown with statsmodels alone."""

import numpy as np
import pytest
import statsmodels.api as sm
from statsmodels.robust import covariance, scale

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
