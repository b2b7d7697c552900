"""Time the W-infinity distance and resilience against the usual way to compute each.

Run `python -m benchmarks.speed_distances`. Times are CPU time on one thread, the best of a few
runs. Peak memory is what `tracemalloc` sees, which includes NumPy's arrays.
"""

import math
import time
import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from benchmarks.released import timed_in_release
from robustcheck import Sample, resilience, wasserstein_inf
from robustcheck._measures.arithmetic import Array

FRACTION = 0.1


def bisection(X: Array, Y: Array) -> float:
    """Return W-infinity by bisecting the sorted distances, with SciPy's matching at each."""
    distances = cdist(X, Y, "chebyshev")
    radii = np.unique(distances)
    low, high = 0, len(radii) - 1
    while low < high:
        middle = (low + high) // 2
        if maximum_bipartite_matching(csr_matrix(distances <= radii[middle])).min() >= 0:
            high = middle
        else:
            low = middle + 1
    return float(radii[low])


def highs(x: Array) -> float:
    """Return the resilience of one column from two linear programs, one for each direction."""
    deletion = {"A_eq": np.ones((1, len(x))), "b_eq": [len(x)], "bounds": (0, 1 / (1 - FRACTION))}
    # Presolve finds nothing here, and makes HiGHS many times slower.
    solve = partial(linprog, method="highs", options={"presolve": False}, **deletion)
    shifts = [-solve(sign * (x - x.mean())).fun for sign in (1, -1)]
    return float(max(shifts)) / len(x)


def our_distance(X: Array, Y: Array) -> float:
    return wasserstein_inf(Sample(X), Sample(Y))


def our_resilience(x: Array) -> float:
    return resilience(Sample(x), FRACTION).upper


def column(rows: int) -> tuple[Array]:
    return (np.random.default_rng(0).normal(size=rows),)


def pair(rows: int, *, moved: bool) -> tuple[Array, Array]:
    """Return a Gaussian sample, and either a moved and shuffled copy or an independent sample."""
    random = np.random.default_rng(0)
    X, Y = random.normal(size=(2, rows, 10))
    return X, random.permutation(X + random.uniform(-0.3, 0.3, X.shape)) if moved else Y


def timed(work: Callable[[], float]) -> tuple[float, float]:
    """Return the value, and the least CPU time of up to 20 runs within about two seconds."""
    times: list[float] = []
    while len(times) < 20 and sum(times) < 2:
        start = time.process_time()
        value = work()
        times.append(time.process_time() - start)
    return value, min(times)


def peak_megabytes(work: Callable[[], float]) -> float:
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6


def compare(
    name: str,
    ours: Callable[..., float],
    peer: Callable[..., float],
    data: Callable[[int], tuple[Array, ...]],
    *,
    rows: int,
    target: int,
) -> None:
    """Print one row of the table, after checking that both methods agree."""
    small, large = data(rows), data(10 * rows)
    value, seconds = timed(partial(ours, *small))
    expected, peer_seconds = timed(partial(peer, *small))
    if not math.isclose(value, expected, rel_tol=1e-7):
        raise RuntimeError(f"{name}: we found {value}, and {peer.__name__} found {expected}.")
    _, large_seconds = timed(partial(ours, *large))
    print(
        f"| {name} | {rows:,} | {seconds * 1e3:.3g} ms | {peer.__name__}, {peer_seconds:.3g} s "
        f"| {peer_seconds / seconds:.0f}x | {target}x "
        f"| {large_seconds:.3g} s, {peak_megabytes(partial(ours, *large)):.3g} MB |",
        flush=True,
    )


def moved_copy_ratio() -> float:
    """Return our CPU time over the release's, for W-infinity at 20,000 x 10. The target is 0.25."""
    X, Y = pair(20_000, moved=True)
    with threadpool_limits(1):
        value, seconds = timed(partial(our_distance, X, Y))
    expected, before = timed_in_release("rc.wasserstein_inf(rc.Sample(X), rc.Sample(Y))", X=X, Y=Y)
    if value != expected:
        raise RuntimeError(f"We found {value}, and the release found {expected}.")
    return seconds / before


def main() -> None:
    print("| Work | Rows | Ours | Peer | Ratio | Target | Ours at ten times the rows |")
    print("|---|---|---|---|---|---|---|")
    with threadpool_limits(1):
        for kind, moved in (("moved copy", True), ("independent", False)):
            name, data = f"W-infinity, 10 columns, {kind}", partial(pair, moved=moved)
            compare(name, our_distance, bisection, data, rows=2_000, target=8)
        compare("Resilience, 1 column", our_resilience, highs, column, rows=10_000, target=100)
    print(
        f"\nA moved copy, 20,000 x 10: {moved_copy_ratio():.2f} of the release's time (target 0.25)"
    )


if __name__ == "__main__":
    main()
