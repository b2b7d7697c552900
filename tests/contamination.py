"""Seeded clean samples and replacements of their rows, for the tests of the estimators."""

import numpy as np


def clean_rows(rng, rows, dim):
    """Draw normal, heavy-tailed, tied, two-point or nearly collinear rows."""
    X = rng.normal(size=(rows, dim))
    match rng.integers(5):
        case 1:
            return X / np.abs(rng.normal(size=(rows, 1)))
        case 2:
            return X.round()
        case 3:
            return np.outer(np.arange(rows) < rng.integers(rows + 1), X[0])
        case 4:
            return np.outer(X[:, 0], X[0]) + 1e-6 * X
    return X


def replace(rng, X, count, *, far=None):
    """Replace the lowest rows along a direction, by a point mass or by a scatter."""
    direction = rng.normal(size=X.shape[1])
    spread = X.std(axis=0).max() or 1.0
    distance = far or spread * rng.choice([0.5, 1, 2, 4, 10, 1e3, 1e12])
    scatter = rng.choice([0, 0, 1]) * rng.normal(size=(count, X.shape[1]))
    corrupted = X.copy()
    corrupted[np.argsort(X @ direction)[:count]] = X.mean(axis=0) + distance * (direction + scatter)
    return corrupted


def contaminated(seed, *, cases, dims=(1, 2, 5), max_rows=40, hostile=False):
    """Yield clean rows, corrupted rows and the count replaced, which is below half."""
    rng = np.random.default_rng(seed)
    for _ in range(cases):
        rows = int(rng.integers(1, max_rows + 1))
        X, count = clean_rows(rng, rows, rng.choice(dims)), int(rng.integers((rows + 1) // 2))
        if hostile:
            X[:, 1:2] *= rng.integers(2)
            X = (X + rng.choice([0, 2.0**33])) * 2.0 ** rng.choice([-90, 0, 90])
        yield X, replace(rng, X, count, far=rng.choice([0, 2.0**900]) if hostile else None), count


def two_point(rows, far_rows, dim=1):
    """Return `far_rows` rows of ones, and then zeros."""
    return np.outer(np.arange(rows) < far_rows, np.ones(dim))


def covariance(X):
    centred = X - X.mean(axis=0)
    return centred.T @ centred / len(X)


def top_variance(X):
    return max(np.linalg.eigvalsh(covariance(X))[-1], 0)


def error(location, X):
    """Return the distance from the mean of X, less what rounding explains."""
    rounding = 8 * X.shape[1] * np.spacing(np.abs(X).max())
    return max(np.linalg.norm(location - X.mean(axis=0)) * (1 - 1e-12) - rounding, 0)
