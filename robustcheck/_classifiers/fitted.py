"""A subject's answer that is no halfspace: a tree, a nearest-neighbour rule or a network."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from robustcheck._arguments import InvalidArgument, count, show
from robustcheck._classifiers.models import DOUBLE, Classifier, Neighbours, Network, Trees
from robustcheck._classifiers.radius import attacked_share, radii
from robustcheck._classifiers.reading import Read, read_classifier
from robustcheck._measures.arithmetic import Array, Bracket
from robustcheck._measures.balls import WInf
from robustcheck._measures.sample import Sample, labels, masses


@dataclass(frozen=True, eq=False)
class Fitted:
    """A classifier of the labels -1 and +1, with the original's own `predict`.

    `eps` is the precision to which the original rounds a row.
    """

    form: Classifier
    predict: Callable[[Array], Array]
    eps: float = DOUBLE

    @property
    def numbers(self) -> Array:
        """All that it holds, by which two fits are told apart."""
        if isinstance(self.form, Trees):
            parts = [part for tree in self.form.trees for part in vars(tree).values()]
        elif isinstance(self.form, Network):
            parts = [part for layer in self.form.layers for part in layer]
        else:
            parts = [self.form.X, self.form.y]
        return np.concatenate([np.ravel(part) for part in (*parts, self.form.classes)], dtype=float)

    def __repr__(self) -> str:
        form = self.form
        if isinstance(form, Neighbours):
            return f"the nearest of {count(len(form.y), 'row')}"
        if isinstance(form, Network):
            return f"a network of {'-'.join(str(len(b)) for _, b in form.layers)} units"
        cut = [tree for tree in form.trees if tree.left[0] >= 0 and np.ptp(tree.value, 0).any()]
        if not cut:
            return f"the constant {form.predict(np.zeros((1, form.dim)))[0]:+d}"
        cuts = count(sum(int((tree.left >= 0).sum()) for tree in cut), "cut")
        first = f"column {cut[0].feature[0]} at {cut[0].threshold[0]:.6g}"
        return f"{count(len(cut), 'tree')} with {cuts}, from {first}"


def as_fitted(answer: Any, dim: int) -> Fitted:
    """Read a supported classifier of `dim` columns. Its classes may also be 0 and 1."""
    form, predict = read_classifier(answer)
    if form.dim != dim:
        raise InvalidArgument(f"it takes {count(form.dim, 'column')}, but the data has {dim}.")
    if not any(set(form.classes.tolist()) <= {other, 1} for other in (-1, 0)):
        raise InvalidArgument(
            f"its classes are {show(form.classes.tolist())}, and must be -1 and +1, or 0 and 1."
        )
    # scikit-learn's trees cast every row to float32.
    single = isinstance(form, Trees) and form is not answer
    eps = float(np.finfo(np.float32).eps) if single else getattr(form, "eps", DOUBLE)
    if isinstance(form, Neighbours):
        form = replace(form, y=_signs(form.y))
    else:
        form = replace(form, classes=_signs(form.classes))
    return Fitted(form, functools.partial(_predict_signs, predict), eps)


def _signs(classes: Array) -> Array:
    return np.where(classes > 0, 1, -1)


def _predict_signs(predict: Callable[[Array], Array], X: Array) -> Array:
    return _signs(predict(X))


@functools.lru_cache(maxsize=1024)  # several checks ask the same of one fit
def attack(model: Fitted, sample: Sample, ball: WInf) -> tuple[Bracket, Sample]:
    """Return bounds on the robust loss, and the move of the rows that attains the lower one."""
    read, y = Read(model.form, model.predict), labels(sample)
    found = radii(read, sample.X, y, norm=ball.norm, radius=ball.radius)
    X = np.where((found.upper <= ball.radius)[:, None], found.witnesses, sample.X)
    return attacked_share(found, sample, ball), Sample(X, y, weights=masses(sample))
