"""Breakdown: the fit stays bounded however far the outliers go."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from robustcheck._arguments import InvalidArgument, number, one_of
from robustcheck._attacks.attack import outlier_attacks
from robustcheck._cases.attacking import with_outliers
from robustcheck._cases.case import Case
from robustcheck._cases.clean import family_names, in_general_position
from robustcheck._cases.recipes import MAX_LEVEL, Recipe, Setting, Space, pick
from robustcheck._cases.spaces import furthest, unattacked_case
from robustcheck._claims.check import (
    Comparison,
    Context,
    compared,
    own_check,
    worst,
)
from robustcheck._measures.arithmetic import Array, Lift, Number, spread
from robustcheck._measures.sample import Sample, points, with_points
from robustcheck._subjects.claim import Claim, Share
from robustcheck._tasks.base import Task, member, unit_of

_RUNG = 1000
_GROWTH = 10
# A variance this far below the clean one, in some direction, is zero but for rounding.
_COLLAPSE = 1e13


@dataclass(frozen=True)
class Breakdown(Claim):
    """The fit stays bounded however far a `fraction` of the rows goes.

    It fails when the fit moves by more than `limit` standard deviations of the clean data, and
    that move grew tenfold as the outliers went 1,000 times further; or when a covariance turns
    singular. `where="y"` corrupts the labels only.
    """

    fraction: Share
    _: KW_ONLY
    where: str = "rows"
    limit: float = 1000

    name = "breakdown"
    needs = ("move",)

    def __post_init__(self) -> None:
        super().__post_init__()
        one_of("where", self.where, ("rows", "y"))
        number("limit", self.limit, above=0)

    def _lacking(self, task: Task) -> str:
        bounded = "has class labels, so that no outlier can carry a fit far"
        return bounded if task.labels == "class" else super()._lacking(task)

    def _fit_task(self, task: Task) -> None:
        super()._fit_task(task)
        if self.where == "y" and task.labels != "real":
            raise InvalidArgument(
                f"Breakdown(where='y') corrupts labels, and task={task.name!r} has none; "
                "use where='rows'."
            )


def _nearer(case: Case) -> Case:
    """Return the case one rung down. In regression only a label can carry a fit off to infinity."""
    clean, table = points(case.clean), points(case.sample)
    changed = table != clean
    if case.task.labels == "real":
        changed[:, :-1] = False
    centre = np.median(clean, axis=0)
    pulled = np.where(changed, centre + (table - centre) / _RUNG, table)
    return replace(case, sample=with_points(case.sample, pulled))


def compared_cases(case: Case) -> list[Case]:
    """Return the clean case, the one with nearer outliers, and `case` itself."""
    return [replace(case, sample=case.clean), _nearer(case), case]


def _steepness(case: Case) -> float:
    """Return how far the outliers lie in spreads; in regression, per spread that x lies out."""
    gaps = np.abs(points(case.sample) - points(case.clean).mean(axis=0))[list(case.replaced)]
    unit = unit_of(case.clean, case.task)
    if case.task.labels != "real":
        return float(gaps.max() / unit)
    return float(gaps[:, -1].max() / max(gaps[:, :-1].max(), unit))


def _spaces(context: Context, setting: Setting) -> list[Space]:
    general = setting.task._general
    labels_only = context.claim.where == "y"

    def build(recipe: Recipe) -> list[Case]:
        clean, outliers = unattacked_case(
            recipe, setting, context.outliers, general=general, most_columns=12 if general else 32
        )
        if not outliers:
            return []
        unit = unit_of(clean.clean, setting.task)
        # Past float32, past the square root of float64, and as far as the domain goes.
        beyond = (1e20, 1e40, 1e160, np.inf) if setting.domain.extreme else ()
        top = unit * pick((0.96e12, 0.96e12, 1e10, *beyond), recipe.strength, MAX_LEVEL)
        top = min(top, furthest(setting, unit))
        ladder = [with_outliers(clean, recipe.attack, outliers, top, labels_only=labels_only)]
        # Near the largest count, a few clean rows that nearly share a hyperplane can steer an
        # exact high-breakdown regression a long but bounded way. Low rungs would blame it.
        spare = clean.clean.rows - 2 * outliers - clean.clean.dim - 1
        lowest = 1e8 if setting.task.labels == "real" and spare < 4 else 5e3
        while len(ladder) < 3 and _steepness(lower := _nearer(ladder[-1])) >= lowest:
            ladder.append(lower)
        if general and lowest > _steepness(ladder[0]) > _RUNG / 100 and spare < 4:
            return []
        return ladder[::-1]

    families = family_names(setting, general=general)
    spaces = [Space(families, outlier_attacks(setting.task.labels), build, 600)]
    if "long" in families:
        # Faults past a batch size need many rows, far outliers, and those in the right place.
        far = ("far-cluster", "scatter", "ladder")
        spaces.append(Space(("long",), far, lambda recipe: build(recipe)[-1:], 45))
    return spaces


def _premise(case: Case, context: Context) -> bool:
    if case.radius or not 0 < len(case.replaced) <= context.outliers(*case.clean.X.shape):
        return False
    if context.claim.where == "y" and not np.array_equal(case.clean.X, case.sample.X):
        return False
    return in_general_position(case.clean) if case.task._general else spread(case.clean.X) > 0


def _allowed_move(
    move: Callable[..., Number], clean: Sample, start: Any, near: Any, limit: float, lift: Lift
) -> Number:
    # `near` is the fit with the same outliers much nearer, which a bounded fit cannot tell apart.
    return max(_GROWTH * move(clean, start, near, lift), limit)


def _allowed_variance(variance: Callable[..., Number], end: Any, axis: Array, lift: Lift) -> Number:
    return max(variance(end, axis, lift), 0) * _COLLAPSE


def _collapse(case: Case, start: Any, end: Any, context: Context) -> Comparison:
    """Compare the variances of two fits along the thinnest axis of the second."""
    variance, axis = member(case.task._variance), member(case.task._thinnest)(case.clean, end)
    after = float(variance(end, axis, context.lift))
    return compared(
        context,
        "the clean fit's variance in one direction",
        partial(variance, start, axis),
        partial(_allowed_variance, variance, end, axis),
        f"the covariance turned singular: with outliers that variance is {after:.3g}",
    )


def _judge(case: Case, models: Sequence[Any], context: Context) -> Comparison:
    (start, near, far), move = models, member(case.task.move)
    before = float(move(case.clean, start, near, context.lift))
    bounded = compared(
        context,
        "move in standard deviations",
        partial(move, case.clean, start, far),
        partial(_allowed_move, move, case.clean, start, near, context.claim.limit),
        f"it moved {before:.3g} with the outliers {_RUNG:,} times nearer",
    )
    if case.task._variance is None or bounded.violated:
        return bounded
    return worst([bounded, _collapse(case, start, far, context)])


BREAKDOWN = own_check(
    id="breakdown",
    claims=(Breakdown,),
    _source="Finite-sample breakdown point",
    statement="the fit stays bounded however far the outliers go",
    _failure="That many outliers can carry the fit away, or make a covariance singular.",
    _spaces=_spaces,
    _premise=_premise,
    _fits=lambda case, context: compared_cases(case),
    judge=_judge,
)
PROMISED = (Breakdown,)
CHECKED = (BREAKDOWN,)
