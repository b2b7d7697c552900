"""Resilience for regression and covariance, from the fourth moments of the clean sample."""

import numpy as np

from robustcheck._bounds.propositions import (
    covariance_bounds,
    covariance_errors,
    excess_loss,
    regression_bound,
)
from robustcheck._cases.case import Case
from robustcheck._cases.recipes import Setting, Space
from robustcheck._cases.spaces import replaced_space
from robustcheck._claims.check import (
    RTOL,
    Comparison,
    Judgement,
    NotApplicable,
    Terms,
    bracket,
    worst,
)
from robustcheck._losses.model import Model
from robustcheck._measures.sample import labels
from robustcheck._subjects.domain import spread

# The smallness conditions fail for Gaussian rows from 1/6 and from 0.05, and sooner for others.
_SHARES = {"regression": (1 / 40, 1 / 12), "covariance": (1 / 80, 1 / 30)}
_NO_BOUND = NotApplicable(
    "the clean sample is singular, or its fourth moments bound nothing at that many outliers"
)


def spaces(terms: Terms, setting: Setting) -> list[Space]:
    """Return cases with so few outliers that a bound exists, and some with all that are claimed."""

    def space(share: float, fits: int) -> Space:
        def count(rows: int, dim: int) -> int:
            return min(terms.outliers(rows, dim), int(share * rows))

        return replaced_space(setting, count, fits=fits, most_columns=3)

    return [*(space(share, 130) for share in _SHARES[setting.task]), space(1, 40)]


def judge_regression(case: Case, model: Model, terms: Terms) -> Judgement:
    """Hold the excess squared loss on the clean sample to rho2 at 2e."""
    clean, intercept = case.clean, model.intercept is not None
    rho = regression_bound(clean, 2 * case.share, intercept=intercept, lift=terms.lift)
    if rho is None:
        return _NO_BOUND
    X, y = (values - intercept * values.mean(axis=0) for values in (clean.X, labels(clean)))
    slopes = np.abs(np.linalg.lstsq(X, y, rcond=None)[0])
    size = float(np.abs(clean.X).max(axis=0) @ slopes + np.abs(labels(clean)).max())
    # On an exact fit the bound is 0, and an iteration needs some room.
    floor = terms.rounding(size, operations=16 + clean.rows) + RTOL**2 * (
        spread(labels(clean)) or size or 1
    )
    factor = terms.claim.factor or 1
    return Comparison(
        "excess squared loss",
        excess_loss(clean, model, terms.lift),
        bracket(*(factor * (1 + RTOL) * (end**0.5 + floor) ** 2 for end in (rho.lower, rho.upper))),
        f"{factor:g} x the bound from the clean fourth moments at {2 * case.share}",
    )


def judge_covariance(case: Case, model: Model, terms: Terms) -> Judgement:
    """Hold the whitened error of the location, and the relative error of the covariance, at 2e."""
    clean = case.clean
    bounds = covariance_bounds(clean, 2 * case.share, terms.lift)
    if bounds is None:
        return _NO_BOUND
    deviations = np.linalg.svd(clean.X - clean.X.mean(axis=0), compute_uv=False) / clean.rows**0.5
    size = float(np.abs(clean.X).max()) * clean.dim / deviations[-1]
    floor = terms.rounding(size, operations=16 + clean.rows)
    floors = floor, 2 * floor * deviations[0] / deviations[-1]
    factor = terms.claim.factor or 1
    return worst(
        Comparison(
            quantity,
            error,
            bracket(*(factor * (1 + RTOL) * end + floor for end in (bound.lower, bound.upper))),
            f"{factor:g} x the bound from the clean fourth moments at {2 * case.share}",
        )
        for quantity, error, bound, floor in zip(
            ("whitened error of the location", "relative error of the covariance"),
            covariance_errors(clean, model, terms.lift),
            bounds,
            floors,
            strict=True,
        )
    )
