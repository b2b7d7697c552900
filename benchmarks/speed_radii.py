"""Time `robust_radius` on a forest against dtai-veritas: `python -m benchmarks.speed_radii`.

Both run on one thread, and their CPU time includes reading the forest.
"""

import time

import numpy as np
import veritas
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import minmax_scale
from threadpoolctl import threadpool_limits

import robustcheck as rc

ROWS, TARGET = 50, 0.5
# The peer searches only within this radius. The columns run from 0 to 1.
FURTHEST = 0.5


def draw(dim):
    """Return a forest on the first columns, and held-out rows that it labels rightly."""
    X, y = load_breast_cancer(return_X_y=True)
    X, rows, y, labels = train_test_split(minmax_scale(X[:, :dim]), y, random_state=0)
    forest = RandomForestClassifier(100, max_depth=6, random_state=0).fit(X, y)
    right = np.flatnonzero(forest.predict(rows) == labels)[:ROWS]
    return forest, rows[right], labels[right]


def peer(forest, X, y):
    """Return the lower bound that the peer proves for each row."""
    trees, lower = veritas.get_addtree(forest, silent=True), []
    for x, label in zip(X, y, strict=True):
        sides = (trees, None) if label else (None, trees)
        settings = {"num_steps": 10, "max_time": 3, "silent": True}
        lower.append(veritas.VeritasRobustnessSearch(x, FURTHEST, *sides, **settings).search()[1])
    return np.array(lower)


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def main():
    print(f"{ROWS} radii in norm inf, of a forest of 100 trees and depth 6 on breast-cancer data.")
    for dim in (10, 30):
        forest, X, y = draw(dim)
        with threadpool_limits(1):
            radii, ours = timed(rc.robust_radius, forest, X, y)
            lower, theirs = timed(peer, forest, X, y)
        exact = ((radii.lower == radii.upper) & (forest.predict(radii.witnesses) != y)).sum()
        met = exact == ROWS and ours <= TARGET * theirs
        print(
            f"{dim} columns: {exact} exact in {ours:.1f} s, which is {ours / theirs:.2f} of the "
            f"peer's {theirs:.1f} s (target {TARGET}): {'met' if met else 'MISSED'}\n"
            f"    our largest radius is {radii.upper.max():.3f}. The peer's lower bound is within "
            f"1% of ours on {(lower >= 0.99 * radii.upper).sum()} rows, "
            f"and above it on {(lower > radii.upper + 1e-6).sum()}",
            flush=True,
        )


if __name__ == "__main__":
    main()
