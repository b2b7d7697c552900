"""Attacks of small average cost: measurement error (W1), and corrupted cells (W0)."""

import numpy as np

from robustcheck._attacks.scene import positions
from robustcheck._measures.arithmetic import Array, norms, steepest
from robustcheck._measures.sample import Sample, masses

W1_ATTACKS = ("shift", "one-row", "middle", "tail", "noise")
W0_ATTACKS = ("one-column", "scattered-cells", "whole-rows", "edge-cells", "placed-cells")


def move_on_average(
    clean: Sample, attack: str, distance: float, rng: np.random.Generator
) -> Sample:
    """Move the features by at most `distance` in the l2 norm, on average over the weighted rows."""
    X = clean.X
    direction = steepest(rng.choice([-1.0, 1.0]) * (rng.random(clean.dim) < 0.7), 2)
    heights = (X - X[0]) @ direction
    order = np.argsort(heights, kind="stable")
    lengths = np.zeros(clean.rows)
    if attack == "one-row":
        lengths[rng.integers(clean.rows)] = 1
    elif attack == "tail":
        lengths[order[-1 - clean.rows // 8 :]] = 1
    elif attack == "middle":
        lengths = _levelled(heights, heights[order[(clean.rows - 1) // 2]], clean.weights, distance)
    else:
        lengths[:] = 1
    step = lengths[:, None] * (rng.normal(size=X.shape) if attack == "noise" else direction)
    # Short of the budget by what rounding can add, in the step and in the sum.
    spendable = max(0.0, distance * (1 - 1e-9) - float(norms(np.spacing(np.abs(X)), 2).max()))
    cost = clean.weights @ norms(step, 2)
    return Sample(X + step * (spendable / cost if cost else 0), clean.y, weights=masses(clean))


def _levelled(heights: Array, middle: float, weights: Array, distance: float) -> Array:
    """Lift the upper half's lowest rows to one level: the cheapest way to move a median."""
    upper = heights >= middle
    low, high = middle, heights.max() + distance / max(weights[upper].sum(), 1e-300)
    for _ in range(50):
        level = (low + high) / 2
        spent = weights @ (upper * np.maximum(level - heights, 0))
        low, high = (level, high) if spent < distance else (low, level)
    return upper * np.maximum(high - heights, 0)


def change_cells(
    clean: Sample,
    attack: str,
    cells: int,
    distance: float,
    rng: np.random.Generator,
    victims: Array | None = None,
) -> tuple[Sample, tuple[int, ...]]:
    """Change at most `cells` entries of X, and return the rows that they are in.

    An attack on one column takes the `victims` for its rows, if they are given.
    """
    X, (rows, dim) = clean.X.copy(), clean.X.shape
    sign, cells = rng.choice([-1.0, 1.0]), min(cells, X.size)
    if attack == "scattered-cells":
        where = np.divmod(rng.permutation(X.size)[:cells], dim)
    elif attack == "whole-rows":
        nth, columns = np.divmod(np.arange(cells), dim)
        where = positions(rows, -(-cells // dim), rng)[nth], columns
    else:
        column = int(rng.choice([dim - 1, rng.integers(dim)]))
        if victims is None and attack == "placed-cells":
            victims = positions(rows, min(cells, rows), rng)
        elif victims is None:
            victims = np.argsort(sign * X[:, column], kind="stable")[:cells]
        where = victims, np.full(len(victims), column)
    edge = sign * (sign * X).max(axis=0)
    X[where] = (edge if attack == "edge-cells" else X.mean(axis=0) + sign * distance)[where[1]]
    return Sample(X, clean.y, weights=masses(clean)), tuple(np.unique(where[0]).tolist())
