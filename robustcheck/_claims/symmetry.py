"""Equivariance and invariance.

The fit on changed data is compared with the fit on the original. If they differ, the estimator may
still be random or have several right answers, so two more pairs are fitted. Each has its own seed,
and data with a slight wobble of its own that both fits share. The case fails only if every changed
fit stands apart from all the original ones, by twice what those differ. If the claim is true the
wobbled fits are exchangeable, and that has probability below 1/4.

Zeros and repeated values stay put in those pairs, since a fault may need them. Ties can also leave
a choice that a rule makes by position, so on tied data further fits break them at random, and give
room likewise. That this room is enough is measured, and not proved.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from robustcheck._arguments import InvalidArgument, number, one_of
from robustcheck._cases.case import Case
from robustcheck._cases.recipes import generator
from robustcheck._claims import symmetry_cases
from robustcheck._claims.changes import (
    MAPS,
    change_of,
    changed,
    describe_change,
    row_places,
    transform,
    unchanged,
)
from robustcheck._claims.check import (
    Context,
    Judgement,
    NotApplicable,
    compared,
    own_check,
)
from robustcheck._claims.ties import equally_good
from robustcheck._losses.labels import measured_columns
from robustcheck._measures.arithmetic import Array, Lift, Number, rms, rounded
from robustcheck._measures.sample import Sample, points, with_points
from robustcheck._subjects.claim import Claim
from robustcheck._tasks.base import Task, Transform, member, unit_of

_WOBBLE = 2.0**-13
# In standard deviations. Iterative fits stop at different places, and this leaves them room.
_TOLERANCE = 0.02


@dataclass(frozen=True, init=False)
class SymmetryClaim(Claim):
    """A promise that a change to the data changes the fit in a known way."""

    changes: tuple[str, ...]
    _: KW_ONLY
    tolerance: float = _TOLERANCE

    _known: ClassVar[tuple[str, ...]]

    def __init__(self, *changes: str, tolerance: float = _TOLERANCE) -> None:
        name = type(self).__name__
        if not changes:
            raise InvalidArgument(f"{name}() needs at least one of {', '.join(self._known)}.")
        self._set("changes", tuple(dict.fromkeys(one_of(name, c, self._known) for c in changes)))
        self._set("tolerance", number("tolerance", tolerance, above=0))


class Equivariant(SymmetryClaim):
    """Transforming the data transforms the fit alike: "shift", "scale", "rotation" or "affine".

    For regression a shift moves X and y, a scale multiplies both by one positive number, and the
    other two act on X. An affine map may reflect. The fits may differ by `tolerance` standard
    deviations.
    """

    name = "equivariant"
    needs = ("move", "transformed")
    _known = MAPS

    def _lacking(self, task: Task) -> str:
        known = task._changes or MAPS
        if unknown := [change for change in self.changes if change not in known]:
            return f"has a rule for {' and '.join(map(repr, known))}, but none for {unknown[0]!r}"
        return super()._lacking(task)


class Invariant(SymmetryClaim):
    """The fit is the same, within `tolerance` standard deviations, under each of these changes.

    - "order": the rows come in another order.
    - "dtype": the same values come as integers or as float32.
    - "weights": a weight equals repeating or dropping the row.
    - "refit": the same object or function has just been fitted to other data.

    In an answer with an entry for each row, the entries go with their rows.
    """

    name = "invariant"
    needs = ("move",)
    _known = ("order", "dtype", "weights", "refit")

    def _fit_keywords(self, keywords: frozenset[str]) -> None:
        if "weights" in self.changes and "sample_weight" not in keywords:
            raise InvalidArgument(
                "Invariant('weights') needs a fit that names the keyword sample_weight; "
                "add the keyword, or leave 'weights' out."
            )


def _fits(case: Case, context: Context) -> list[Case]:
    return [changed(case), unchanged(case)]


def _gaps(table: Array) -> Array:
    """Return how far each value is from the nearest other in its column."""
    order = np.argsort(table, axis=0)
    steps = np.diff(np.take_along_axis(table, order, 0), axis=0, prepend=-np.inf, append=np.inf)
    return np.take_along_axis(np.minimum(steps[1:], steps[:-1]), order.argsort(axis=0), 0)


def _offset(case: Case) -> float:
    """Return the size of the changed data's numbers, in spreads."""
    clean = changed(case).clean
    return float(np.abs(points(clean)).max() / unit_of(clean, case.task))


def _wobbled(case: Case, context: Context) -> tuple[list[Case], list[Case]]:
    """Return fresh copies of the case: some that keep its ties, and some that break them."""
    table, rng = points(case.sample), generator(case.seed, "symmetry")
    values = measured_columns(case.sample, case.task.labels)
    gaps = _gaps(values)
    # It must outweigh the rounding of the changed data, and merge no values there.
    size = _WOBBLE * measured_columns(case.clean, case.task.labels).std(axis=0)
    size += context.rounding(_offset(case), operations=8) * unit_of(case.clean, case.task)

    def copy(most: Array) -> Case:
        noise = np.zeros_like(table)
        noise[:, : len(size)] = most * rng.uniform(-1, 1, gaps.shape)
        sample = with_points(case.sample, table + noise)
        return replace(case, sample=sample, seed=int(rng.integers(2**31)))

    if change_of(case)[0] == "dtype":  # whole numbers cannot wobble
        return [], [copy(size) for _ in range(4)]
    paired = [copy(np.minimum(size, gaps / 5) * (values != 0)) for _ in range(2)]
    settled = gaps.all() or (change_of(case)[0] == "order" and case.task._settled_on_ties)
    return paired, [copy(size) for _ in range(0 if settled else 8)]


def _further(case: Case, context: Context) -> list[Case]:
    paired, untied = _wobbled(case, context)
    return [*(fit for each in paired for fit in _fits(each, context)), *map(unchanged, untied)]


def _difference(
    profile: Callable[..., Array], clean: Sample, start: Any, end: Any, lift: Lift
) -> Number:
    return rms(profile(clean, end, lift) - profile(clean, start, lift))


def _moved(move: Callable[..., Number], clean: Sample, start: Any, end: Any, lift: Lift) -> Number:
    return move(clean, start, end, lift)


def _apart(
    distance: Callable[..., Number], follow: Callable[..., Any], got: Any, original: Any, lift: Lift
) -> Number:
    # `follow` gives what the fit to the original data should become.
    return distance(follow(original, lift=lift), got, lift=lift)


def _apart_by_row(
    distance: Callable[..., Number], places: list[int], got: Any, original: Any, lift: Lift
) -> Number:
    return distance(original, got[places], lift=lift)


def _places(case: Case, got: Any, original: Any) -> list[int] | None:
    """Return where `got` has the entry of each original row, if the answers have such entries."""
    task, places = case.task, row_places(case)
    if task._by_row == "never" or places is None:
        return None
    if (len(got), len(original)) != (case.sample.rows, len(places)):
        return None
    # An answer of no known kind may be that long and still belong to no row, as sorted values do.
    move = partial(member(task.move), case.clean, original)
    by_row = task._by_row == "always" or move(got[places], rounded) < move(got, rounded)
    return places if by_row else None


def _same(model: Any, lift: Lift) -> Any:
    return model


def _follow(transformed: Callable[..., Any], change: Transform, model: Any, lift: Lift) -> Any:
    return transformed(model, change, lift)


def _judge(case: Case, models: Sequence[Any], context: Context) -> Judgement:
    (got, original), task, (change, amount) = models[:2], case.task, change_of(case)
    through_origin = case.sample.y is not None and getattr(got, "intercept", 0) is None
    through_origin &= not hasattr(original, "predict")
    if change == "affine" and amount and through_origin:
        return NotApplicable("a model through the origin cannot follow a shift of X")
    clean = (unchanged(case) if change == "weights" else changed(case)).clean
    follow: Callable[..., Any] = _same
    if isinstance(context.claim, Equivariant):
        follow = partial(_follow, member(task.transformed), transform(case))

    def expected(model: Any) -> Any:
        should = follow(model, lift=rounded)
        return replace(should, intercept=None) if through_origin else should

    distance: Callable[..., Number] = partial(_moved, member(task.move), clean)
    size = 1
    if task._profile is not None:
        distance = partial(_difference, task._profile, clean)
        size = max(1, rms(task._profile(clean, follow(original, lift=rounded), rounded)))
    rounding = context.rounding(_offset(case), operations=16 + clean.rows)
    room, ties = (context.claim.tolerance + rounding) * size, False
    formula = partial(_apart, distance, follow, got, original)
    if places := _places(case, got, original):
        formula, got = partial(_apart_by_row, distance, places, got, original), got[places]
    pairs = [(case, got, original)]
    if len(models) > 2:
        paired, untied = _wobbled(case, context)
        after = [model[places] if places else model for model in models[2::2][: len(paired)]]
        pairs += zip(paired, after, models[3::2], strict=False)
        between = partial(distance, lift=rounded)
        groups = [
            [follow(model, lift=rounded) for model in group]
            for group in ([pair[2] for pair in pairs], models[len(models) - len(untied) :])
        ]
        scatter = [between(a, b) for group in groups for a, b in itertools.combinations(group, 2)]
        room += 2 * max(scatter)
        ties = any(between(a, pair[1]) <= room for pair in pairs for a in itertools.chain(*groups))
    by_labels = hasattr(got, "predict") or hasattr(original, "predict")
    comparison = compared(
        context,
        "share of points labelled otherwise" if by_labels else "difference in standard deviations",
        formula,
        room,
        f"{describe_change(case)} it gave {task.describe(got)}, "
        f"not {task.describe(expected(original))}",
    )
    if comparison.violated and (
        ties or any(equally_good(each, a, expected(b), context) for each, a, b in pairs)
    ):
        return NotApplicable("the two answers tie")
    return comparison


EQUIVARIANT = own_check(
    id="equivariant",
    claims=(Equivariant,),
    statement="transforming the data transforms the fit alike",
    _failure="The fit depends on the origin, the unit or the axes, often through a stopping rule.",
    _spaces=symmetry_cases.spaces,
    _premise=symmetry_cases.premise,
    _not_tried=symmetry_cases.not_tried,
    _fits=_fits,
    _further=_further,
    judge=_judge,
    _most_success=3 / 4,
)
INVARIANT = replace(
    EQUIVARIANT,
    id="invariant",
    claims=(Invariant,),
    statement="the same data in another form gives the same fit",
    _failure="The fit depends on the order, the dtype, the spelling of weights, or an earlier fit.",
)
PROMISED = (Equivariant, Invariant)
CHECKED = (EQUIVARIANT, INVARIANT)
