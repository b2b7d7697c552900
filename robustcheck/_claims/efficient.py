"""On normal data, the estimate is nearly as precise as maximum likelihood."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any

import numpy as np

from robustcheck._arguments import InvalidArgument, number
from robustcheck._cases.case import Case
from robustcheck._cases.recipes import Setting, Space
from robustcheck._claims.betting import mean_above, refutes_mean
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

ROWS = 1000
_LEAD = 40
_MOST_TERMS = 3000


@dataclass(frozen=True)
class Efficient(Claim):
    """On 1,000 normal rows, the efficiency is at least `efficiency` - `tolerance`.

    That is the mean squared error of maximum likelihood over its own: of a location, of the
    logarithm of a scale up to a constant, or of the slopes. The rows have unit variance, and the
    fewest columns that the domain allows. The estimator is taken to be equivariant.
    """

    efficiency: float
    _: KW_ONLY
    tolerance: float = 0.03

    name = "efficient"
    needs = ("_likelihood",)

    def __post_init__(self) -> None:
        number("efficiency", self.efficiency, above=0, at_most=1, hint="for 95% pass 0.95")
        if number("tolerance", self.tolerance, above=0) >= self.efficiency:
            raise InvalidArgument(
                f"tolerance={self.tolerance!r} must be below efficiency={self.efficiency!r}, or "
                "nothing could fail the claim."
            )


def excesses(
    excess: Callable[..., float], samples: int, fits: Iterator[tuple[Any, Any]]
) -> Iterator[float]:
    """Yield independent terms whose mean is 1 / efficiency - 1."""
    while True:
        group = list(itertools.islice(fits, samples))
        with np.errstate(all="ignore"):
            term = excess([each[0] for each in group], [each[1] for each in group])
        yield term if term < 1e100 else 1e100  # as from a scale of 0, whose logarithm is infinite


def _terms(
    law: Any, shape: tuple[int, int], seed: int, like: Any, least: float, fit: FitSample
) -> Array:
    """Return as many terms as it takes to decide whether the efficiency is `least` or more."""
    terms, most = [], 1 / least - 1
    for term in excesses(law.excess, law.samples, fresh_fits(fit, law.draw, shape, seed, like)):
        terms.append(term)
        lead = 1.1 * len(terms) - sum(terms) / most
        # A margin keeps the reported bound clear of the claim.
        refuted = refutes_mean(np.array(terms), 1.01 * most, CHECK_LEVEL)
        if refuted or lead > _LEAD or len(terms) == _MOST_TERMS:
            break
    return np.array(terms)


def _lost(terms: Array) -> float:
    return 1 - 1 / (1 + mean_above(terms, CHECK_LEVEL))


def _proved_loss(experiment: Callable[[FitSample], Array], fit: FitSample, lift: Lift) -> float:
    return _lost(experiment(fit))


def _least(claim: Efficient) -> float:
    return float(claim.efficiency - claim.tolerance)


def _experiment(case: Case, like: Any, context: Context) -> "partial[Array]":
    law = member(case.task._likelihood)
    return partial(_terms, law, case.sample.X.shape, case.seed, like, _least(context.claim))


def _run(case: Case, models: Sequence[Any], context: Context, fit: Fitter) -> list[Array]:
    return [_experiment(case, models[0], context)(on_samples(fit, case))]


def _judge(case: Case, models: Sequence[Any], context: Context) -> Comparison:
    like, terms = models
    samples = len(terms) * member(case.task._likelihood).samples
    seen = f"the efficiency was about {1 / (1 + terms.mean()):.2f} over {samples:,} normal samples"
    doubt = ", which is too near the claim to tell" if len(terms) == _MOST_TERMS else ""
    return Comparison(
        "share of the efficiency that is lost",
        bracket(_lost(terms)),
        bracket(1 - _least(context.claim)),
        seen,
        rerun=partial(_proved_loss, _experiment(case, like, context)),
        remark=(0, seen + doubt),
    )


def _spaces(context: Context, setting: Setting) -> list[Space]:
    return normal_space(setting, member(setting.task._likelihood).draw, ROWS, 1)


PROMISED = (Efficient,)
CHECKED = (
    experiment_check(
        id="efficient",
        claims=(Efficient,),
        statement="on normal data, it is as precise as claimed against maximum likelihood",
        _failure="It is noisier than claimed, often through a tuning constant or a skipped step.",
        _spaces=_spaces,
        _experiment=_run,
        judge=_judge,
    ),
)
