"""The claim of a function that is no estimator: a loss, an attack, a resilience or a distance."""

import math
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass

from robustcheck._arguments import InvalidArgument, flag, number, one_of
from robustcheck._losses.robust import LABELLED, LOSS_TASKS
from robustcheck._subjects.claim import Claim
from robustcheck._subjects.claims.train_test import RobustERM

OF_A_MODEL = ("loss", "attack")
DISTANCES = ("total-variation", "wasserstein", "wasserstein-inf")
QUANTITIES = (*OF_A_MODEL, "resilience", *DISTANCES)


@dataclass(frozen=True)
class Computes(Claim):
    """The subject's function computes `quantity`, within `rtol` of it and rounding.

    - "loss": `f(X, y, coef, radius)` is `robust_loss`. For task="mean" there is no `y`.
    - "attack": `f(X, y, coef, radius)` returns the moved `X`, or `(X, y)`, that attains that loss.
    - "resilience": `f(X, fraction)` is `resilience`.
    - "total-variation", "wasserstein", "wasserstein-inf": `f(P, Q)` is that distance.

    The last four take task="mean", whose rows have no labels. The function may also name `norm`
    and `seed`, `sample_weight` unless it is a distance, and `intercept` if it has labels.

    `norms` are those that it supports, from 1, 2 and inf. The default is 2 for "resilience" and
    "wasserstein", and otherwise inf. `moves` is as in `WInf`. With `same_size`, P and Q always
    have equally many rows.
    """

    quantity: str
    _: KW_ONLY
    norms: tuple[float, ...] = ()
    moves: str = "joint"
    same_size: bool = False
    rtol: float = 1e-3

    _name = "computes"
    _tasks = LOSS_TASKS

    def __post_init__(self) -> None:
        one_of("quantity", self.quantity, QUANTITIES)
        usual = 2 if self.quantity in ("resilience", "wasserstein") else math.inf
        norms = (usual,) if isinstance(self.norms, tuple) and not self.norms else self.norms
        self._set("norms", RobustERM(norms=norms, moves=self.moves).norms)
        flag("same_size", self.same_size)
        number("rtol", self.rtol, at_least=0, below=1)

    def _parameters(self, task: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Return the arrays that the function is given, and the keywords that it may name."""
        self._fit_task(task)
        if self.quantity in DISTANCES:
            return ("P", "Q"), ("norm", "seed")
        shared = ("norm", "sample_weight", "seed")
        if self.quantity == "resilience":
            return ("X",), ("fraction", *shared)
        if task in LABELLED:
            return ("X", "y", "coef"), ("radius", "intercept", *shared)
        return ("X", "location"), ("radius", *shared)

    def _fit_task(self, task: str) -> None:
        super()._fit_task(task)
        if self.quantity not in OF_A_MODEL and task != "mean":
            raise InvalidArgument(
                f"Computes({self.quantity!r}) is about rows without labels; pass task='mean'."
            )

    def _fit_keywords(self, keywords: frozenset[str]) -> None:
        needed = {
            "radius": self.quantity in OF_A_MODEL,
            "fraction": self.quantity == "resilience",
            "norm": len(self.norms) > 1,
        }
        for name in (name for name in needed if needed[name] and name not in keywords):
            raise InvalidArgument(
                f"Computes({self.quantity!r}, norms={self.norms}) needs a function that names the "
                f"keyword {name}; add it, or wrap the function in one that does."
            )


def computed(claims: Iterable[Claim]) -> Computes | None:
    """Return the claim that makes a subject something other than an estimator, if it has one."""
    return next((claim for claim in claims if isinstance(claim, Computes)), None)
