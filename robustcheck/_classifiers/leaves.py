"""Trees as boxes on a grid.

The thresholds cut each column into cells, which are numbered through all the columns. A point is
one cell of each column, and a leaf is a range of cells in each column that its path tests.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from robustcheck._classifiers.models import Trees
from robustcheck._measures.arithmetic import Array


@dataclass(frozen=True, eq=False)
class Grid:
    """For each cell its `column`, and the least and greatest doubles in it."""

    column: Array
    least: Array
    greatest: Array

    def cells_of(self, x: Array) -> Array:
        """Return the cell of each coordinate."""
        return np.flatnonzero((self.least <= x[self.column]) & (x[self.column] <= self.greatest))


@dataclass(frozen=True, eq=False)
class Leaves:
    """For each leaf its `tree` and `value`. For each range its `leaf`, `column` and end cells."""

    tree: Array
    value: Array
    leaf: Array
    column: Array
    first: Array
    last: Array

    def only(self, leaves: Array, ranges: Array | bool = True) -> Self:
        """Return the leaves and the ranges that these masks keep."""
        kept = leaves[self.leaf] & ranges
        return replace(
            self,
            tree=self.tree[leaves],
            value=self.value[leaves],
            leaf=(np.cumsum(leaves) - 1)[self.leaf[kept]],
            column=self.column[kept],
            first=self.first[kept],
            last=self.last[kept],
        )

    def misses(self, cells: Array) -> tuple[Array, Array]:
        """Return which ranges miss the point, and how many do so in each leaf."""
        at = cells[self.column]
        missed = (at < self.first) | (at > self.last)
        return missed, np.bincount(self.leaf[missed], minlength=len(self.tree))


def as_boxes(model: Trees) -> tuple[Grid, Leaves]:
    """Return the grid of all the thresholds, and the leaves that hold a point, in tree order."""
    sizes = [len(tree.left) for tree in model.trees]
    tree = np.repeat(np.arange(len(sizes)), sizes)
    feature, threshold, left, right, value = (
        np.concatenate([getattr(each, name) for each in model.trees])
        for name in ("feature", "threshold", "left", "right", "value")
    )
    inner, ends = np.flatnonzero(left >= 0), np.flatnonzero(left < 0)
    offset = (np.cumsum(sizes) - sizes)[tree[inner]]
    parent, is_left = np.full(len(tree), -1), np.zeros(len(tree), dtype=bool)
    parent[left[inner] + offset] = parent[right[inner] + offset] = inner
    is_left[left[inner] + offset] = True

    # Complex numbers sort by column and then by threshold. Each column ends with a cell up to inf.
    keys = np.append(feature[inner], np.arange(model.dim)).astype(complex)
    keys.imag = np.append(threshold[inner], np.full(model.dim, math.inf))
    edges, cell = np.unique(keys, return_inverse=True)
    column, before = edges.real.astype(int), np.roll(edges.imag, 1)
    least = np.where(before == math.inf, -math.inf, np.nextafter(before, math.inf))
    below = np.zeros(len(tree), dtype=int)
    below[inner] = cell[: len(inner)]

    steps, leaf, node = [np.zeros((3, 0), dtype=int)], np.arange(len(ends)), ends
    while (climbing := parent[node] >= 0).any():
        leaf, node = leaf[climbing], node[climbing]
        steps.append(np.array([leaf, below[parent[node]], is_left[node]]))
        node = parent[node]
    leaf, cut, goes_left = np.hstack(steps)
    pairs, pair = np.unique(leaf * model.dim + column[cut], return_inverse=True)
    leaf, tested = np.divmod(pairs, model.dim)
    first, last = np.searchsorted(column, tested), np.searchsorted(column, tested, "right") - 1
    np.minimum.at(last, pair[goes_left == 1], cut[goes_left == 1])
    np.maximum.at(first, pair[goes_left == 0], cut[goes_left == 0] + 1)
    leaves = Leaves(tree[ends], value[ends], leaf, tested, first, last)
    empty = np.bincount(leaf[first > last], minlength=len(ends)) > 0
    return Grid(column, least, edges.imag), leaves.only(~empty)
