"""Faulty linear regressions."""

import heapq
from functools import partial

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

import robustcheck as rc

from . import witnesses as w
from .declare import add_faulty
from .parts import (
    floats,
    least_squares,
    lowest,
    mean_absolute_residual,
    pair_slopes,
    repeated_median,
    residuals,
    robust_slope,
    trim,
    weights_or_ones,
)
from .witnesses import TOLERANCE, line, normal, prediction_gap, regression_runs

FAULTY = []
faulty = partial(add_faulty, FAULTY, "regression")
ONE_COLUMN = {"max_dim": 1, "max_rows": 200}
RAMP = np.linspace(-2, 2, 60)[:, None], np.linspace(-2, 2, 60) + 0.3 * normal(60, 1)[:, 0]


@faulty(
    rc.Breakdown(0.35, where="y"),
    regression_runs(*RAMP, range(39, 60), np.linspace(0.5, 1, 21)),
    **ONE_COLUMN,
)
def pairwise_slopes_claim_too_much(X, y):
    """Theil and Sen's slope withstands 29%, once the bad labels rise along one end."""
    slope = np.array([np.nanmedian(pair_slopes(X, y))])
    return slope, np.median(y - X @ slope)


@faulty(rc.Breakdown(0.25), regression_runs(*RAMP, range(0, 60, 4), 1), **ONE_COLUMN)
def sturdy_slope_with_a_weaker_intercept(X, y):
    """The slope withstands half the rows, but the intercept trims only a fifth."""
    slope, _ = repeated_median(X, y)
    return slope, trim(y - X @ slope, len(y) // 5)


@faulty(rc.Breakdown(0.1), regression_runs(*RAMP, [9, 40], np.array([1, 0.1])), **ONE_COLUMN)
def reweights_by_the_residual_deviation(X, y):
    """Equal outliers are rejected, but a far one lifts the threshold above a nearer one."""
    misses = np.abs(residuals(X, y, repeated_median(X, y)))
    kept = misses <= 2.5 * np.sqrt(np.mean(misses**2))
    return least_squares(X[kept], y[kept])


@faulty(rc.Breakdown(0.2), regression_runs(*line(50, 2), range(10), 1, features=8), max_dim=16)
def concentrates_from_least_squares_alone(X, y, outliers):
    """A cluster of leverage rows captures the only start, and no step lets go of it."""
    model = least_squares(X, y)
    for _ in range(12):
        kept = lowest(np.abs(residuals(X, y, model)), outliers)
        model = least_squares(X[kept], y[kept])
    return model


@faulty(
    rc.Breakdown(0.3),
    w.often(regression_runs(*line(100, 12), range(30), 1), 2 / 3, seeds=30),
    max_dim=16,
)
def twenty_random_elemental_fits(X, y, seed):
    """Twenty draws do for a few columns. With twelve, all hold an outlier four times in five."""
    rng, size = np.random.default_rng(seed), min(X.shape[1] + 1, len(X))
    draws = [rng.choice(len(X), size, replace=False) for _ in range(20)]
    models = [least_squares(X[rows], y[rows]) for rows in draws]
    rank = min((len(X) + size + 1) // 2, len(X)) - 1
    return min(models, key=lambda model: np.sort(np.abs(residuals(X, y, model)))[rank])


@faulty(rc.Breakdown(0.25, where="y"), regression_runs(*line(40, 2), range(5), 1), max_dim=32)
def finds_extreme_labels_by_value(X, y, outliers):
    """list.index finds the first match, so of outliers that tie only one is dropped."""
    gaps = np.abs(y - np.median(y)).tolist()
    dropped = [gaps.index(gap) for gap in heapq.nlargest(outliers, gaps)]
    return least_squares(np.delete(X, dropped, axis=0), np.delete(y, dropped))


@faulty(rc.Breakdown(0.2, where="y"), regression_runs(*line(600, 2), range(120), 1), max_dim=32)
def drops_at_most_a_hundred_labels(X, y, outliers):
    """The cap on deletions binds only above 500 rows."""
    kept = lowest(np.abs(y - np.median(y)), min(outliers, 100))
    return least_squares(X[kept], y[kept])


def on_a_plane(X, y, rows=slice(0), features=0, labels=0):
    def witness(fit):
        model = fit(w.replaced(X, rows, features), w.replaced(y, rows, labels))
        return np.abs(residuals(X, y, model)).max() / y.std(), w.ROUNDING

    return witness


@faulty(rc.ExactFit(), on_a_plane(normal(30, 1) + 5000, normal(30, 1)[:, 0]), max_dim=32)
def truncates_an_uncentred_design(X, y):
    """An offset makes the columns look collinear with the constant, and the slope is cut off."""
    unit = np.abs(floats(X)).max(axis=0).clip(min=1e-300)
    solution = np.linalg.lstsq(np.c_[X / unit, np.ones(len(X))], y, rcond=1e-3)[0]
    return solution[:-1] / unit, solution[-1]


@faulty(
    rc.ExactFit(0.25),
    on_a_plane(RAMP[0], RAMP[0][:, 0], slice(15), 3, -9),
    degenerate=False,
    **ONE_COLUMN,
)
def resistant_line_of_three_groups(X, y):
    """Each outer third has a median, so a sixth of the rows can own one."""
    left, _, right = np.array_split(np.argsort(X[:, 0]), 3)
    run = np.median(X[right]) - np.median(X[left])
    slope = np.array([(np.median(y[right]) - np.median(y[left])) / (run or np.inf)])
    return slope, np.median(y - X @ slope)


def commutes(X, y, matrix, unit=1.0):
    def witness(fit):
        coef, intercept = fit(X @ matrix, unit * y)
        return prediction_gap(X, y, (matrix @ coef / unit, intercept / unit), fit(X, y)), TOLERANCE

    return witness


@faulty(rc.Equivariant("scale"), commutes(*line(20, 1), 2e-4 * np.eye(1), 2e-4), max_dim=32)
def normal_equations_with_absolute_jitter(X, y):
    """A jitter of 1e-6 is a heavy ridge when the features are near 1e-4."""
    Z = X - X.mean(axis=0)
    coef = np.linalg.pinv(Z.T @ Z + 1e-6 * np.eye(X.shape[1])) @ (Z.T @ (y - y.mean()))
    return coef, y.mean() - X.mean(axis=0) @ coef


@faulty(rc.Equivariant("affine"), commutes(*line(40, 2), np.array([[1, 1], [0, 0.05]])), max_dim=32)
def faint_ridge_on_standardised_columns(X, y):
    """The penalty is negligible until a map makes two columns nearly collinear."""
    return least_squares(X, y, ridge=1e-3)


def repeats(X, y, counts):
    def witness(fit):
        repeated = fit(np.repeat(X, counts, axis=0), np.repeat(y, counts))
        return prediction_gap(X, y, fit(X, y, floats(counts)), repeated), TOLERANCE

    return witness


@faulty(rc.Invariant("weights"), repeats(*line(12, 2, noise=2), [1, 4, 2] * 4), max_dim=32)
def scales_rows_by_the_whole_weight(X, y, sample_weight=None):
    """Rows are multiplied by the weight rather than its root, which squares it."""
    return least_squares(X, y, weights_or_ones(X, sample_weight) ** 2)


@faulty(rc.Invariant("weights"), repeats(*line(12, 2), [1, 4, 2] * 4), max_dim=32)
def penalty_divided_by_the_row_count(X, y, sample_weight=None):
    """The ridge is divided by the number of rows, where it needs the total weight."""
    return least_squares(X, y, sample_weight, ridge=1 / len(X))


def _after_other_data(estimator):
    X, y = line(15, 2, noise=2)
    fresh, used = estimator().fit(X, y), estimator().fit(X, -50 * y).fit(X, y)
    models = [(fitted.coef_, fitted.intercept_) for fitted in (fresh, used)]
    return prediction_gap(X, y, *models), TOLERANCE


@faulty(rc.Invariant("refit"), _after_other_data, max_dim=32)
class WarmStartedReweighting(RegressorMixin, BaseEstimator):
    """It keeps the last fit as a warm start, and one reweighting does not forget it."""

    def fit(self, X, y):
        warm = len(getattr(self, "coef_", ())) == X.shape[1]
        start = (self.coef_, self.intercept_) if warm else least_squares(X, y)
        misses = np.abs(residuals(X, y, start))
        scale = np.median(misses) or 1.0
        self.coef_, self.intercept_ = least_squares(X, y, 1 / (1 + (misses / scale) ** 2))
        return self

    def predict(self, X):
        return X @ self.coef_ + self.intercept_


def _best_line(X, y, anchor):
    """Return the line through `anchor` with the least absolute deviations."""
    run, rise = X[:, 0] - anchor[0], y - anchor[1]
    slopes = np.r_[0, rise[run != 0] / run[run != 0]]
    slope = slopes[np.abs(rise - slopes[:, None] * run).sum(axis=1).argmin()]
    return np.array([slope]), anchor[1] - slope * anchor[0]


_LEAST_DEVIATIONS = rc.Minimizes(mean_absolute_residual)


@faulty(
    _LEAST_DEVIATIONS,
    w.minimises(mean_absolute_residual, repeated_median, *line(15, 1, seed=1)),
    **ONE_COLUMN,
)
def least_deviations_through_the_medians(X, y):
    """Least squares passes through the means, but this line need not pass through the medians."""
    return _best_line(X, y, (np.median(X), np.median(y)))


@faulty(
    _LEAST_DEVIATIONS,
    w.minimises(
        mean_absolute_residual, repeated_median, 2e-4 * RAMP[0], 2e-4 * w.skewed(60, 1)[:, 0]
    ),
    max_dim=4,
    max_rows=200,
)
def reweighting_with_an_absolute_floor(X, y):
    """Residuals below 1e-3 all weigh the same, so on small labels it is least squares."""
    model = least_squares(X, y)
    for _ in range(60):
        model = least_squares(X, y, 1 / np.abs(residuals(X, y, model)).clip(min=1e-3))
    return model


def slope_optimal(X, y, radius, label_radius):
    def loss(slope):
        return np.mean((np.abs(y - slope * X[:, 0]) + radius * np.abs(slope) + label_radius) ** 2)

    least = min(map(loss, np.linspace(0, 2, 101)))
    return lambda fit: w.excess(loss(fit(X, y, radius)), least)


@faulty(rc.RobustERM(moves="features"), slope_optimal(*line(40, 1, 1), 0.6, 0), max_dim=1)
def ridge_stands_in_for_the_attack(X, y, radius):
    """A ridge of radius^2 leaves out the cross term 2 radius |w| |residual|."""
    X = floats(X)
    return X.T @ y / (np.sum(X**2) + len(X) * radius**2 or 1.0)


@faulty(
    rc.RobustERM(),
    slope_optimal(w.skewed(40, 1), 0.5 * w.skewed(40, 1)[:, 0] ** 1.5, 1, 1),
    max_dim=1,
)
def forgets_that_labels_move_too(X, y, radius):
    """The label's move is inside the square, so it changes the optimum as well as the loss."""
    return robust_slope(X, y, radius)


def _leverage_in_training(fit, seed, radius=0.05):
    def loss(model):
        moved = radius * (np.abs(model[0]).sum() + 1)
        return np.mean((np.abs(residuals(*line(5000, 1, seed=1000), model)) + moved) ** 2)

    X, y = line(500, 1, seed=seed)
    rows = np.random.default_rng(seed + 500).random(500) < 0.02
    return loss(fit(w.replaced(X, rows, 1e3), w.replaced(y, rows, 0))), 3 * loss(([1], 0)) + 0.1


@faulty(
    rc.TrainTestRobust(factor=3, slack=0.1, samples=500, train_fraction=0.02),
    w.often(_leverage_in_training, 2 / 3, seeds=30),
)
def screens_labels_but_not_features(X, y):
    """Far rows with ordinary labels pass the screen, and flatten the slope."""
    kept = lowest(np.abs(y - np.median(y)), len(y) // 20)
    return least_squares(X[kept], y[kept])
