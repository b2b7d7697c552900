"""Time and memory at one size and at ten times the rows: `python -m benchmarks.growth`.

Times are wall-clock seconds on one thread. Memory is what `tracemalloc` sees in a second run. For
an audit that is the gate's side, without the worker's copy of the data.
"""

import itertools
import math
import time
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

import robustcheck as rc
from benchmarks.speed_distances import peak_megabytes

BALL = rc.WInf(0.1)
MEDIAN = rc.Subject(partial(np.median, axis=0), task="mean", claims=[rc.Breakdown(0.25)])


def sample(rows, dim, task="mean", seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, dim))
    y = X.sum(axis=1) + rng.normal(size=rows) / 4
    return rc.Sample(X, {"mean": None, "regression": y, "classification": np.sign(y)}[task])


def of_a_model(function, *balls):
    return lambda rows, dim: partial(
        function, sample(rows, dim, "regression"), np.ones(dim), *balls, task="regression"
    )


def of_a_pair(function):
    return lambda rows, dim: partial(function, sample(rows, dim), sample(rows, dim, seed=1))


def resilience(rows, dim):
    return partial(rc.resilience, sample(rows, dim), 0.1)


def classifier(rows, dim):
    return partial(rc.robust_erm, sample(rows, dim, "classification"), BALL, task="classification")


def audit(rows, dim):
    return partial(rc.audit, MEDIAN, data=sample(rows, dim))


WORK = [
    ("`robust_loss`", of_a_model(rc.robust_loss, BALL), 100_000, 10),
    ("`worst_move`", of_a_model(rc.worst_move, BALL), 100_000, 10),
    ("`weak_loss`", of_a_model(rc.weak_loss, BALL, BALL), 100_000, 10),
    ("`robust_erm`, classification", classifier, 100, 2),
    ("`resilience`", resilience, 1000, 2),
    ("`resilience`", resilience, 1000, 10),
    ("`total_variation`", of_a_pair(rc.total_variation), 10_000, 10),
    ("`wasserstein`", of_a_pair(rc.wasserstein), 300, 10),
    ("`halfspace_distance`", of_a_pair(rc.halfspace_distance), 1000, 10),
    ("`audit` of the median, on that data", audit, 100_000, 10),
]


def measure(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start, peak_megabytes(work)


def worst_move_memory_ratio(rows=1_000_000, norms=(1, 2, math.inf)):
    """Return the peak memory of `worst_move` over the size of X, at its worst. The target is 3.

    It covers every task, in 10 columns. The result counts towards the peak.
    """
    ratios = []
    for task, norm in itertools.product(("mean", "regression", "classification"), norms):
        data, ball = sample(rows, 10, task), rc.WInf(0.1, norm=norm)
        peak = peak_megabytes(partial(rc.worst_move, data, np.ones(10), ball, task=task))
        ratios.append(peak * 1e6 / data.X.nbytes)
    return max(ratios)


def main():
    print("| Work | Size | Seconds | MB | Ten times the rows: seconds | MB |")
    print("|---|---|---|---|---|---|")
    with threadpool_limits(1):
        for name, prepare, rows, dim in WORK:
            prepare(20, dim)()  # imports are not timed
            figures = [each for size in (rows, 10 * rows) for each in measure(prepare(size, dim))]
            cells = " | ".join(f"{figure:.3g}" for figure in figures)
            print(f"| {name} | {rows:,} x {dim} | {cells} |", flush=True)
    print(f"\n`worst_move`, 1,000,000 x 10: {worst_move_memory_ratio():.1f}x the data (target 3)")


if __name__ == "__main__":
    main()
