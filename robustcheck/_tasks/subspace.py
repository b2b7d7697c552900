"""The subspace: the directions in which the rows are spread most, as in principal components.

Its model is the projection matrix, which is the same for every basis.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from robustcheck._adapters.answers import Reading
from robustcheck._adapters.results import attribute
from robustcheck._arguments import InvalidArgument
from robustcheck._losses.model import listed
from robustcheck._measures.arithmetic import Array, Lift, Number, norms
from robustcheck._measures.sample import Sample, finite_array
from robustcheck._tasks.base import (
    Breaking,
    Harm,
    Task,
    Transform,
    Yardsticks,
    fewer_by_the_columns,
)
from robustcheck._tasks.normal import Truth, true_centres
from robustcheck._tasks.views import Entries, Loss

_NOISE = 1e-3


def components(dim: int) -> int:
    """Return how many components are asked for: one of an even number of columns, or else two."""
    return 1 + dim % 2


def _read(answer: Any, X: Array, subject: Reading) -> Array:
    given, dim = finite_array("basis", attribute(answer, "components_", "loadings")), X.shape[1]
    basis = given.reshape(-1, 1) if given.ndim < 2 else given
    # A square basis is read as scikit-learn lays it out, with a row for each component.
    if (hasattr(answer, "components_") and basis.shape[1] == dim) or len(basis) != dim:
        basis = basis.T
    wanted = [components(dim)] if subject.told_components else range(1, dim + 1)
    if basis.ndim != 2 or len(basis) != dim or basis.shape[1] not in wanted:
        count = wanted[0] if subject.told_components else "components"
        raise InvalidArgument(
            f"it has shape {given.shape}, not ({dim}, {count}), a column for each component."
        )
    vectors, sizes, _ = np.linalg.svd(basis / abs(basis).max(axis=0).clip(1e-300), False)
    if (rank := (sizes > 1e-12 * sizes[0]).sum()) < len(sizes):
        raise InvalidArgument(
            f"its basis has rank {rank}, not {len(sizes)}; each component must add a direction."
        )
    projection: Array = vectors @ vectors.T
    return projection


def _basis(projection: Array) -> Array:
    values, vectors = np.linalg.eigh(np.asarray(projection, float))
    basis: Array = vectors[:, values > 0.5]
    return basis


def _widest(centred: Array, count: int) -> Array:
    axes = np.linalg.svd(centred / (np.abs(centred).max() or 1), full_matrices=False)[2][:count]
    projection: Array = axes.T @ axes
    return projection


def _plain_fit(sample: Sample, like: Array | None = None) -> Array:
    count = components(sample.dim) if like is None else round(like.trace())
    return _widest(sample.X - sample.X.mean(axis=0), count)


def _spherical(sample: Sample, outliers: int) -> Array:
    """Return the principal components of the directions from the median (Locantore, 1999)."""
    centred = sample.X - np.median(sample.X, axis=0)
    return _widest(centred / norms(centred, 2).clip(1e-300)[:, None], components(sample.dim))


def _move(clean: Sample, start: Array, end: Array, lift: Lift) -> Number:
    """Return the root of the summed squared sines of the principal angles."""
    return norms((lift(end) - lift(start)).ravel(), 2) / 2**0.5


def _transformed(projection: Array, change: Transform, lift: Lift) -> Array:
    turn = lift(change.matrix / norms(change.matrix[0], 2))
    turned: Array = turn @ lift(projection) @ turn.T
    return turned


def _flat(rng: np.random.Generator, rows: int, dim: int, asked: bool) -> Array:
    count = components(dim) if asked else min(int(rng.integers(1, 3)), dim - 1)
    draws = rng.normal(size=(rows, count))
    white = np.linalg.qr(draws - draws.mean(axis=0))[0] * math.sqrt(rows)
    axes = np.linalg.qr(rng.normal(size=(dim, count)))[0]
    table: Array = white @ axes.T + _NOISE * rng.normal(size=(rows, dim)) + rng.integers(-2, 3, dim)
    return table


def _stretched(X: Array) -> Array:
    """Give the components three times the spread of the other columns."""
    return X * np.where(np.arange(X.shape[1]) < components(X.shape[1]), 3, 1)


def _own_axes(clean: Sample) -> Array | None:
    """Return the one or two axes along which the rows lie, with equal spread and little noise."""
    _, sizes, axes = np.linalg.svd(clean.X - clean.X.mean(axis=0), full_matrices=False)
    count = int((sizes > 0.99 * sizes[0]).sum())
    if not 0 < count < min(3, len(sizes)):
        return None
    noise = sizes[count] / sizes[0] / _NOISE
    return axes[:count] if 0.1 < noise < 4 * (1 + math.sqrt(clean.dim / clean.rows)) else None


def _share_lost(projection: Array, direction: Array, lift: Lift) -> Number:
    return 1 - lift(direction) @ lift(projection) @ lift(direction)


def _turn(clean: Sample, replaced: Sequence[int], projection: Array, limit: float) -> Harm | str:
    axes = _own_axes(clean)
    if axes is None or len(axes) != round(projection.trace()):
        return "the clean rows have another number of components"
    cosines, mixes = np.linalg.eigh(axes @ projection @ axes.T)
    degrees = math.degrees(math.acos(math.sqrt(min(max(cosines[0], 0), 1))))
    return Harm(
        "squared sine of the turn",
        partial(_share_lost, projection, mixes[:, 0] @ axes),
        0.5 + 1e-6,
        f"the subspace is {degrees:.3g} degrees from that of the clean rows",
    )


def _true_axes(dim: int) -> Array:
    """Return the columns of a reflection, none of which lies along a coordinate."""
    normal = np.arange(1.0, dim + 1)
    return np.eye(dim) - 2 * np.outer(normal, normal) / (normal @ normal)


def _graded_rows(rng: np.random.Generator, rows: int, dim: int, like: Array | None) -> Sample:
    """Halve the spread from axis to axis, so that a fit may choose how many it returns."""
    count = max(2, 0 if like is None else round(like.trace()))
    spreads = 6 / 2.0 ** np.minimum(np.arange(dim), count)
    return Sample(true_centres(dim) + (rng.normal(size=(rows, dim)) * spreads) @ _true_axes(dim).T)


def _projection_errors(projection: Array, dim: int) -> Array:
    axes = _true_axes(dim)[:, : round(projection.trace())]
    errors: Array = (projection - axes @ axes.T)[np.triu_indices(dim)]
    return errors


def _projection_names(dim: int) -> list[str]:
    pairs = zip(*np.triu_indices(dim), strict=True)
    return [f"error of entry ({i}, {j}) of the projection" for i, j in pairs]


def _shares(projection: Array, names: Sequence[str]) -> Entries:
    return [(f"share of {name} that lies in it", projection[n, n]) for n, name in enumerate(names)]


def _distances(clean: Sample, projection: Array, rows: Sample) -> Array:
    centred = rows.X - clean.X.mean(axis=0)
    return norms(centred - centred @ projection, 2)


DEFINED = (
    Task(
        name="subspace",
        read_answer=_read,
        plain_fit=_plain_fit,
        describe=lambda projection: f"the span of {listed(_basis(projection).T)}",
        most_outliers=fewer_by_the_columns,
        move=_move,
        transformed=_transformed,
        _changes=("shift", "scale", "rotation"),
        _columns=(2, 33),
        _components=components,
        _as_answer=_basis,
        _breaking=Breaking(
            attacks="turn",
            corruption="rows across it",
            suits=lambda clean: _own_axes(clean) is not None,
            harm=_turn,
            outliers="anywhere",
            draw=_flat,
        ),
        _truth=Truth(
            draw=_graded_rows, errors=_projection_errors, names=_projection_names, columns=3
        ),
        _reference_fit=_spherical,
        _yardsticks=Yardsticks(
            error_words="sine of the angle to the principal components of the clean rows",
            naive="principal components",
            reference="spherical components",
            shaped=_stretched,
            harm="turns it by over 45 degrees, where the clean rows lie in it",
            entries=_shares,
            loss=Loss("distance from the subspace", _distances),
        ),
        _library_kind="decomposition",
        _first_claims='rc.Breakdown(0.1), rc.Equivariant("shift", "scale", "rotation")',
    ),
)
