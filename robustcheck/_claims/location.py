"""What the claims about the error of a mean share."""

import numpy as np

from robustcheck._cases.case import Case
from robustcheck._claims.check import Context, within_the_fraction
from robustcheck._losses.model import Model
from robustcheck._measures.arithmetic import Array, Lift, Number, norms, spread
from robustcheck._measures.sample import Sample, average


def has_outliers(case: Case, context: Context) -> bool:
    """Return whether rows were replaced within the claim, in a sample that has a spread."""
    # On identical rows the bounds are 0, and no relative tolerance could forgive an iteration.
    return bool(case.replaced) and within_the_fraction(case, context) and spread(case.clean.X) > 0


def column_errors(clean: Sample, model: Model, lift: Lift) -> Array:
    """Return the error in each column against the clean mean."""
    return np.abs(lift(model.coef) - average(clean, lift(clean.X), lift))


def location_error(clean: Sample, model: Model, lift: Lift) -> Number:
    """Return the distance from the clean mean."""
    return norms(column_errors(clean, model, lift), 2)


def rounding_of_mean(clean: Sample, context: Context) -> float:
    """Return the error that rounding excuses in each column."""
    # NumPy adds rows one by one, so the rounding error of a mean can grow with their number.
    return context.rounding(float(np.abs(clean.X).max()), operations=16 + clean.rows)
