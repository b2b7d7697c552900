"""How a model of the user's own table is shown: its entries, its loss and its view of each row."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from robustcheck._measures.arithmetic import Array
from robustcheck._measures.sample import Sample

Entries: TypeAlias = list[tuple[str, float]]


@dataclass(frozen=True)
class Loss:
    """`of(clean, model, rows)` gives the loss of each row, in units taken from the `clean` rows."""

    words: str
    of: Callable[[Sample, Any, Sample], Array]
    # The least share of the largest losses that is left out. None for a loss that is bounded.
    trimmed: float | None = 0.2


@dataclass(frozen=True)
class Opinion:
    """`of(model, X)` says something of each row. Two models disagree past `gap(clean)`."""

    words: str
    of: Callable[[Any, Array], Array]
    gap: Callable[[Sample], float]


def by_pair(matrix: Array, names: Sequence[str]) -> Entries:
    """Return the entries above the diagonal."""
    pairs = itertools.combinations(range(len(names)), 2)
    return [(f"{names[i]} with {names[j]}", matrix[i, j]) for i, j in pairs]


def squared_distances(gaps: Array, matrix: Array) -> Array:
    """Return each row's squared Mahalanobis distance, which is infinite for a singular matrix."""
    try:
        root = np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return np.full(len(gaps), np.inf)
    squares: Array = (np.linalg.solve(root, gaps.T) ** 2).sum(axis=0)
    return squares


def deviance(gaps: Array, matrix: Array) -> Array:
    """Return -2 log of the normal density at each row, which the true matrix minimises on average.

    Trimming it would favour too small a matrix, so only as many rows go as were found outlying.
    """
    squares, size = squared_distances(gaps, matrix), np.linalg.slogdet(2 * np.pi * matrix)[1]
    return squares + size if np.isfinite(size) else np.full(len(gaps), np.inf)


def standardised(clean: Sample, rows: Sample) -> Array:
    """Return the features of `rows` in standard deviations from the clean mean."""
    scores: Array = (rows.X - clean.X.mean(axis=0)) / clean.X.std(axis=0)
    return scores
