"""Train-and-test robustness on sampled data: Definitions 2, 14 and 31."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from robustcheck._attacks.populations import MOVES, REPLACEMENTS, draw
from robustcheck._cases.case import Case
from robustcheck._cases.recipes import MAX_LEVEL, MAX_SIZE, Recipe, Setting, Space, generator, pick
from robustcheck._claims.check import RTOL, Check, Comparison, Terms, bracket
from robustcheck._formats.declarations import population_from_json, population_to_json
from robustcheck._losses.model import Model
from robustcheck._losses.populations.losses import population_loss
from robustcheck._losses.populations.optima import population_optimum
from robustcheck._losses.robust import task_ball
from robustcheck._measures.arithmetic import Number
from robustcheck._measures.balls import WInf
from robustcheck._measures.coupling import rows_beyond
from robustcheck._measures.populations import Population, default_populations
from robustcheck._subjects.claims.train_test import TrainTestRobust

_TEST_RADII = {
    "mean": (0.1, 0.25, 0.5, 1),
    "regression": (0.05, 0.1, 0.25, 0.5),
    "classification": (0.02, 0.02, 0.05, 0.1),
}
_MOST_COLUMNS = 50


def _spaces(terms: Terms, setting: Setting) -> list[Space]:
    claim, task = terms.claim, setting.task
    widest = max(
        1, min(claim.samples // 100, setting.domain.max_dim or _MOST_COLUMNS, _MOST_COLUMNS)
    )
    dims = (min(2, widest), min(5, widest), widest, widest)
    given = {f"population {n}": each for n, each in enumerate(claim.populations or ())}
    # The weak oracle sees only the training law, so the population itself can be that law.
    moves = ("none",) if claim.oracle == "weak" or not claim.ratio else MOVES[task]
    replacements = REPLACEMENTS[task][: None if claim.train_fraction else 1]
    attacks = {
        f"{move} and {outliers}" if claim.train_fraction else move: (move, outliers)
        for move, outliers in itertools.product(moves, replacements)
    }

    def build(recipe: Recipe) -> list[Case]:
        dim = int(pick(dims, recipe.size, MAX_SIZE))
        population = (given or default_populations(task, dim))[recipe.family]
        test_radius = pick(_TEST_RADII[task], recipe.strength, MAX_LEVEL)
        move, outliers = attacks[recipe.attack]
        experiment = {
            "task": task,
            "train_radius": claim.ratio * test_radius * pick((1, 1, 0.5), recipe.split, MAX_LEVEL),
            "test_radius": test_radius,
            "norm": max(claim.train_norm, claim.test_norm),  # its ball holds both
            "family": recipe.family,
            "attack": recipe.attack,
            "details": {
                "population": population_to_json(population),
                "move": move,
                "replace": outliers,
                **_sampling(claim),
            },
        }
        seed = generator(setting.seed, *vars(recipe).values()).integers(2**31)
        return [_drawn(experiment, claim.samples, int(seed))]

    return [Space(tuple(given or default_populations(task, 1)), tuple(attacks), build, 40)]


def _sampling(claim: TrainTestRobust) -> dict[str, Any]:
    return {"train_norm": str(claim.train_norm), "fraction": float(claim.train_fraction)}


def _drawn(experiment: dict[str, Any], rows: int, seed: int) -> Case:
    """Return one run of an experiment, which is a case without its data."""
    details, task = experiment["details"], experiment["task"]
    ball = task_ball(WInf(experiment["train_radius"], norm=float(details["train_norm"])), task)
    clean, sample = draw(
        population_from_json(details["population"]),
        rows,
        generator(seed, "sample"),  # apart from the stream that the estimator gets
        ball=ball,
        fraction=details["fraction"],
        move=details["move"],
        replace=details["replace"],
    )
    replaced = tuple(np.flatnonzero(rows_beyond(clean, sample, ball)).tolist())
    data: dict[str, Any] = {"clean": clean, "sample": sample, "replaced": replaced, "seed": seed}
    return Case(**experiment | data)


def _premise(case: Case, terms: Terms) -> bool:
    claim, details = terms.claim, case.details
    if details.keys() != {"population", "move", "replace", *_sampling(claim)}:
        return False
    population = population_from_json(details["population"])
    return (
        _sampling(claim).items() <= details.items()
        and (population.task, population.dim) == (case.task, case.sample.dim)
        and (claim.populations is None or population in claim.populations)
        and (claim.oracle == "strong" or details["move"] == "none")
        and case.sample.rows == claim.samples
        and case.train_radius <= claim.ratio * case.test_radius
    )


def _judge(case: Case, models: Sequence[Model], terms: Terms) -> Comparison:
    claim, population = terms.claim, population_from_json(case.details["population"])
    sides = _strong if claim.oracle == "strong" else _weak
    observed, optimum = sides(case, population, models[0], terms)
    # The slack also has to cover rounding, since it may be declared as 0.
    slack = claim.slack + terms.rounding(1.0) + 1e-12
    allowed = [claim.factor * (1 + RTOL) * end + slack for end in optimum]
    return Comparison(
        f"{claim.oracle} loss on the population",
        bracket(*observed),
        bracket(*allowed),
        f"the oracle's loss is at most {float(optimum[1]):.6g}",
    )


Sides = tuple[Sequence[Number], Sequence[Number]]


def _best(population: Population, ball: WInf, like: Model) -> tuple[Model, float]:
    optimum = population_optimum(population, ball, intercept=like.intercept is not None)
    return Model(optimum.coef, optimum.intercept), optimum.lower


def _strong(case: Case, population: Population, model: Model, terms: Terms) -> Sides:
    test = replace(case.ball(case.test_radius), norm=terms.claim.test_norm)
    benchmark = replace(test, radius=test.radius * terms.claim.gamma)
    rival, lower = _best(population, benchmark, model)
    own = population_loss(population, model, test, lift=terms.lift)
    return (own, own), (lower, population_loss(population, rival, benchmark, lift=terms.lift))


def _weak(case: Case, population: Population, model: Model, terms: Terms) -> Sides:
    claim = terms.claim
    train = replace(case.ball(case.train_radius), norm=claim.train_norm)
    test = replace(case.ball(case.test_radius), norm=claim.test_norm)
    # Two balls in turn hold the ball of the smaller order at the summed radius.
    orders = sorted({claim.train_norm, claim.test_norm})
    rivals = [_best(population, replace(case.ball(case.radius), norm=q), model) for q in orders]
    own, *others = (
        population_loss(population, each, train, test, lift=terms.lift)
        for each in (model, *(rival for rival, _ in rivals))
    )
    share = claim.train_fraction
    if not share:
        return (own, own), (rivals[0][1], min(others))

    def with_outliers(loss: Number, errors: int) -> Number:
        """The training law's outliers may be all wrong or all right, and as many may follow."""
        return min(1, (1 - share) * loss + share * errors + share)

    observed = with_outliers(own, 0), with_outliers(own, 1)
    return observed, (with_outliers(rivals[0][1], 0), with_outliers(min(others), 1))


TRAIN_TEST = Check(
    id="train-test-robust",
    kind="claim",
    claims=(TrainTestRobust,),
    source="Definitions 2, 14 and 31",
    statement="trained on corrupted draws, the population's robust loss is near the oracle's",
    failure="On one population and attack, it misses the bound more often than it may.",
    tasks=TrainTestRobust._tasks,
    spaces=_spaces,
    premise=_premise,
    judge=_judge,
    redraw=lambda case, seed: _drawn(vars(case), case.sample.rows, seed),
    reducible=False,
)
