"""Whether two fits give the same answer, as far as rounding and chance let that be said."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from robustcheck._cases.case import Case
from robustcheck._cases.recipes import generator
from robustcheck._claims.check import Comparison, Context, compared
from robustcheck._losses.labels import measured_columns
from robustcheck._losses.model import flattened
from robustcheck._measures.arithmetic import Array, Lift, scale_of
from robustcheck._measures.sample import Sample, points, with_points
from robustcheck._tasks.base import member

_ULPS = 32
_ROOM = 4  # times the largest move that was seen


def entries(model: Any) -> Array:
    """Return the numbers of a model. One through the origin has the intercept 0."""
    if hasattr(model, "coef"):
        return np.append(model.coef, model.intercept or 0.0)
    return flattened(model)


def _measured(case: Case, sample: Sample, values: Array) -> Sample:
    table = points(sample).copy()
    table[:, : values.shape[1]] = values
    return with_points(sample, table)


def nearby(case: Case, precision: str) -> list[Case]:
    """Return the cases whose fits show how much room an answer needs, each with its own seed.

    The first is blurred by a whole spread, and gives the size that an entry near 0 might have had.
    The others are rounded, in ways that keep equal values equal.
    """
    # The data does not follow the seed, so that a deterministic difference is seen to be one.
    rng, labels, eps = generator("nearby"), case.task.labels, np.finfo(precision).eps
    values, clean = measured_columns(case.sample, labels), measured_columns(case.clean, labels)
    spreads = [scale_of(column[:, None]) for column in clean.T]
    samples = [_measured(case, case.clean, clean + rng.normal(size=clean.shape) * spreads)]
    distinct, places = np.unique(values, return_inverse=True)
    for _ in range(3):
        steps = rng.uniform(-1, 1, len(distinct)) * _ULPS * eps
        shake = values * steps[places].reshape(values.shape)
        if case.task._components:
            # A stable factorisation rounds relative to the whole table, outliers included. Axes
            # whose spreads are equal to within that are anybody's choice.
            shake += rng.uniform(-1, 1, values.shape) * _ULPS * eps * np.abs(values).max()
        samples += [_measured(case, case.sample, values + sign * shake) for sign in (1, -1)]
    if precision == "float32":  # which merges values
        samples.append(_measured(case, case.sample, values.astype(np.float32)))
    seeds = generator(case.seed, "nearby").integers(2**31, size=len(samples)).tolist()
    return [replace(case, sample=each, seed=seeds[n]) for n, each in enumerate(samples)]


def _in_tolerances(got: Any, rows: Any, wanted: Any, room: Array, lift: Lift) -> float:
    got = got if rows is None else got[rows]
    if not np.isfinite(flattened(got)).all() or entries(got).shape != entries(wanted).shape:
        return np.inf
    return float((np.abs(entries(got) - entries(wanted)) / room).max())


@np.errstate(all="ignore")
def agreement(
    case: Case,
    got: Any,
    wanted: Any,
    near: Sequence[Any],
    rtol: float,
    context: Context,
    *,
    rows: Array | None = None,
) -> Comparison:
    """Compare entry by entry. `near` is empty, or the models like `wanted` on `nearby(case)`.

    Of an answer for each row, only these `rows` count.
    """
    if hasattr(got, "predict") or hasattr(wanted, "predict"):
        # One classifier can be written as many trees or networks, so only its labels count.
        apart = partial(member(case.task.move), case.clean, wanted)
        moved = max((apart(each, context.lift) for each in near[1:]), default=0)
        quantity = "share of points that are labelled otherwise"
        return compared(context, quantity, partial(apart, got), rtol + _ROOM * moved)
    target = entries(wanted)
    size, moves = np.abs(target), np.zeros(len(target))
    if near:
        blurred, *rounded = map(entries, near)
        same_shape = blurred.shape == target.shape
        # One entry can stay put by chance, so the move of a typical one counts too.
        typical = np.minimum(np.abs(blurred - target), np.abs(blurred)) if same_shape else size
        size = np.maximum(size, np.maximum(typical, np.median(typical)))
        for each in rounded:
            moves = np.maximum(moves, np.abs(each - target) if each.shape == target.shape else size)
        if case.task._components:  # a turn in one plane shows that it could turn in others
            moves[:] = np.linalg.norm(moves)
    grain = context.rounding(1, operations=16 + case.sample.rows)
    room = ((rtol + grain) * size + _ROOM * moves + context.rounding(0)).clip(max=1e308)
    formula = partial(_in_tolerances, got, rows, wanted, room)
    comparison = compared(context, "difference in units of the tolerance", formula, 1)
    if not 1 < comparison.observed.lower < np.inf:
        return comparison
    gaps = np.abs(entries(got if rows is None else got[rows]) - target)
    entry = (gaps / room).argmax()
    return replace(comparison, note=f"; entry {entry} differs by {gaps[entry]:.3g}")
