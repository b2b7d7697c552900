"""Coordinates in which the clean rows are centred and of unit spread. Models become vectors."""

import abc
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from robustcheck._losses.labels import Labels
from robustcheck._measures.arithmetic import Array, spread
from robustcheck._measures.sample import Sample, labels


@dataclass(frozen=True)
class Frame(abc.ABC):
    """The coordinates of one clean sample."""

    intercept: bool
    centre: Array
    scales: Array
    label_centre: float = 0.0
    label_scale: float = 1.0

    @classmethod
    def of(cls, clean: Sample, kind: Labels, *, intercept: bool) -> Self:
        centre = clean.X.mean(axis=0) * (intercept or kind == "none")
        frame = cls(intercept, centre, np.sqrt(((clean.X - centre) ** 2).mean(axis=0)))
        if kind != "real":
            return frame
        y = labels(clean)
        return replace(frame, label_centre=y.mean() * intercept, label_scale=spread(y))

    def sample(self, of: Sample) -> Sample:
        """Return a sample in these coordinates."""
        y = of.y if of.y is None else (of.y - self.label_centre) / self.label_scale
        return Sample((of.X - self.centre) / self.scales, y)

    @abc.abstractmethod
    def flatten(self, model: Any) -> Array:
        """Return the vector of a model that was fitted in these coordinates."""

    @abc.abstractmethod
    def vector(self, model: Any) -> Array:
        """Return the vector of a model that was fitted to the data as it is."""

    @abc.abstractmethod
    def model(self, vector: Array) -> Any:
        """Return the model, for the data as it is, that a vector stands for."""
