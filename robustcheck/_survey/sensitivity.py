"""Tukey's sensitivity curve: how far one more row moves a fit."""

from dataclasses import replace

import numpy as np

from robustcheck._cases.case import Case
from robustcheck._measures.arithmetic import rounded, scale_of
from robustcheck._measures.sample import labels, points, take, with_points
from robustcheck._survey.baselines import Fitting
from robustcheck._survey.results import Cell
from robustcheck._tasks.base import member
from robustcheck._tasks.linear import least_squares, scores
from robustcheck._tasks.regression import noise_of


def sensitivity(case: Case, far: float, fit: Fitting) -> Cell:
    """Return n times the move from the fit to n - 1 clean rows, when one more lies `far` out.

    Its columns go up and down in turn, which is against a correlation. With real labels they lie
    one standard deviation out, and the label and the move are in deviations of the noise.
    """
    clean, last = case.clean, case.clean.rows - 1
    rest = take(clean, np.arange(last))
    step = np.resize([1, -1], clean.dim) * rest.X.std(axis=0)
    table, unit = points(clean).copy(), 1.0
    if clean.y is None:
        table[last] = rest.X.mean(axis=0) + far * step
    else:
        plane, x = least_squares(rest), rest.X.mean(axis=0) + step
        noise = noise_of(rest, plane)
        table[last] = *x, scores(x, plane) + far * noise
        unit = noise / scale_of(labels(rest))
    # Both fits are told of one outlier.
    start = fit(replace(case, clean=rest, sample=rest, replaced=(0,)))
    end = fit(replace(case, sample=with_points(clean, table), replaced=(last,)))
    return Cell(clean.rows * float(member(case.task.move)(rest, start, end, rounded)) / unit)
