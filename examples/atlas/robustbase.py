"""The estimators of R's robustbase, and what their help pages promise."""

import numpy as np

from robustcheck import Breakdown, Consistent, Efficient, Invariant, Matches, Missing, R

from . import ROBUST, S_ESTIMATOR, UNITS, gate, promises

NORMAL, ORDER, OMIT = Consistent(), Invariant("order"), Missing("omit")
HALF = Breakdown(0.45)  # both fit about half of the rows, for "a high breakdown point"
# Subsampling needs several rows for each column, and is slow on many.
_FEW = {"degenerate": False, "max_dim": 3, "min_rows": 20, "max_rows": 60}


def _r(code):
    return R(f"library(robustbase); {code}")


def _design(function):
    return _r(f"function(X, y) {function}(cbind(1, X), y, lmrob.control())")


def median(X):

    return np.median(X, axis=0)


# "With 50% breakdown point and 95% asymptotic efficiency for normal errors."
lmrob = promises(_r("lmrob"), "regression", S_ESTIMATOR, **_FEW)
lmrob__normal = promises(_r("lmrob"), "regression", Efficient(0.95), **_FEW | {"max_rows": None})
lmrob_S = promises(_design("lmrob.S"), "regression", S_ESTIMATOR, **_FEW)
lmrob_lar = promises(_design("lmrob.lar"), "regression", UNITS, **_FEW)
ltsReg = promises(_r("ltsReg"), "regression", HALF, **_FEW)

covMcd = promises(_r("covMcd"), "covariance", HALF, **_FEW)
covMcd__to_1e5 = promises(_r("covMcd"), "covariance", HALF, max_outlier=1e5, **_FEW)
covMcd__normal = promises(_r("covMcd"), "covariance", NORMAL, **_FEW | {"max_rows": None})
_ogk = _r("function(X) covOGK(X, sigmamu = scaleTau2)")
covOGK = promises(_ogk, "covariance", ROBUST, UNITS, min_dim=2, **_FEW)
covComed = promises(_r("covComed"), "covariance", UNITS, min_dim=2, **_FEW)

# "Sensible also when the scale is zero."
huberM = promises(_r("huberM"), "mean", ROBUST, UNITS, refuses=())
colMedians = promises(_r("colMedians"), "mean", Matches(median))
colMedians__na_rm = promises(_r("function(X) colMedians(X, na.rm = TRUE)"), "mean", OMIT)

# Both are "more efficient than MAD", whose efficiency is 37%.
_SCALE = ROBUST, UNITS, NORMAL
Qn = promises(_r("Qn"), "scale", *_SCALE, Efficient(0.5), Missing("propagate"))
Qn__na_rm = promises(_r("function(x) Qn(x, na.rm = TRUE)"), "scale", OMIT)
Sn = promises(_r("Sn"), "scale", *_SCALE, Efficient(0.5), Missing("propagate"))
Sn__na_rm = promises(_r("function(x) Sn(x, na.rm = TRUE)"), "scale", OMIT)
scaleTau2 = promises(_r("scaleTau2"), "scale", *_SCALE)
scaleTau2__na_rm = promises(_r("function(x) scaleTau2(x, na.rm = TRUE)"), "scale", OMIT)
s_IQR = promises(_r("s_IQR"), "scale", UNITS, NORMAL)

mc = promises(_r("function(x) mc(x, na.rm = TRUE)"), "statistic", ORDER, OMIT, max_dim=3)
adjboxStats = promises(_r("function(x) adjboxStats(x)$stats"), "statistic", ORDER, max_dim=3)
huberize = promises(_r("huberize"), "statistic", ORDER, max_dim=3)
adjOutlyingness = promises(_r("adjOutlyingness"), "scores", ROBUST, min_dim=2, **_FEW)

_glm = _r("function(X, y) glmrob(y ~ X, family = gaussian)")
glmrob = promises(_glm, "regression", ORDER, **_FEW)
BYlogreg = promises(_r("function(X, y) BYlogreg(X, 1 * (y > 0))"), "classification", **_FEW)

test_gate = gate(globals())
