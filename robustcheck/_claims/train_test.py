"""Train-and-test robustness on sampled data: Definitions 2, 14 and 31."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from robustcheck._arguments import (
    InvalidArgument,
    attack_norm,
    count,
    integer,
    number,
    one_of,
    show,
)
from robustcheck._attacks.populations import MOVES, REPLACEMENTS, draw
from robustcheck._cases.case import Case, Details
from robustcheck._cases.recipes import MAX_LEVEL, MAX_SIZE, Recipe, Setting, Space, generator, pick
from robustcheck._claims.check import RTOL, Comparison, Context, bracket, own_check
from robustcheck._losses.labels import ball_for
from robustcheck._losses.model import Model
from robustcheck._losses.populations.losses import loss_formula, population_loss
from robustcheck._losses.populations.optima import population_optimum
from robustcheck._measures.arithmetic import Lift, Number
from robustcheck._measures.balls import WInf
from robustcheck._measures.coupling import rows_beyond
from robustcheck._measures.populations import GaussianMean, Population
from robustcheck._subjects.claim import Claim
from robustcheck._subjects.domain import Domain
from robustcheck._tasks.base import Task, member

_MOST_COLUMNS = 50


@dataclass(frozen=True, kw_only=True)
class TrainTestRobust(Claim):
    """Trained on `samples` corrupted draws, the fit is nearly as robust as an oracle's.

    With probability 2/3, or the subject's `success`, the population's robust loss at the test
    radius is at most `factor` times its optimum, plus `slack`. The train radius is at most `ratio`
    times the test radius, and each row is then replaced with probability `train_fraction`.

    `gamma` multiplies the radius of the optimum. `oracle="weak"` instead compares the worst loss
    over every law that the training law could have come from. `populations` replaces the default
    ones; the radii that are tried suit populations of unit scale.

    References
    ----------
    Awasthi, Balakrishnan and Vijayaraghavan (2022), Definitions 2, 14 and 31.
    """

    factor: float
    slack: float
    samples: int
    ratio: float = 1
    oracle: str = "strong"
    gamma: float = 1
    populations: Sequence[Population] | None = None
    train_fraction: float = 0
    train_norm: float = math.inf
    test_norm: float = math.inf

    name = "train-test-robust"
    needs = ("_robust",)

    def __post_init__(self) -> None:
        number("factor", self.factor, at_least=1, hint="it is the paper's 1 + alpha")
        number("slack", self.slack, at_least=0)
        self._set("samples", integer("samples", self.samples, at_least=1))
        number("samples", self.samples, at_most=10**6)
        number("ratio", self.ratio, at_least=0, at_most=1000)
        number("gamma", self.gamma, at_least=1, at_most=10**4)
        number(
            "train_fraction", self.train_fraction, at_least=0, below=0.5, hint="for 2% pass 0.02"
        )
        for name in ("train_norm", "test_norm"):
            self._set(name, attack_norm(name, getattr(self, name)))
        if one_of("oracle", self.oracle, ("strong", "weak")) == "weak" and self.gamma != 1:
            raise InvalidArgument(f"gamma={self.gamma!r} is for the strong oracle; omit it.")
        if self.populations is not None:
            given = self.populations
            self._set("populations", tuple(given) if isinstance(given, Iterable) else (given,))
            if not self.populations or not all(isinstance(p, Population) for p in self.populations):
                raise InvalidArgument(
                    f"populations={show(given)} must be a list of objects from "
                    "robustcheck.populations, or None for the default ones."
                )

    def _fit_task(self, task: Task) -> None:
        super()._fit_task(task)
        for population in self.populations or ():
            if population.task != task.name:
                raise InvalidArgument(
                    f"populations has a {type(population).__name__}, which is for "
                    f"{population.task}, but task={task.name!r}; leave it out."
                )
        gaussian = task._location and (
            self.populations is None or any(isinstance(p, GaussianMean) for p in self.populations)
        )
        if self.oracle == "weak" and gaussian and self.train_norm != self.test_norm:
            raise InvalidArgument(
                "The weak loss of a Gaussian mean has no exact form for two norms; "
                "use oracle='strong', or make train_norm and test_norm equal."
            )
        if self.oracle == "weak" and self.train_fraction and task.labels != "class":
            raise InvalidArgument(
                f"With train_fraction={self.train_fraction!r} every weak squared loss is infinite, "
                "so the claim says nothing; use oracle='strong' or train_fraction=0."
            )


@dataclass(frozen=True)
class Experiment(Details):
    """How a case's rows were drawn and corrupted."""

    population: Population
    move: str
    replace: str
    train_norm: str
    fraction: float

    def __post_init__(self) -> None:
        if not isinstance(self.population, Population):
            raise InvalidArgument(f"population={show(self.population)} is not one of ours.")


def _widest(claim: TrainTestRobust, domain: Domain) -> int:
    most = min(claim.samples // 100, domain.max_dim or _MOST_COLUMNS, _MOST_COLUMNS)
    return max(most, domain.min_dim)


def _not_tried(context: Context) -> Iterator[str]:
    claim, domain = context.claim, context.subject.domain
    if claim.populations is None and (widest := _widest(claim, domain)) != domain.max_dim:
        yield f"not tried: over {count(widest, 'column')}; to go further, pass populations"


def _spaces(context: Context, setting: Setting, *, implied: bool = False) -> list[Space]:
    claim, task, domain = context.claim, setting.task, setting.domain
    robust, widest = member(task._robust), _widest(claim, domain)
    dims = [max(min(dim, widest), domain.min_dim) for dim in (1, 2, 2, 5, 5, *[widest] * 3)]
    given = {f"population {n}": each for n, each in enumerate(claim.populations or ())}
    # The weak oracle sees only the training law, so the population itself can be that law.
    moves = ("none",) if claim.oracle == "weak" or not claim.ratio else MOVES[task.labels]
    if implied:
        moves = tuple(move for move in MOVES[task.labels] if move != "none")
    replacements = REPLACEMENTS[task.labels][: None if claim.train_fraction else 1]
    attacks = {
        f"{move} and {outliers}" if claim.train_fraction else move: (move, outliers)
        for move, outliers in itertools.product(moves, replacements)
    }

    def build(recipe: Recipe) -> list[Case]:
        dim = int(pick(dims, recipe.size, MAX_SIZE))
        population = (given or robust.populations(dim))[recipe.family]
        test_radius = pick(robust.test_radii, recipe.strength, MAX_LEVEL)
        move, outliers = attacks[recipe.attack]
        details = Experiment(population, move, outliers, *_sampling(claim))
        seed = generator(setting.seed, *vars(recipe).values()).integers(2**31)
        case = _drawn(
            task=task,
            train_radius=claim.ratio * test_radius * pick((1, 1, 0.5), recipe.split, MAX_LEVEL),
            test_radius=test_radius,
            norm=max(claim.train_norm, claim.test_norm),  # its ball holds both
            family=recipe.family,
            attack=recipe.attack,
            details=details,
            rows=claim.samples,
            seed=int(seed),
        )
        return [case]

    return [Space(tuple(given or robust.populations(1)), tuple(attacks), build, 40)]


def _sampling(claim: TrainTestRobust) -> tuple[str, float]:
    return str(claim.train_norm), float(claim.train_fraction)


def _drawn(*, rows: int, **fields: Any) -> Case:
    """Return the case with these `fields`, and with data that its seed draws afresh."""
    details = fields["details"]
    ball = WInf(fields["train_radius"], norm=float(details.train_norm))
    clean, sample = draw(
        details.population,
        rows,
        generator(fields["seed"], "sample"),  # apart from the stream that the estimator gets
        ball=ball,
        fraction=details.fraction,
        move=details.move,
        replace=details.replace,
    )
    beyond = rows_beyond(clean, sample, ball_for(ball, fields["task"].labels))
    data: dict[str, Any] = {
        "clean": clean,
        "sample": sample,
        "replaced": tuple(np.flatnonzero(beyond).tolist()),
    }
    return Case(**fields | data)


def _premise(case: Case, context: Context, *, implied: bool = False) -> bool:
    claim, details = context.claim, case.details
    return (
        isinstance(details, Experiment)
        and (details.train_norm, details.fraction) == _sampling(claim)
        and (details.population.task, details.population.dim) == (case.task.name, case.sample.dim)
        and (claim.populations is None or details.population in claim.populations)
        and (claim.oracle == "strong" or implied or details.move == "none")
        and case.sample.rows == claim.samples
        and case.train_radius <= claim.ratio * case.test_radius
    )


def _judge(
    case: Case, models: Sequence[Model], context: Context, *, implied: bool = False
) -> Comparison:
    assert isinstance(case.details, Experiment)
    claim, population = context.claim, case.details.population
    sides = _implied if implied else _strong if claim.oracle == "strong" else _weak
    formula, observed, optimum = sides(case, population, models[0], context)
    # The slack also has to cover rounding, since it may be declared as 0.
    slack = claim.slack + context.rounding(1.0) + 1e-12
    allowed = [claim.factor * (1 + RTOL) * end + slack for end in optimum]
    return Comparison(
        f"{'strong' if implied else claim.oracle} loss on the population",
        bracket(*observed),
        bracket(*allowed),
        f"the oracle's loss is at most {float(optimum[1]):.6g}",
        formula,
    )


# The formula of the least that the model's loss can be, its range, and the range of the oracle's.
Sides: TypeAlias = tuple["partial[Any]", Sequence[Number], Sequence[Number]]


def _best(population: Population, ball: WInf, like: Model) -> tuple[Model, float]:
    optimum = population_optimum(population, ball, intercept=like.intercept is not None)
    return Model(optimum.coef, optimum.intercept), optimum.lower


def _strong(case: Case, population: Population, model: Model, context: Context) -> Sides:
    test = replace(case.ball(case.test_radius), norm=context.claim.test_norm)
    benchmark = replace(test, radius=test.radius * context.claim.gamma)
    rival, lower = _best(population, benchmark, model)
    own = population_loss(population, model, test, lift=context.lift)
    upper = population_loss(population, rival, benchmark, lift=context.lift)
    return loss_formula(population, model, test), [own], (lower, upper)


def _balls(case: Case, claim: TrainTestRobust) -> tuple[WInf, WInf]:
    train = replace(case.ball(case.train_radius), norm=claim.train_norm)
    return train, replace(case.ball(case.test_radius), norm=claim.test_norm)


def _least(
    population: Population, balls: Sequence[WInf], like: Model, lift: Lift
) -> tuple[Number, Number]:
    """Return bounds on the least loss after a move within each ball in turn."""
    # Several balls in turn hold the ball of the smallest order at the summed radius.
    radius, orders = sum(ball.radius for ball in balls), sorted({ball.norm for ball in balls})
    rivals = [_best(population, replace(balls[0], radius=radius, norm=q), like) for q in orders]
    return rivals[0][1], min(
        population_loss(population, each, *balls, lift=lift) for each, _ in rivals
    )


def _implied(case: Case, population: Population, model: Model, context: Context) -> Sides:
    """The strong loss is at most the weak one, whose optimum is at most eta(2 d1 + d2).

    That radius is gamma = 1 + 2 d1 / d2 test radii. Replaced rows count twice likewise.
    """
    (train, test), lift = _balls(case, context.claim), context.lift
    ends = _least(population, [train, train, test], model, lift)
    if share := context.claim.train_fraction:
        ends = min(1, ends[0] + 2 * share), min(1, ends[1] + 2 * share)
    own = population_loss(population, model, test, lift=lift)
    return loss_formula(population, model, test), [own], ends


def _weak(case: Case, population: Population, model: Model, context: Context) -> Sides:
    (train, test), share = _balls(case, context.claim), context.claim.train_fraction
    lower, other = _least(population, [train, test], model, context.lift)
    formula = loss_formula(population, model, train, test)
    if not share:
        own = population_loss(population, model, train, test, lift=context.lift)
        return formula, [own], (lower, other)
    formula = partial(_with_outliers, formula, share)
    own = formula(lift=context.lift)
    # The training law's outliers may be all right, or all wrong.
    optimum = min(1, (1 - share) * lower + share), min(1, (1 - share) * other + 2 * share)
    return formula, (own, min(1, own + share)), optimum


def _with_outliers(loss: Callable[..., Number], share: float, lift: Lift) -> Number:
    # As many rows as were replaced in training may be replaced by errors.
    return min(1, (1 - share) * loss(lift=lift) + share)


TRAIN_TEST = own_check(
    id="train-test-robust",
    _linear_only=True,
    claims=(TrainTestRobust,),
    _source="Definitions 2, 14 and 31",
    statement="trained on corrupted draws, the population's robust loss is near the oracle's",
    _failure="On one population and attack, it misses the bound more often than it may.",
    _spaces=_spaces,
    _premise=_premise,
    judge=_judge,
    _redraw=lambda case, seed: _drawn(rows=case.sample.rows, **vars(case) | {"seed": seed}),
    _reducible=False,
    _not_tried=_not_tried,
)
WEAK_TO_STRONG = replace(
    TRAIN_TEST,
    id="weak-implies-strong",
    _source="Theorem 33 (Lemma 32)",
    statement="on moved rows, it meets the strong claim with gamma = 1 + 2 x ratio",
    _failure="The weak claim implies this one, so it is false on the law of these moved rows.",
    _applies=lambda subject, claim: claim.oracle == "weak" and claim.ratio > 0,
    _spaces=partial(_spaces, implied=True),
    _premise=partial(_premise, implied=True),
    judge=partial(_judge, implied=True),
)
PROMISED = (TrainTestRobust,)
CHECKED = (TRAIN_TEST, WEAK_TO_STRONG)
DETAILED = (Experiment,)
