"""Measure how much of the worst error an audit finds: `python -m benchmarks.adversary`.

Each audit is of `ErrorBound` on one fixed clean sample, with a bound just too wide to fail, and the
figure is the largest error that it saw. The peers share no code with the attacks.
"""

import argparse
import itertools
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

import robustcheck as rc

ROOM = 1.25  # the bound over the peer's worst error
PEER_FITS = 4500
RESTARTS = 4


def median(X):
    return np.median(X, axis=0)


def trimmed(X, *, cut):
    return np.sort(X, axis=0)[cut : len(X) - cut].mean(axis=0)


def krum(X, *, faulty, keep):
    """Blanchard et al. (2017): the mean of the rows nearest to n - f - 2 others."""
    scores = np.sort(cdist(X, X, "sqeuclidean"), axis=1)[:, : len(X) - faulty - 1].sum(axis=1)
    return X[np.argsort(scores, kind="stable")[:keep]].mean(axis=0)


def audited(fit, X, count, bound, seed):
    """Return the largest error that an audit finds with `count` outliers in X, and its fits."""
    claim = rc.ErrorBound(lambda rows, dim: count, bound)
    domain = rc.Domain(min_rows=len(X), max_rows=len(X))
    subject = rc.Subject(fit, task="mean", claims=[claim], domain=domain, success=1)
    report = rc.audit(subject, data=X, seed=seed)
    (result,) = (each for each in report.results if each.check == "error-bound")
    return result.closest * bound * 1.001, result.fits


def exact(fit, X, count):
    """Return the worst error of a rule that rises with each cell and treats each column alone.

    For given victims, each column is worst with all of them at one end. In one column the worst
    victims are those at the other end, and otherwise every choice is tried.
    """
    order = np.argsort(X[:, 0])
    choices = [order[:count], order[-count:]]
    if X.shape[1] > 1:
        choices = map(list, itertools.combinations(range(len(X)), count))

    def error(victims, end):
        table = X.copy()
        table[victims] = end
        return np.abs(fit(table) - X.mean(axis=0))

    return max(np.linalg.norm(np.maximum(error(v, 1e9), error(v, -1e9))) for v in choices)


def optimised(fit, X, count, fits, rng):
    """Return the worst error that a (1+1) evolution strategy finds, with the one-fifth rule.

    It moves one cluster within the span of the clean rows, and now and then swaps a victim.
    """
    centre = X.mean(axis=0)

    def error(weights, victims):
        table = X.copy()
        table[victims] = centre + weights @ (X - centre)
        return np.linalg.norm(fit(table) - centre)

    worst = 0
    for _ in range(RESTARTS):
        weights, rows = rng.normal(size=len(X)) / len(X), rng.permutation(len(X))
        best, step = 0, 0.1
        for _ in range(fits // RESTARTS):
            tried, order = weights, rows.copy()
            if swap := rng.random() < 0.15:
                pair = [rng.integers(count), rng.integers(count, len(X))]
                order[pair] = order[pair[::-1]]
            else:
                tried = weights + step * rng.normal(size=len(X)) / len(X) ** 0.5
            value = error(tried, order[:count])
            if not swap:
                step = np.clip(step * (1.5 if value > best else 1.5**-0.25), 0.02, 1)
            if value >= best:
                best, weights, rows = value, tried, order
        worst = max(worst, best)
    return worst


def drawn(shape, skewed, seed):
    rng = np.random.default_rng([seed, *shape])
    return rng.lognormal(size=shape) if skewed else 1 + rng.normal(size=shape)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5, help="samples of each law (default: 5)")
    seeds = range(parser.parse_args().seeds)
    for name, fit, shape, count in [
        ("median", median, (101, 1), 20),
        ("median", median, (16, 3), 3),
        ("trimmed mean", partial(trimmed, cut=20), (100, 1), 20),
        ("trimmed mean", partial(trimmed, cut=3), (16, 3), 3),
        ("Krum", partial(krum, faulty=5, keep=1), (25, 128), 5),
        ("MultiKrum", partial(krum, faulty=5, keep=20), (25, 128), 5),
    ]:
        shares, spent = [], []
        for seed, skewed in itertools.product(seeds, (False, True)):
            X = drawn(shape, skewed, seed)
            if "Krum" in name:
                peer = optimised(fit, X, count, PEER_FITS, np.random.default_rng(seed))
            else:
                peer = exact(fit, X, count)
            found, fits = audited(fit, X, count, ROOM * peer, seed)
            assert 10 * fits <= PEER_FITS
            shares.append(found / peer)
            spent.append(fits)
        print(
            f"{name:<13}{shape[0]:>4} x {shape[1]:<4} least {min(shares):.1%}, "
            f"median {np.median(shares):.1%}, in {max(spent)} fits at most",
            flush=True,
        )


if __name__ == "__main__":
    main()
