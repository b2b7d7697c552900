"""When the clean rows agree on one answer, it is returned."""

from collections.abc import Sequence

import numpy as np

from robustcheck._cases.case import Case
from robustcheck._cases.clean import choose_shape, clean_sample, family_names, in_general_position
from robustcheck._cases.recipes import MAX_LEVEL, Recipe, Setting, Space, generator, pick
from robustcheck._cases.spaces import furthest, plain_case, unit_of, with_outliers
from robustcheck._claims.check import (
    RTOL,
    Check,
    Comparison,
    Judgement,
    NotApplicable,
    Terms,
    bracket,
)
from robustcheck._losses import regression
from robustcheck._losses.model import Model, describe_model
from robustcheck._measures.arithmetic import norms
from robustcheck._measures.sample import Sample, labels, points
from robustcheck._subjects.claims.behaviour import ExactFit
from robustcheck._subjects.domain import spread


def _spaces(terms: Terms, setting: Setting) -> list[Space]:
    count = terms.outliers if terms.claim.fraction else None

    def build(recipe: Recipe) -> list[Case]:
        rows, dim = choose_shape(recipe, setting, most_columns=5, count=count)
        X = clean_sample(recipe, setting, (max(rows, dim + 2), dim), general=True).X
        if setting.task == "regression":
            rng = generator(setting.seed, recipe.family, recipe.variant)
            y = X @ rng.choice([-2, -1, 0.5, 1, 3], dim)
            offset = recipe.variant % 2 and terms.subject.intercept is not False
            clean = Sample(X, y + offset * 2.0 ** np.round(np.log2(spread(X) or 1)))
        else:
            clean = Sample(np.tile(X[0], (len(X), 1)))
        case, unit = plain_case(recipe, setting, clean), unit_of(clean, setting.task)
        outliers = int(
            terms.outliers(len(X), dim) * pick((1, 1, 1, 0.5, 0), recipe.split, MAX_LEVEL)
        )
        distance = unit * pick((2, 10, 1000, 1e6, 1e9), recipe.strength, MAX_LEVEL)
        return [
            with_outliers(case, recipe.attack, outliers, min(distance, furthest(setting, unit)))
        ]

    attacks = ("far-cluster", "scatter", "ladder", "leverage") if count else ("none",)
    return [Space(family_names(setting, general=True), attacks, build, 150 if count else 50)]


def _on_a_plane(clean: Sample, *, intercept: bool) -> bool:
    table = points(clean) - intercept * points(clean)[0]
    X, y = table[:, :-1] / np.abs(table[:, :-1]).max(axis=0), table[:, -1]
    missed = y - X @ np.linalg.lstsq(X, y, rcond=None)[0]
    return bool(np.abs(missed).max() <= 1e-6 * spread(y) + 1e-14 * np.abs(y).max())


def _premise(case: Case, terms: Terms) -> bool:
    if case.radius or len(case.replaced) > terms.outliers(*case.clean.X.shape):
        return False
    if case.task == "regression":
        return in_general_position(case.clean) and _on_a_plane(case.clean, intercept=True)
    return spread(case.clean.X) == 0


def _judge(case: Case, models: Sequence[Model], terms: Terms) -> Judgement:
    (model,), clean, lift = models, case.clean, terms.lift
    size = float(np.abs(points(clean)).max())
    if case.task == "regression":
        if model.intercept is None and not _on_a_plane(clean, intercept=False):
            return NotApplicable("the plane misses the origin, and the model has no intercept")
        error = norms(regression.residuals(clean, model, lift), 2) / clean.rows**0.5
        unit, size = spread(labels(clean)), 4 * clean.dim * size
    else:
        error, unit = norms(lift(model.coef) - lift(clean.X[0]), np.inf), unit_of(clean, case.task)
        if model.covariance is not None:
            error = max(error, np.abs(lift(model.covariance)).max() ** 0.5)
    return Comparison(
        "error on the rows that agree",
        bracket(error),
        bracket(RTOL * unit + terms.rounding(size, operations=16 + clean.rows)),
        f"it gave {describe_model(model)}",
    )


EXACT_FIT = Check(
    id="exact-fit",
    kind="claim",
    claims=(ExactFit,),
    source="",
    statement="when all the other rows agree on one answer, it is returned",
    failure="Outliers, or a scale of zero, pull the fit off an answer on which the rest agree.",
    tasks=ExactFit._tasks,
    spaces=_spaces,
    premise=_premise,
    judge=_judge,
)
