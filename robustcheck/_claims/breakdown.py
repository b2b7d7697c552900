"""Breakdown: the fit stays bounded however far the outliers go."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from robustcheck._attacks.outliers import outlier_attacks
from robustcheck._cases.case import Case
from robustcheck._cases.clean import family_names, in_general_position
from robustcheck._cases.recipes import MAX_LEVEL, Recipe, Setting, Space, pick
from robustcheck._cases.spaces import furthest, unattacked_case, unit_of, with_outliers
from robustcheck._claims.check import Check, Comparison, Terms, bracket, worst
from robustcheck._losses.model import Model
from robustcheck._measures.arithmetic import Array, Lift, Number, norms
from robustcheck._measures.sample import labels, points, with_points
from robustcheck._subjects.claims.outliers import Breakdown
from robustcheck._subjects.domain import spread

_RUNG = 1000
_GROWTH = 10
# A variance this far below the clean one, in some direction, is zero but for rounding.
_COLLAPSE = 1e13


def _nearer(case: Case) -> Case:
    """Return the case one rung down. In regression only a label can carry a fit off to infinity."""
    clean, table = points(case.clean), points(case.sample)
    changed = table != clean
    if case.task == "regression":
        changed[:, :-1] = False
    centre = np.median(clean, axis=0)
    pulled = np.where(changed, centre + (table - centre) / _RUNG, table)
    return replace(case, sample=with_points(case.sample, pulled))


def _steepness(case: Case) -> float:
    """Return how far the outliers lie in spreads; in regression, per spread that x lies out."""
    gaps = np.abs(points(case.sample) - points(case.clean).mean(axis=0))[list(case.replaced)]
    unit = unit_of(case.clean, case.task)
    if case.task != "regression":
        return float(gaps.max() / unit)
    return float(gaps[:, -1].max() / max(gaps[:, :-1].max(), unit))


def _spaces(terms: Terms, setting: Setting) -> list[Space]:
    general = setting.task != "mean"
    labels_only = terms.claim.where == "y"

    def build(recipe: Recipe) -> list[Case]:
        clean, outliers = unattacked_case(
            recipe, setting, terms.outliers, general=general, most_columns=12 if general else 32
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
        lowest = 1e8 if setting.task == "regression" and spare < 4 else 5e3
        while len(ladder) < 3 and _steepness(lower := _nearer(ladder[-1])) >= lowest:
            ladder.append(lower)
        if general and lowest > _steepness(ladder[0]) > _RUNG / 100 and spare < 4:
            return []
        return ladder[::-1]

    families = family_names(setting, general=general)
    spaces = [Space(families, outlier_attacks(setting.task), build, 600)]
    if "long" in families:
        # Faults past a batch size need many rows, far outliers, and those in the right place.
        far = ("far-cluster", "scatter", "ladder")
        spaces.append(Space(("long",), far, lambda recipe: build(recipe)[-1:], 45))
    return spaces


def _premise(case: Case, terms: Terms) -> bool:
    if case.radius or not 0 < len(case.replaced) <= terms.outliers(*case.clean.X.shape):
        return False
    if terms.claim.where == "y" and not np.array_equal(case.clean.X, case.sample.X):
        return False
    return spread(case.clean.X) > 0 if case.task == "mean" else in_general_position(case.clean)


def _root_mean_square(values: Array) -> Number:
    return norms(values.ravel(), 2) / values.size**0.5


def _move(case: Case, start: Model, end: Model, lift: Lift) -> Number:
    """Return the distance between two fits, in standard deviations of the clean rows."""
    step = lift(end.coef) - lift(start.coef)
    if case.task == "regression":
        shift = lift(end.intercept or 0.0) - lift(start.intercept or 0.0)
        return _root_mean_square(lift(case.clean.X) @ step + shift) / spread(labels(case.clean))
    move = _root_mean_square(step)
    if case.task == "covariance":
        move = max(move, _root_mean_square(lift(end.covariance) - lift(start.covariance)) ** 0.5)
    return move / spread(case.clean.X)


def _collapse(case: Case, start: Model, end: Model, lift: Lift) -> Comparison:
    """Compare the variances of two fits along the thinnest axis of the second."""
    assert start.covariance is not None
    assert end.covariance is not None
    scales = case.clean.X.std(axis=0)
    matrix = end.covariance / (np.abs(end.covariance).max() or 1) / np.outer(scales, scales)
    values, vectors = np.linalg.eigh(matrix + matrix.T)
    axis = lift(vectors[:, values.argmin()] / scales)
    before, after = (axis @ lift(fit.covariance) @ axis for fit in (start, end))
    return Comparison(
        "the clean fit's variance in one direction",
        bracket(before),
        bracket(max(after, 0) * _COLLAPSE),
        f"the covariance turned singular: with outliers that variance is {float(after):.3g}",
    )


def _judge(case: Case, models: Sequence[Model], terms: Terms) -> Comparison:
    clean, near, far = models
    before, after = (_move(case, clean, fit, terms.lift) for fit in (near, far))
    bounded = Comparison(
        "move in standard deviations",
        bracket(after),
        bracket(max(_GROWTH * before, terms.claim.limit)),
        f"it moved {float(before):.3g} with the outliers {_RUNG:,} times nearer",
    )
    if case.task != "covariance" or bounded.violated:
        return bounded
    return worst([bounded, _collapse(case, clean, far, terms.lift)])


BREAKDOWN = Check(
    id="breakdown",
    kind="claim",
    claims=(Breakdown,),
    source="Finite-sample breakdown point",
    statement="the fit stays bounded however far the outliers go",
    failure="That many outliers can carry the fit away, or make a covariance singular.",
    tasks=Breakdown._tasks,
    spaces=_spaces,
    premise=_premise,
    fits=lambda case: [replace(case, sample=case.clean), _nearer(case), case],
    judge=_judge,
)
