"""The estimators of statsmodels.robust, and what their docs promise."""

from functools import partial

import numpy as np
from statsmodels.robust import covariance, norms, resistant_linear_model, robust_linear_model, scale

from robustcheck import Breakdown, Consistent, Efficient, Equivariant, Invariant

from . import ROBUST, S_ESTIMATOR, UNITS, gate, promises

NORMAL = Consistent()
# These iterate from a median deviation, or invert a scatter, and promise nothing where that is 0.
_SPREAD = {"degenerate": False}
_FEW = {"degenerate": False, "min_dim": 2, "max_dim": 3, "min_rows": 20, "max_rows": 60}
_DETERMINISTIC = _FEW | {"success": 1}  # so a failure needs no other seeds, and these are slow

estimate_location = promises(
    lambda x: norms.estimate_location(x, scale.mad(x)), "mean", ROBUST, UNITS, **_SPREAD
)
Huber = promises(scale.Huber(), "scale", NORMAL, **_SPREAD)
Huber__patient = promises(scale.Huber(maxiter=10_000), "scale", ROBUST, UNITS, **_SPREAD)

mad = promises(scale.mad, "scale", UNITS, NORMAL)
iqr = promises(scale.iqr, "scale", UNITS, NORMAL)
# "A more efficient alternative to the MAD", whose efficiency is 37%.
qn_scale = promises(scale.qn_scale, "scale", ROBUST, UNITS, NORMAL, Efficient(0.5))
scale_tau = promises(scale.scale_tau, "scale", ROBUST, UNITS, NORMAL, **_SPREAD)
# "Robust to a fraction alpha of outliers on each tail."
scale_trimmed = promises(partial(scale.scale_trimmed, alpha=0.1), "scale", ROBUST, UNITS, NORMAL)


def _huber_scale(x):
    return scale.HuberScale()(len(x) - 1, len(x), x - np.median(x))


def _m_scale(x):
    norm = norms.TukeyBiweight(1.547645)
    return scale.MScale(norm.rho, norm.max_rho() / 2)(x - np.median(x))


HuberScale = promises(_huber_scale, "scale", UNITS, NORMAL, **_SPREAD)
MScale = promises(_m_scale, "scale", UNITS, NORMAL, **_SPREAD)

# No M-estimator withstands a bad label on a row that is far out in X, so those are left out.
_rlm, _LABELS = robust_linear_model.RLM, Breakdown(0.1, where="y")
RLM = promises(_rlm, "regression", _LABELS, leverage=False)
_patient = partial(_rlm, conv="coefs", maxiter=1000)
RLM__converged = promises(_patient, "regression", _LABELS, leverage=False, **_SPREAD)


def _s_regression(X, y):
    return resistant_linear_model.RLMDetS(y, np.insert(X, 0, 1, axis=1)).fit(len(X) // 2 + 1)


RLMDetS = promises(_s_regression, "regression", S_ESTIMATOR, **_DETERMINISTIC)
RLMDetSMM = promises(resistant_linear_model.RLMDetSMM, "regression", S_ESTIMATOR, **_DETERMINISTIC)


def _gk(X):
    return np.median(X, axis=0), covariance.cov_gk(X)


def _about_the_mean(function):  # Tyler's estimators assume a mean of zero
    return lambda X: function(X - X.mean(axis=0))


def _mcd(X):
    return covariance.CovDetMCD(X).fit((sum(X.shape) + 1) // 2)


cov_gk = promises(_gk, "covariance", NORMAL, Equivariant("shift"), max_dim=4)
cov_ogk = promises(covariance.cov_ogk, "covariance", ROBUST, UNITS, **_FEW)
cov_ogk__normal = promises(covariance.cov_ogk, "covariance", NORMAL, **_FEW | {"max_rows": None})
cov_tyler = promises(_about_the_mean(covariance.cov_tyler), "correlation", UNITS, **_FEW)
cov_tyler_regularized = promises(
    _about_the_mean(covariance.cov_tyler_regularized), "correlation", Invariant("order"), **_FEW
)
CovM = promises(covariance.CovM, "covariance", UNITS, **_FEW)
CovDetMCD = promises(_mcd, "covariance", ROBUST, **_DETERMINISTIC)
CovDetS = promises(covariance.CovDetS, "covariance", S_ESTIMATOR, **_DETERMINISTIC)
CovDetMM = promises(covariance.CovDetMM, "covariance", S_ESTIMATOR, **_DETERMINISTIC)

test_gate = gate(globals())
