"""Means, medians and trimmed means, taken one column at a time."""

import math

import numpy as np

import robustcheck as rc
from benchmarks.zoo.common import EXTREME, declarers, mad

correct, faulty = declarers("mean")


def median(X):
    return np.median(X, axis=0)


def trimmed(X, outliers, *, top=None):
    return np.sort(X, axis=0)[outliers : len(X) - (outliers if top is None else top)].mean(axis=0)


def winsorised(X, outliers):
    ordered = np.sort(X, axis=0)
    return np.clip(X, ordered[outliers], ordered[-1 - outliers]).mean(axis=0)


def by_subtraction(X, outliers):
    ordered = np.sort(X, axis=0)
    tails = ordered[:outliers].sum(axis=0) + ordered[len(X) - outliers :].sum(axis=0)
    return (X.sum(axis=0) - tails) / (len(X) - 2 * outliers)


def by_thresholds(X, outliers):
    ordered = np.sort(X, axis=0)
    if not outliers:
        return X.mean(axis=0)
    kept = (ordered[outliers - 1] < X) & (ordered[-outliers] > X)
    return np.where(kept.any(axis=0), (X * kept).sum(axis=0) / kept.sum(axis=0).clip(1), median(X))


def hodges_lehmann(X):
    X = X.astype(float)  # sums of small integers would wrap around
    first, second = np.triu_indices(len(X))
    return median((X[first] + X[second]) / 2)


def median_of_means(X, blocks, *, seed=None):
    rows = X if seed is None else np.random.default_rng(seed).permutation(X)
    return median([block.mean(axis=0) for block in np.array_split(rows, min(blocks, len(X)))])


def huber(X, *, start=median, scale=mad, steps=30):
    point, reach = start(X), 1.345 * scale(X)
    for _ in range(steps):
        point = point + np.clip(X - point, -reach, reach).mean(axis=0)
    return point


def sigma_clipped(X):
    for _ in range(5):
        Z = (X - median(X)) / (np.abs(X - median(X)).max() or 1)
        kept = (np.abs(Z - Z.mean(axis=0)) <= 3 * Z.std(axis=0) + 1e-12).all(axis=1)
        X = X[kept] if kept.any() else X
    return X.mean(axis=0)


def weighted_median(X, sample_weight=None):
    weights = np.ones(len(X)) if sample_weight is None else sample_weight
    order = np.argsort(X, axis=0)
    mass = np.cumsum(weights[order], axis=0)
    rank = (mass >= mass[-1] / 2).argmax(axis=0)
    return np.take_along_axis(X, order, axis=0)[rank, np.arange(X.shape[1])]


def interpolated_median(X, sample_weight=None):
    weights = np.ones(len(X)) if sample_weight is None else sample_weight
    order = np.argsort(X, axis=0)
    mass = np.cumsum(weights[order], axis=0) - weights[order] / 2
    columns = zip(mass.T, np.sort(X, axis=0).T, strict=True)
    return np.array([np.interp(weights.sum() / 2, m, x) for m, x in columns])


def middle_pair(X):
    ordered = np.sort(X, axis=0)
    return (ordered[(len(X) - 1) // 2] + ordered[len(X) // 2]) / 2


def biweight(X):
    scaled = ((X - median(X)) / (6 * mad(X))).clip(-1, 1)
    weights = (1 - scaled**2) ** 2
    return (weights * X).sum(axis=0) / weights.sum(axis=0)


def peeled(X):
    """Drop both extremes until the middle is left, which never happens when it ties."""
    column = X[:, 0]
    while len(column) > 2:
        inner = column[(column > column.min()) & (column < column.max())]
        column = inner if len(inner) else column
    return column.mean()


class WarmHuber:
    """Huber's location, which starts from its last answer."""

    def fit(self, X):
        last = getattr(self, "location_", None)
        self.location_ = huber(X, start=median if last is None else lambda X: last, steps=5)
        return self


def absolute_loss(sample, model):
    return np.abs(sample.X - model).sum(axis=1) @ sample.weights


RESILIENT = rc.Resilient(0.25, per_coordinate=True)
HALF = rc.Breakdown(0.49)
SHIFT_SCALE = rc.Equivariant("shift", "scale")
PLAIN = rc.Invariant("order", "dtype", "refit")

# fmt: off
CORRECT = [
    correct("mean", lambda X, sample_weight=None: np.average(X, axis=0, weights=sample_weight),
            rc.TransportRobust(1), rc.Equivariant("shift", "scale", "rotation", "affine"),
            rc.Invariant("order", "dtype", "weights", "refit"), rc.ExactFit()),
    correct("median", median, HALF, SHIFT_SCALE, PLAIN, rc.ExactFit(0.49),
            rc.KappaRobust(lambda n, f: n / (n - 2 * f)), domain=EXTREME),
    correct("low-median", weighted_median, HALF, SHIFT_SCALE, rc.Minimizes(absolute_loss),
            rc.Invariant("order", "dtype", "weights"), domain=EXTREME),
    correct("trimmed-mean", trimmed, rc.Resilient(0.49, per_coordinate=True), HALF, SHIFT_SCALE,
            rc.KappaRobust(lambda n, f: max(f, 1e-9) / (n - 2 * f)), rc.ExactFit(0.49),
            domain=EXTREME),
    correct("trimmed-mean-float32", lambda X, outliers: trimmed(X.astype("f4"), outliers),
            RESILIENT, HALF, SHIFT_SCALE, precision="float32"),
    correct("winsorised-mean", winsorised, HALF, SHIFT_SCALE, rc.ExactFit(0.49), domain=EXTREME),
    correct("hodges-lehmann", hodges_lehmann, rc.Breakdown(0.25), SHIFT_SCALE, PLAIN,
            rc.ExactFit(0.25), domain=rc.Domain(max_rows=100, max_dim=16)),
    correct("median-of-means", lambda X, outliers: median_of_means(X, 2 * outliers + 1),
            HALF, SHIFT_SCALE, domain=EXTREME),
    correct("shuffled-median-of-means",
            lambda X, outliers, seed: median_of_means(X, 2 * outliers + 1, seed=seed),
            HALF, SHIFT_SCALE, rc.ExactFit(0.49)),
    # Each of the five rows is an outlier with probability 0.2, so three are with at most 0.06.
    correct("median-of-five-draws",
            lambda X, seed: median(np.random.default_rng(seed).choice(X, 5)),
            rc.Breakdown(0.2), success=0.9),
    correct("huber-location", huber, rc.Breakdown(0.4), SHIFT_SCALE, rc.Invariant("order"),
            rc.ExactFit(0.4), domain=EXTREME),
]

FAULTY = [
    faulty("trims-one-too-few", "One outlier survives at the exact count.",
           lambda X, outliers: trimmed(X, max(outliers - 1, 0)), RESILIENT),
    faulty("trims-half-per-tail", "All the outliers may sit in one tail.",
           lambda X, fraction: trimmed(X, int(fraction / 2 * len(X))), rc.Breakdown(0.25)),
    faulty("trims-top-only", "Outliers may be small too.",
           lambda X, outliers: trimmed(X, 0, top=outliers), rc.Breakdown(0.25)),
    faulty("trims-at-most-40-percent", "The cut is capped below the claim.",
           lambda X, outliers: trimmed(X, min(outliers, int(0.4 * len(X)))), rc.Breakdown(0.45)),
    faulty("trims-at-most-32-rows", "A fixed buffer holds the rows to cut.",
           lambda X, outliers: trimmed(X, min(outliers, 32)), rc.Breakdown(0.25)),
    faulty("counts-in-a-byte", "The count of rows to cut wraps around at 256.",
           lambda X, outliers: trimmed(X, outliers % 256), rc.Breakdown(0.25)),
    faulty("median-of-last-64", "A ring buffer holds only the latest rows.",
           lambda X: median(X[-64:]), rc.Breakdown(0.25)),
    faulty("trims-whole-percents", "Rounding the share to a percent can lose a row.",
           lambda X, fraction: trimmed(X, round(100 * fraction) * len(X) // 100), RESILIENT),
    faulty("trims-fixed-quarter", "A fixed cut is biased when there are few outliers.",
           lambda X: trimmed(X, len(X) // 4), RESILIENT),
    faulty("trims-one-too-many", "The extra cut exceeds the bound on skewed data.",
           lambda X, outliers: trimmed(X, min(outliers + 1, (len(X) - 1) // 2)), RESILIENT),
    faulty("trims-by-subtraction", "Subtracting huge tails from the total cancels the rest.",
           by_subtraction, RESILIENT),
    faulty("trims-ties-too", "Strict thresholds cut every row that ties with the cut.",
           by_thresholds, RESILIENT),
    faulty("trims-by-first-column", "Rows are ranked by their first column alone.",
           lambda X, outliers: X[X[:, 0].argsort()][outliers : len(X) - outliers].mean(axis=0),
           rc.Breakdown(0.25)),
    faulty("trims-in-float32", "It computes in float32 and promises float64.",
           lambda X, outliers: trimmed(X.clip(-1e37, 1e37).astype("f4"), outliers), RESILIENT),
    faulty("clips-at-percentiles", "An interpolated percentile leans on the nearest outlier.",
           lambda X, fraction: X.clip(*np.quantile(X, [fraction, 1 - fraction], axis=0)).mean(0),
           rc.Breakdown(0.25)),
    faulty("median-as-resilient", "The median is far from the mean of skewed data.",
           median, RESILIENT),
    faulty("median-of-batch-medians", "Past 50 rows, outliers need only win half of the batches.",
           lambda X: median([median(b) for b in np.array_split(X, math.ceil(len(X) / 50))]), HALF),
    faulty("median-of-distinct-values", "Merging ties lets distinct outliers outvote them.",
           lambda X: np.array([np.median(np.unique(x)) for x in X.T]), rc.Breakdown(0.25)),
    faulty("median-of-too-few-means", "With 2k blocks, k outliers can spoil half of them.",
           lambda X, outliers: median_of_means(X, max(2 * outliers, 1)), rc.Breakdown(0.25)),
    faulty("median-of-three-draws", "Two of three draws are outliers 42% of the time.",
           lambda X, seed: median(np.random.default_rng(seed).choice(X, 3)), rc.Breakdown(0.45),
           success=0.9),
    faulty("hodges-lehmann-a-third", "Its breakdown point is 29%.",
           hodges_lehmann, rc.Breakdown(0.33), domain=rc.Domain(max_rows=100, max_dim=16)),
    faulty("huber-with-deviation", "Its scale is not robust.",
           lambda X: huber(X, scale=lambda X: np.abs(X - median(X)).mean(axis=0)),
           rc.Breakdown(0.25)),
    faulty("huber-from-the-mean", "Bounded steps never return from a far start.",
           lambda X: huber(X, start=lambda X: X.mean(axis=0)), rc.Breakdown(0.25)),
    faulty("sigma-clipping", "A tenth of the rows in one cluster mask each other.",
           sigma_clipped, rc.Breakdown(0.15), domain=rc.Domain(min_rows=20)),
    faulty("huber-scale-floor", "A floor of 1e-8 on the scale depends on the unit.",
           lambda X: huber(X, scale=lambda X: mad(X) + 1e-8), SHIFT_SCALE),
    faulty("huber-inexact-fit", "Where the MAD is 0 it falls back on a scale of 1.",
           lambda X: huber(X, scale=lambda X: np.where(mad(X) > 0, mad(X), 1)), rc.ExactFit(0.25)),
    faulty("trims-by-magnitude", "Dropping the largest |x| depends on the origin.",
           lambda X: np.take_along_axis(X, np.abs(X).argsort(0), 0)[: len(X) * 9 // 10].mean(0),
           rc.Equivariant("shift")),
    faulty("median-rotates", "The coordinatewise median depends on the axes.",
           median, rc.Equivariant("rotation")),
    faulty("median-of-means-any-order", "Its blocks follow the order of the rows.",
           lambda X: median_of_means(X, 3), rc.Invariant("order")),
    faulty("median-overflows-integers", "Adding the middle pair wraps around in small integers.",
           middle_pair, rc.Invariant("dtype")),
    faulty("trimmed-keeps-dtype", "The answer is cast back to the input's integers.",
           lambda X: trimmed(X, len(X) // 5).astype(X.dtype), rc.Invariant("dtype")),
    faulty("median-interpolates-weights", "Interpolation treats a weight unlike repeated rows.",
           interpolated_median, rc.Invariant("weights")),
    faulty("huber-warm-start", "A second fit starts from the first and stops short.",
           WarmHuber(), rc.Invariant("refit")),
    faulty("huber-as-median", "Huber's location does not minimise the absolute loss.",
           huber, rc.Minimizes(absolute_loss)),
    faulty("median-under-noise", "Small moves near the middle carry the median a long way.",
           median, rc.TransportRobust(3)),
    faulty("mean-of-batch-means", "Past 64 rows, a short last batch counts as much as a full one.",
           lambda X: np.mean([b.mean(axis=0) for b in np.split(X, range(64, len(X), 64))], axis=0),
           rc.TransportRobust(1)),
    faulty("mean-with-bad-cells", "One bad cell takes the mean anywhere.",
           lambda X: X.mean(axis=0), rc.TransportRobust(4, cost="l0")),
    faulty("median-in-place", "It reorders the caller's array.",
           lambda X: np.median(X, axis=0, overwrite_input=True)),
    faulty("biweight-zero-mad", "It divides by a MAD of 0 when most values tie.", biweight),
    faulty("median-long-axis", "With more columns than rows it guesses the wrong axis.",
           lambda X: np.median(X, axis=int(X.shape[1] > len(X)))),
    faulty("trims-to-nothing", "With no outliers the slice [0:-0] is empty.",
           lambda X, outliers: np.sort(X, axis=0)[outliers:-outliers].mean(axis=0)),
    faulty("peeling-never-ends", "Its loop makes no progress on ties.",
           peeled, domain=rc.Domain(max_dim=1), timeout=1),
]
# fmt: on
