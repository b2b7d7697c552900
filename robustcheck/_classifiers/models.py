"""Classifiers as plain arrays. Each has `classes`, `dim` and `predict`."""

import math
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from robustcheck._measures.arithmetic import Array

DOUBLE = float(np.finfo(np.float64).eps)
Layers: TypeAlias = tuple[tuple[Array, Array], ...]


@dataclass(frozen=True, eq=False)
class Network:
    """Affine layers (W, b) with a ReLU between them, so that one layer is a linear model.

    W is outputs x inputs. The last layer scores each class, and the first of the highest wins.
    `eps` is the precision in which the original computes.
    """

    layers: Layers
    classes: Array
    eps: float = DOUBLE

    @property
    def dim(self) -> int:
        return int(self.layers[0][0].shape[1])

    def inputs_of_units(self, X: Array) -> list[Array]:
        """Return the output of every layer, before its ReLU."""
        outputs: list[Array] = []
        for W, b in self.layers:
            outputs.append((np.maximum(outputs[-1], 0) if outputs else X) @ W.T + b)
        return outputs

    def scores(self, X: Array) -> Array:
        return self.inputs_of_units(X)[-1]

    def rounding(self, X: Array) -> Array:
        """Return for each row how far rounding may move the difference of two scores."""
        sizes = np.abs(X)
        for W, b in self.layers:
            sizes = sizes @ np.abs(W).T + np.abs(b)
        return 2 * len(self.layers) * self.eps * sizes.max(axis=-1)

    def predict(self, X: Array) -> Array:
        return self.classes[self.scores(np.asarray(X, dtype=float)).argmax(axis=-1)]


@dataclass(frozen=True, eq=False)
class Tree:
    """Nodes, of which the first is the root. A row goes `left` if x[feature] <= threshold.

    `left` is -1 at a leaf. `value` is nodes x classes, and counts only at the leaves.
    """

    feature: Array
    threshold: Array
    left: Array
    right: Array
    value: Array

    def leaves_of(self, X: Array) -> Array:
        """Return the node at which each row ends."""
        nodes = np.zeros(len(X), dtype=int)
        while (rows := np.flatnonzero(self.left[nodes] >= 0)).size:
            at = nodes[rows]
            goes_left = X[rows, self.feature[at]] <= self.threshold[at]
            nodes[rows] = np.where(goes_left, self.left[at], self.right[at])
        return nodes


def leaf(value: Array) -> Tree:
    """Return the tree that gives every row these scores."""
    none = np.array([-1])
    return Tree(none, np.zeros(1), none, none, np.array([value], dtype=float))


@dataclass(frozen=True, eq=False)
class Trees:
    """Trees whose values are added in order and divided by `divisor`. The first highest wins."""

    trees: tuple[Tree, ...]
    classes: Array
    dim: int
    divisor: int = 1

    def scores(self, X: Array) -> Array:
        return np.divide(sum(tree.value[tree.leaves_of(X)] for tree in self.trees), self.divisor)

    def predict(self, X: Array) -> Array:
        return self.classes[self.scores(np.asarray(X, dtype=float)).argmax(axis=1)]


def stump(dim: int, column: int, threshold: float, below: object, above: object) -> Trees:
    """Return the classifier that says `below` where x[column] <= threshold, and else `above`.

    >>> stump(1, 0, 0.5, 1, -1).predict([[0.5], [0.6]])
    array([ 1, -1])
    """
    classes, (first, second) = np.unique(np.array([below, above]), return_inverse=True)
    tree = Tree(
        feature=np.array([column, -1, -1]),
        threshold=np.array([threshold, 0.0, 0.0]),
        left=np.array([1, -1, -1]),
        right=np.array([2, -1, -1]),
        value=np.eye(len(classes))[[first, first, second]],
    )
    return Trees((tree,), classes, dim)


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Predicts the label `y` of the row of `X` that is nearest in `norm`, or the first such."""

    X: Array
    y: Array
    norm: float = 2
    eps: float = DOUBLE

    @property
    def classes(self) -> Array:
        return np.unique(self.y)

    @property
    def dim(self) -> int:
        return int(self.X.shape[1])

    def distances(self, X: Array) -> Array:
        """Return the distance from each row of `X` to each of ours."""
        from scipy.spatial.distance import cdist

        if self.norm == math.inf:
            return cdist(X, self.X, "chebyshev")
        return cdist(X, self.X, "minkowski", p=self.norm)

    def predict(self, X: Array) -> Array:
        blocks = np.array_split(np.asarray(X, dtype=float), 1 + len(X) * len(self.X) // 2**22)
        return self.y[np.concatenate([self.distances(rows).argmin(axis=1) for rows in blocks])]


Classifier: TypeAlias = Network | Trees | Neighbours
