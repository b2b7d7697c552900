"""Time `robust_erm` against cvxpy and least squares: `python -m benchmarks.speed_optima`.

Everything runs on one thread and is timed in CPU seconds, best of several runs. Our time and
memory include building the `Sample`, which copies and checks the data.
"""

import math
import time
import tracemalloc

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from robustcheck import Sample, WInf, robust_erm
from tests.second_opinion import mean_optimum, regression_optimum

RADIUS = 0.1
GAP = 1e-7
# Task, rows, columns, peer, and the least ratio of the peer's time to ours.
TARGETS = [
    ("regression", 30, 3, "cvxpy", 8),
    ("regression", 10_000, 10, "cvxpy", 50),
    ("regression", 10_000, 50, "cvxpy", 200),
    ("regression", 1_000_000, 50, "least squares", 1 / 5),
    ("mean", 30, 3, "cvxpy", 50),
    ("mean", 10_000, 10, "cvxpy", 500),
]


def draw(task, rows, dim):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, dim))
    return X, (X @ rng.normal(size=dim) + rng.normal(size=rows) if task == "regression" else None)


def ours(task, X, y):
    return robust_erm(Sample(X, y), WInf(RADIUS), task=task)


def theirs(peer, X, y):
    if peer == "least squares":
        return np.linalg.solve(X.T @ X, X.T @ y)
    weights = np.full(len(X), 1 / len(X))
    if y is None:
        return mean_optimum(X, weights, RADIUS, math.inf)
    return regression_optimum(X, y, weights, RADIUS, math.inf)


def seconds(function, *arguments):
    """Return the least time of the runs that fit in two seconds, and of at least two."""
    times = []
    while len(times) < 2 or (sum(times) < 2 and len(times) < 200):
        start = time.process_time()
        function(*arguments)
        times.append(time.process_time() - start)
    return min(times)


def measure(task, X, y):
    """Return our time, the certified relative gap, and the peak bytes allocated."""
    taken = seconds(ours, task, X, y)
    tracemalloc.start()
    best = ours(task, X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return taken, 1 - best.lower / best.upper, peak


def small_regression_ratio():
    """Return our CPU time over cvxpy's for a certified regression at 30 x 3. The target is 1/8."""
    X, y = draw("regression", 30, 3)
    best = ours("regression", X, y)
    if best.lower < best.upper * (1 - GAP):
        raise RuntimeError(f"The bounds {best.lower} and {best.upper} are too far apart.")
    with threadpool_limits(1):
        # They take turns, so that a busy spell of the machine falls on both.
        turns = [
            (seconds(ours, "regression", X, y), seconds(theirs, "cvxpy", X, y)) for _ in range(5)
        ]
    our_times, their_times = zip(*turns, strict=True)
    return min(our_times) / min(their_times)


def main():
    print(f"Robust-ERM, norm inf, radius {RADIUS}. Memory is NumPy's peak, beyond the input.")
    with threadpool_limits(1):
        for task, rows, dim, peer, target in TARGETS:
            X, y = draw(task, rows, dim)
            taken, gap, peak = measure(task, X, y)
            ratio = seconds(theirs, peer, X, y) / taken
            met = ratio >= target and gap <= GAP
            if peer == "cvxpy":
                result = f"{ratio:.1f}x faster than cvxpy (target {target})"
            else:
                met &= peak <= 3 * X.nbytes
                result = (
                    f"{1 / ratio:.1f}x the time of {peer} (target {1 / target:g}), "
                    f"{peak / X.nbytes:.1f}x the data in memory (target 3)"
                )
            print(f"{task} {rows:,} x {dim}: {result}: {'met' if met else 'MISSED'}")
            print(f"    this size  {taken * 1e3:9.2f} ms {peak / 1e6:8.2f} MB  gap {gap:.0e}")
            if 10 * (peak + X.nbytes) > 0.7 * psutil.virtual_memory().available:
                print(f"    10x rows   not run: needs about {10 * (peak + X.nbytes) / 1e9:.0f} GB")
                continue
            taken, gap, peak = measure(task, *draw(task, 10 * rows, dim))
            print(f"    10x rows   {taken * 1e3:9.2f} ms {peak / 1e6:8.2f} MB  gap {gap:.0e}")


if __name__ == "__main__":
    main()
