"""The documented promises in plain NumPy. Each measure returns (observed, allowed).

A function here that returns `witness` fixes the data, and leaves the estimator open.
"""

import inspect
from types import SimpleNamespace

import numpy as np

FAR = 2e11  # spreads, which leaves room below the 1e12 at which the ordinary domain ends
TOLERANCE = 0.02  # of Equivariant and Invariant, in standard deviations
ROUNDING = 1e-6  # far more than float64 needs


def normal(rows, dim, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, dim))


def skewed(rows, dim):
    return np.exp(normal(rows, dim))


def two_values(zeros, ones):
    return np.repeat([[0.0], [1.0]], [zeros, ones], axis=0)


def line(rows, dim, noise=0.3, seed=0):
    table = normal(rows, dim + 1, seed)
    return table[:, :-1], table[:, :-1].sum(axis=1) + noise * table[:, -1]


def replaced(X, rows, values):
    X = X.copy()
    X[rows] = values
    return X


def call(fit, *data, **offered):
    """Call `fit` with those of the offered keywords that it names."""
    named = inspect.signature(fit).parameters
    return fit(*data, **{key: value for key, value in offered.items() if key in named})


def spread(X):
    return np.sqrt(X.var(axis=0).sum())


def mean_gap(X, one, other):
    return np.linalg.norm(one - other) / spread(X)


def prediction_gap(X, y, one, other):
    return np.sqrt(np.mean((X @ (one[0] - other[0]) + one[1] - other[1]) ** 2)) / y.std()


def stretches(one, other):
    """Return the ratios of the standard deviations of two covariances, in ascending order."""
    return np.sqrt(np.abs(np.sort(np.linalg.eigvals(np.linalg.solve(other, one)).real)))


def covariance_gap(one, other):
    return np.abs(stretches(one, other) - 1).max()


def runaway(move):
    """Breakdown: beyond 1,000 deviations, and ten times the move at a thousandth of the way."""
    return move(FAR), max(1000, 10 * move(FAR / 1000))


def mean_runs(X, rows, directions):
    def witness(fit, seed=0):
        def at(data):
            return call(fit, data, outliers=len(rows), seed=seed)

        return runaway(lambda far: mean_gap(X, at(replaced(X, rows, far * directions)), at(X)))

    return witness


def regression_runs(X, y, rows, labels, features=None):
    moved = X if features is None else replaced(X, rows, features)

    def witness(fit, seed=0):
        def at(*data):
            return call(fit, *data, outliers=len(rows), seed=seed)

        clean = at(X, y)
        return runaway(
            lambda far: prediction_gap(X, y, at(moved, replaced(y, rows, far * labels)), clean)
        )

    return witness


def _stretched(fit, X, rows, values):
    clean, corrupted = (call(fit, Z, outliers=len(rows))[1] for Z in (X, replaced(X, rows, values)))
    return stretches(corrupted, clean)


def covariance_runs(X, rows, directions):
    return lambda fit: runaway(lambda far: _stretched(fit, X, rows, far * directions)[-1])


def covariance_collapses(X, rows, values):
    """The factor by which a standard deviation shrinks, against a million."""
    return lambda fit: (1 / max(_stretched(fit, X, rows, values)[0], 1e-16), 1e6)


def often(single, success, seeds=200):
    """The share of seeds on which a promise breaks, against the share that is allowed."""
    return lambda fit: (
        np.mean([np.greater(*single(fit, seed)) for seed in range(seeds)]),
        1 - success,
    )


def _error(fit, X, rows, values):
    fitted = call(fit, replaced(X, rows, values), outliers=len(rows))
    return np.linalg.norm(fitted - X.mean(axis=0))


def resilient(X, rows, values):
    """In one column, the worst deletion of twice the outliers' count takes one tail."""
    x, gone = np.sort(X[:, 0]), 2 * len(rows)
    allowed = max(x[gone:].mean() - x.mean(), x.mean() - x[:-gone].mean())
    return lambda fit: (_error(fit, X, rows, values), allowed)


def dimension_free(constant, X, rows, values):
    def witness(fit):
        variance = np.linalg.eigvalsh(np.atleast_2d(np.cov(X.T)))[-1]
        return _error(fit, X, rows, values), constant * np.sqrt(variance * len(rows) / len(X))

    return witness


def kappa_robust(kappa, honest, others):
    def witness(fit):
        X = np.vstack([honest, others])
        error = call(fit, X, outliers=len(others)) - honest.mean(axis=0)
        return error @ error, kappa(len(X), len(others)) * spread(honest) ** 2

    return witness


def transported(factor, X, moves):
    allowed = factor * np.linalg.norm(moves, axis=1).mean()
    return lambda fit: (np.linalg.norm(fit(X + moves) - X.mean(axis=0)), allowed)


def excess(loss, rival_loss):
    """The relative excess over a rival's loss, against the default `rtol`."""
    return loss / rival_loss - 1, 1e-3


def minimises(objective, rival, X, y=None):
    data = (X,) if y is None else (X, y)
    sample = SimpleNamespace(X=X, y=y)
    return lambda fit: excess(objective(sample, fit(*data)), objective(sample, rival(*data)))


def box_loss(X, location, radius):
    """The robust squared loss of a location, when every cell may move by `radius`."""
    return ((np.abs(X - location) + radius) ** 2).sum(axis=1).mean()


def robust_errors(X, y, model, radius):
    """The robust 0/1 loss, when every cell may move by `radius`."""
    return np.mean(y * (X @ model[0] + model[1]) <= radius * np.abs(model[0]).sum())
