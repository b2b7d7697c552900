"""Instances on which Claim 3 is tight, or which separate Robust-ERM from its near misses.

Weights are spelled out as repeated rows, and the numbers are scaled to be exact in binary.
"""

from dataclasses import dataclass

import numpy as np

from robustcheck._measures.arithmetic import Array
from robustcheck._measures.sample import Sample


@dataclass(frozen=True)
class Instance:
    """Atoms with their labels last, their counts, their moves, and the two radii."""

    atoms: list[list[float]]
    counts: list[int]
    moves: list[list[float]]
    train_radius: float
    test_radius: float


MEANS = (
    # The sample mean breaks Claim 3, which takes a test radius above 5.83 train radii.
    Instance([[0], [12.5]], [9, 1], [[1], [1]], 0.125, 2.5),
    Instance([[0]], [4], [[1]], 1, 1),
    # The sample mean is furthest from optimal on a rare, distant atom.
    Instance([[0], [5]], [9, 1], [[0], [0]], 0.5, 0.5),
)
REGRESSIONS = (
    # Equality for features only; least squares and the test radius alone both break the bound.
    Instance([[1, 1]], [2], [[-1, 0]], 0.5, 0.25),
    Instance([[1, 10]], [2], [[-1, 1]], 0.5, 0.25),
)
CLASSIFIERS = (
    Instance([[1, 1], [-10, 1]], [9, 1], [[-1, 0], [0, 0]], 0.5, 0.25),
    Instance([[-0.1875, 1], [10, 1]], [3, 2], [[-1, 0], [0, 0]], 0.5, 0.25),
    # The attacker plants a feature that separates the training set.
    Instance([[1.25, -0.25, 1], [-1.25, -0.25, 1]], [9, 1], [[0, 1, 0]] * 2, 0.375, 0.0625),
    # Among all classifiers: Claim 3 is an equality, and pruning at the test radius alone breaks it.
    Instance([[3, 1]], [2], [[-1, 0]], 1, 1),
    Instance([[10, 1], [12.5, -1]], [9, 1], [[-1, 0]] * 2, 1, 1),
)


def spell_out(instance: Instance, min_rows: int, *, labelled: bool) -> tuple[Sample, Array]:
    """Return the clean sample, and the direction in which each of its points moves."""
    table = np.repeat(np.array(instance.atoms, dtype=float), instance.counts, axis=0)
    moves = np.repeat(np.array(instance.moves, dtype=float), instance.counts, axis=0)
    if labelled:
        # Mirroring changes no loss through the origin, and gives a classifier its second class.
        table, moves = np.vstack([table, -table]) + 0.0, np.vstack([moves, -moves])
    copies = (-(-min_rows // len(table)), 1)
    table, moves = np.tile(table, copies), np.tile(moves, copies)
    return (Sample(table[:, :-1], table[:, -1]) if labelled else Sample(table)), moves
