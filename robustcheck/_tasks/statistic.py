"""Any other statistic: an array of which nothing is assumed."""

from typing import Any

import numpy as np

from robustcheck._adapters.answers import Reading
from robustcheck._adapters.manners import Manners
from robustcheck._adapters.results import attribute
from robustcheck._measures.arithmetic import Array, Lift, Number, rms, scale_of
from robustcheck._measures.sample import Sample, finite_array
from robustcheck._tasks.base import Task, Yardsticks


def _unpacked(answer: Any, X: Array) -> Any:
    if hasattr(answer, "fit") and hasattr(answer, "transform"):
        answer = answer.transform(X.copy())
    answer = attribute(answer, "statistic")
    if isinstance(answer, tuple):
        parts = [np.asarray(_unpacked(part, X)) for part in answer]
        alike = len({part.shape for part in parts}) < 2
        return np.array(parts) if alike else np.concatenate([part.ravel() for part in parts])
    # What lies under a mask is no part of the answer.
    return answer.filled(0) if np.ma.isMaskedArray(answer) else answer


def _by_column(fit: Any, X: Array, **keywords: Any) -> Any:
    answers = [np.asarray(_unpacked(fit(column, **keywords), column[:, None])) for column in X.T]
    alike = len({answer.shape for answer in answers}) < 2
    return np.stack(answers, axis=-1) if alike else tuple(answers)


def _read(answer: Any, X: Array, subject: Reading) -> Array:
    return np.atleast_1d(finite_array("statistic", _unpacked(answer, X)))


def _move(clean: Sample, start: Array, end: Array, lift: Lift) -> Number:
    """Return the difference over the size of the answers, whose unit is not known."""
    if start.shape != end.shape or not start.size:
        return float(start.shape != end.shape)
    start, end = lift(start), lift(end)
    # An answer that is 0 but for rounding has no size of its own.
    return rms(end - start) / max(rms(start), rms(end), 1e-6 * scale_of(clean.X))


DEFINED = (
    Task(
        name="statistic",
        read_answer=_read,
        plain_fit=None,
        move=_move,
        _breaks=False,
        _settled_on_ties=True,
        _by_row="maybe",
        _manners=Manners(unpacked=_unpacked, axis=True, by_column=_by_column, columns_first=True),
        _yardsticks=Yardsticks(has_error=False),
        _library_kind="transformer",
        _first_claims='rc.Invariant("order", "refit")',
    ),
)
