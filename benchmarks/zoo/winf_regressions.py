"""Regressions that minimise the worst squared error when every row may move by `radius`."""

import math

import numpy as np

import robustcheck as rc
from benchmarks.zoo.common import DUAL, NORMS, declarers

correct, faulty = declarers("regression")


def ridge(X, y, radius):
    stacked = np.vstack([X / math.sqrt(len(X)), radius * np.eye(X.shape[1])])
    units = np.abs(stacked).max(axis=0) + np.finfo(float).tiny
    target = np.r_[y / math.sqrt(len(X)), np.zeros(X.shape[1])]
    return np.linalg.lstsq(stacked / units, target, rcond=None)[0] / units


def cvxpy_step(residuals, A, start, B, order, tolerance):
    """Return the u that minimises mean((|residuals - A u| + norm(start + B u, order)) ** 2)."""
    import cvxpy as cp

    u = cp.Variable(A.shape[1])
    errors = cp.abs(residuals - A @ u) + cp.norm(start + B @ u, order)
    problem = cp.Problem(cp.Minimize(cp.norm(errors) / math.sqrt(len(A))))
    problem.solve("CLARABEL", tol_gap_abs=tolerance, tol_gap_rel=tolerance)
    return u.value


def clarabel_step(residuals, A, start, B, order, tolerance):
    """The same without cvxpy's overhead. The variables are u, |B u|, the norm and the errors."""
    import clarabel
    from scipy import sparse

    (rows, dim), size = A.shape, len(B)
    u, sizes, norm = np.split(np.eye(dim + size + 1), [dim, dim + size])
    blocks = [(norm - A @ u, -residuals), (norm + A @ u, residuals)]
    blocks += [(B @ u - sizes, -start), (-B @ u - sizes, start)]
    if order == 2:
        blocks += [(-norm, [0]), (-sizes, np.zeros(size))]
    else:
        excess = (sizes.sum(axis=0) if order == 1 else sizes) - norm
        blocks += [(excess, np.zeros(len(excess)))]
    matrix, limits = (np.concatenate(part) for part in zip(*blocks, strict=True))
    errors = sparse.eye(len(limits), rows) + sparse.eye(len(limits), rows, k=-rows)
    curved = size + 1 if order == 2 else 0
    cones = [clarabel.NonnegativeConeT(len(limits) - curved)]
    cones += [clarabel.SecondOrderConeT(curved)] if curved else []
    cost = sparse.diags(np.r_[np.zeros(matrix.shape[1]), np.full(rows, 1 / rows)], format="csc")
    matrix = sparse.hstack([sparse.csc_matrix(matrix), -errors.tocsc()], format="csc")
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.tol_gap_abs, settings.tol_gap_rel = False, tolerance, tolerance
    solver = clarabel.DefaultSolver(cost, np.zeros(cost.shape[0]), matrix, limits, cones, settings)
    return np.array(solver.solve().x[:dim])


def by_cones(
    X, y, radius, norm=math.inf, *, label=1, dual=DUAL, intercept=False, tol=1e-8, by=clarabel_step
):
    """Minimise mean((|y - Xw - b| + radius * dual_norm(w, label)) ** 2).

    The program is for a whitened step from the ridge fit, so that its numbers are near 1.
    """
    rows, dim = X.shape
    centre, level = (X.mean(axis=0), y.mean()) if intercept else (np.zeros(dim), 0.0)
    X, y = X - centre, y - level
    coef = ridge(X, y, radius)
    residuals, start = y - X @ coef, radius * np.r_[coef, label]
    size = np.abs(residuals).mean() + np.linalg.norm(start, dual[norm])
    if radius and size:
        stacked = np.vstack([X / math.sqrt(rows), radius * np.eye(dim)])
        whiten = np.linalg.inv(np.linalg.qr(stacked, mode="r"))
        A = np.column_stack([X @ whiten, np.ones((rows, int(intercept)))])
        B = np.pad(radius * whiten, [(0, 1), (0, int(intercept))])
        step = size * by(residuals / size, A, start / size, B, dual[norm], tol)
        coef, level = coef + whiten @ step[:dim], level + step[dim:].sum()
    return (coef, level - centre @ coef) if intercept else coef


def by_cvxpy(X, y, radius, norm=math.inf):
    return by_cones(X, y, radius, norm, by=cvxpy_step)


def by_trisection(X, y, radius):
    """In one column the loss is convex in the slope, and a slope beyond `high` loses to 0."""
    x = X[:, 0]
    reach = np.sqrt(np.mean(np.square(np.abs(x) + radius)))
    high = 4 * np.abs(y).max() / reach if reach else 0.0
    low = -high
    for _ in range(100):
        slopes = np.array([[2 * low + high], [low + 2 * high]]) / 3
        left, right = np.square(np.abs(y - slopes * x) + radius * (np.abs(slopes) + 1)).sum(axis=1)
        low, high = (low, slopes[1, 0]) if left < right else (slopes[0, 0], high)
    return np.array([(low + high) / 2])


def centred(X, y, radius):
    coef = by_cones(X - X.mean(axis=0), y - y.mean(), radius)
    return coef, y.mean() - X.mean(axis=0) @ coef


def ones_column(X, y, radius):
    coef = by_cones(np.column_stack([X, np.ones(len(X))]), y, radius)
    return coef[:-1], coef[-1]


def row_space(X, y, radius):
    coef = by_cones(X, y, radius)
    return np.linalg.pinv(X) @ (X @ coef) if X.shape[1] > len(X) else coef


def screened(X, y, radius):
    kept = np.argsort(-np.abs(y @ X))[:10]
    coef = np.zeros(X.shape[1])
    coef[kept] = by_cones(X[:, kept], y, radius)
    return coef


def sparsified(X, y, radius):
    coef = by_cones(X, y, radius)
    return np.where(np.abs(coef) < 1e-3 * np.abs(coef).max(), 0, coef)


def drops_constant_columns(X, y, radius):
    return by_cones(X * (np.ptp(X, axis=0) > 0), y, radius)


ERM = rc.RobustERM()
ANY_NORM = rc.RobustERM(norms=NORMS)
MODEST = rc.Domain(max_rows=100, max_dim=12, extreme=True)

# fmt: off
CORRECT = [
    correct("winf-regression-by-cvxpy", by_cvxpy, ANY_NORM, domain=MODEST),
    correct("winf-regression-features-intercept",
            lambda X, y, radius, norm: by_cones(X, y, radius, norm, label=0, intercept=True),
            rc.RobustERM(norms=NORMS, moves="features"), domain=MODEST),
    correct("winf-regression-loose", lambda X, y, radius: by_cones(X, y, radius, tol=1e-5),
            ERM, domain=MODEST),
    correct("winf-regression-by-trisection", by_trisection, ERM, domain=rc.Domain(max_dim=1)),
    # Ridge minimises r^2 + (radius * N)^2, and (|r| + radius * N)^2 is within a factor 2 of that.
    correct("ridge-within-factor-2", ridge, rc.RobustERM(norms=[2], factor=2)),
]

FAULTY = [
    faulty("winf-least-squares", "Least squares ignores the attacker.",
           lambda X, y: ridge(X, y, 0), ERM),
    faulty("winf-ridge", "Ridge drops the cross term of the l2 robust loss.",
           ridge, rc.RobustERM(norms=[2])),
    faulty("winf-ridge-in-linf", "In l-infinity the factor of ridge grows with the columns.",
           ridge, rc.RobustERM(factor=2)),
    faulty("winf-regression-primal-norm", "It penalises the attacker's norm and not its dual.",
           lambda X, y, radius, norm: by_cones(X, y, radius, norm, dual={q: q for q in NORMS}),
           ANY_NORM),
    faulty("winf-regression-l1-dual", "Its table of dual norms is wrong for l1 alone.",
           lambda X, y, radius, norm: by_cones(X, y, radius, norm, dual=DUAL | {1: 2}), ANY_NORM),
    faulty("winf-regression-fixed-labels", "It forgets that the labels move too.",
           lambda X, y, radius, norm: by_cones(X, y, radius, norm, label=0), ANY_NORM),
    faulty("winf-regression-moving-labels", "It guards labels that the attacker cannot move.",
           by_cones, rc.RobustERM(moves="features")),
    faulty("winf-regression-joint-for-separate", "In l2, separate budgets reach further.",
           by_cones, rc.RobustERM(norms=[2], moves="separate")),
    faulty("winf-regression-larger-radius", "It takes the larger radius and not the sum.",
           lambda X, y, train_radius, test_radius: by_cones(X, y, max(train_radius, test_radius)),
           ERM),
    faulty("winf-regression-radius-margin", "It pads the radius by 20% to be safe.",
           lambda X, y, radius: by_cones(X, y, 1.2 * radius), ERM),
    faulty("winf-regression-centred", "The best intercept is not the one through the means.",
           centred, ERM),
    faulty("winf-regression-ones-column", "The intercept is penalised as if it could be attacked.",
           ones_column, ERM),
    faulty("winf-regression-row-space", "With more columns than rows, the l1 optimum is sparse.",
           row_space, ERM),
    faulty("winf-regression-screened", "Only the ten best-correlated columns are kept.",
           screened, ERM),
    faulty("winf-regression-sparsified", "A small coefficient matters on a large column.",
           sparsified, ERM),
    faulty("winf-regression-drops-constants", "A constant column serves as an intercept.",
           drops_constant_columns, ERM),
    faulty("winf-regression-whole-batches", "Past 32 rows the last, partial batch is dropped.",
           lambda X, y, radius: by_cones(X[: len(X) // 32 * 32 or None],
                                         y[: len(X) // 32 * 32 or None], radius), ERM),
    faulty("winf-regression-small-radius", "A radius below 1e-8 counts as 0, whatever the unit.",
           lambda X, y, radius: by_cones(X, y, radius * (radius > 1e-8)), ERM),
    faulty("winf-regression-boxed", "The solver keeps every coefficient within 100.",
           lambda X, y, radius: np.clip(by_cones(X, y, radius), -100, 100), ERM),
    faulty("least-squares-with-outliers", "One far row takes least squares anywhere.",
           lambda X, y: ridge(X, y, 0),
           rc.TrainTestRobust(factor=9, slack=0.2, samples=400, train_fraction=0.02)),
    faulty("least-squares-as-weak-oracle", "At a large radius the weak oracle shrinks the slope.",
           lambda X, y: ridge(X, y, 0),
           rc.TrainTestRobust(factor=1.1, slack=0.05, samples=400, oracle="weak")),
]
# fmt: on
