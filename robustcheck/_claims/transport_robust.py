"""The error of a mean under measurement error (W1) and under corrupted cells (W0)."""

import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Self

from robustcheck._arguments import number, one_of, rational
from robustcheck._attacks.average_cost import W0_ATTACKS, W1_ATTACKS, change_cells, move_on_average
from robustcheck._cases.attacking import Attacked
from robustcheck._cases.case import Case
from robustcheck._cases.clean import family_names
from robustcheck._cases.recipes import (
    MAX_LEVEL,
    MAX_VARIANT,
    Recipe,
    Setting,
    Space,
    generator,
    pick,
)
from robustcheck._cases.spaces import furthest, long_spaces, unattacked_case, wide_spaces
from robustcheck._claims.check import RTOL, Comparison, Context, compared, own_check
from robustcheck._claims.location import location_error, rounding_of_mean
from robustcheck._losses.model import Model
from robustcheck._measures.arithmetic import Array, spread
from robustcheck._subjects.claim import Claim, positive_or_function, value_at
from robustcheck._tasks.base import unit_of


@dataclass(frozen=True)
class TransportRobust(Claim):
    """The error stays small when the data is corrupted at a small average cost e <= `budget`.

    Let s be the root of the trace of the clean covariance. With `cost="l2"` (W1, measurement
    error) the rows move by e * s on average, and the error is at most `factor` * s * e. With
    `cost="l0"` (W0, corrupted cells) e cells change in the average row, and the error is at most
    `factor` * s * sqrt(e). `factor` may be a function of e.
    """

    factor: float | Callable[[float], float]
    _: KW_ONLY
    cost: str = "l2"
    budget: float = 0.25

    name = "transport-robust"
    needs = ("_location",)

    def __post_init__(self) -> None:
        positive_or_function("factor", self.factor)
        if one_of("cost", self.cost, ("l2", "l0")) == "l0":
            hint = "half of one column could be replaced"
            number("budget", self.budget, above=0, below=0.5, hint=f"from 0.5 on, {hint}")
        number("budget", self.budget, above=0, at_most=1e6)

    def _evaluated(self, case: Case) -> Self:
        return replace(self, factor=value_at("factor", self.factor, _cost(case)))


def _root_trace(case: Case) -> float:
    return spread(case.clean.X) * math.sqrt(case.clean.dim)


def _cost(case: Case) -> float:
    """Return e: the mean move over the root of the trace, or the mean number of changed cells."""
    if case.averaged:
        return case.train_radius / _root_trace(case)
    return int((case.clean.X != case.sample.X).sum()) / case.clean.rows


def _spaces(context: Context, setting: Setting) -> list[Space]:
    claim = context.claim

    def most_cells(rows: int, dim: int) -> int:
        return math.floor(rational(claim.budget) * rows) if claim.cost == "l0" else 1

    def build(setting: Setting, recipe: Recipe) -> list[Case]:
        case, cells = unattacked_case(recipe, setting, most_cells, most_columns=32)
        # The bound vanishes with the cost, and a bias on clean data does not.
        share = pick((1, 1, 1 / 4, 1 / 16, 1 / 128), recipe.variant, MAX_VARIANT)
        rng, unit = generator(case.seed), unit_of(case.clean, case.task)
        if claim.cost == "l0":
            distance = unit * pick((4, 100, 1e6, math.inf), recipe.strength, MAX_LEVEL)
            distance = min(distance, furthest(setting, unit))
            cells = math.ceil(cells * share)
            sample, rows = change_cells(case.clean, recipe.attack, cells, distance, rng)
            return [replace(case, sample=sample, replaced=rows)]
        radius = claim.budget * share * _root_trace(case) * (1 - 1e-9)
        sample = move_on_average(case.clean, recipe.attack, radius, rng)
        return [replace(case, sample=sample, train_radius=radius, norm=2, averaged=True)]

    def in_one_column(case: Case, victims: Array, distance: float) -> Attacked:
        rng = generator(case.seed)
        sample, rows = change_cells(case.clean, case.attack, len(victims), distance, rng, victims)
        yield replace(case, sample=sample, replaced=rows)

    def usual(setting: Setting) -> Space:
        attacks, fits = (W1_ATTACKS, 200) if claim.cost == "l2" else (W0_ATTACKS, 185)
        return Space(family_names(setting), attacks, partial(build, setting), fits)

    long = long_spaces(setting, most_cells, W0_ATTACKS[:1], in_one_column)
    return [
        usual(setting),
        *(long if claim.cost == "l0" else ()),
        *wide_spaces(setting, usual, fits=20),
    ]


def _premise(case: Case, context: Context) -> bool:
    if case.averaged != (context.claim.cost == "l2") or not _root_trace(case):
        return False
    # The count that the estimator is told must be the count of rows that changed.
    changed = 0 if case.averaged else (case.clean.X != case.sample.X).any(axis=1).sum()
    return bool(len(case.replaced) == changed and 0 < _cost(case) <= context.claim.budget)


def _judge(case: Case, models: Sequence[Model], context: Context) -> Comparison:
    floor = rounding_of_mean(case.clean, context)
    if case.averaged:  # every row counts, the moved ones too
        floor += context.rounding(case.train_radius, operations=16 + case.clean.rows)
    cost, scale = _cost(case), _root_trace(case)
    factor = value_at("factor", context.claim.factor, cost)
    rate, words = (cost, "e") if case.averaged else (math.sqrt(cost), "sqrt(e)")
    return compared(
        context,
        "error",
        partial(location_error, case.clean, models[0]),
        factor * (1 + RTOL) * scale * rate + floor * case.clean.dim**0.5,
        f"{factor:.4g} x s x {words}, where s is {scale:.6g} and e is {cost:.4g}",
    )


TRANSPORT = own_check(
    id="transport-robust",
    claims=(TransportRobust,),
    _source="Resilience for transport costs",
    statement="a corruption of small average cost moves the fit by at most the declared bound",
    _failure="Measurement error or a few bad cells move the fit further than declared.",
    _spaces=_spaces,
    _premise=_premise,
    _climbs=True,
    judge=_judge,
)
PROMISED = (TransportRobust,)
CHECKED = (TRANSPORT,)
