"""Audits scikit-learn's robust estimators. docs/findings.md says which findings break a promise."""

import numpy as np
from sklearn.covariance import MinCovDet
from sklearn.linear_model import HuberRegressor, QuantileRegressor, RANSACRegressor

import robustcheck as rc


def huber_objective(sample, model, epsilon=1.35, alpha=1e-4):
    """The objective in scikit-learn's user guide, at the best scale sigma for this model."""
    coef, intercept = model
    sizes = np.sort(np.abs(sample.y - sample.X @ coef - intercept))
    # With the k smallest residuals in the quadratic zone, it is a sigma + b / sigma + c.
    a = len(sizes) - epsilon**2 * np.arange(len(sizes))[::-1]
    b, c = np.cumsum(sizes**2), 2 * epsilon * (sizes.sum() - np.cumsum(sizes))
    sigma = np.sqrt(b / a.clip(1e-12)).clip(sizes / epsilon, np.append(sizes[1:], np.inf) / epsilon)
    return np.min(a * sigma + b / sigma.clip(1e-300) + c) + alpha * coef @ coef


huber_shift = rc.Subject(HuberRegressor(), task="regression", claims=[rc.Equivariant("shift")])
huber_minimum = rc.Subject(
    HuberRegressor(), task="regression", claims=[rc.Minimizes(huber_objective, rtol=0.01)]
)
# Never promised: Huber's loss limits the pull of a label, and not that of a far row of X.
huber_leverage = rc.Subject(HuberRegressor(), task="regression", claims=[rc.Breakdown(0.1)])
quantile = rc.Subject(QuantileRegressor(alpha=0), task="regression", claims=[rc.Invariant("dtype")])
ransac = rc.Subject(RANSACRegressor(), task="regression", claims=[rc.Invariant("weights")])
mcd = rc.Subject(MinCovDet(), task="covariance", claims=[rc.Breakdown(0.2)])

if __name__ == "__main__":
    for subject in (huber_shift, huber_minimum, huber_leverage, quantile, ransac, mcd):
        print(rc.audit(subject))
