"""Resilience: replacing a share e of the rows costs no more than deleting 2e of them could."""

from collections.abc import Sequence

import numpy as np

from robustcheck._bounds.resilience import column_resilience, resilience_against
from robustcheck._cases.case import Case
from robustcheck._cases.recipes import Setting, Space
from robustcheck._cases.spaces import replaced_space
from robustcheck._claims import resilient_moments
from robustcheck._claims.check import RTOL, Check, Comparison, Judgement, Terms, bracket
from robustcheck._losses.model import Model
from robustcheck._measures.arithmetic import Array, norms
from robustcheck._measures.sample import Sample, average
from robustcheck._subjects.claims.outliers import Resilient
from robustcheck._subjects.domain import spread


def spaces(terms: Terms, setting: Setting) -> list[Space]:
    """Return the cases with as many replaced rows as the claim allows."""
    if setting.task != "mean":
        return resilient_moments.spaces(terms, setting)
    return [replaced_space(setting, terms.outliers, fits=400)]


def premise(case: Case, terms: Terms) -> bool:
    """Return whether rows were replaced within the claim, in a sample that has a spread."""
    within = 0 < len(case.replaced) <= terms.outliers(*case.clean.X.shape)
    # On identical rows the bounds are 0, and no relative tolerance could forgive an iteration.
    return within and not case.radius and spread(case.clean.X) > 0


def location_error(clean: Sample, model: Model, terms: Terms) -> tuple[Array, float]:
    """Return the error in each column against the clean mean, and what rounding excuses in each."""
    error = terms.lift(model.coef) - average(clean, terms.lift(clean.X), terms.lift)
    # NumPy adds rows one by one, so the rounding error of a mean can grow with their number.
    floor = terms.rounding(float(np.abs(clean.X).max()), operations=16 + clean.rows)
    return np.abs(error), floor


def _judge(case: Case, models: Sequence[Model], terms: Terms) -> Judgement:
    if case.task == "regression":
        return resilient_moments.judge_regression(case, models[0], terms)
    if case.task == "covariance":
        return resilient_moments.judge_covariance(case, models[0], terms)
    claim, clean, fraction = terms.claim, case.clean, 2 * case.share
    errors, floor = location_error(clean, models[0], terms)
    by_column = claim.per_coordinate or clean.dim == 1
    factor = claim.factor or (1 if by_column else 2)
    slope = factor * (1 + RTOL)
    if by_column:
        rho = column_resilience(clean, fraction, terms.lift)
        allowed = slope * rho + floor
        column = int(np.argmax(errors / allowed))
        return Comparison(
            "error" if clean.dim == 1 else f"error in column {column}",
            bracket(errors[column]),
            bracket(allowed[column]),
            f"{factor:g} x the clean resilience at {fraction}, which is {float(rho[column]):.6g}",
        )
    error, floor = norms(errors, 2), floor * clean.dim**0.5
    bounds = resilience_against(clean, fraction, float((error - floor) / slope), terms.lift)
    return Comparison(
        "error",
        bracket(error),
        bracket(slope * bounds.lower + floor, slope * bounds.upper + floor),
        f"{factor:g} x the clean resilience at {fraction}, which is at most {bounds.upper:.6g}",
    )


RESILIENT = Check(
    id="resilient",
    kind="claim",
    claims=(Resilient,),
    source="Resilience and the projection lemma",
    statement="replacing a share e of the rows costs at most a factor times the resilience at 2e",
    failure="Outliers move the fit further than deleting twice as many clean rows could.",
    tasks=Resilient._tasks,
    spaces=spaces,
    premise=premise,
    judge=_judge,
)
