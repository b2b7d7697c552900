"""The error of a mean under measurement error (W1) and under corrupted cells (W0)."""

import math
from collections.abc import Sequence
from dataclasses import replace

from robustcheck._arguments import rational
from robustcheck._attacks.average_cost import W0_ATTACKS, W1_ATTACKS, change_cells, move_on_average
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
from robustcheck._cases.spaces import furthest, unattacked_case, unit_of
from robustcheck._claims.check import RTOL, Check, Comparison, Terms, bracket
from robustcheck._claims.resilient import location_error
from robustcheck._losses.model import Model
from robustcheck._measures.arithmetic import norms
from robustcheck._subjects.claim import value_at
from robustcheck._subjects.claims.outliers import TransportRobust
from robustcheck._subjects.domain import spread


def _root_trace(case: Case) -> float:
    return spread(case.clean.X) * math.sqrt(case.clean.dim)


def _cost(case: Case) -> float:
    """Return e: the mean move over the root of the trace, or the mean number of changed cells."""
    if case.averaged:
        return case.train_radius / _root_trace(case)
    return int((case.clean.X != case.sample.X).sum()) / case.clean.rows


def _spaces(terms: Terms, setting: Setting) -> list[Space]:
    claim = terms.claim

    def most_cells(rows: int, dim: int) -> int:
        return math.floor(rational(claim.budget) * rows) if claim.cost == "l0" else 1

    def build(recipe: Recipe) -> list[Case]:
        case, cells = unattacked_case(recipe, setting, most_cells, most_columns=32)
        # The bound vanishes with the cost, and a bias on clean data does not.
        share = pick((1, 1, 1 / 4, 1 / 16, 1 / 128), recipe.variant, MAX_VARIANT)
        rng, unit = generator(case.seed), unit_of(case.clean, "mean")
        if claim.cost == "l0":
            distance = unit * pick((4, 100, 1e6, math.inf), recipe.strength, MAX_LEVEL)
            distance = min(distance, furthest(setting, unit))
            cells = math.ceil(cells * share)
            sample, rows = change_cells(case.clean, recipe.attack, cells, distance, rng)
            return [replace(case, sample=sample, replaced=rows)]
        radius = claim.budget * share * _root_trace(case) * (1 - 1e-9)
        sample = move_on_average(case.clean, recipe.attack, radius, rng)
        return [replace(case, sample=sample, train_radius=radius, norm=2, averaged=True)]

    attacks = W1_ATTACKS if claim.cost == "l2" else W0_ATTACKS
    return [Space(family_names(setting), attacks, build, 200)]


def _premise(case: Case, terms: Terms) -> bool:
    if case.averaged != (terms.claim.cost == "l2") or not _root_trace(case):
        return False
    # The count that the estimator is told must be the count of rows that changed.
    changed = 0 if case.averaged else (case.clean.X != case.sample.X).any(axis=1).sum()
    return bool(len(case.replaced) == changed and 0 < _cost(case) <= terms.claim.budget)


def _judge(case: Case, models: Sequence[Model], terms: Terms) -> Comparison:
    errors, floor = location_error(case.clean, models[0], terms)
    if case.averaged:  # every row counts, the moved ones too
        floor += terms.rounding(case.train_radius, operations=16 + case.clean.rows)
    cost, scale = _cost(case), _root_trace(case)
    factor = value_at("factor", terms.claim.factor, cost)
    rate, words = (cost, "e") if case.averaged else (math.sqrt(cost), "sqrt(e)")
    return Comparison(
        "error",
        bracket(norms(errors, 2)),
        bracket(factor * (1 + RTOL) * scale * rate + floor * case.clean.dim**0.5),
        f"{factor:.4g} x s x {words}, where s is {scale:.6g} and e is {cost:.4g}",
    )


TRANSPORT = Check(
    id="transport-robust",
    kind="claim",
    claims=(TransportRobust,),
    source="Resilience for transport costs",
    statement="a corruption of small average cost moves the fit by at most the declared bound",
    failure="Measurement error or a few bad cells move the fit further than declared.",
    tasks=TransportRobust._tasks,
    spaces=_spaces,
    premise=_premise,
    judge=_judge,
    pin=lambda case, claim: replace(claim, factor=value_at("factor", claim.factor, _cost(case))),
)
