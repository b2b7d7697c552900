"""Fits to the user's table as it is, outliers and all."""

import contextlib
import functools
import math
from dataclasses import replace
from typing import Any

import numpy as np

from robustcheck._arguments import count
from robustcheck._cases.case import Case
from robustcheck._cases.own_data import Table, as_clean_sample, without_ties
from robustcheck._measures.arithmetic import Array
from robustcheck._measures.sample import Sample, take
from robustcheck._survey.baselines import Fitting, error
from robustcheck._survey.fitting import NoAnswer, Outside
from robustcheck._survey.points import TAIL, Measurement, Point
from robustcheck._survey.results import Cell, OwnFit
from robustcheck._survey.samples import Samples, has_full_rank
from robustcheck._tasks.base import member, plain_like

FEWEST_ROWS = 8
_MOST_ROWS, _MOST_CELLS, _FOLDS, _RESAMPLES = 2000, 500_000, 10, 400


class OwnTable:
    """The user's rows, or a random part of them, and those among them that are no outliers."""

    def __init__(self, samples: Samples) -> None:
        self.samples, self.task, data = samples, samples.task, member(samples.options.data)
        self.data = data if isinstance(data, Table) else as_clean_sample(data, self.task)
        order = samples.rng("own").permutation(data.rows)
        self.rows = np.sort(
            order[: samples.rows(min(_MOST_ROWS, max(25, _MOST_CELLS // data.dim)))]
        )
        self.given, self.outlying = take(data, self.rows), samples.outlying[self.rows]
        self.clean = self.inliers = take(self.given, np.flatnonzero(~self.outlying))
        self.tall = self.clean.rows >= 2 * data.dim + 6
        # Errors are in units of these rows, so none of those may be 0.
        if not (has_full_rank(self.clean) if self.tall else self.clean.X.std(axis=0).all()):
            self.clean = without_ties(self.clean, self.task.labels, samples.rng("own"))

    def measurements(self) -> list[Measurement]:
        """Return the cross-validated loss, and the distance from the robust fit."""
        words, loss = self.task._yardsticks, self.task._yardsticks.loss
        rows = f"{'all ' if self.given.rows == self.data.rows else ''}{self.given.rows:,} rows"
        table = functools.partial(Measurement, axis="data", shape=self.given.X.shape)
        found, folds = [], min(_FOLDS, self.given.rows)
        if loss:
            trimmed = f", without the worst {count(self._trimmed, 'row')}" if self._trimmed else ""
            meaning = f"The mean {loss.words} on held-out rows{trimmed}"
            found.append(
                table(
                    key="held-out",
                    title="Cross-validated robust loss",
                    meaning=f"{meaning}, in {folds} folds of {rows} of your data.",
                    unit="loss",
                    points=[Point("your data", self._loss)],
                )
            )
        if words.has_error and self.outlying.any() and self.tall:
            found.append(
                table(
                    key="pull",
                    title="Error from your own outliers",
                    meaning=f"The {words.error_words}. It is fitted to {rows} of your data, and "
                    "measured against the rows that are no outliers.",
                    unit="share" if self.task.labels == "class" else "error",
                    points=[Point("your data", self._pull)],
                )
            )
        return found

    def fitted(self, fit: Fitting) -> OwnFit:
        """Return what `fit` makes of the table. Of private data that is only its loss."""
        words, model = self.task._yardsticks, fit(self._case(self.given))
        found = OwnFit()
        with contextlib.suppress(NoAnswer, Outside):  # on a fold, which its table will say
            found = OwnFit(resampled=tuple(self._resampled(fit)[1:].tolist()) if words.loss else ())
        if self.samples.options.private:
            return found
        if words.entries:
            found = replace(
                found,
                coefficients=self._entries(model),
                robust_coefficients=self._entries(plain_like(self.task, self.inliers, model)),
            )
        if not words.opinion:
            return found
        return replace(
            found,
            unit=self.data.unit,
            places=tuple(self.data.places[self.rows].tolist()),
            labels=() if self.given.y is None else tuple(self.given.y.tolist()),
            opinions=tuple(map(float, words.opinion.of(model, self.given.X))),
            outlying=tuple(self.outlying.tolist()),
            gap=float(words.opinion.gap(self.clean)),
        )

    def _entries(self, model: Any) -> tuple[tuple[str, float], ...]:
        names = self.data.reading.features
        if names == tuple(map(str, range(len(names)))):
            names = tuple(f"column {name}" for name in names)
        entries = member(self.task._yardsticks.entries)(model, names)
        return tuple((name, float(value)) for name, value in entries)

    def _case(self, sample: Sample, *keys: int) -> Case:
        """An estimator that asks how many outliers to expect is told those found, or 10%."""
        expected = math.ceil(max(self.outlying.mean(), 0.1) * sample.rows)
        expected = min(expected, self.task.most_outliers(*sample.X.shape))  # below 0 if wide
        return replace(self.samples.case(sample, *keys), replaced=tuple(range(expected)))

    @property
    def _trimmed(self) -> int:
        least = member(self.task._yardsticks.loss).trimmed
        return 0 if least is None else max(int(least * len(self.rows)), int(self.outlying.sum()))

    def _resampled(self, fit: Fitting) -> Array:
        """Return the robust loss on the held-out rows, and then on resamples of them."""
        rng, size = self.samples.rng("folds"), self.given.rows
        folds, losses = rng.permutation(size) % _FOLDS, np.empty(size)
        for fold in np.unique(folds).tolist():
            training, held = (np.flatnonzero(rows) for rows in (folds != fold, folds == fold))
            model = fit(self._case(take(self.given, training), fold))
            loss = member(self.task._yardsticks.loss)
            losses[held] = loss.of(self.clean, model, take(self.given, held))
        # Outliers are drawn apart, so that no resample has more of them than are trimmed.
        kinds = [np.flatnonzero(self.outlying == kind) for kind in np.unique(self.outlying)]
        draws = np.hstack([rng.choice(rows, (_RESAMPLES, len(rows))) for rows in kinds])
        table = np.nan_to_num(losses, nan=1e300).clip(max=1e300)[np.vstack([range(size), draws])]
        return np.asarray(np.sort(table, axis=1)[:, : size - self._trimmed].mean(axis=1))

    def _loss(self, fit: Fitting) -> Cell:
        losses = self._resampled(fit)
        least, most = np.quantile(losses[1:], [TAIL, 1 - TAIL]).tolist()
        return Cell(float(losses[0]), (least, most))

    def _pull(self, fit: Fitting) -> Cell:
        return Cell(error(self.clean, self.task, fit(self._case(self.given))))
