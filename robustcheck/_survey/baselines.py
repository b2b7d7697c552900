"""The naive and the reference estimators that a subject is shown beside."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from robustcheck._cases.case import Case
from robustcheck._losses.model import Model
from robustcheck._losses.optima import robust_erm
from robustcheck._measures.arithmetic import Array
from robustcheck._measures.sample import Sample, labels, points
from robustcheck.estimators import spectral_filter

Fit: TypeAlias = Callable[[Case], Model]

NAIVE = {
    "mean": "mean",
    "regression": "least squares",
    "classification": "least squares",
    "covariance": "sample covariance",
}
REFERENCE = {
    "mean": "spectral filter",
    "regression": "trimmed squares",
    "classification": "trimmed squares",
    "covariance": "least determinant",
}
_STEPS = 10


def plain_fit(sample: Sample, task: str, *, intercept: bool = True) -> Model:
    """Return the mean, the mean and covariance, or the least-squares fit."""
    X, centre = sample.X, sample.X.mean(axis=0)
    if task == "mean":
        return Model(centre)
    if task == "covariance":
        return Model(centre, None, (X - centre).T @ (X - centre) / len(X))
    y = labels(sample)
    if not intercept:
        return Model(np.linalg.lstsq(X, y, rcond=None)[0])
    coef = np.linalg.lstsq(X - centre, y - y.mean(), rcond=None)[0]
    return Model(coef, float(y.mean() - centre @ coef))


def naive(case: Case) -> Model:
    """Fit as if every row were clean."""
    return plain_fit(case.sample, case.task)


def reference(case: Case) -> Model:
    """Fit a robust estimator that is told how many rows were replaced."""
    if case.task == "mean":
        return Model(spectral_filter(case.sample.X, outliers=len(case.replaced)))
    table = points(case.sample) if case.task == "regression" else case.sample.X
    gaps = np.abs(table - np.median(table, axis=0))
    gaps /= np.median(gaps, axis=0) + 1e-12 * gaps.max(axis=0) + 1e-300
    # Start from the central half, by all columns and by the last alone, and from every row.
    halves = [np.argsort(each)[: len(table) // 2 + 1] for each in ((gaps**2).sum(1), gaps[:, -1])]
    fits = [_concentrate(case, rows) for rows in (*halves, np.arange(len(table)))]
    return min(fits, key=lambda fit: fit[0])[1]


def _concentrate(case: Case, rows: Array) -> tuple[float, Model]:
    """Refit on the rows that fit best until they settle, and return the objective and the fit.

    This is a local search for least trimmed squares, or the minimum covariance determinant.
    """
    X, y = case.sample.X, case.sample.y
    for _ in range(_STEPS):
        model = plain_fit(Sample(X[rows], None if y is None else y[rows]), case.task)
        if model.covariance is None:
            misfit = (X @ model.coef + model.intercept - y) ** 2
        else:
            inverse = np.linalg.pinv(model.covariance, hermitian=True)
            misfit = (((X - model.coef) @ inverse) * (X - model.coef)).sum(axis=1)
        best = np.sort(np.argsort(misfit)[: len(X) - len(case.replaced)])
        if np.array_equal(best, rows):
            break
        rows = best
    if model.covariance is None:
        return float(misfit[rows].sum()), model
    # Far rows can round a determinant to zero, and such a fit must not win.
    sizes = np.linalg.eigvalsh(model.covariance)
    return float(np.log(sizes.clip(1e-14 * sizes[-1] + 1e-300)).sum()), model


def erm(case: Case) -> Model:
    """Fit Robust-ERM at the train radius plus the test radius."""
    labelled = case.sample.y is not None
    best = robust_erm(case.sample, case.ball(case.radius), task=case.task, intercept=labelled)
    return Model(best.coef, best.intercept if labelled else None)
