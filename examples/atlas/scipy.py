"""The robust statistics of scipy.stats, and what their docs promise."""

from functools import partial

from scipy import stats
from scipy.stats import mstats

from robustcheck import Breakdown, Consistent, Invariant, Missing

from . import ROBUST, UNITS, gate, promises

ORDER = Invariant("order")
OMIT, PROPAGATE, RAISE = Missing("omit"), Missing("propagate"), Missing("raise")

# It removes that share from each end, rounded down.
_trim = partial(stats.trim_mean, proportiontocut=0.2)
trim_mean = promises(_trim, "mean", Breakdown(0.2), UNITS, PROPAGATE)
trim_mean__omit = promises(partial(_trim, nan_policy="omit"), "mean", OMIT)
trim_mean__raise = promises(partial(_trim, nan_policy="raise"), "mean", RAISE)
hdquantiles = promises(partial(mstats.hdquantiles, prob=[0.5]), "mean", UNITS, ORDER)
trimmed_mean_ci = promises(mstats.trimmed_mean_ci, "statistic", ORDER)

# With scale="normal", both are to estimate the standard deviation.
_mad, _iqr = (partial(each, scale="normal") for each in (stats.median_abs_deviation, stats.iqr))
median_abs_deviation = promises(_mad, "scale", ROBUST, UNITS, Consistent(), PROPAGATE)
median_abs_deviation__omit = promises(partial(_mad, nan_policy="omit"), "scale", OMIT)
iqr = promises(_iqr, "scale", ROBUST, UNITS, Consistent(), PROPAGATE)
iqr__omit = promises(partial(_iqr, nan_policy="omit"), "scale", OMIT)
trimmed_std = promises(mstats.trimmed_std, "scale", Breakdown(0.1), UNITS)

_winsorize = partial(mstats.winsorize, limits=(0.2, 0.2))
winsorize = promises(_winsorize, "statistic", ORDER)
winsorize__omit = promises(partial(_winsorize, nan_policy="omit"), "statistic", OMIT)

spearmanr = promises(stats.spearmanr, "correlation", UNITS, ORDER, PROPAGATE)
spearmanr__omit = promises(partial(stats.spearmanr, nan_policy="omit"), "correlation", OMIT)
kendalltau = promises(stats.kendalltau, "correlation", UNITS, ORDER, PROPAGATE)
kendalltau__omit = promises(partial(stats.kendalltau, nan_policy="omit"), "correlation", OMIT)

# A line through tied values of x has no slope. Siegel's "asymptotic breakdown point" is 50%.
_LINE = {"max_dim": 1, "min_rows": 8, "degenerate": False}
theilslopes = promises(stats.theilslopes, "regression", ROBUST, UNITS, PROPAGATE, **_LINE)
siegelslopes = promises(stats.siegelslopes, "regression", Breakdown(0.45), UNITS, **_LINE)

test_gate = gate(globals())
