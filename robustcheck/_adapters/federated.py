"""Aggregation rules that take their clients' updates layer by layer, as Flower's do."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from robustcheck._adapters.calling import COUNTS, KEYWORDS, keywords_of
from robustcheck._arguments import InvalidArgument, one_of, show
from robustcheck._measures.arithmetic import Array


@dataclass(frozen=True)
class Federated:
    """An aggregation rule, for use as the `fit` of a `Subject` with `task="mean"`.

    Each row is one client's update, cut into a matrix and a vector.

    Parameters
    ----------
    rule
        `rule(results)` gets a list of `(layers, count)`, and returns layers. It may also name the
        keywords that any fit may, such as `outliers` for the number of faulty clients.
    counts
        "equal": every client reports 100 examples. "attacked": replaced clients report any
        integer from 1 to 1e12.

    >>> first = Federated(lambda results: results[0][0])
    >>> first(np.arange(10.0).reshape(2, 5))
    array([0., 1., 2., 3., 4.])
    """

    rule: Callable[..., Any]
    _: KW_ONLY
    counts: str = "equal"

    def __post_init__(self) -> None:
        if not callable(self.rule):
            raise InvalidArgument(f"rule={show(self.rule)} must be a function of `results`.")
        one_of("counts", self.counts, ("equal", "attacked"))
        _ = self.__signature__  # refuses a rule that we could not call

    @property
    def __signature__(self) -> inspect.Signature:
        """What a subject may be told: what the rule names, and the counts if they are attacked."""
        offered = tuple(name for name in KEYWORDS if name != "sample_weight")
        told = sorted(keywords_of(self.rule, "mean", ("results",), offered))
        told += [COUNTS] if self.counts == "attacked" else []
        kind = inspect.Parameter
        keywords = [kind(name, kind.KEYWORD_ONLY, default=None) for name in told]
        return inspect.Signature([kind("X", kind.POSITIONAL_OR_KEYWORD), *keywords])

    def __call__(self, X: Array, **keywords: Any) -> Array:
        """Aggregate the rows of `X`, and return one row."""
        return aggregate(self.rule, np.asarray(X), **keywords)


# A stand-alone script copies this, so it uses nothing but NumPy.
def aggregate(rule: "Any", X: "Array", _counts: "Any" = None, **keywords: "Any") -> "Array":
    cut = X.shape[1] * 3 // 4
    height = 2 - cut % 2

    def layers(row: "Array") -> "list[Array]":
        return [row[:cut].reshape(height, -1), row[cut:]] if cut else [row]

    counts = _counts or [100] * len(X)
    answer = rule([(layers(row), count) for row, count in zip(X, counts, strict=True)], **keywords)
    wanted = [layer.shape for layer in layers(X[0])]
    if not isinstance(answer, list | tuple) or [np.shape(each) for each in answer] != wanted:
        raise TypeError(f"the rule must return a list of layers of the shapes {wanted}")
    return np.concatenate([np.ravel(layer) for layer in answer])


def unwrapped(fit: Any) -> Any:
    """Return the user's own function or object within `fit`."""
    if isinstance(fit, Federated):
        return unwrapped(fit.rule)
    return unwrapped(fit.func) if isinstance(fit, functools.partial) else fit
