"""Audits two rules for aggregating the updates of n federated clients, f of them Byzantine."""

import numpy as np

import robustcheck as rc


def krum(X, outliers):
    """Return the update that lies closest to its nearest n - f, itself included."""
    squares = np.sum((X[:, None] - X) ** 2, axis=2)
    return X[np.sort(squares, axis=1)[:, : len(X) - outliers].sum(axis=1).argmin()]


def quick_geometric_median(X):
    """Take three Weiszfeld steps from the mean, which cannot come back from far enough out."""
    point = X.mean(axis=0)
    for _ in range(3):
        point = np.average(X, axis=0, weights=1 / np.linalg.norm(X - point, axis=1).clip(1e-12))
    return point


sound = rc.Subject(
    krum,
    task="mean",
    claims=[rc.KappaRobust(lambda n, f: 6 * (n - f) / (n - 2 * f))],
    domain=rc.Domain(max_rows=100),
)
# This kappa holds for the exact geometric median.
hasty = rc.Subject(
    quick_geometric_median,
    task="mean",
    claims=[rc.KappaRobust(lambda n, f: 4 * ((n - f) / (n - 2 * f)) ** 2)],
)

if __name__ == "__main__":
    for subject in (sound, hasty):
        print(rc.audit(subject))
