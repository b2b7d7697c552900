"""Equivariance and invariance.

The fit on changed data is compared with three fits on the original data, each with its own seed
and two of them on data that wobbles slightly. Where those three disagree, the estimator is random
or has tied answers, and it gets that much room. If the claim is true the four fits are
exchangeable, so the changed one stands apart with probability at most 1/4.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from robustcheck._arguments import InvalidArgument, number, one_of
from robustcheck._cases.attacking import with_outliers
from robustcheck._cases.case import Case
from robustcheck._cases.clean import (
    affordable_rows,
    choose_shape,
    clean_sample,
    family_names,
    in_general_position,
)
from robustcheck._cases.families import is_tagged
from robustcheck._cases.recipes import Recipe, Setting, Space, generator
from robustcheck._cases.spaces import plain_case
from robustcheck._claims.changes import (
    DTYPES,
    Change,
    change_of,
    changed,
    describe_change,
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
from robustcheck._measures.arithmetic import Array, Lift, Number, rms
from robustcheck._measures.sample import Sample, masses, points, with_points
from robustcheck._subjects.claim import Claim
from robustcheck._subjects.domain import contains
from robustcheck._tasks.base import Transform, member, unit_of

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
    other two act on X. The fits may differ by `tolerance` standard deviations.
    """

    name = "equivariant"
    needs = ("move", "transformed")
    _known = ("shift", "scale", "rotation", "affine")


class Invariant(SymmetryClaim):
    """The fit is the same, within `tolerance` standard deviations, under each of these changes.

    - "order": the rows come in another order.
    - "dtype": the same values come as integers or as float32.
    - "weights": a weight equals repeating or dropping the row.
    - "refit": the same object or function has just been fitted to other data.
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


def _prime_near(rows: int, setting: Setting) -> int:
    """Return a prime count, on which no quantile falls between two rows and leaves a tie."""
    domain = setting.domain
    most = min(domain.max_rows or math.inf, setting.data.rows if setting.data else math.inf)
    rows = int(min(rows, most))
    nearby = sorted(range(max(rows - 20, 3), rows + 21), key=lambda n: (n < 7, abs(n - rows)))
    return next(
        (
            n
            for n in nearby
            if domain.min_rows <= n <= most
            and all(n % factor for factor in range(2, math.isqrt(n) + 1))
        ),
        rows,
    )


def _spaces(context: Context, setting: Setting) -> list[Space]:
    def build(recipe: Recipe) -> list[Case]:
        rows, dim = choose_shape(
            recipe, setting, most_rows=affordable_rows(setting), most_columns=5
        )
        if recipe.attack == "rotation" and setting.domain.max_dim != 1:
            dim = max(dim, 2)
        shape = _prime_near(max(rows, 3 * dim + 4), setting), dim
        case = plain_case(recipe, setting, clean_sample(recipe, setting, shape, general=True))
        if recipe.attack == "weights":
            return [_weighted(case, recipe)]
        if recipe.variant % 2 and setting.task.labels != "class":
            distance = 16 * unit_of(case.clean, case.task)
            case = with_outliers(case, "scatter", max(case.clean.rows // 10, 1), distance)
        if recipe.attack == "dtype":
            case = _in_bytes(case, labels_too=recipe.split % 2 == 0)
        return [
            replace(case, details=Change(recipe.attack, amount))
            for amount in _amounts(recipe, setting, case)
        ]

    families = [
        name for name in family_names(setting, general=True) if not is_tagged(name, "changed")
    ]
    changes = context.claim.changes
    return [Space(families, changes, build, 60 + 90 * len(changes))]


def _amounts(recipe: Recipe, setting: Setting, case: Case) -> Sequence[float]:
    unit = 2.0 ** math.floor(math.log2(unit_of(case.clean, case.task)))
    single, extreme = setting.precision == "float32", setting.domain.extreme
    shifts = [1, 64] if single else [1, 128, 2048, -8192] + [2.0**33] * extreme
    scales = [2.0**-13, 2.0**-6, 10, 2.0**12] + [2.0**-90, 2.0**90] * extreme
    amounts: dict[str, Sequence[float]] = {
        "shift": [unit * shift for shift in shifts],
        "scale": [scale / unit for scale in scales],
        "rotation": [0.75, 2.0] if case.clean.dim > 1 else [],
        "affine": [0, 4 * unit],
        "order": range(3),
        "dtype": range(len(DTYPES)),
        "refit": [0],
    }
    return amounts[recipe.attack]


def _weighted(case: Case, recipe: Recipe) -> Case:
    """Repeat some rows and drop others. Half the time the dropped rows are outliers."""
    rng, clean = generator(case.seed), case.clean
    weights = rng.choice([1, 1, 2, 3] if recipe.split % 3 else [1], clean.rows)
    dropped = rng.permutation(clean.rows)[: clean.rows // 3 * (recipe.split % 3 != 1)]
    weights[dropped] = 0
    weights[weights.argmax()] += 1 - weights.sum() % 2
    table = points(clean).copy()
    if recipe.variant % 2 and case.task.labels != "class":
        table[dropped, -1] += 64 * unit_of(clean, case.task)
    moved = with_points(clean, table)
    sample = Sample(moved.X, moved.y, weights=weights)
    return replace(case, clean=sample, sample=sample, details=Change("weights", 0))


def _in_bytes(case: Case, *, labels_too: bool) -> Case:
    """Spread the values over the whole numbers from 0 to 255, which every dtype can hold."""
    measured = slice(None if case.task.labels == "real" and labels_too else case.clean.dim)
    both = np.vstack([points(case.clean), points(case.sample)])
    values = both[:, measured]
    both[:, measured] = np.round(
        (values - values.min(axis=0)) / np.ptp(values, axis=0).clip(1e-300) * 255
    )
    clean, sample = (with_points(case.clean, half) for half in np.split(both, 2))
    return replace(case, clean=clean, sample=sample)


def _premise(case: Case, context: Context) -> bool:
    if not isinstance(case.details, Change) or case.radius:
        return False
    change, weights = case.details.change, masses(case.sample)
    if change not in context.claim.changes or weights.max() > 100 or (weights % 1).any():
        return False
    domain = context.subject.domain
    # An even count invites ties, so it is used only where the domain has no other.
    if weights.sum() % 2 == 0 and domain.min_rows != domain.max_rows:
        return False
    if change == "dtype":
        X = case.sample.X
        exact = ((X >= 0) & (X <= 255) & (X % 1 == 0)).all()
        if not (exact and np.linalg.matrix_rank(X - X[0]) == X.shape[1] < len(X) - 2):
            return False
    elif not in_general_position(case.clean):
        return False
    return all(
        contains(domain, c.clean, c.sample, c.task) for c in (unchanged(case), changed(case))
    )


def _fits(case: Case, context: Context) -> list[Case]:
    others = [unchanged(case, wobble) for wobble in (0, _WOBBLE, -_WOBBLE)]
    seeds = generator(case.seed, "symmetry").integers(2**31, size=3).tolist()
    return [changed(case), *(replace(c, seed=s) for c, s in zip(others, seeds, strict=True))]


def _difference(
    profile: Callable[..., Array], clean: Sample, start: Any, end: Any, lift: Lift
) -> Number:
    return rms(profile(clean, end, lift) - profile(clean, start, lift))


def _moved(move: Callable[..., Number], clean: Sample, start: Any, end: Any, lift: Lift) -> Number:
    return move(clean, start, end, lift)


def _nearest(
    distance: Callable[..., Number],
    follow: Callable[..., Any],
    got: Any,
    originals: Any,
    lift: Lift,
) -> Number:
    # `follow` gives what a fit to the original data should become.
    return min(distance(follow(model, lift=lift), got, lift=lift) for model in originals)


def _same(model: Any, lift: Lift) -> Any:
    return model


def _follow(transformed: Callable[..., Any], change: Transform, model: Any, lift: Lift) -> Any:
    return transformed(model, change, lift)


def _judge(case: Case, models: Sequence[Any], context: Context) -> Judgement:
    (got, *originals), lift, task, after = models, context.lift, case.task, changed(case)
    change, amount = change_of(case)
    through_origin = case.sample.y is not None and getattr(got, "intercept", 0) is None
    if change == "affine" and amount and through_origin:
        return NotApplicable("a model through the origin cannot follow a shift of X")
    clean = unchanged(case).clean if change == "weights" else after.clean
    follow: Callable[..., Any] = _same
    if change in Equivariant._known:
        follow = partial(_follow, member(task.transformed), transform(case))
    expected = [follow(model, lift=lift) for model in originals]
    distance: Callable[..., Number] = partial(_moved, member(task.move), clean)
    size = 1
    if task._profile is not None:
        distance = partial(_difference, task._profile, clean)
        size = max(1, rms(task._profile(clean, expected[0], lift)))
    scatter = max(distance(a, b, lift=lift) for a, b in itertools.combinations(expected, 2))
    offset = np.abs(points(clean)).max() / unit_of(clean, task)
    room = context.claim.tolerance + context.rounding(float(offset), operations=16 + clean.rows)
    should = replace(expected[0], intercept=None) if through_origin else expected[0]
    comparison = compared(
        context,
        "difference in standard deviations",
        partial(_nearest, distance, follow, got, originals),
        room * size + 2 * scatter,
        f"{describe_change(case)} it gave {task.describe(got)}, not {task.describe(should)}",
    )
    if comparison.violated and equally_good(after, got, should, context):
        return NotApplicable("the two answers tie")
    return comparison


EQUIVARIANT = own_check(
    id="equivariant",
    claims=(Equivariant,),
    statement="transforming the data transforms the fit alike",
    _failure="The fit depends on the origin, the unit or the axes, often through a stopping rule.",
    _spaces=_spaces,
    _premise=_premise,
    _fits=_fits,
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
