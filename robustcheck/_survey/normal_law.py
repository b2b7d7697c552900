"""Consistency and efficiency, on the very samples that their claims are tested on."""

import functools
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from robustcheck._claims import consistent, efficient
from robustcheck._claims.experiments import fresh_fits, nearest_shape, normal_case, on_samples
from robustcheck._settings import PROFILES
from robustcheck._subjects.claim import Claim
from robustcheck._survey.baselines import Fitting
from robustcheck._survey.fitting import Fitter, TooSlow
from robustcheck._survey.points import Measurement, Point, median_of, ratio_of_means
from robustcheck._survey.results import Cell, Table
from robustcheck._survey.samples import Samples
from robustcheck._tasks.normal import Draw

_FITS, _TERMS, _MOST_ENTRIES = 24, 300, 6
_SECONDS = 20  # that the fits of either table may take, under the profile "ci"


def normal_measurements(samples: Samples) -> list[Measurement]:
    """Return the tables that the task has a normal law for."""
    found = [_consistency(samples)] if samples.task._truth else []
    return found + ([_efficiency(samples)] if samples.task._likelihood else [])


def suggested_claims(tables: Sequence[Table]) -> Iterator[Claim]:
    """Yield the claims that the intervals leave room for."""
    for table in tables:
        cells = table.lines[0].cells
        if len(intervals := [cell.interval for cell in cells if cell.interval]) < len(cells):
            continue
        if table.key == "consistency" and all(map(_may_be_centred, cells)):
            yield consistent.Consistent()
        if table.key == "efficiency" and intervals[0][0] >= 0.1:
            yield efficient.Efficient(math.floor(round(intervals[0][0] * 100, 6)) / 100)


def _may_be_centred(cell: Cell) -> bool:
    """Nearer the tolerance, the test would take hundreds of fits to pass, or would fail."""
    least, most = cell.interval or (math.inf, math.inf)
    return least <= 0 <= most or abs(float(cell.value)) <= 0.75 * consistent.Consistent().tolerance


def _fits(
    samples: Samples, draw: Draw, shape: tuple[int, int], planned: int, fit: Fitting
) -> Iterator[tuple[Any, Any]]:
    """Return fresh fits without end, unless fits to fewer rows show that they take too long."""
    task, seed = samples.task, samples.options.seed
    allowed = _SECONDS * max(PROFILES[samples.options.profile], 0.5) / planned
    if isinstance(fit, Fitter):
        for rows in (shape[0] // 16, shape[0] // 4, shape[0]):
            rows = min(shape[0], max(rows, samples.domain.min_rows, 2 * shape[1] + 6))
            # The first fit of a size can be slow for reasons of its own, such as compiling.
            tries = (normal_case(task, draw, (rows, shape[1]), seed + n) for n in range(2))
            if all(fit.seconds(case) > allowed for case in tries):
                raise TooSlow
    case = normal_case(task, draw, shape, seed)
    return fresh_fits(on_samples(fit, case), draw, shape, case.seed, fit(case))


def _consistency(samples: Samples) -> Measurement:
    truth = samples.task._truth
    assert truth is not None
    shape = nearest_shape(samples.task, samples.domain, consistent.ROWS, truth.columns)
    fits = max(12, math.ceil(_FITS * PROFILES[samples.options.profile]))
    known: dict[int, list[Any]] = {}

    def entry(index: int, fit: Fitting) -> Cell:
        if id(fit) not in known:
            found = itertools.islice(_fits(samples, truth.draw, shape, fits, fit), fits)
            known[id(fit)] = [truth.errors(model, shape[1]) for _, model in found]
        return median_of(np.array([errors[index] for errors in known[id(fit)]]))

    names = truth.names(shape[1])[:_MOST_ENTRIES]
    ticks = [re.sub(r"^.*?error of (the )?| in standard dev.*", "", name) for name in names]
    return Measurement(
        key="consistency",
        title="Consistency",
        meaning=f"The median error on {fits} normal samples of {shape[0]:,} rows: relative for a "
        "slope, a scale or a variance, and in standard deviations for a location.",
        axis="entry",
        unit="bias",
        shape=shape,
        points=[Point(tick, functools.partial(entry, n)) for n, tick in enumerate(ticks)],
        better="nearer 0",
        alone=True,
    )


def _efficiency(samples: Samples) -> Measurement:
    law = samples.task._likelihood
    assert law is not None
    shape = nearest_shape(samples.task, samples.domain, efficient.ROWS, 1)
    terms = math.ceil(_TERMS * PROFILES[samples.options.profile])

    def measure(fit: Fitting) -> Cell:
        fits = _fits(samples, law.draw, shape, terms * law.samples, fit)
        excesses = itertools.islice(efficient.excesses(law.excess, law.samples, fits), terms)
        excess, ends = ratio_of_means(np.fromiter(excesses, float))
        least, most = ends or (excess, excess)
        return Cell(1 / (1 + excess), (1 / (1 + most), 1 / (1 + least)))

    return Measurement(
        key="efficiency",
        title="Efficiency",
        meaning="The mean squared error of maximum likelihood over its own, on "
        f"{terms * law.samples:,} normal samples of {shape[0]:,} rows. Higher is better.",
        axis="data",
        unit="share",
        shape=shape,
        points=[Point("normal data", measure)],
        better="higher",
        alone=True,
    )
