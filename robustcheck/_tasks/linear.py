"""What regression and classification share: a linear model of the columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from robustcheck._losses.model import Model
from robustcheck._measures.arithmetic import Array, Lift, rounded
from robustcheck._measures.sample import Sample, labels
from robustcheck._tasks.base import Transform
from robustcheck._tasks.concentration import concentrated
from robustcheck._tasks.frames import Frame
from robustcheck._tasks.views import Entries


def scores(X: Array, model: Model, lift: Lift = rounded) -> Array:
    """Return w.x + b for each row."""
    return lift(X) @ lift(model.coef) + lift(model.intercept or 0.0)


def coefficients(model: Any, names: Sequence[str]) -> Entries:
    """Return the slopes by name and the intercept, or nothing for a model that is not linear."""
    if not isinstance(model, Model):
        return []
    offset = [] if model.intercept is None else [("(intercept)", model.intercept)]
    return [*zip(names, model.coef, strict=True), *offset]


def least_squares(sample: Sample, *, intercept: bool = True) -> Model:
    X, y, centre = sample.X, labels(sample), sample.X.mean(axis=0)
    if not intercept:
        return Model(np.linalg.lstsq(X, y, rcond=None)[0])
    coef = np.linalg.lstsq(X - centre, y - y.mean(), rcond=None)[0]
    return Model(coef, float(y.mean() - centre @ coef))


def transformed_plane(model: Model, change: Transform, lift: Lift) -> Model:
    coef = lift(np.linalg.inv(change.matrix).T) @ lift(model.coef) * change.stretch
    offset = lift(model.intercept or 0.0) * change.stretch - coef @ lift(change.shift)
    return Model(coef, offset + change.raised)


def trimmed_squares(sample: Sample, outliers: int, *, table: Array, starts: int = 0) -> Model:
    """Search for the least trimmed squares, from the rows that are central in `table`."""

    def misfit(model: Model) -> Array:
        return (scores(sample.X, model) - labels(sample)) ** 2

    def objective(model: Model, rows: Array) -> float:
        return float(misfit(model)[rows].sum())

    return concentrated(sample, outliers, table, least_squares, misfit, objective, starts)


class LinearFrame(Frame):
    def flatten(self, model: Model) -> Array:
        return np.append(model.coef, [model.intercept or 0.0][: self.intercept])

    def vector(self, model: Model) -> Array:
        offset = (model.intercept or 0.0) + model.coef @ self.centre - self.label_centre
        return self.flatten(Model(model.coef * self.scales, offset)) / self.label_scale

    def model(self, vector: Array) -> Model:
        head, tail = np.split(vector, [len(self.centre)])
        coef = head * self.label_scale / self.scales
        offset = self.label_centre + tail.sum() * self.label_scale - coef @ self.centre
        return Model(coef, float(offset) if self.intercept else None)
