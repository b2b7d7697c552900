"""The model that a fit is compared with, and the limits within which it is the best one."""

import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from robustcheck._arguments import kept
from robustcheck._cases.case import Case
from robustcheck._cases.clean import MOST_ROWS, USUAL_COLUMNS
from robustcheck._claims.check import Context
from robustcheck._classifiers.fitted import Fitted
from robustcheck._classifiers.optima import best_of_all, best_stump
from robustcheck._losses.model import Model, Optimum
from robustcheck._losses.robust import loss, robust_erm
from robustcheck._measures.balls import WInf
from robustcheck._measures.sample import Sample
from robustcheck._subjects.subject import task_of
from robustcheck._tasks.base import plain_like

# By the kind of labels. Past these one optimum takes seconds, and a check needs hundreds.
_MOST_COLUMNS = {"class": 64, "real": 1000, "none": 2000}

_BEST = {"stumps": best_stump, "any": best_of_all}
CLASSES = ("linear", *_BEST)


def _most_columns(labels: str, norm: float) -> float:
    return math.inf if labels == "none" and norm != 1 else _MOST_COLUMNS[labels]


@functools.lru_cache(maxsize=4096)
def _optimum(sample: Sample, ball: WInf, task: str, intercept: bool) -> Optimum:
    return robust_erm(sample, ball, task=task, intercept=intercept)


@functools.lru_cache(maxsize=1024)
def best_classifier(sample: Sample, ball: WInf, among: str) -> tuple[Fitted, float]:
    """Return the best of the stumps or of all classifiers, and a bound below their losses."""
    model, lower, _ = _BEST[among](sample, ball)
    return Fitted(model, model.predict), lower


def rival(
    case: Case, sample: Sample, radius: float, like: Any, among: str = "linear"
) -> tuple[Any, float]:
    """Return the best model of a class that we find, and a bound below all.

    A linear one goes through the origin if `like` does.
    """
    task, ball = case.task, case.ball(radius)
    if among != "linear":
        return best_classifier(sample, ball, among)
    if isinstance(like, Fitted):
        like = Model(np.zeros(sample.dim), 0.0)
    if sample.dim > _most_columns(task.labels, case.norm):
        plain = plain_like(task, sample, like)
        # A wide ball punishes large weights, so the plain fit is also tried with fewer of them.
        sizes = np.abs(plain.coef)
        cuts = np.quantile(sizes, [0, 0.5, 0.9, 1])
        models = [Model(plain.coef * (sizes >= cut), plain.intercept) for cut in cuts]
        return min(models, key=lambda model: loss(task.name, sample, model, ball)), 0.0
    optimum = _optimum(sample, ball, task.name, like.intercept is not None)
    intercept = None if like.intercept is None else optimum.intercept
    return Model(optimum.coef, intercept), optimum.lower


def too_wide(context: Context, norms: tuple[float, ...]) -> Iterator[str]:
    """Say so if the subject's domain is too wide for an exact optimum."""
    most = min(_most_columns(task_of(context.subject).labels, norm) for norm in norms)
    if context.subject.domain.min_dim > most:
        yield (
            f"not tried: the exact optimum, which takes too long past {most:,} columns; "
            "the rivals were plain fits, which can refute the claim and seldom prove it"
        )


def too_large(
    context: Context, rows: int, columns: int, slow: str = "an exact classifier"
) -> Iterator[str]:
    """Say what the domain holds beyond the shapes of a check's cases, because of what is `slow`."""
    domain = context.subject.domain
    rows, columns = max(rows, domain.min_rows), max(columns, domain.min_dim)
    beyond = {f"{rows:,} rows": min(domain.max_rows or math.inf, MOST_ROWS) > rows}
    beyond[f"{columns} columns"] = min(domain.max_dim or math.inf, USUAL_COLUMNS) > columns
    if shapes := kept(beyond):
        yield f"not tried: over {' or '.join(shapes)}, where {slow} takes too long"
