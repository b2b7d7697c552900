"""Other libraries' classifiers as arrays. What cannot be read exactly is refused by name."""

import math
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple, NoReturn

import numpy as np

from robustcheck._arguments import InvalidArgument, show
from robustcheck._classifiers.models import (
    DOUBLE,
    Classifier,
    Neighbours,
    Network,
    Tree,
    Trees,
    leaf,
)
from robustcheck._measures.arithmetic import Array
from robustcheck._measures.sample import finite_array

_SUPPORTED = (
    "Pass a fitted scikit-learn linear classifier, tree, forest, GradientBoostingClassifier, "
    "1-nearest-neighbour or MLPClassifier with ReLU, a torch Sequential of Linear and ReLU, "
    "or a list of (W, b)."
)
_METRICS = {
    "euclidean": 2,
    "l2": 2,
    "manhattan": 1,
    "cityblock": 1,
    "l1": 1,
    "chebyshev": math.inf,
    "infinity": math.inf,
}


class Unsupported(InvalidArgument):
    """The model may well be sound, but is of a kind that we cannot read exactly."""


class Read(NamedTuple):
    """A classifier as arrays, and the original's own prediction, which has the last word."""

    form: Classifier
    predict: Callable[[Array], Array]


def is_classifier(model: object) -> bool:
    """Return whether `model` is meant for `read_classifier`, and is no array of coefficients."""
    return hasattr(model, "predict") or hasattr(model, "forward") or _is_layers(model)


def read_classifier(model: Any) -> Read:
    """Read a supported classifier, or raise `InvalidArgument` naming what is not supported."""
    torch = sys.modules.get("torch")
    if isinstance(model, Read):
        return model
    if type(model) in (Network, Trees, Neighbours):
        return Read(model, model.predict)
    if torch is not None and isinstance(model, torch.nn.Module):
        return _from_torch(model, torch)
    if _is_layers(model):
        form = network(model)
        return Read(form, form.predict)
    return _from_sklearn(model)


def _refuse(model: Any, reason: str, way_out: str = _SUPPORTED) -> NoReturn:
    raise Unsupported(f"model is a {type(model).__name__}{reason}. {way_out}")


def _is_layers(model: object) -> bool:
    def is_layer(pair: Any) -> bool:
        if not isinstance(pair, list | tuple) or len(pair) != 2:
            return False
        W = pair[0]
        return getattr(W, "ndim", 0) > 0 or isinstance(W, list | tuple)

    return isinstance(model, list | tuple) and len(model) > 0 and all(map(is_layer, model))


def network(pairs: Any, classes: Any = None, eps: float = DOUBLE) -> Network:
    """Check a list of (W, b). A single output is the score of the second class over the first."""
    layers: list[tuple[Array, Array]] = []
    for n, pair in enumerate(pairs):
        W, b = (finite_array(f"model[{n}][{k}]", part) for k, part in enumerate(pair))
        inputs = len(layers[-1][1]) if layers else None
        if W.ndim != 2 or not W.size or b.shape != W.shape[:1] or inputs not in (None, W.shape[1]):
            after = "" if inputs is None else f", after a layer of {inputs} outputs"
            raise InvalidArgument(
                f"model[{n}] has W of shape {W.shape} and b of shape {b.shape}{after}; "
                "W must be outputs x inputs, and b one number for each output."
            )
        layers.append((W, b))
    W, b = layers[-1]
    if len(b) == 1:
        layers[-1] = np.vstack([np.zeros_like(W), W]), np.append(0.0, b)
    outputs = len(layers[-1][1])
    return Network(tuple(layers), np.arange(outputs) if classes is None else classes, eps)


def _torch_layers(module: Any, torch: Any, whole: Any) -> Iterator[Any]:
    name = type(module).__name__
    if type(module) not in (torch.nn.Sequential, torch.nn.Linear, torch.nn.ReLU):
        reason = ", whose forward may do anything" if module is whole else f" with a {name} layer"
        _refuse(whole, reason, "Pass a plain torch.nn.Sequential of Linear and ReLU.")
    hooked = (module, "_forward"), (torch.nn.modules.module, "_global_forward")
    if any(getattr(on, f"{kind}{when}_hooks") for on, kind in hooked for when in ("", "_pre")):
        _refuse(whole, f" with a forward hook on {name}", "Remove the hook.")
    if "forward" in vars(module):
        _refuse(whole, f" in which {name}.forward was replaced", "Restore it.")
    if type(module) is torch.nn.Sequential:
        for child in module:
            yield from _torch_layers(child, torch, whole)
    else:
        yield module


def _from_torch(model: Any, torch: Any) -> Read:
    modules = list(_torch_layers(model, torch, model))
    linear = [module for module in modules if type(module) is torch.nn.Linear]
    if not linear:
        _refuse(model, " with no Linear layer")
    layers, width = [], linear[0].in_features
    pending: tuple[Array, Array] | None = None  # the affine map since the last ReLU
    for module in [*modules, torch.nn.ReLU()]:  # one more, to close the last layer
        if type(module) is not torch.nn.Linear:
            layers.append(pending or (np.eye(width), np.zeros(width)))
            pending = None
            continue
        W = module.weight.double().numpy(force=True)
        if W.shape[1] != width:
            _refuse(model, f" in which {module} follows {width} outputs", "Make the sizes agree.")
        width = len(W)
        b = np.zeros(width) if module.bias is None else module.bias.double().numpy(force=True)
        pending = (W, b) if pending is None else (W @ pending[0], W @ pending[1] + b)
    like = linear[0].weight

    def predict(X: Array) -> Array:
        with torch.no_grad():
            scores = model(like.new_tensor(X)).double().numpy(force=True)
        return scores.argmax(axis=1) if width > 1 else (scores[:, 0] > 0).astype(int)

    return Read(network(layers, eps=torch.finfo(like.dtype).eps), predict)


def float32_edges(thresholds: Array) -> Array:
    """Return the largest doubles that are at most `thresholds` once rounded to float32."""
    with np.errstate(over="ignore"):
        below = thresholds.astype(np.float32)
        below = np.where(below > thresholds, np.nextafter(below, np.float32(-np.inf)), below)
        middle = (below.astype(float) + np.nextafter(below, np.float32(np.inf))) / 2
        return np.where(middle.astype(np.float32) == below, middle, np.nextafter(middle, -np.inf))


def _tree(estimator: Any, value: Array | None = None) -> Tree:
    nodes = estimator.tree_
    return Tree(
        nodes.feature.copy(),
        float32_edges(nodes.threshold),
        nodes.children_left.copy(),
        nodes.children_right.copy(),
        nodes.value[:, 0].copy() if value is None else value,
    )


def _forest(model: Any) -> Trees:
    members = getattr(model, "estimators_", [model])
    return Trees(tuple(map(_tree, members)), model.classes_, model.n_features_in_, len(members))


def _boosted(model: Any) -> Trees:
    if model.init not in (None, "zero"):
        _refuse(model, f" with init={show(model.init)}", "Fit it with init=None or 'zero'.")
    classes, dim = model.classes_, model.n_features_in_
    start = model._raw_predict_init(np.zeros((1, dim), dtype=np.float32))[0]
    # With two classes there is one score, and the second class wins at 0. So it goes first.
    axes = np.eye(len(classes))[: len(start)]
    trees = [
        _tree(member, model.learning_rate * member.tree_.value[:, 0] * axis)
        for stage in model.estimators_
        for member, axis in zip(stage, axes, strict=True)
    ]
    return Trees((leaf(start @ axes), *trees), classes[::-1] if len(start) == 1 else classes, dim)


def _dense(matrix: Any) -> Array:
    return matrix.toarray() if hasattr(matrix, "toarray") else np.asarray(matrix)


def _eps(array: Array) -> float:
    return float(np.finfo(np.float32).eps) if array.dtype == np.float32 else DOUBLE


def _neighbours(model: Any) -> Neighbours:
    if model.n_neighbors != 1:
        _refuse(model, f" with n_neighbors={model.n_neighbors}", "Only n_neighbors=1 is supported.")
    if callable(model.weights):
        _refuse(model, " whose weights are a function", "Fit it with weights='uniform'.")
    metric, settings = model.effective_metric_, model.effective_metric_params_
    if metric not in _METRICS or settings.get("w") is not None:
        given = f" with metric={show(metric)} and metric_params={show(settings)}"
        _refuse(model, given, "Fit it with metric 'euclidean', 'manhattan' or 'chebyshev'.")
    rows = _dense(model._fit_X)
    return Neighbours(rows.astype(float), model.classes_[model._y], _METRICS[metric], _eps(rows))


def _perceptron(model: Any) -> Network:
    if model.activation != "relu":
        _refuse(model, f" with activation={model.activation!r}", "Only 'relu' is supported.")
    pairs = [(W.T, b) for W, b in zip(model.coefs_, model.intercepts_, strict=True)]
    if len(model.classes_) == 1:
        return Network(((np.zeros((1, model.n_features_in_)), np.zeros(1)),), model.classes_)
    return network(pairs, model.classes_, _eps(model.coefs_[0]))


def _linear(model: Any) -> Network:
    W = np.atleast_2d(_dense(model.coef_))
    return network([(W, np.broadcast_to(model.intercept_, len(W)))], model.classes_, _eps(W))


_READERS: dict[str, Callable[[Any], Classifier]] = {
    "DecisionTreeClassifier": _forest,
    "ExtraTreeClassifier": _forest,
    "RandomForestClassifier": _forest,
    "ExtraTreesClassifier": _forest,
    "GradientBoostingClassifier": _boosted,
    "KNeighborsClassifier": _neighbours,
    "MLPClassifier": _perceptron,
    "LinearDiscriminantAnalysis": _linear,
    "LinearSVC": _linear,
    "LogisticRegression": _linear,
    "LogisticRegressionCV": _linear,
    "PassiveAggressiveClassifier": _linear,
    "Perceptron": _linear,
    "RidgeClassifier": _linear,
    "RidgeClassifierCV": _linear,
    "SGDClassifier": _linear,
}


def _from_sklearn(model: Any) -> Read:
    known = [
        kind
        for kind in type(model).__mro__
        if kind.__module__.startswith("sklearn.") and kind.__name__ in _READERS
    ]
    if not known:
        _refuse(model, ", which is not supported")
    if type(model) not in known[:1]:
        _refuse(model, f", a subclass of {known[0].__name__} that may predict in another way")
    for method in {"predict", "predict_proba", "decision_function"} & set(vars(model)):
        _refuse(model, f" whose {method} was replaced", "Restore it.")
    if getattr(model, "classes_", None) is None:
        _refuse(model, " that is not fitted", "Call its fit first.")
    kind_of_labels = getattr(getattr(model, "_label_binarizer", None), "y_type_", "")
    if isinstance(model.classes_, list) or kind_of_labels.startswith("multilabel"):
        _refuse(model, " with several outputs", "Fit it to one column of labels.")
    form = _READERS[type(model).__name__](model)
    if not isinstance(form, Neighbours):
        form = replace(form, classes=np.array(form.classes))

    names = getattr(model, "feature_names_in_", None)

    def predict(X: Array) -> Array:
        if names is not None:
            import pandas

            return model.predict(pandas.DataFrame(X, columns=names))
        return model.predict(X)

    return Read(form, predict)
