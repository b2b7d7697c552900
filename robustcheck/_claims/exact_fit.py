"""When the clean rows agree on one answer, it is returned."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from robustcheck._attacks.attack import outlier_attacks
from robustcheck._cases.attacking import with_outliers
from robustcheck._cases.case import Case
from robustcheck._cases.clean import choose_shape, clean_sample, family_names, in_general_position
from robustcheck._cases.recipes import MAX_LEVEL, Recipe, Setting, Space, generator, pick
from robustcheck._cases.spaces import furthest, labels_alone, plain_case
from robustcheck._cases.tied import tied_rows, with_ties
from robustcheck._claims.check import (
    RTOL,
    Context,
    Judgement,
    NotApplicable,
    compared,
    own_check,
    within_the_fraction,
)
from robustcheck._measures.arithmetic import Lift, Number, scale_of
from robustcheck._measures.sample import Sample, points, take
from robustcheck._subjects.claim import Claim, Share
from robustcheck._subjects.domain import most_replaced
from robustcheck._subjects.subject import task_of
from robustcheck._tasks.base import member, plain_like, unit_of

_TIED = 0.3


@dataclass(frozen=True)
class ExactFit(Claim):
    """When all rows but a `fraction` agree on one point, that is the fit.

    For regression they lie on one plane. A covariance may also be singular on a line or plane
    through the point and some outliers.
    """

    fraction: Share = 0

    name = "exact-fit"
    needs = ("move", "_exact_sample")

    def __post_init__(self) -> None:
        if self.fraction != 0:
            super().__post_init__()


def _spaces(context: Context, setting: Setting) -> list[Space]:
    count = context.outliers if context.claim.fraction else None

    def build(recipe: Recipe) -> list[Case]:
        rows, dim = choose_shape(recipe, setting, count=count)
        rows = max(rows, dim + 2) if setting.task.labels != "none" else rows
        features = Sample(clean_sample(recipe, setting, (rows, dim), general=True).X)
        rng = generator(setting.seed, recipe.family, recipe.variant)
        spent = pick((1, 1, 1, 0.5, 0), recipe.split, MAX_LEVEL)
        most = min(context.outliers(features.rows, dim), most_replaced(setting.domain, features))
        outliers = int(most * spent)
        if not outliers and recipe.strength % 2 and features.rows >= 3 * dim + 4:
            features = with_ties(features, _TIED, int(rng.integers(dim)), rng)
        offset = bool(recipe.variant % 2) and context.subject.intercept is not False
        clean = member(setting.task._exact_sample)(features.X, rng, offset)
        case, unit = plain_case(recipe, setting, clean), unit_of(clean, setting.task)
        distance = unit * pick((2, 10, 1000, 1e6, 1e9), recipe.strength, MAX_LEVEL)
        distance, alone = min(distance, furthest(setting, unit)), labels_alone(setting, recipe)
        return [with_outliers(case, recipe.attack, outliers, distance, labels_only=alone)]

    attacks = outlier_attacks(setting.task.labels) if count else ("none",)
    return [Space(family_names(setting, general=True), attacks, build, 200 if count else 60)]


def _not_tried(context: Context) -> Iterator[str]:
    if task_of(context.subject).labels != "none":
        yield (
            f"not tried: ties in a feature beside outliers, or in over {_TIED:.0%} of the rows, "
            "where a second plane can hold most rows"
        )


def _settles_a_plane(case: Case) -> bool:
    rows, dim = case.clean.X.shape
    tied = tied_rows(Sample(case.clean.X), "none")
    mildly_tied = not case.replaced and 0 < tied <= _TIED * rows and rows >= 3 * dim + 4
    return mildly_tied or in_general_position(case.clean)


def _premise(case: Case, context: Context) -> bool:
    if case.clean.y is not None and not _settles_a_plane(case):
        return False
    return within_the_fraction(case, context) and not member(case.task._inexact)(case.clean, None)


def _error(
    move: Callable[..., Number], clean: Sample, truth: Any, model: Any, unit: float, lift: Lift
) -> Number:
    return unit * move(clean, truth, model, lift)


def _judge(case: Case, models: Sequence[Any], context: Context) -> Judgement:
    (model,), clean, task = models, case.clean, case.task
    if reason := member(task._inexact)(clean, model):
        return NotApplicable(reason)
    size = float(np.abs(points(clean)).max())
    if clean.y is None:  # one row is fitted without rounding
        truth, unit = member(task.plain_fit)(take(clean, [0])), scale_of(clean.X)
    else:
        truth, unit, size = plain_like(task, clean, model), scale_of(clean.y), 4 * clean.dim * size
    comparison = compared(
        context,
        "error on the rows that agree",
        partial(_error, member(task.move), clean, truth, model, unit),
        RTOL * unit + context.rounding(size, operations=16 + clean.rows),
        f"it gave {task.describe(model)}",
    )
    flat = case.replaced and task._on_a_flat
    if comparison.violated and flat and flat(case.sample, model):
        return NotApplicable("it is exact for a line or plane through the point and some outliers")
    return comparison


EXACT_FIT = own_check(
    id="exact-fit",
    claims=(ExactFit,),
    statement="when all the other rows agree on one answer, it is returned",
    _failure="Outliers, or a scale of zero, pull the fit off an answer on which the rest agree.",
    _spaces=_spaces,
    _premise=_premise,
    _not_tried=_not_tried,
    _forgeable=True,
    judge=_judge,
)
PROMISED = (ExactFit,)
CHECKED = (EXACT_FIT,)
