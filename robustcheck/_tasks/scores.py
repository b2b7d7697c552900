"""Scores: how far out each row lies, as an outlier detector says. Higher is further out."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from robustcheck._adapters.answers import Reading
from robustcheck._adapters.manners import Manners
from robustcheck._adapters.results import attribute
from robustcheck._arguments import InvalidArgument
from robustcheck._measures.arithmetic import Array, Lift, Number, norms, rounded, spread
from robustcheck._measures.sample import Sample, finite_array
from robustcheck._tasks.base import (
    Breaking,
    Harm,
    Task,
    Yardsticks,
    fewer_by_the_columns,
    unmoved,
)
from robustcheck._tasks.views import Opinion


def _unpacked(answer: Any, X: Array) -> Any:
    # In scikit-learn a higher score is more ordinary, and in PyOD further out.
    if hasattr(answer, "negative_outlier_factor_"):
        return -answer.negative_outlier_factor_
    if not hasattr(answer, "decision_scores_"):
        if hasattr(answer, "mahalanobis"):
            return answer.mahalanobis(X.copy())
        if hasattr(answer, "score_samples"):
            return -answer.score_samples(X.copy())
    return attribute(answer, "decision_scores_", "score_samples")


def _by_column(fit: Any, X: Array, **keywords: Any) -> Any:
    """A row is as far out as its furthest cell."""
    return np.max([_unpacked(fit(column, **keywords), column[:, None]) for column in X.T], axis=0)


def _read(answer: Any, X: Array, subject: Reading) -> Array:
    scores = finite_array("scores", _unpacked(answer, X))
    if scores.shape not in ((len(X),), (len(X), 1)):
        raise InvalidArgument(
            f"it has shape {scores.shape}, not ({len(X)},), a score for each row."
        )
    return scores.ravel()


def _distances(gaps: Array, units: Array) -> Array:
    lengths: Array = norms(gaps / np.where(units > 0, units, 1), 2)
    return lengths


def _plain_fit(sample: Sample) -> Array:
    return _distances(sample.X - sample.X.mean(axis=0), sample.X.std(axis=0))


def _from_the_median(sample: Sample, outliers: int) -> Array:
    gaps = sample.X - np.median(sample.X, axis=0)
    return _distances(gaps, np.median(np.abs(gaps), axis=0))


def _overturned(first: Array, second: Array) -> float:
    """Return the largest lead of one row over another in `first` that `second` does not keep."""
    ordered = first[np.lexsort((-first, second))]
    # Scores that differ by rounding alone have no order to keep.
    unit = spread(first[:, None]) + 1e-3 * abs(first).max()
    return float((np.maximum.accumulate(ordered) - ordered).max() / (unit or 1))


def _move(clean: Sample, start: Array, end: Array, lift: Lift) -> Number:
    start, end = rounded(start), rounded(end)
    return max(_overturned(start, end), _overturned(end, start))


def _outranking(scores: Array, replaced: Sequence[int], lift: Lift) -> Number:
    """Count the clean rows above the lowest outlier, and those level with it if they are half."""
    lowest, clean = scores[list(replaced)].min(), np.delete(scores, replaced)
    level = (clean >= lowest).sum()
    return int(level if 2 * level >= len(clean) else (clean > lowest).sum())


def _masking(clean: Sample, replaced: Sequence[int], scores: Array, limit: float) -> Harm | str:
    if len(replaced) == clean.rows:
        return "no row is clean"
    row = replaced[int(scores[list(replaced)].argmin())]
    return Harm(
        "clean rows that outrank an outlier",
        partial(_outranking, scores, replaced),
        0,
        f"row {row} is a far outlier and scores {scores[row]:.6g}, where a clean row scores "
        f"{np.delete(scores, replaced).max():.6g}",
    )


def _standings(scores: Array, X: Array) -> Array:
    return 100 * np.searchsorted(np.sort(scores), scores) / len(scores)


DEFINED = (
    Task(
        name="scores",
        read_answer=_read,
        plain_fit=_plain_fit,
        most_outliers=fewer_by_the_columns,
        move=_move,
        transformed=unmoved,
        _general=True,
        _by_row="always",
        _breaking=Breaking(
            attacks="masking", corruption="masking rows", harm=_masking, outliers="far"
        ),
        _manners=Manners(
            unpacked=_unpacked,
            size=lambda rows, dim: rows,
            by_column=_by_column,
        ),
        _reference_fit=_from_the_median,
        _yardsticks=Yardsticks(
            naive="z-scores",
            reference="robust z-scores",
            harm="hides a far outlier among the clean rows",
            has_error=False,
            opinion=Opinion("percentile of the score", _standings, lambda clean: 20),
        ),
        _library_kind="outlier_detector",
        _first_claims='rc.Breakdown(0.1), rc.Equivariant("shift", "scale")',
    ),
)
