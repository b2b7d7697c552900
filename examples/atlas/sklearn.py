"""The robust estimators of scikit-learn, and what their docs and its user guide promise."""

import numpy as np
from sklearn import covariance, linear_model, preprocessing

from robustcheck import Breakdown, Consistent, Equivariant, Invariant, Minimizes, Missing

from . import ROBUST, UNITS, gate, promises


def huber_objective(sample, model, epsilon=1.35, alpha=1e-4):
    """The objective in the user guide, at the best scale sigma for this model."""
    coef, intercept = model
    sizes = np.sort(np.abs(sample.y - sample.X @ coef - intercept))
    # With the k smallest residuals in the quadratic zone, it is a sigma + b / sigma + c.
    a = len(sizes) - epsilon**2 * np.arange(len(sizes))[::-1]
    b, c = np.cumsum(sizes**2), 2 * epsilon * (sizes.sum() - np.cumsum(sizes))
    sigma = np.sqrt(b / a.clip(1e-12)).clip(sizes / epsilon, np.append(sizes[1:], np.inf) / epsilon)
    return np.min(a * sigma + b / sigma.clip(1e-300) + c) + alpha * coef @ coef


_huber = linear_model.HuberRegressor()
HuberRegressor = promises(_huber, "regression", ROBUST, Minimizes(huber_objective, rtol=0.01))
# Without a penalty, it is "robust to outliers" in the labels, and takes any numeric array.
_median, _LABELS = linear_model.QuantileRegressor(alpha=0), Breakdown(0.1, where="y")
QuantileRegressor = promises(_median, "regression", _LABELS, Invariant("dtype"), leverage=False)
_ransac = linear_model.RANSACRegressor()
RANSACRegressor = promises(_ransac, "regression", Invariant("weights"))
# "A breakdown point of about 29.3% in case of a simple linear regression."
_theil = linear_model.TheilSenRegressor()
TheilSenRegressor = promises(
    _theil, "regression", Breakdown(0.2), max_dim=1, min_rows=10, max_rows=20
)

# Its estimate is "rescaled to compensate the performed selection of observations".
_mcd, _FEW = covariance.MinCovDet(), {"min_dim": 2, "max_dim": 3, "min_rows": 12, "max_rows": 60}
MinCovDet = promises(_mcd, "covariance", ROBUST, Equivariant("affine"), **_FEW)
MinCovDet__one_column = promises(_mcd, "covariance", ROBUST, Consistent(), max_dim=1)
MinCovDet__five_rows = promises(
    _mcd, "covariance", Breakdown(0.2), max_dim=1, min_rows=5, max_rows=5
)
EllipticEnvelope = promises(covariance.EllipticEnvelope(), "scores", ROBUST, **_FEW)

# unit_variance=True gives "normally distributed features a variance of 1". NaN is "disregarded".
_scaler = preprocessing.RobustScaler(unit_variance=True)
RobustScaler = promises(_scaler, "scale", ROBUST, Consistent(), Missing("omit"))
RobustScaler__centre = promises(_scaler, "mean", ROBUST, UNITS)

test_gate = gate(globals())
