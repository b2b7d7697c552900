"""Claims about small moves of every row, in training and at test time."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from robustcheck._arguments import (
    InvalidArgument,
    integer,
    norm_order,
    number,
    one_of,
    show,
)
from robustcheck._measures.balls import MOVES
from robustcheck._measures.populations import GaussianMean, Population
from robustcheck._subjects.claim import Claim, OutlierClaim, Share


@dataclass(frozen=True, kw_only=True)
class RobustERM(Claim):
    """The fit minimises the robust loss at `radius`, within `factor * (1 + rtol)`.

    `norms` are the attacker's norms that it supports, from 1, 2 and inf. `moves` says what the
    attacker moves in regression, as in `WInf`.
    """

    norms: tuple[float, ...] = (math.inf,)
    moves: str = "joint"
    factor: float = 1
    rtol: float = 1e-3

    _name = "robust-erm"
    _tasks = ("mean", "regression", "classification")

    def __post_init__(self) -> None:
        several = isinstance(self.norms, Iterable) and not isinstance(self.norms, str)
        given: Any = self.norms if several else [self.norms]
        orders = tuple(dict.fromkeys(attack_norm("norms", order) for order in given))
        if not orders:
            raise InvalidArgument("norms=() must hold at least one of 1, 2 and math.inf.")
        self._set("norms", orders)
        one_of("moves", self.moves, MOVES)
        number("factor", self.factor, at_least=1, hint="1 means the exact minimum")
        number("rtol", self.rtol, at_least=0, below=1)


def attack_norm(name: str, value: object) -> float:
    """Return one of the norms that the checks attack in."""
    order = norm_order(name, value)
    if order not in (1, 2, math.inf):
        raise InvalidArgument(
            f"{name} has {show(value)}, but the gate attacks in 1, 2 or math.inf."
        )
    return order if order == math.inf else int(order)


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

    _name = "train-test-robust"
    _tasks = ("mean", "regression", "classification")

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

    def _fit_task(self, task: str) -> None:
        super()._fit_task(task)
        for population in self.populations or ():
            if population.task != task:
                raise InvalidArgument(
                    f"populations has a {type(population).__name__}, which is for "
                    f"{population.task}, but task={task!r}; leave it out."
                )
        gaussian = task == "mean" and (
            self.populations is None or any(isinstance(p, GaussianMean) for p in self.populations)
        )
        if self.oracle == "weak" and gaussian and self.train_norm != self.test_norm:
            raise InvalidArgument(
                "The weak loss of a Gaussian mean has no exact form for two norms; "
                "use oracle='strong', or make train_norm and test_norm equal."
            )
        if self.oracle == "weak" and self.train_fraction and task != "classification":
            raise InvalidArgument(
                f"With train_fraction={self.train_fraction!r} every weak squared loss is infinite, "
                "so the claim says nothing; use oracle='strong' or train_fraction=0."
            )


@dataclass(frozen=True)
class PlainERM(OutlierClaim):
    """The classifier has the fewest errors on its data, which makes it Robust-ERM under TV.

    So with a share e of the rows replaced, its clean error is at most the least one plus 2e.

    References
    ----------
    Awasthi, Balakrishnan and Vijayaraghavan (2022), Theorem 16.
    """

    fraction: Share = 0.25

    _name = "plain-erm"
    _tasks = ("classification",)
