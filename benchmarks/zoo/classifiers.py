"""Linear classifiers that promise the fewest errors, or the fewest under attack."""

import numpy as np

import robustcheck as rc
from benchmarks.zoo.common import DUAL, NORMS, declarers, lengths

correct, faulty = declarers("classification")


def stump(X, y, radius=0, *, signs=(1, -1), constants=True, bins=None, balanced=False, last=False):
    """Try every threshold on the first column. In one column that is the exact optimum."""
    x = X[:, 0]
    edges = np.unique(np.r_[x - radius, x + radius])
    if bins and len(edges) > bins:
        edges = np.quantile(edges, np.linspace(0, 1, bins))
    cuts = (edges[1:] + edges[:-1]) / 2 if len(edges) > 1 else edges
    models = np.vstack([np.column_stack([np.full(len(cuts), s), -s * cuts]) for s in signs])
    if constants:
        models = np.vstack([models, [[0, 1], [0, -1]]])
    models = models[::-1] if last else models
    wrong = y * (models[:, :1] * x + models[:, 1:]) <= radius * np.abs(models[:, :1])
    costs = 1 / (y[:, None] == y).sum(axis=1) if balanced else np.ones(len(y))
    slope, intercept = models[np.argmin(wrong @ costs)]
    return slope * np.eye(X.shape[1])[0], intercept


def errors(X, y, coef, intercept=0, reach=0):
    return np.sum(y * (X @ coef + intercept) <= reach)


def best_stump(X, y):
    fits = [stump(X[:, [j]], y) for j in range(X.shape[1])]
    models = [(coef * np.eye(X.shape[1])[j], b) for j, (coef, b) in enumerate(fits)]
    return min(models, key=lambda model: errors(X, y, *model))


def direction_grid(X, y, radius=0, norm=2, *, count=720, dual=DUAL):
    """Try evenly spaced directions through the origin, in one or two columns."""
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    coefs = np.column_stack([np.cos(angles), np.sin(angles)])[:, : X.shape[1]]
    wrong = y * (coefs @ X.T) <= radius * np.linalg.norm(coefs, dual[norm], axis=1)[:, None]
    return coefs[wrong.sum(axis=1).argmin()]


def descent(X, y, slope, *, steps=200):
    """Descend a surrogate loss whose derivative at a margin is minus `slope(margin)`."""
    rows = y[:, None] * X / (np.abs(X).max() or 1)
    coef = np.zeros(X.shape[1])
    for _ in range(steps):
        coef += 4 * slope(rows @ coef) @ rows / len(rows)
    return coef


def mean_direction(X, y, *, clip=True):
    """Average the signed rows; as unit vectors, no single row counts for much."""
    return y @ (X / np.maximum(lengths(X), 1e-300)[:, None] if clip else X)


ERM = rc.RobustERM(norms=NORMS)
PLAIN = rc.PlainERM()
LINE = rc.Domain(max_dim=1, extreme=True)
PLANE = rc.Domain(max_dim=2)
OUTLIERS = rc.TrainTestRobust(factor=2, slack=0.1, samples=500, train_fraction=0.02)

# fmt: off
CORRECT = [
    correct("exact-stump", stump, ERM, PLAIN, domain=LINE),
    correct("exact-stump-last-tie", lambda X, y, radius: stump(X, y, radius, last=True),
            ERM, PLAIN, domain=LINE),
    correct("exact-sign", lambda X, y, radius: direction_grid(X, y, radius, count=2),
            ERM, PLAIN, domain=LINE),
    correct("mean-direction", mean_direction,
            rc.Equivariant("scale", "rotation"), rc.Invariant("order", "refit")),
]

FAULTY = [
    faulty("stump-ignores-radius", "The plain optimum may cut through a crowd.",
           lambda X, y: stump(X, y), ERM, domain=LINE),
    faulty("stump-half-radius", "It takes the radius for the width of the band.",
           lambda X, y, radius: stump(X, y, radius / 2), ERM, domain=LINE),
    faulty("stump-one-orientation", "It assumes that the positive class lies to the right.",
           lambda X, y: stump(X, y, signs=[1]), PLAIN, domain=LINE),
    faulty("stump-no-constants", "Sometimes predicting one class everywhere is best.",
           lambda X, y, radius: stump(X, y, radius, constants=False), ERM, domain=LINE),
    faulty("stump-32-bins", "Past 32 distinct values it tries only their quantiles.",
           lambda X, y: stump(X, y, bins=32), PLAIN, domain=LINE),
    faulty("stump-balanced", "It minimises the balanced error.",
           lambda X, y: stump(X, y, balanced=True), PLAIN, domain=LINE),
    faulty("stump-axis-aligned", "The best halfspace need not follow an axis.", best_stump, PLAIN),
    faulty("direction-grid", "A narrow margin falls between directions half a degree apart.",
           lambda X, y: direction_grid(X, y), PLAIN, domain=PLANE),
    faulty("direction-grid-l2-margin", "It measures every margin in l2.",
           lambda X, y, radius: direction_grid(X, y, radius), rc.RobustERM(), domain=PLANE),
    faulty("hinge-as-erm", "The hinge loss is only a surrogate for the error.",
           lambda X, y: descent(X, y, lambda margin: margin < 1), PLAIN),
    faulty("logistic-within-factor-2", "A surrogate has no bounded factor.",
           lambda X, y: descent(X, y, lambda margin: (1 - np.tanh(margin / 2)) / 2),
           rc.RobustERM(factor=2)),
    faulty("class-means-with-outliers", "Far rows turn the mean direction around.",
           lambda X, y: mean_direction(X, y, clip=False), OUTLIERS),
    faulty("direction-from-ten-rows", "It learns from one mini-batch of ten rows.",
           lambda X, y: mean_direction(X[:10], y[:10]),
           rc.TrainTestRobust(factor=1.5, slack=0.02, samples=500)),
    faulty("direction-of-signs", "Signs of coordinates do not rotate with the data.",
           lambda X, y: y @ np.sign(X), rc.Equivariant("rotation")),
]
# fmt: on
