"""On normal data, the estimate is centred on the truth."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any

import numpy as np

from robustcheck._arguments import number
from robustcheck._cases.case import Case
from robustcheck._cases.recipes import Setting, Space
from robustcheck._claims.betting import median_above, refutes_median
from robustcheck._claims.check import CHECK_LEVEL, Comparison, Context, Fitter, bracket
from robustcheck._claims.experiments import (
    FitSample,
    experiment_check,
    fresh_fits,
    normal_space,
    on_samples,
)
from robustcheck._measures.arithmetic import Array, Lift
from robustcheck._subjects.claim import Claim
from robustcheck._tasks.base import member
from robustcheck._tasks.normal import Draw

ROWS = 4000
_LEAD = 8
_MOST_FITS = 400


@dataclass(frozen=True)
class Consistent(Claim):
    """On 4,000 normal rows, the median of each entry's signed error is within `tolerance`.

    The error is in standard deviations for a location or the central prediction, relative for a
    scale, a variance or a slope, and absolute for a correlation or an entry of a projection.
    It is a sequential sign test of each entry and side, with the level divided among them.
    """

    _: KW_ONLY
    tolerance: float = 0.02

    name = "consistent"
    needs = ("_truth",)

    def __post_init__(self) -> None:
        number("tolerance", self.tolerance, above=0, below=1, hint="for 2% pass 0.02")


def both_sides(errors: Array) -> Array:
    return np.concatenate([errors, -errors], axis=-1)


def signed_errors(
    draw: Draw,
    errors: Callable[[Any, int], Array],
    shape: tuple[int, int],
    seed: int,
    like: Any,
    tolerance: float,
    fit: FitSample,
) -> Array:
    """Return the errors of one fit in each row, with as many rows as it takes to decide."""
    found, outside = [], np.zeros(1, dtype=int)
    for _, model in fresh_fits(fit, draw, shape, seed, like):
        found.append(errors(model, shape[1]))
        outside = outside + (both_sides(found[-1]) > tolerance)
        most, rest = int(outside.max()), len(found) - int(outside.max())
        refuted = refutes_median(most, rest, CHECK_LEVEL / len(outside))
        if refuted or rest - most >= _LEAD or len(found) == _MOST_FITS:
            break
    return np.array(found)


def _proved_biases(errors: Array) -> Array:
    return median_above(both_sides(errors), CHECK_LEVEL / 2 / errors.shape[1]).clip(0)


def _proved_bias(experiment: Callable[[FitSample], Array], fit: FitSample, lift: Lift) -> float:
    return float(_proved_biases(experiment(fit)).max())


def _experiment(case: Case, like: Any, context: Context) -> "partial[Array]":
    truth, shape = member(case.task._truth), case.sample.X.shape
    return partial(
        signed_errors, truth.draw, truth.errors, shape, case.seed, like, context.claim.tolerance
    )


def _run(case: Case, models: Sequence[Any], context: Context, fit: Fitter) -> list[Array]:
    return [_experiment(case, models[0], context)(on_samples(fit, case))]


def _judge(case: Case, models: Sequence[Any], context: Context) -> Comparison:
    (like, errors), tolerance = models, context.claim.tolerance
    proved, medians = _proved_biases(errors), np.median(errors, axis=0)
    violated = proved.max() > tolerance
    entry = int((proved if violated else np.abs(medians)).argmax()) % len(medians)
    name = member(case.task._truth).names(case.sample.dim)[entry]
    seen = f"{medians[entry]:+.3g} over {len(errors)} normal samples"
    doubt = ", which is too near the tolerance to tell" if len(errors) == _MOST_FITS else ""
    return Comparison(
        f"size of the median {name}",
        bracket(proved.max()),
        bracket(tolerance),
        f"the median was {seen}",
        rerun=partial(_proved_bias, _experiment(case, like, context)),
        remark=(0, f"at worst, the median {name} was {seen}{doubt}"),
    )


def _spaces(context: Context, setting: Setting) -> list[Space]:
    truth = member(setting.task._truth)
    return normal_space(setting, truth.draw, ROWS, truth.columns)


PROMISED = (Consistent,)
CHECKED = (
    experiment_check(
        id="consistent",
        claims=(Consistent,),
        statement="on normal data, the estimate is centred on the truth",
        _failure="It is biased at the normal, often for want of a consistency factor.",
        _spaces=_spaces,
        _experiment=_run,
        judge=_judge,
    ),
)
