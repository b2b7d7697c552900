"""Equivariance and invariance.

The fit on changed data is compared with three fits on the original data, each with its own seed
and two of them on data that wobbles slightly. Where those three disagree, the estimator is random
or has tied answers, and it gets that much room. If the claim is true the four fits are
exchangeable, so the changed one stands apart with probability at most 1/4.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from robustcheck._cases.case import Case
from robustcheck._cases.changes import DTYPES, changed, describe_change, transform, unchanged
from robustcheck._cases.clean import (
    affordable_rows,
    choose_shape,
    clean_sample,
    family_names,
    in_general_position,
)
from robustcheck._cases.recipes import Recipe, Setting, Space, generator
from robustcheck._cases.spaces import plain_case, unit_of, with_outliers
from robustcheck._claims.check import Check, Comparison, Judgement, NotApplicable, Terms, bracket
from robustcheck._claims.ties import equally_good
from robustcheck._losses.model import Model, describe_model
from robustcheck._measures.arithmetic import Array, Lift, Number, norms
from robustcheck._measures.sample import Sample, labels, masses, points, with_points
from robustcheck._subjects.claims.behaviour import Equivariant, Invariant
from robustcheck._subjects.domain import contains, spread

_WOBBLE = 2.0**-13
# These families are what the changes make of the others.
_LEFT_OUT = ("rescaled", "offset", "whitened", "extreme-scale", "extreme-offset")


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


def _spaces(terms: Terms, setting: Setting) -> list[Space]:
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
        if recipe.variant % 2 and setting.task != "classification":
            distance = 16 * unit_of(case.clean, case.task)
            case = with_outliers(case, "scatter", max(case.clean.rows // 10, 1), distance)
        if recipe.attack == "dtype":
            case = _in_bytes(case, labels_too=recipe.split % 2 == 0)
        return [
            replace(case, details={"change": recipe.attack, "amount": amount})
            for amount in _amounts(recipe, setting, case)
        ]

    families = [name for name in family_names(setting, general=True) if name not in _LEFT_OUT]
    changes = terms.claim.changes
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
    if recipe.variant % 2 and case.task != "classification":
        table[dropped, -1] += 64 * unit_of(clean, case.task)
    moved = with_points(clean, table)
    sample = Sample(moved.X, moved.y, weights=weights)
    return replace(case, clean=sample, sample=sample, details={"change": "weights", "amount": 0})


def _in_bytes(case: Case, *, labels_too: bool) -> Case:
    """Spread the values over the whole numbers from 0 to 255, which every dtype can hold."""
    measured = slice(None if case.task == "regression" and labels_too else case.clean.dim)
    both = np.vstack([points(case.clean), points(case.sample)])
    values = both[:, measured]
    both[:, measured] = np.round(
        (values - values.min(axis=0)) / np.ptp(values, axis=0).clip(1e-300) * 255
    )
    clean, sample = (with_points(case.clean, half) for half in np.split(both, 2))
    return replace(case, clean=clean, sample=sample)


def _premise(case: Case, terms: Terms) -> bool:
    change, amount = case.details.get("change"), case.details.get("amount")
    weights = masses(case.sample)
    if change not in terms.claim.changes or not isinstance(amount, int | float) or case.radius:
        return False
    if weights.max() > 100 or (weights % 1).any() or not abs(amount) < 1e200:
        return False
    domain = terms.subject.domain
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


def _fits(case: Case) -> list[Case]:
    others = [unchanged(case, wobble) for wobble in (0, _WOBBLE, -_WOBBLE)]
    seeds = generator(case.seed, "symmetry").integers(2**31, size=3).tolist()
    return [changed(case), *(replace(c, seed=s) for c, s in zip(others, seeds, strict=True))]


def _size(values: Array) -> Number:
    return norms(values.ravel(), 2) / values.size**0.5


def _expected(case: Case, model: Model, lift: Lift) -> Model:
    """Return what `model`, a fit on the original data, should become."""
    change = transform(case)
    if case.task in ("mean", "covariance"):
        matrix = lift(change.matrix)
        scatter = None if model.covariance is None else matrix @ lift(model.covariance) @ matrix.T
        return Model(matrix @ lift(model.coef) + lift(change.shift), None, scatter)
    coef = lift(np.linalg.inv(change.matrix).T) @ lift(model.coef) * change.stretch
    offset = lift(model.intercept or 0.0) * change.stretch - coef @ lift(change.shift)
    return Model(coef, offset + (change.lift if case.task == "regression" else 0))


def _profile(clean: Sample, task: str, model: Model, lift: Lift) -> Array:
    """Return numbers that pin a model down, in standard deviations of the clean rows."""
    if task in ("mean", "covariance"):
        unit = spread(clean.X)
        place = (lift(model.coef) - lift(clean.X.mean(axis=0))) / unit
        if model.covariance is None:
            return place
        return np.append(place, lift(model.covariance).ravel() / unit**2)
    scores = lift(clean.X) @ lift(model.coef) + lift(model.intercept or 0.0)
    if task == "regression":
        return (scores - labels(clean).mean()) / (spread(labels(clean)) or 1)
    # Only the direction of a classifier matters, and scores that are all but 0 have none.
    return scores / size if (size := _size(scores)) > 1e-9 * min(1, spread(clean.X)) else 0 * scores


def _judge(case: Case, models: Sequence[Model], terms: Terms) -> Judgement:
    (got, *originals), lift, after = models, terms.lift, changed(case)
    shifted = case.details["change"] == "affine" and case.details["amount"]
    if shifted and case.sample.y is not None and got.intercept is None:
        return NotApplicable("a model through the origin cannot follow a shift of X")
    clean = unchanged(case).clean if case.details["change"] == "weights" else after.clean
    expected = [_expected(case, model, lift) for model in originals]
    own, *others = (_profile(clean, case.task, model, lift) for model in (got, *expected))
    scatter = max(_size(a - b) for a, b in itertools.combinations(others, 2))
    offset = np.abs(points(clean)).max() / unit_of(clean, case.task)
    room = terms.claim.tolerance + terms.rounding(float(offset), operations=16 + clean.rows)
    should = expected[0] if got.intercept is not None else replace(expected[0], intercept=None)
    comparison = Comparison(
        "difference in standard deviations",
        bracket(min(_size(own - other) for other in others)),
        bracket(room * max(1, _size(others[0])) + 2 * scatter),
        f"{describe_change(case)} it gave {describe_model(got)}, not {describe_model(should)}",
    )
    if comparison.violated and equally_good(after, got, should, terms):
        return NotApplicable("the two answers tie")
    return comparison


EQUIVARIANT = Check(
    id="equivariant",
    kind="claim",
    claims=(Equivariant,),
    source="",
    statement="transforming the data transforms the fit alike",
    failure="The fit depends on the origin, the unit or the axes, often through a stopping rule.",
    tasks=Equivariant._tasks,
    spaces=_spaces,
    premise=_premise,
    fits=_fits,
    judge=_judge,
    most_success=3 / 4,
)
INVARIANT = replace(
    EQUIVARIANT,
    id="invariant",
    claims=(Invariant,),
    statement="the same data in another form gives the same fit",
    failure="The fit depends on the order, the dtype, the spelling of weights, or an earlier fit.",
)
