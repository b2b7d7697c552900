"""The estimators of RobPy, and what their docstrings promise."""

from dataclasses import astuple

import pandas as pd
from robpy import covariance, outliers, pca, preprocessing, regression, univariate
from robpy.covariance.initial_ddcw import InitialDDCW as _InitialDDCW
from robpy.preprocessing.utils import wrapping_transformation as _wrap
from robpy.utils import median, outlyingness

from robustcheck import Consistent, Invariant

from . import ROBUST, UNITS, gate, promises

NORMAL, ORDER = Consistent(), Invariant("order")
# They standardise by a robust scale, and promise nothing where that is 0. Most are slow.
_COLUMN = {"degenerate": False, "max_dim": 1, "min_rows": 10}
_FEW = {"degenerate": False, "min_dim": 2, "max_dim": 3, "min_rows": 20, "max_rows": 30}


def _scale(kind, *claims, **domain):
    return promises(lambda x: kind().fit(x), "scale", *claims, **_COLUMN | domain)


Qn = _scale(univariate.Qn, ROBUST, max_rows=100)
Tau = _scale(univariate.Tau, ROBUST, NORMAL)
UnivariateMCD = _scale(univariate.UnivariateMCD, ROBUST, NORMAL)
HuberOneStepM = _scale(univariate.HuberOneStepM, ROBUST, UNITS)
CellwiseOneStepM = _scale(univariate.CellwiseOneStepM, ROBUST, UNITS)
OneStepWrapping = _scale(univariate.OneStepWrapping, ROBUST, UNITS)
RobustScaler = promises(preprocessing.RobustScaler(), "statistic", ORDER, **_FEW)
l1median = promises(median.l1median, "mean", ROBUST, **_FEW)

FastMCD = promises(covariance.FastMCD(n_initial_subsets=20), "covariance", ROBUST, **_FEW)
DetMCD = promises(covariance.DetMCD(), "covariance", ROBUST, **_FEW)
OGK = promises(covariance.OGK(), "covariance", ROBUST, **_FEW)
KendallTau = promises(covariance.KendallTau(), "correlation", UNITS, **_FEW)
WrappingCovariance = promises(covariance.WrappingCovariance(), "correlation", ROBUST, **_FEW)
CellMCD = promises(covariance.CellMCD(), "covariance", **_FEW)
InitialDDCW = promises(_InitialDDCW(), "covariance", **_FEW)

_s = regression.SRegression(n_initial_subsets=10, n_best_subsets=2)
SRegression = promises(_s, "regression", ROBUST, timeout=3, **_FEW)
MMRegression = promises(regression.MMRegression(_s), "regression", ROBUST, timeout=3, **_FEW)
_lts = regression.FastLTSRegression(n_initial_subsets=10, n_best_models=2)
FastLTSRegression = promises(_lts, "regression", ROBUST, **_FEW)

ROBPCA = promises(pca.ROBPCA(), "subspace", ROBUST, **_FEW)
PCALocantore = promises(pca.PCALocantore(), "subspace", ROBUST, **_FEW)
stahel_donoho = promises(outlyingness.stahel_donoho, "scores", ROBUST, **_FEW)


def _residuals(X):
    return outliers.DDC().fit(pd.DataFrame(X)).standardized_residuals_


def _power(x):
    return preprocessing.RobustPowerTransformer().fit(x).transform(x)


DDC = promises(_residuals, "statistic", **_FEW)
RobustPowerTransformer = promises(_power, "statistic", ORDER, max_rows=30, **_COLUMN)
adjusted_boxplot = promises(
    lambda X: astuple(univariate.adjusted_boxplot(X, plot=False)[0]),
    "statistic",
    ORDER,
    max_rows=30,
    **_COLUMN,
)
wrapping_transformation = promises(_wrap, "statistic", ORDER, **_FEW)

test_gate = gate(globals())
