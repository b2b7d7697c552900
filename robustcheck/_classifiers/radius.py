"""The robust radius and the robust loss of any supported classifier."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from robustcheck._arguments import InvalidArgument, attack_norm, count, one_of, show
from robustcheck._classifiers.linear import linear_radii
from robustcheck._classifiers.models import Classifier, Neighbours, Network, Trees
from robustcheck._classifiers.neighbours import neighbour_search
from robustcheck._classifiers.networks import network_search
from robustcheck._classifiers.query import Query
from robustcheck._classifiers.reading import Read, is_classifier, network, read_classifier
from robustcheck._classifiers.trees import tree_search
from robustcheck._losses import robust
from robustcheck._losses.model import Model, Optimum, as_model
from robustcheck._measures.arithmetic import Array, Bracket, norms
from robustcheck._measures.balls import TV, WInf, require_ball
from robustcheck._measures.sample import Sample, labels, masses, require_sample

_SEARCHES: dict[type, Callable[[Any], Callable[[Query], None]]] = {
    Trees: tree_search,
    Neighbours: neighbour_search,
    Network: network_search,
}


@dataclass(frozen=True, eq=False)
class Radii:
    """For each row, bounds on the distance to a point with another label.

    `witnesses` has such a point at distance `upper`, or NaN where `upper` is inf.
    """

    lower: Array
    upper: Array
    witnesses: Array


class Loss(float):
    """A robust loss between `lower` and `upper`. As a number it is `upper`, the safe side."""

    lower: float
    upper: float

    def __new__(cls, upper: float, lower: float | None = None) -> Self:
        loss = super().__new__(cls, upper)
        loss.lower, loss.upper = upper if lower is None else lower, upper
        return loss


def robust_radius(
    model: Any, X: ArrayLike, y: ArrayLike, *, norm: float = math.inf, box: Any = None
) -> Radii:
    """Return for each row how far it is from a point that `model` does not label `y`.

    `model` is a fitted scikit-learn linear classifier, tree, forest, gradient boosting,
    1-nearest-neighbour or ReLU `MLPClassifier`, a torch `Sequential` of `Linear` and `ReLU`, or a
    list of `(W, b)` with a ReLU between them. The last two count their labels from 0. `norm` is
    1, 2 or inf, and `box=(low, high)` keeps each column within limits.

    The model's own prediction confirms every witness, and settles ties. A wrong row has radius 0.
    Each row gets a fixed amount of work, and where that is too little the bounds stay apart.

    >>> layers = [([[1.0, 1.0]], [-1.0]), ([[0.0], [1.0]], [1.0, 0.0])]
    >>> radii = robust_radius(layers, [[0.0, 0.0]], [0])
    >>> radii.lower.round(3), radii.upper.round(3), radii.witnesses.round(3)
    (array([1.]), array([1.]), array([[1., 1.]]))
    """
    rows = Sample(X).X
    read = _read(model, rows.shape[1])
    names = getattr(model, "feature_names_in_", None)
    if names is not None and list(getattr(X, "columns", names)) != list(names):
        raise InvalidArgument(
            f"X has other columns than {show(list(names))}, on which the model was fitted; "
            "pass those, in that order."
        )
    given = _checked_labels(read.form, rows, y)
    return radii(read, rows, given, norm=attack_norm("norm", norm), box=_checked_box(box, rows))


def robust_loss(
    sample: Sample, model: Any, ball: WInf | TV, *, task: str, box: Any = None
) -> float:
    """Return the worst loss of `model` over all corruptions of `sample` within `ball`.

    The loss is the squared distance for "mean", the squared error for "regression" and the 0/1
    loss for "classification". For an array or `(coef, intercept)` it is exact up to rounding, the
    classes are -1 and +1, and a score of zero is an error.

    >>> robust_loss(Sample([0.0, 2.0]), [1.0], WInf(0.5), task="mean")
    2.25

    For "classification", `model` and `box` may also be as in `robust_radius`. The number then has
    the attributes `lower` and `upper`. If some rows stay undecided, it is `upper`, with a warning.

    References
    ----------
    Awasthi, Balakrishnan and Vijayaraghavan (2022), Claim 6 and Lemmas 10 and 12.
    """
    if box is None and not is_classifier(model):
        return robust.robust_loss(sample, model, ball, task=task)
    if robust.LOSSES[one_of("task", task, robust.LOSSES)].labels != "class":
        given = f"box={show(box)}" if box is not None else f"a {type(model).__name__}"
        raise InvalidArgument(
            f"task={task!r} does not take {given}; pass coefficients and no box, or "
            "task='classification'."
        )
    read = _read(model, require_sample("sample", sample).dim)
    _checked_labels(read.form, sample.X, labels(sample))
    replaced = float(ball.fraction) if isinstance(require_ball("ball", ball), TV) else 0.0  # type: ignore[union-attr]
    moves = ball if isinstance(ball, WInf) else WInf(0)
    attack_norm("ball", moves.norm)
    box = _checked_box(box, sample.X)
    found = radii(read, sample.X, labels(sample), norm=moves.norm, box=box, radius=moves.radius)
    ends = attacked_share(found, sample, moves)
    lower, upper = (min(1.0, end + replaced) for end in (ends.lower, ends.upper))
    if lower < upper:
        warnings.warn(
            f"The robust loss lies between {lower:.6g} and {upper:.6g}, since some rows stayed "
            "undecided. The upper end is returned; see its attributes lower and upper.",
            stacklevel=2,
        )
    return Loss(upper, lower)


def attacked_share(found: Radii, sample: Sample, ball: WInf) -> Bracket:
    """Return the share of the weight that was attacked within `ball`, and that not proved safe."""
    attacked = found.upper <= ball.radius
    unproved = attacked | ((found.lower <= ball.radius) & (ball.radius > 0))
    weights = masses(sample) / masses(sample).max()
    return Bracket(*(float(weights[rows].sum() / weights.sum()) for rows in (attacked, unproved)))


def radii(
    model: Any, X: Array, y: Array, *, norm: float, box: Any = None, radius: float | None = None
) -> Radii:
    """Return `robust_radius` for checked arguments. A label that the model lacks is an error.

    With `radius`, work on a row stops once it is known on which side of that the answer lies.
    """
    form, predict = read_classifier(model)
    low, high = (np.full(X.shape[1], end, float) for end in box or (-math.inf, math.inf))
    right = predict(X) == y
    lower, witnesses = np.zeros(len(X)), np.where(right[:, None], math.nan, X)
    rows = np.flatnonzero(right & (radius != 0))
    positions = (y[rows, None] == form.classes).argmax(axis=1)
    if isinstance(form, Network) and len(form.layers) == 1:
        lower[rows], witnesses[rows] = linear_radii(form, X[rows], positions, norm, low, high)
    elif rows.size:
        search = _SEARCHES[type(form)](form)
        for row, label in zip(rows, positions, strict=True):
            search(query := Query(X[row], int(label), norm, low, high, radius))
            lower[row] = query.lower
            witnesses[row] = math.nan if query.witness is None else query.witness
    # The original may round otherwise than our copy, so a witness that it rejects goes further.
    rows = rows[~np.isnan(witnesses[rows, 0])]
    for further in (1e-12, 1e-9, 1e-6, 1e-3, math.nan):
        if rows.size:
            rows = rows[predict(witnesses[rows]) == y[rows]]
            beyond = witnesses[rows] + further * (witnesses[rows] - X[rows])
            witnesses[rows] = np.clip(beyond, low, high)
    upper = np.where(np.isnan(witnesses[:, 0]), math.inf, norms(witnesses - X, norm))
    return Radii(np.minimum(lower, upper), upper, witnesses)


def _read(model: Any, dim: int) -> Read:
    """Read a classifier, or coefficients for the classes -1 and +1."""
    if not is_classifier(model) and isinstance(model, np.ndarray | list | tuple | Model | Optimum):
        linear = as_model(model, dim, labelled=True)
        model = network([([linear.coef], [linear.intercept or 0.0])], np.array([-1, 1]))
    return read_classifier(model)


def _checked_labels(form: Classifier, X: Array, y: ArrayLike) -> Array:
    if X.shape[1] != form.dim:
        raise InvalidArgument(
            f"X has {count(X.shape[1], 'column')}, but the model takes {form.dim}; "
            f"pass a table of shape (rows, {form.dim})."
        )
    if (given := np.asarray(y)).shape != (len(X),):
        raise InvalidArgument(
            f"y has shape {given.shape}, but X has {count(len(X), 'row')}; pass one label for each."
        )
    classes = form.classes.tolist()
    for row, label in enumerate(given.tolist()):
        if label not in classes:
            raise InvalidArgument(
                f"y[{row}] is {show(label)}, but the model's classes are {show(sorted(classes))}; "
                "pass labels as the model predicts them."
            )
    return given


def _checked_box(box: Any, X: Array) -> tuple[Array, Array] | None:
    if box is None:
        return None
    try:
        low, high = (np.broadcast_to(np.asarray(end, dtype=float), X.shape[1]) for end in box)
        ordered = bool((low <= high).all())
    except (TypeError, ValueError):
        ordered = False
    if not ordered:
        raise InvalidArgument(
            f"box={show(box)} must be (low, high) with low <= high, each one number or one for "
            "each column."
        )
    for row, column in np.argwhere((low > X) | (high < X))[:1]:
        raise InvalidArgument(
            f"X[{row}, {column}] is {X[row, column]:g}, outside box={show(box)}; widen the box, or "
            "clip the rows to it."
        )
    return low, high
