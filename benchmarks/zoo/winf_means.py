"""Means that minimise the worst squared distance when every row may move by `radius`."""

import math

import numpy as np

import robustcheck as rc
from benchmarks.zoo.common import DUAL, EXTREME, NORMS, declarers, lengths, standardised

correct, faulty = declarers("mean")


def by_median(X, radius, *, centre=np.mean):
    """In l-infinity each coordinate is the median of the rows and of rows + 1 further knots."""
    knots = centre(X, axis=0) + radius * np.linspace(1, -1, len(X) + 1, dtype=X.dtype)[:, None]
    return np.median(np.vstack([X, knots]), axis=0)


def by_bisection(X, radius, *, steps=60, width=0, sign=np.sign):
    """Find the root of the l-infinity loss's derivative in each coordinate."""
    low, high, mean = X.min(axis=0), X.max(axis=0), X.mean(axis=0)
    for _ in range(steps):
        if (high - low).max() <= width:
            break
        middle = (low + high) / 2
        above = middle - mean + radius * sign(middle - X).mean(axis=0) > 0
        low, high = np.where(above, low, middle), np.where(above, middle, high)
    return (low + high) / 2


def by_reweighting(X, radius, *, steps=60):
    """Minimise the l2 loss by Weiszfeld steps, with a smoothing that fades."""
    Z, centre, unit = standardised(X)
    mean = point = Z.mean(axis=0)
    for smoothing in np.geomspace(1, 1e-8, 60)[:steps]:
        pull = radius / unit / np.hypot(lengths(Z - point), smoothing) / len(Z)
        point = (mean + pull @ Z) / (1 + pull.sum())
    return centre + unit * point


def by_cvxpy(X, radius, norm, *, dual=DUAL, tolerance=1e-8):
    """State the loss in any of the three norms as a convex program."""
    import cvxpy as cp

    Z, centre, unit = standardised(X)
    point = cp.Variable((1, X.shape[1]))
    distances = cp.norm(Z - np.ones((len(Z), 1)) @ point, dual[norm], axis=1)
    share = radius / (radius + unit)
    loss = (1 - share) * cp.sum_squares(point[0] - Z.mean(axis=0)) + 2 * share * cp.mean(distances)
    cp.Problem(cp.Minimize(loss)).solve("CLARABEL", tol_gap_abs=tolerance, tol_gap_rel=tolerance)
    return centre + unit * point.value[0]


def in_batches(X, radius):
    batches = np.split(X, range(64, len(X), 64))
    fits = [by_median(batch, radius) for batch in batches]
    return np.average(fits, axis=0, weights=[len(batch) for batch in batches])


def per_unit_column(X, radius):
    units = np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
    return by_median(X / units, radius / units.mean()) * units


def best_candidate(X, radius):
    candidates = [X.mean(axis=0), np.median(X, axis=0)]
    return min(candidates, key=lambda w: np.square(np.abs(X - w) + radius).sum())


ERM = rc.RobustERM()
SYMMETRIC = (rc.Equivariant("shift", "scale"), rc.Invariant("order"), rc.ExactFit())
THEOREM_13 = rc.TrainTestRobust(factor=9, slack=0.2, samples=400)

# fmt: off
CORRECT = [
    correct("winf-mean-by-median", by_median, ERM, THEOREM_13, *SYMMETRIC, domain=EXTREME),
    correct("winf-mean-by-bisection", by_bisection, ERM, domain=EXTREME),
    correct("winf-mean-loose-bisection", lambda X, radius: by_bisection(X, radius, steps=22), ERM),
    correct("winf-mean-by-irls", by_reweighting, rc.RobustERM(norms=[2]), domain=EXTREME),
    correct("winf-mean-by-cvxpy", by_cvxpy, rc.RobustERM(norms=NORMS),
            domain=rc.Domain(max_rows=100, max_dim=12, extreme=True)),
    correct("winf-mean-float32", lambda X, radius: by_median(X.astype("f4"), np.float32(radius)),
            ERM, precision="float32"),
    # By the triangle inequality in L2 the mean is within a factor 2, at any radius.
    correct("mean-within-factor-2", lambda X: X.mean(axis=0), rc.RobustERM(factor=2), THEOREM_13),
]

FAULTY = [
    faulty("winf-mean-ignores-radius", "The plain mean is optimal only at radius 0.",
           lambda X: X.mean(axis=0), ERM),
    faulty("winf-mean-test-radius-only", "The reduction needs the sum of the two radii.",
           lambda X, test_radius: by_median(X, test_radius), ERM),
    faulty("winf-mean-half-radius", "The derivative lost a factor 2.",
           lambda X, radius: by_median(X, radius / 2), ERM),
    faulty("winf-mean-squared-radius", "The solver takes a radius and is given its square.",
           lambda X, radius: by_median(X, radius**2), ERM),
    faulty("winf-mean-primal-norm", "It penalises the attacker's norm, which is right only in l2.",
           lambda X, radius, norm: by_cvxpy(X, radius, norm, dual={q: q for q in NORMS}),
           rc.RobustERM(norms=NORMS)),
    faulty("winf-mean-l1-as-l2", "The l1 attacker falls through to the l2 branch.",
           lambda X, radius, norm: (by_median if norm == math.inf else by_reweighting)(X, radius),
           rc.RobustERM(norms=NORMS)),
    faulty("winf-mean-l2-by-coordinate", "The l2 loss does not split over the coordinates.",
           lambda X, radius: by_median(X, radius / math.sqrt(X.shape[1])), rc.RobustERM(norms=[2])),
    faulty("winf-mean-absolute-width", "Bisection stops at a width of 1e-9, whatever the unit.",
           lambda X, radius: by_bisection(X, radius, width=1e-9), ERM),
    faulty("winf-mean-relative-to-offset", "Its stopping width is relative to |x|, not the spread.",
           lambda X, radius: by_bisection(X, radius, width=1e-8 * np.abs(X).max()), ERM),
    faulty("winf-mean-six-steps", "Six halvings do not resolve a long-tailed column.",
           lambda X, radius: by_bisection(X, radius, steps=6), ERM),
    faulty("winf-mean-batches", "Past 64 rows it averages the optima of batches.", in_batches, ERM),
    faulty("winf-mean-first-256", "It reads only the first 256 rows.",
           lambda X, radius: by_median(X[:256], radius), ERM),
    faulty("winf-mean-unique-rows", "Tied rows are merged and lose their weight.",
           lambda X, radius: by_median(np.unique(X, axis=0), radius), ERM),
    faulty("winf-mean-float32-sum", "A float32 accumulator loses the spread at an offset.",
           lambda X, radius: by_median(X, radius, centre=lambda X, axis: X.mean(axis, "f4")), ERM),
    faulty("winf-mean-standardised", "Columns are standardised, but the radius is not.",
           per_unit_column, ERM),
    faulty("winf-mean-or-median", "The optimum can lie between the mean and the median.",
           best_candidate, ERM),
    faulty("mean-within-five-percent", "On skewed data the mean is up to 16% above the optimum.",
           lambda X: X.mean(axis=0), rc.RobustERM(factor=1.05)),
    faulty("winf-mean-matches-oracle", "No estimator can undo a shift of the training data.",
           by_median, rc.TrainTestRobust(factor=1, slack=0.05, samples=400)),
    faulty("winf-mean-with-outliers", "Robust-ERM for small moves follows a far outlier.",
           by_median, rc.TrainTestRobust(factor=9, slack=0.2, samples=400, train_fraction=0.02)),
    faulty("winf-mean-any-ratio", "The factor grows with the ratio of the radii.",
           by_median, rc.TrainTestRobust(factor=2, slack=0.1, samples=400, ratio=10)),
]
# fmt: on
