"""The atlas's findings in scikit-learn, each shown with scikit-learn alone."""

import numpy as np
import pytest
from sklearn.covariance import EllipticEnvelope, MinCovDet
from sklearn.linear_model import HuberRegressor, QuantileRegressor, RANSACRegressor

X, NOISE = np.hsplit(np.random.default_rng(0).normal(size=(30, 2)), 2)
Y = (2 * X + NOISE / 4).ravel()


def huber_loss(X, y, coef, intercept, sigma):
    sizes = np.abs(y - X @ coef - intercept) / sigma
    losses = np.where(sizes < 1.35, sizes**2, 2 * 1.35 * sizes - 1.35**2)
    return sigma * np.sum(1 + losses) + 1e-4 * coef @ coef


@pytest.mark.filterwarnings("error")
def test_huber_stops_short_of_its_minimum():
    good = HuberRegressor().fit(X, Y)
    for unit, offset in [(1e-4, 0), (1, 1e4)]:
        features, labels = unit * X + offset, unit * Y
        fit = HuberRegressor().fit(features, labels)
        intercept = unit * good.intercept_ - offset * good.coef_.sum()
        rival = huber_loss(features, labels, good.coef_, intercept, unit * good.scale_)
        assert huber_loss(features, labels, fit.coef_, fit.intercept_, fit.scale_) > 2 * rival


def test_huber_follows_or_raises_on_a_far_row():
    assert HuberRegressor().fit(np.vstack([X, [[1e3]]]), np.append(Y, 1e7)).coef_ > 1000
    x = [-2.6e12, 2.5, 1.5, 4, 2.75, 4.25, 5.5, 3.25, 12.5, 14]
    y = [3.6e12, 9.5, 4, 12.25, 6.75, 11.5, 17, 8, 28.5, 30.25]
    with pytest.raises(ValueError, match="convergence failed"):
        HuberRegressor().fit(np.c_[x], y)


def test_quantile_regression_wraps_unsigned_integers():
    x, y = np.c_[[248, 252, 16, 0]], np.array([216, 244, 36, 16])
    unsigned, signed, floats = (
        np.abs(QuantileRegressor(alpha=0).fit(x.astype(dtype), y).predict(x) - y).sum()
        for dtype in ("uint8", "int16", "float64")
    )
    assert signed == pytest.approx(floats)
    assert unsigned > 1.5 * floats


def test_ransac_raises_on_rows_of_weight_zero():
    assert RANSACRegressor(random_state=0).fit(X[:10], Y[:10]).estimator_.coef_ > 1
    with pytest.raises(ValueError, match="at least one non-zero"):
        RANSACRegressor(random_state=0).fit(X, Y, sample_weight=1.0 * (np.arange(30) < 10))


@pytest.mark.filterwarnings("ignore:The covariance matrix associated")
@pytest.mark.parametrize("kind", [MinCovDet, EllipticEnvelope])
def test_mcd_takes_a_small_covariance_for_zero(kind):
    rows = np.hstack([X, NOISE])
    assert np.linalg.det(kind(random_state=0).fit(rows).covariance_) > 0.1
    with pytest.raises(ValueError, match="is equal to 0"):
        kind(random_state=0).fit(rows * 5e-5)


def test_mcd_follows_one_outlier_in_five_rows():
    rows = np.c_[[2800, -0.25, -0.5625, -0.375, -0.1875]]
    assert MinCovDet(random_state=0).fit(rows).location_[0] > 100
