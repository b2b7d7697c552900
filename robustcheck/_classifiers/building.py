"""Builds the models that a subject is handed. Scripts copy these, so each stands alone."""

from typing import Any

import numpy as np

from robustcheck._measures.arithmetic import Array


def as_layers(layers: Any) -> list[tuple[Array, Array]]:
    """Return a list of (W, b)."""
    return [(np.array(W, dtype=float), np.array(b, dtype=float)) for W, b in layers]


def as_ensemble(kind: str, dim: int, prior: Any, rate: float, trees: Any) -> Any:
    """Return a fitted scikit-learn model that has these trees in place of its own.

    They go in through the state that scikit-learn pickles, which is its one way to load a tree.
    """
    import copy

    import sklearn.ensemble
    import sklearn.tree

    def listed(node: Any, at: int) -> list[tuple[Any, ...]]:
        """Return left, right, feature, threshold, leaves, depth and value, for each node."""
        if not isinstance(node[-1], list | tuple):
            return [(-1, -1, -2, -2.0, 1, 0, np.array(node, dtype=float))]
        left = listed(node[2], at + 1)
        right = listed(node[3], at + 1 + len(left))
        (m, d, u), (n, e, v) = left[0][4:], right[0][4:]
        own = at + 1, at + 1 + len(left), *node[:2], m + n, 1 + max(d, e), (m * u + n * v) / (m + n)
        return [own, *left, *right]

    # Fitting is the slow part, so one stage is fitted, and copied for the others.
    classes, lone = len(prior), kind == "DecisionTreeClassifier"
    model = getattr(sklearn.tree if lone else sklearn.ensemble, kind)(random_state=0)
    if not lone:
        model.n_estimators = 1
    with sklearn.config_context(skip_parameter_validation=True):
        model.fit(np.zeros((2 * classes, dim)), [*range(classes)] * 2, sample_weight=[*prior] * 2)
    members = [model] if lone else [copy.copy(np.ravel(model.estimators_)[0]) for _ in trees]
    if kind == "GradientBoostingClassifier":
        model.estimators_ = np.reshape(members, (-1, model.estimators_.shape[1]))
        model.n_estimators = model.n_estimators_ = len(model.estimators_)
        model.learning_rate, model.train_score_ = rate, np.zeros(model.n_estimators)
    elif not lone:
        model.estimators_, model.n_estimators = members, len(members)
    for member, root in zip(members, trees, strict=True):
        *links, leaves, depths, values = zip(*listed(root, 0), strict=True)
        new, sizes, state = member.tree_.__reduce__()
        member.tree_ = new(*sizes)  # only an empty one makes room for the nodes
        nodes = np.zeros(len(leaves), state["nodes"].dtype)
        nodes["left_child"], nodes["right_child"], nodes["feature"], nodes["threshold"] = links
        nodes["n_node_samples"] = nodes["weighted_n_node_samples"] = leaves
        state.update(max_depth=depths[0], node_count=len(nodes), nodes=nodes)
        member.tree_.__setstate__(state | {"values": np.array(values)[:, None]})
    return model
