"""The changes behind `Equivariant` and `Invariant`.

Each is fixed by a name and one number, with no randomness, so a stored case keeps its meaning.
"""

from dataclasses import dataclass, replace

import numpy as np

from robustcheck._arguments import number
from robustcheck._cases.case import Case, Details
from robustcheck._losses.labels import Labels
from robustcheck._measures.arithmetic import Array
from robustcheck._measures.sample import Sample, labels, masses, points, take
from robustcheck._tasks.base import Transform

MAPS = ("shift", "scale", "rotation", "affine")
_ORDERS = ("reversed", "sorted", "shuffled", "sorted by the last column")
DTYPES = ("uint8", "float32", "int64", "int16", "uint32")


@dataclass(frozen=True)
class Change(Details):
    """Which change is made, and by how much or which of its variants."""

    change: str
    amount: float

    def __post_init__(self) -> None:
        number("amount", self.amount, above=-1e200, below=1e200)

    @property
    def claimed(self) -> str:
        """The name under which a claim promises this change."""
        return "affine" if self.change == "reflection" else self.change

    @property
    def variety(self) -> str:
        return f"under {self.claimed}"


def change_of(case: Case) -> tuple[str, float]:
    """Return the name and the amount of the case's change."""
    assert isinstance(case.details, Change)
    return case.details.change, float(case.details.amount)


def _applied(change: Transform, sample: Sample, kind: Labels) -> Sample:
    y = change.stretch * labels(sample) + change.raised if kind == "real" else sample.y
    return Sample(sample.X @ change.matrix.T + change.shift, y, weights=masses(sample))


def transform(case: Case) -> Transform:
    """Return what the case's change does to the answer: nothing, for a change of form."""
    (change, amount), dim = change_of(case), case.sample.dim
    same, still, signs = np.eye(dim), np.zeros(dim), (-1.0) ** np.arange(dim)
    if change == "shift":
        # With equal shifts, a solver stuck at an intercept of 0 would get a slope of 1 right.
        return Transform(
            same, amount * signs, raised=amount / 4 if case.task.labels == "real" else 0
        )
    if change == "scale":
        return Transform(amount * same * np.resize(case.task._factors, dim), still, stretch=amount)
    if change == "rotation":
        return Transform(_rotation(dim, amount), still)
    if change == "affine":
        stretched = np.diag(4.0 ** np.cos(np.arange(dim) * np.pi)) + np.eye(dim, k=1) / 2
        return Transform(_rotation(dim, 1.0) @ stretched, amount * signs)
    if change == "reflection":  # of the last axis, or of all
        same[0 if amount else -1 :] *= -1
    return Transform(same + 0.0, still)


def _rotation(dim: int, angle: float) -> Array:
    """Turn by `angle` in the plane of each pair of neighbouring axes."""
    matrix, (cos, sin) = np.eye(dim), (np.cos(angle), np.sin(angle))
    for axis in range(dim - 1):
        matrix[axis : axis + 2] = np.array([[cos, -sin], [sin, cos]]) @ matrix[axis : axis + 2]
    return matrix


def row_order(case: Case) -> Array:
    """Return the rows reversed, sorted or shuffled."""
    rows = np.arange(case.sample.rows)
    keys = (-rows, case.sample.X[:, 0], np.sin(rows**2.0), points(case.sample)[:, -1])
    return np.argsort(keys[int(change_of(case)[1]) % len(keys)], kind="stable")


def row_places(case: Case) -> list[int] | None:
    """Return where each row of the unchanged case is in the changed one, if that is elsewhere."""
    rows, change = np.arange(case.sample.rows), change_of(case)[0]
    if change == "weights":
        return list(map(int, np.repeat(rows, masses(case.sample).astype(int))))
    return list(map(int, row_order(case).argsort())) if change == "order" else None


def changed(case: Case) -> Case:
    """Return the case after its change."""
    change, amount = change_of(case)
    if change == "order":
        order = row_order(case)
        return replace(case, clean=take(case.clean, order), sample=take(case.sample, order))
    if change == "weights":
        return case
    if change in ("dtype", "refit"):
        form = change if change == "refit" else DTYPES[int(amount) % len(DTYPES)]
        return replace(case, form=form)
    clean, sample = (
        _applied(transform(case), each, case.task.labels) for each in (case.clean, case.sample)
    )
    return replace(case, clean=clean, sample=sample)


def unchanged(case: Case) -> Case:
    """Return what the changed case is compared with."""
    sample = case.sample
    if change_of(case)[0] != "weights":
        return case
    rows = row_places(case)
    repeated = Sample(sample.X[rows], None if sample.y is None else sample.y[rows])
    return replace(case, clean=repeated, sample=repeated)


def describe_change(case: Case) -> str:
    """Say in words what was done."""
    change, amount = change_of(case)
    return {
        "shift": f"after a shift by {amount:g}",
        "scale": "after scaling by "
        + " and ".join(f"{amount * factor:g}" for factor in case.task._factors),
        "rotation": f"after a rotation by {amount:g} radians",
        "affine": "after an affine map",
        "reflection": "after a change of sign in "
        + ("every" if amount else "the last")
        + " column",
        "order": "with the rows " + _ORDERS[int(amount) % len(_ORDERS)],
        "dtype": f"with the data as {DTYPES[int(amount) % len(DTYPES)]}",
        "weights": "with weights in place of repeated and dropped rows",
        "refit": "after a fit to other data",
    }[change]


DETAILED = (Change,)
