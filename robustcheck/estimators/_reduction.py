"""Train-and-test robustness from learners that were not built for it."""

import functools
import inspect
from collections.abc import Callable
from inspect import Parameter
from typing import Any, TypeVar

from numpy.typing import ArrayLike

from robustcheck._arguments import InvalidArgument, number, show, signature_of
from robustcheck._measures.arithmetic import Array
from robustcheck.estimators._robust_erm import robust_erm_classifier

Fitted = TypeVar("Fitted")
_RADII = ("train_radius", "test_radius")


def train_test_robust(learner: Callable[..., Fitted]) -> Callable[..., Fitted]:
    """Return a fit function that calls `learner` with radius = train_radius + test_radius.

    If `learner` comes within a factor F of the least robust loss at its `radius`, the result
    has R(clean, h, d2) <= F eta(2 d1 + d2) on any training law within d1 of the clean one.
    Its signature names `train_radius`, `test_radius` and the learner's other parameters.

    >>> fit = train_test_robust(lambda X, *, radius, norm=2: radius)
    >>> fit([], train_radius=1, test_radius=2), inspect.signature(fit)
    (3.0, <Signature (X, *, train_radius, test_radius, norm=2)>)

    References
    ----------
    Awasthi, Balakrishnan and Vijayaraghavan (2022), Claims 3 and 17.
    """
    try:
        given = signature_of(learner).parameters
    except (TypeError, ValueError):
        given = inspect.Signature().parameters
    # Leaving out what functools.partial has bound keeps callers from overriding it.
    bound = learner.keywords if isinstance(learner, functools.partial) else {}
    free = {name: parameter for name, parameter in given.items() if name not in bound}
    kind = free["radius"].kind if "radius" in free else None
    if (
        kind not in (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
        or free.keys() & _RADII
    ):
        raise InvalidArgument(
            f"learner={show(learner)} must be a function like fit(X, y, *, radius), that takes "
            "the keyword radius and neither train_radius nor test_radius."
        )
    parameters, place = list(free.values()), list(free).index("radius")
    radii = [Parameter(name, Parameter.KEYWORD_ONLY) for name in _RADII]
    # With radius passed by name, whatever follows it can only be passed by name too.
    later = [
        each.replace(kind=max(each.kind, Parameter.KEYWORD_ONLY))
        for each in parameters[place + 1 :]
        if each.kind is not Parameter.VAR_POSITIONAL
    ]

    def fit(*data: Any, train_radius: float, test_radius: float, **keywords: Any) -> Fitted:
        radius = number("train_radius", train_radius, at_least=0)
        radius += number("test_radius", test_radius, at_least=0)
        return learner(*data, radius=radius, **keywords)

    signature = inspect.Signature([*parameters[:place], *radii, *later])
    fit.__signature__ = signature  # type: ignore[attr-defined]
    name = getattr(getattr(learner, "func", learner), "__name__", type(learner).__name__)
    fit.__name__ = fit.__qualname__ = f"train_test_robust({name})"
    return fit


def plain_erm(
    X: ArrayLike, y: ArrayLike, *, intercept: bool = False
) -> Array | tuple[Array, float]:
    """Return the linear classifier with the fewest errors: `coef`, or `(coef, intercept)`.

    A TV ball adds the same amount to every 0/1 loss, so this is Robust-ERM for TV at any radius.
    With train and test fractions d1 and d2, its robust loss is at most 1 + 2 d1 / d2 times the
    least. The problem is NP-hard: past a few dozen noisy rows, this is the best classifier found
    in a fixed number of steps.

    >>> bool(plain_erm([-2.0, -1.0, 1.0, 3.0], [-1, -1, 1, -1])[0] > 0)
    True

    References
    ----------
    Awasthi, Balakrishnan and Vijayaraghavan (2022), Theorem 16.
    """
    return robust_erm_classifier(X, y, radius=0, intercept=intercept)
