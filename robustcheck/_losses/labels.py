"""The three kinds of labels, and what each allows."""

from dataclasses import replace
from typing import Literal, TypeAlias

from robustcheck._arguments import InvalidArgument
from robustcheck._losses.classification import class_labels
from robustcheck._measures.arithmetic import Array
from robustcheck._measures.balls import WInf
from robustcheck._measures.sample import Sample, labels, points, require_sample

Labels: TypeAlias = Literal["none", "real", "class"]


def require_labels(name: str, value: object, task: str, kind: Labels) -> Sample:
    """Return `value` if it is a Sample with the `kind` of labels that `task` needs, or raise."""
    sample = require_sample(name, value)
    if kind == "class":
        class_labels(sample)
    elif kind == "real":
        labels(sample)
    elif sample.y is not None:
        raise InvalidArgument(f"{name} has labels, but task={task!r} takes none; pass Sample(X).")
    return sample


def ball_for(ball: WInf, kind: Labels) -> WInf:
    """Return `ball` as it applies to rows with such labels: only real ones can move."""
    return ball if kind == "real" else replace(ball, moves="features")


def measured_columns(sample: Sample, kind: Labels) -> Array:
    """Return the columns that have a scale: all of them, but for class labels."""
    return sample.X if kind == "class" else points(sample)
