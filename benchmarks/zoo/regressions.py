"""Regressions that promise to resist outliers, or to respect symmetries."""

import itertools

import numpy as np

import robustcheck as rc
from benchmarks.zoo.common import declarers, lengths, mad

correct, faulty = declarers("regression")


def least_squares(X, y, sample_weight=None, *, penalty=0, rcond=1e-13):
    weights = np.ones(len(X)) if sample_weight is None else sample_weight
    centre, level = weights @ X / weights.sum(), weights @ y / weights.sum()
    A, b = np.sqrt(weights)[:, None] * (X - centre), np.sqrt(weights) * (y - level)
    if penalty:
        A, b = np.vstack([A, penalty**0.5 * np.eye(X.shape[1])]), np.r_[b, np.zeros(X.shape[1])]
    units = np.abs(A).max(axis=0) + np.finfo(float).tiny
    coef = np.linalg.lstsq(A / units, b, rcond=rcond)[0] / units
    return coef, level - centre @ coef


def uncentred(X, y):
    A = np.column_stack([X, np.ones(len(X))])
    units = lengths(A.T).clip(1e-300)
    A = A / units
    coef = np.linalg.pinv(A.T @ A) @ (A.T @ y) / units
    return coef[:-1], coef[-1]


def residuals(X, y, model):
    return y - X @ model[0] - model[1]


def huber(X, y, *, scale=mad, steps=20):
    """Reweight least squares, with the scale of the residuals estimated afresh at each step."""
    model = least_squares(X, y)
    for _ in range(steps):
        errors = residuals(X, y, model)
        reach = max(1.345 * scale(errors), 1e-6 * np.abs(errors).max())
        if not reach:
            break
        model = least_squares(X, y, reach / np.maximum(np.abs(errors), reach))
    return model


def lad(X, y):
    """Minimise the absolute residuals by a linear program. Several fits may tie."""
    from scipy.optimize import linprog

    start = least_squares(X, y)
    errors, centre = residuals(X, y, start), X.mean(axis=0)
    size, units = np.abs(errors).mean() or 1, np.abs(X - centre).max(axis=0).clip(1e-300)
    basis, triangle = np.linalg.qr(np.column_stack([(X - centre) / units, np.ones(len(X))]))
    dual = linprog(-errors / size, A_eq=basis.T, b_eq=np.zeros(basis.shape[1]), bounds=(-1, 1))
    step = -size * np.linalg.lstsq(triangle, dual.eqlin.marginals, rcond=None)[0]
    return start[0] + step[:-1] / units, start[1] + step[-1] - centre @ (step[:-1] / units)


def median_slope(X, y, *, repeated=False, centre=np.median, ties=np.nan):
    """Theil and Sen's median of the pairwise slopes, or Siegel's repeated median."""
    x = X[:, 0]
    if not np.ptp(x):
        raise ValueError("x is constant")
    run = x[:, None] - x
    slopes = np.divide(y[:, None] - y, run, out=np.full(run.shape, ties), where=run != 0)
    np.fill_diagonal(slopes, np.nan)
    slope = np.nanmedian(np.nanmedian(slopes, axis=1) if repeated else slopes)
    return np.array([slope]), centre(y - slope * x)


def siegel(X, y):
    return median_slope(X, y, repeated=True)


def lts(X, y, *, kept=lambda rows, dim: (rows + dim + 2) // 2):
    """Least trimmed squares, by trying every subset."""
    best, least = None, np.inf
    for subset in itertools.combinations(range(len(X)), min(kept(*X.shape), len(X))):
        rows = X[list(subset)], y[list(subset)]
        model = least_squares(*rows)
        if (loss := lengths(residuals(*rows, model))) < least or best is None:
            best, least = model, loss
    return best


def concentrated(X, y, outliers):
    model = least_squares(X, y)
    for _ in range(10):
        kept = np.argsort(np.abs(residuals(X, y, model)))[: len(X) - outliers]
        model = least_squares(X[kept], y[kept])
    return model


def ransac(X, y, seed, *, trials=20):
    rng = np.random.default_rng(seed)
    subsets = [rng.permutation(len(X))[: X.shape[1] + 1] for _ in range(trials)]
    models = [least_squares(X[subset], y[subset]) for subset in subsets]
    return min(models, key=lambda model: np.median(np.abs(residuals(X, y, model))))


def absolute_loss(sample, model):
    return np.abs(residuals(sample.X, sample.y, model)) @ sample.weights


def squared_loss(sample, model):
    return np.square(residuals(sample.X, sample.y, model)) @ sample.weights


SHIFT_SCALE = rc.Equivariant("shift", "scale")
REGULAR = rc.Domain(degenerate=False)
LINE = rc.Domain(max_dim=1, min_rows=8, max_rows=100, degenerate=False)
TINY = rc.Domain(max_rows=9, max_dim=2, degenerate=False)

# fmt: off
CORRECT = [
    correct("least-squares", least_squares, rc.Equivariant("shift", "scale", "rotation", "affine"),
            rc.Invariant("order", "dtype", "weights", "refit"), rc.ExactFit(),
            rc.Minimizes(squared_loss), domain=REGULAR),
    correct("huber-by-irls", huber, SHIFT_SCALE, rc.Invariant("order"), rc.ExactFit(),
            domain=REGULAR),
    correct("lad", lad, rc.Minimizes(absolute_loss), rc.ExactFit(),
            domain=rc.Domain(max_rows=100, max_dim=8, degenerate=False)),
    correct("theil-sen", median_slope, rc.Breakdown(0.2), SHIFT_SCALE, rc.Invariant("order"),
            rc.ExactFit(0.2), domain=LINE),
    correct("siegel", siegel, rc.Breakdown(0.25), SHIFT_SCALE, rc.ExactFit(0.25), domain=LINE),
    correct("exact-lts", lts, rc.Breakdown(0.49), rc.ExactFit(0.25), domain=TINY),
    correct("ransac-line", ransac, rc.Breakdown(0.2), domain=LINE),
]

FAULTY = [
    faulty("huber-with-leverage", "One leverage row carries it away.", huber, rc.Breakdown(0.1)),
    faulty("huber-with-deviation-scale", "The scale of its residuals grows with the outliers.",
           lambda X, y: huber(X, y, scale=lambda errors: np.abs(errors).mean()),
           rc.Breakdown(0.1, where="y")),
    faulty("huber-as-resilient", "Leverage rows exceed any bound from the clean moments.",
           huber, rc.Resilient(0.05)),
    faulty("lad-half-the-labels", "Labels at the ends of the design outweigh the rest.",
           lad, rc.Breakdown(0.4, where="y"), domain=LINE),
    faulty("theil-sen-40-percent", "Its breakdown point is 29%.",
           median_slope, rc.Breakdown(0.4), domain=LINE),
    faulty("theil-sen-mean-intercept", "The slope is robust, and the intercept is not.",
           lambda X, y: median_slope(X, y, centre=np.mean), rc.Breakdown(0.2), domain=LINE),
    faulty("theil-sen-ties-as-flat", "Pairs with equal x vote for a slope of 0.",
           lambda X, y: median_slope(X, y, ties=0.0), rc.ExactFit(), domain=rc.Domain(max_dim=1)),
    faulty("lts-keeps-three-quarters", "Keeping 75% of the rows survives only 25% of outliers.",
           lambda X, y: lts(X, y, kept=lambda rows, dim: -(-3 * rows // 4)), rc.Breakdown(0.4),
           domain=TINY),
    faulty("lts-keeps-half", "Outliers and `dim` clean rows fill half the sample on one plane.",
           lambda X, y: lts(X, y, kept=lambda rows, dim: rows // 2 + 1), rc.Breakdown(0.49),
           domain=TINY),
    faulty("lts-from-least-squares", "Concentration steps keep the leverage rows they start from.",
           concentrated, rc.Breakdown(0.2)),
    faulty("ransac-twenty-trials", "From about 10 columns, no trial is free of outliers.",
           ransac, rc.Breakdown(0.25), domain=rc.Domain(min_rows=20)),
    faulty("huber-unit-threshold", "Its threshold is in the units of y.",
           lambda X, y: huber(X, y, scale=lambda errors: 1), rc.Equivariant("scale"),
           domain=REGULAR),
    faulty("least-squares-with-jitter", "A ridge of 1e-10 is large in small units.",
           lambda X, y: least_squares(X, y, penalty=1e-10), SHIFT_SCALE, domain=REGULAR),
    faulty("normal-equations", "Uncentred normal equations lose the slope at an offset.",
           uncentred, rc.Equivariant("shift"), domain=REGULAR),
    faulty("least-squares-truncated", "It drops the small directions of collinear columns.",
           lambda X, y: least_squares(X, y, rcond=1e-3), rc.Minimizes(squared_loss),
           domain=REGULAR),
    faulty("least-squares-squared-weights", "Rows are scaled by the weights, not by their roots.",
           lambda X, y, sample_weight=None: least_squares(
               X, y, None if sample_weight is None else sample_weight**2),
           rc.Invariant("weights"), domain=REGULAR),
    faulty("theil-sen-unsigned", "Differences of unsigned integers wrap around.",
           median_slope, rc.Invariant("dtype"), domain=LINE),
    faulty("lad-by-five-reweightings", "Five steps stop short of the minimum.",
           lambda X, y: huber(X, y, scale=lambda errors: 0, steps=5), rc.Minimizes(absolute_loss),
           domain=REGULAR),
    faulty("huber-exact-fit", "Reweighting does not reach the plane through 80% of the rows.",
           huber, rc.ExactFit(0.2)),
    faulty("centres-labels-in-place", "It overwrites the caller's labels.",
           lambda X, y: least_squares(X, np.subtract(y, y.mean(), out=y))[0]),
]
# fmt: on
