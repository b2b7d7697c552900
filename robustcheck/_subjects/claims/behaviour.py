"""Claims about how an estimator behaves, which need no bound from a paper."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

from robustcheck._arguments import InvalidArgument, number, one_of, show
from robustcheck._losses.robust import TASKS
from robustcheck._subjects.claim import Claim, OutlierClaim, Share

# In standard deviations. Iterative fits stop at different places, and this leaves them room.
_TOLERANCE = 0.02


@dataclass(frozen=True, init=False)
class SymmetryClaim(Claim):
    """A promise that a change to the data changes the fit in a known way."""

    changes: tuple[str, ...]
    _: KW_ONLY
    tolerance: float = _TOLERANCE

    _tasks = TASKS
    _known: ClassVar[tuple[str, ...]]

    def __init__(self, *changes: str, tolerance: float = _TOLERANCE) -> None:
        name = type(self).__name__
        if not changes:
            raise InvalidArgument(f"{name}() needs at least one of {', '.join(self._known)}.")
        self._set("changes", tuple(dict.fromkeys(one_of(name, c, self._known) for c in changes)))
        self._set("tolerance", number("tolerance", tolerance, above=0))


class Equivariant(SymmetryClaim):
    """Transforming the data transforms the fit alike: "shift", "scale", "rotation" or "affine".

    For regression a shift moves X and y, a scale multiplies both by one positive number, and the
    other two act on X. The fits may differ by `tolerance` standard deviations.
    """

    _name = "equivariant"
    _known = ("shift", "scale", "rotation", "affine")


class Invariant(SymmetryClaim):
    """The fit is the same, within `tolerance` standard deviations, under each of these changes.

    - "order": the rows come in another order.
    - "dtype": the same values come as integers or as float32.
    - "weights": a weight equals repeating or dropping the row.
    - "refit": the same object or function has just been fitted to other data.
    """

    _name = "invariant"
    _known = ("order", "dtype", "weights", "refit")

    def _fit_keywords(self, keywords: frozenset[str]) -> None:
        if "weights" in self.changes and "sample_weight" not in keywords:
            raise InvalidArgument(
                "Invariant('weights') needs a fit that names the keyword sample_weight; "
                "add the keyword, or leave 'weights' out."
            )


@dataclass(frozen=True)
class ExactFit(OutlierClaim):
    """When all rows but a `fraction` agree on one point, or lie on one plane, that is the fit."""

    fraction: Share = 0

    _name = "exact-fit"
    _tasks = ("mean", "regression", "covariance")

    def __post_init__(self) -> None:
        if self.fraction != 0:
            super().__post_init__()


@dataclass(frozen=True)
class Minimizes(Claim):
    """No rival that we find has a value of `objective(sample, model)` lower by over `rtol` of it.

    `sample` is a `Sample`. `model` is an array, `(coef, intercept)` if the fit has an intercept,
    or `(location, covariance)`.
    """

    objective: Callable[[Any, Any], float]
    _: KW_ONLY
    rtol: float = 1e-3

    _name = "minimizes"
    _tasks = TASKS

    def __post_init__(self) -> None:
        if not callable(self.objective):
            raise InvalidArgument(
                f"objective={show(self.objective)} must be a function of (sample, model); "
                "on the command line, name it as module:function."
            )
        number("rtol", self.rtol, at_least=0, below=1)
