"""Small classifiers as nested tuples, which can be stored, reduced and handed to a subject."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from robustcheck._arguments import InvalidArgument, count, integer, number, one_of, show
from robustcheck._classifiers.building import as_ensemble, as_layers
from robustcheck._classifiers.models import DOUBLE, Network, Tree, Trees, leaf
from robustcheck._classifiers.reading import float32_edges, network
from robustcheck._measures.arithmetic import Array
from robustcheck._measures.sample import finite_array

# A leaf is a tuple of values, and a split is (column, threshold, left, right).
Node: TypeAlias = tuple[Any, ...]
BOOSTING, LONE_TREE = "GradientBoostingClassifier", "DecisionTreeClassifier"
FORESTS = ("RandomForestClassifier", "ExtraTreesClassifier")


def tupled(value: Any) -> Any:
    """Return arrays and lists, however deep, as tuples."""
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    return tuple(map(tupled, value)) if isinstance(value, list | tuple) else value


class Stack(NamedTuple):
    """Layers (W, b). The `kind` is "relu", "linear", or "coef" for the labels -1 and +1."""

    kind: str
    layers: tuple[Any, ...]

    def form(self, eps: float = DOUBLE) -> Network:
        return network(self.layers, np.array([-1, 1]) if self.kind == "coef" else None, eps)

    def maker(self) -> "partial[Any]":
        return partial(as_layers, self.layers)

    def summary(self) -> str:
        sizes = [len(self.layers[0][0][0]), *(len(b) for _, b in self.layers)]
        if self.kind == "relu":
            return f"a {'-'.join(map(str, sizes))} ReLU network"
        return f"a linear model of {max(2, sizes[-1])} classes"

    def lines(self) -> list[str]:
        return [f"W = {_text(W)}, b = {_text(b)}" for W, b in self.layers]

    def without_column(self, column: int, value: float) -> "Stack":
        """Return the model of the other columns, where that one is held at `value`."""
        (W, b), *rest = as_layers(self.layers)
        return self._with([(np.delete(W, column, 1), b + value * W[:, column]), *rest])

    def simpler(self, x: Array) -> Iterator["Stack"]:
        """Yield it with a layer, a unit or a class less, or with plainer numbers."""
        layers, inputs = as_layers(self.layers), self.form().inputs_of_units(x)
        for n, ((W, b), (V, a)) in enumerate(itertools.pairwise(layers)):
            before, after, on = layers[:n], layers[n + 2 :], inputs[n] > 0
            if len(layers) > 2:
                yield self._with([*before, (V * on @ W, V * on @ b + a), *after])
            for unit in range(len(b) if len(b) > 1 else 0):
                held = np.delete(V, unit, 1), a + V[:, unit] * max(inputs[n][unit], 0)
                yield self._with([*before, _without_output(W, b, unit), held, *after])
        for label in range(len(layers[-1][1]) if len(layers[-1][1]) > 2 else 0):
            yield self._with([*layers[:-1], _without_output(*layers[-1], label)])
        for n, (W, b) in enumerate(layers):
            for plain in (W, 0 * b), (W.round(), b), (W, b.round()), (W, (16 * b).round() / 16):
                if plain[0].any():
                    yield self._with([*layers[:n], plain, *layers[n + 1 :]])

    def _with(self, layers: Any) -> "Stack":
        return stack(self.kind, layers)


def stack(kind: str, layers: Any) -> Stack:
    """Return the layers in numbers that float32 holds, so that every subject sees one model."""
    return Stack(kind, tupled([[np.float32(part) + 0 for part in pair] for pair in layers]))


def _without_output(W: Array, b: Array, output: int) -> tuple[Array, Array]:
    return np.delete(W, output, 0), np.delete(b, output)


class Ensemble(NamedTuple):
    """Trees for the scikit-learn class `kind`. A leaf holds the share of each class.

    In boosting it holds one score, the trees take the classes in turn unless there are two, and
    the sum starts from the `prior` weight of each class, and grows at the learning `rate`.
    """

    kind: str
    dim: int
    prior: tuple[float, ...]
    rate: float
    trees: tuple[Node, ...]

    @property
    def stage(self) -> int:
        """The number of trees that are fitted together."""
        return len(self.prior) if self.kind == BOOSTING and len(self.prior) > 2 else 1

    def form(self, eps: float = DOUBLE) -> Trees:
        classes = np.arange(len(self.prior))
        if self.kind != BOOSTING:
            return Trees(tuple(map(_tree, self.trees)), classes, self.dim, len(self.trees))
        axes = itertools.cycle(self.rate * np.eye(len(classes))[-self.stage :])
        return Trees((leaf(np.log(self.prior)), *map(_tree, self.trees, axes)), classes, self.dim)

    def maker(self) -> "partial[Any]":
        return partial(as_ensemble, *self)

    def summary(self) -> str:
        trees = "" if self.kind == LONE_TREE else f"{count(len(self.trees), 'tree')} and "
        return (
            f"a{'n' if self.kind[0] == 'E' else ''} {self.kind} of {trees}{len(self.prior)} classes"
        )

    def lines(self) -> list[str]:
        def spelled(node: Node) -> str:
            if not is_split(node):
                return _text(node)
            return f"({spelled(node[2])} if x{node[0]} <= {node[1]:.9g} else {spelled(node[3])})"

        start = f"class weights {_text(self.prior)}, learning rate {self.rate:g}"
        return [*([start] if self.kind == BOOSTING else []), *map(spelled, self.trees)]

    def without_column(self, column: int, value: float) -> "Ensemble":
        """Return the model of the other columns, where that one is held at `value`."""

        def held(node: Node) -> Node:
            if not is_split(node):
                return node
            if node[0] == column:
                return held(node[2 if value <= node[1] else 3])
            return node[0] - (node[0] > column), node[1], held(node[2]), held(node[3])

        return self._replace(dim=self.dim - 1, trees=tuple(map(held, self.trees)))

    def simpler(self, x: Array) -> Iterator["Ensemble"]:
        """Yield it with fewer trees, or with one side of a split in place of the split."""
        trees, size = self.trees, len(self.trees) // self.stage
        while size := size // 2:
            for start in range(0, len(trees), step := size * self.stage):
                yield self._replace(trees=trees[:start] + trees[start + step :])
        for n, tree in enumerate(trees):
            for pruned in _pruned(tree):
                yield self._replace(trees=(*trees[:n], pruned, *trees[n + 1 :]))


Specimen: TypeAlias = Stack | Ensemble


def is_split(node: Node) -> bool:
    return any(isinstance(part, tuple) for part in node[2:])


def nodes_of(node: Node) -> list[Node]:
    """Return a node and all below it, depth first."""
    return [node, *nodes_of(node[2]), *nodes_of(node[3])] if is_split(node) else [node]


def _pruned(node: Node) -> Iterator[Node]:
    if is_split(node):
        column, threshold, left, right = node
        yield from (left, right)
        yield from ((column, threshold, each, right) for each in _pruned(left))
        yield from ((column, threshold, left, each) for each in _pruned(right))


def _tree(root: Node, axis: Any = 1) -> Tree:
    nodes = nodes_of(root)
    links = [
        (*node[:2], n + 1, n + 1 + len(nodes_of(node[2]))) if is_split(node) else (-1, 0, -1, -1)
        for n, node in enumerate(nodes)
    ]
    column, threshold, left, right = map(np.array, zip(*links, strict=True))
    value = np.array([nodes[-1] if is_split(node) else node for node in nodes]) * axis
    return Tree(column, float32_edges(threshold.astype(float)), left, right, value)


def _text(values: Any) -> str:
    return f"[{', '.join(map(_text, values))}]" if isinstance(values, tuple) else f"{values:.9g}"


def read_specimen(value: Any) -> Specimen:
    """Return the specimen in a file's lists. scikit-learn would trust every index in them."""
    kind, *parts = tupled(value) or [None]
    one_of("the model's kind", kind, ("coef", "linear", "relu", LONE_TREE, *FORESTS, BOOSTING))
    if kind.islower():
        layers = Stack(kind, *parts).layers
        if not layers or (len(layers) > 1) != (kind == "relu"):
            raise InvalidArgument(f"a model of kind {kind!r} has {count(len(layers), 'layer')}.")
        network(layers)
        return Stack(kind, layers)
    model = Ensemble(kind, *parts)
    for weight in (*model.prior, model.rate):
        number("a class weight or learning rate", weight, above=0)
    most = 1 if kind == LONE_TREE else len(model.trees) // model.stage * model.stage
    if len(model.prior) < 2 or not 0 < len(model.trees) <= most:
        raise InvalidArgument(f"there is no such model as {model.summary()}.")
    for node in itertools.chain(*map(nodes_of, model.trees)):
        if is_split(node):
            sound = len(node) == 4 and integer("column", node[0]) < integer("dim", model.dim)
            number("threshold", node[1])
        else:
            values = finite_array("a leaf", node)
            shares = values.shape == (len(model.prior),) and abs(np.abs(values).sum() - 1) < 1e-9
            sound = values.shape == (1,) if kind == BOOSTING else bool(shares)
        if not sound:
            raise InvalidArgument(f"{model.summary()} has the node {show(node)}.")
    return model
