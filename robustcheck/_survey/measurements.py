"""What the survey measures. Each point is one function, applied to every estimator alike."""

import functools
import math
from dataclasses import replace
from typing import Any

import numpy as np

from robustcheck._attacks.attack import move_attacks
from robustcheck._bounds.max_bias import median_max_bias
from robustcheck._cases import own_data
from robustcheck._cases.attacking import moved_cases
from robustcheck._cases.case import Case
from robustcheck._cases.normal import normal_sample
from robustcheck._claims.model_losses import loss_ends
from robustcheck._claims.rivals import rival
from robustcheck._engine.options import Options
from robustcheck._measures.arithmetic import Array, spread
from robustcheck._measures.sample import Sample, take
from robustcheck._settings import PROFILES
from robustcheck._subjects.subject import Subject, task_of
from robustcheck._survey import baselines, breakdown
from robustcheck._survey.baselines import Fitting, error
from robustcheck._survey.bias import Worst, worst_bias
from robustcheck._survey.design import Design
from robustcheck._survey.normal_law import normal_measurements
from robustcheck._survey.own_fit import FEWEST_ROWS, OwnTable
from robustcheck._survey.points import Measurement, Point, ratio_of_means, repeated
from robustcheck._survey.results import Cell, Gap, Value
from robustcheck._survey.samples import Samples
from robustcheck._survey.sensitivity import sensitivity

_WIDE_ROWS, _POPULATION_ROWS = 400, 4000
_RADII = (0.05, 0.1, 0.25, 0.5)
_DISTANCES = (0.5, 1, 2, 3, 5, 10, 100)
_FEWEST_SAMPLES = 40  # with fewer, the interval of a ratio of squared errors misses too often


class Plan:
    """Lists the measurements of one subject."""

    def __init__(self, subject: Subject, options: Options, design: Design | None = None) -> None:
        self.subject, self.task, self.options = subject, task_of(subject), options
        self.samples = Samples(subject, options, design or Design())
        data = options.data
        self.own = None if data is None or data.rows < FEWEST_ROWS else OwnTable(self.samples)

    def measurements(self, among: str = "linear") -> list[Measurement]:
        """Return the measurements for the task, the most useful first.

        The subject competes `among` a class of models, as in `RobustERM`.
        """
        found = self.own.measurements() if self.own else []
        sized = [self.samples.drawn(*shape) for shape in self.samples.shapes]
        found += [self._breakdown(cases[0]) for cases in sized if self.task._breaks]
        if not self.task._yardsticks.has_error:
            return found
        if self.task.labels == "real":
            found += [self._bias(cases, "label-bias", "labels", 0) for cases in sized]
        found += [self._bias(cases, "bias", "whole rows", math.inf) for cases in sized]
        found += [self._sensitivity(sized[0])] if self.task.labels != "class" else []
        found.append(self._dimension())
        found += [self._radius(sized[0], among)] if self.task._robust else []
        return [*found, *map(self._cost, self.samples.shapes), *normal_measurements(self.samples)]

    @property
    def _error_unit(self) -> str:
        return "share" if self.task.labels == "class" else "error"

    def _breakdown(self, clean: Case) -> Measurement:
        classifier, rows = self.task.labels == "class", clean.clean.rows
        limit = Gap.UNKNOWN if classifier else breakdown.limit(clean) / rows
        if (breaking := self.task._breaking) and breaking.draw:
            dim = clean.clean.dim if self.samples.design.sizes else self.samples.domain.min_dim
            drawn = breaking.draw(self.samples.rng("breakdown"), rows, dim, True)
            clean = self.samples.case(Sample(drawn))
        share = functools.partial(breakdown.breaking_share, self.subject, clean)
        effect = self.task._yardsticks.harm
        return Measurement(
            key="breakdown",
            title="Smallest fraction that breaks it",
            meaning=f"The least share of replaced rows that {effect}. Higher is better.",
            axis="corruption",
            unit="share",
            shape=clean.clean.X.shape,
            points=[
                Point(kind, functools.partial(share, attacks), limit)
                for kind, attacks in breakdown.corruptions(self.task).items()
            ],
            better="higher",
        )

    def _bias_point(
        self, tick: str, position: float, cases: list[Case], fraction: float, leverage: float
    ) -> Point:
        rows, growth = cases[0].clean.rows, 0 < leverage < math.inf
        count = round(fraction * rows)
        if fraction and not 0 < count < breakdown.limit(cases[0]):
            return Point(tick, lambda fit: Cell(Gap.OUTSIDE), position=position)
        # The bound is in the units of our own tasks' errors.
        known = self.task.labels != "class" and self.task._yardsticks.error is not None
        known &= self.task._yardsticks.median_bound
        normal = known and (self.samples.data is None or growth)
        # A fit to one of the wider tables costs many times as much.
        effort = PROFILES[self.options.profile] / (4 if growth else 1)
        searches = [functools.partial(worst_bias, case, count, leverage, effort) for case in cases]
        bound = median_max_bias(count / rows) if normal else Gap.UNKNOWN
        return Point(tick, repeated(searches), bound, position)

    def _bias(self, cases: list[Case], key: str, source: str, leverage: float) -> Measurement:
        fractions = self.samples.design.fractions
        return Measurement(
            key=key,
            title=f"Worst bias from {source}",
            meaning=f"The largest {self.task._yardsticks.error_words}.",
            axis="rows replaced",
            unit=self._error_unit,
            shape=cases[0].clean.X.shape,
            points=[self._bias_point(f"{100 * e:g}%", e, cases, e, leverage) for e in fractions],
            headline=int(np.argmin([abs(e - 0.1) if e else 1 for e in fractions])),
        )

    def _sensitivity(self, cases: list[Case]) -> Measurement:
        where = "off the plane" if self.task.labels == "real" else "out in every column"
        return Measurement(
            key="sensitivity",
            title="Sensitivity curve",
            meaning=f"How far one more row, that far {where}, moves the fit, times the number of "
            "rows. A robust curve levels off, or returns to 0.",
            axis="standard deviations out",
            unit="change",
            shape=cases[0].clean.X.shape,
            points=[
                Point(
                    f"{far:g}",
                    repeated([functools.partial(sensitivity, case, far) for case in cases]),
                    position=far,
                )
                for far in _DISTANCES
            ],
            headline=len(_DISTANCES) - 1,
        )

    def _dimension(self) -> Measurement:
        wanted = (1, 4, 16, 64) if self.task._location else (1, 2, 8, 32)
        widest = (
            min(self.subject.domain.max_dim or wanted[-1], self.samples.rows(_WIDE_ROWS) // 4) or 1
        )
        widest = int(min(widest, self.task._columns[1]))
        dims = sorted({max(min(dim, widest), self.subject.domain.min_dim) for dim in wanted})
        dims = dims[: 3 if self.options.profile == "quick" else None]
        rows = self.samples.rows(_WIDE_ROWS)
        drawn = functools.partial(self.samples.drawn, rows, normal=True)
        hidden = (
            ", whose features lie at an ordinary distance" if self.task.labels == "real" else ""
        )
        return Measurement(
            key="dimension",
            title="Growth with dimension",
            meaning=f"The worst bias on normal data with 10% outliers{hidden}.",
            axis="columns",
            unit=self._error_unit,
            shape=(rows, 0),
            points=[self._bias_point(str(dim), dim, drawn(dim), 0.1, dim**0.5) for dim in dims],
            headline=min(2, len(dims) - 1),
        )

    def _radius(self, cases: list[Case], among: str) -> Measurement:
        if self.task.labels == "class":  # the exact optimum, or a network's radii, are slow
            rows = self.samples.rows(max(24, 2 * cases[0].clean.dim + 6))
            few = (own_data.subset(case.clean, rows, self.samples.rng("radius")) for case in cases)
            cases = list(map(self.samples.case, few))

        def factor(case: Case, radius: float, fit: Fitting) -> Cell:
            clean, unit = case.clean, spread(case.clean.X)
            moved = replace(case, train_radius=radius * unit, test_radius=radius * unit)
            ball = moved.ball(moved.test_radius)
            # One row's worth of errors keeps a separable sample from dividing by zero.
            floor = 1 / clean.rows if self.task.labels == "class" else 1e-300

            def ratio(model: Any) -> float:
                best, _ = rival(moved, clean, moved.test_radius, model, among)
                own = float(loss_ends(moved, clean, model, ball).lower)
                least = float(loss_ends(moved, clean, best, ball).upper)
                return max(1, own / max(least, floor)) if math.isfinite(own) else math.inf

            worst = Worst(fit, ratio)
            for attack in move_attacks(adaptive=True):
                worst.follow(moved_cases(replace(moved, attack=attack), attack))
            return worst.cell

        return Measurement(
            key="radius",
            title="Train-and-test factor",
            meaning="Each value moves by the radius, in training and again in testing. "
            f"The test loss over that of the best model{' of any kind' if among == 'any' else ''}.",
            axis="radius in deviations",
            unit="factor",
            shape=cases[0].clean.X.shape,
            points=[
                Point(f"{r:g}", repeated([functools.partial(factor, c, r) for c in cases]), 1.0, r)
                for r in _RADII
            ],
            headline=_RADII.index(0.25),
            reference=("Robust-ERM", functools.partial(baselines.erm, among)),
        )

    def _cost(self, shape: tuple[int, int]) -> Measurement:
        (rows, dim), samples = shape, self.samples
        repeats = max(_FEWEST_SAMPLES, math.ceil(60 * PROFILES[self.options.profile]))
        power = 1 if self.task.labels == "class" else 2

        def point(tick: str, population: Sample, bound: Value = Gap.UNKNOWN) -> Point:
            @functools.cache
            def drawn(repeat: int) -> Case:
                sample = take(population, samples.rng(repeat).choice(population.rows, rows))
                # An estimator that asks how many outliers to expect is told 10%.
                return replace(samples.case(sample, repeat), replaced=tuple(range(rows // 10)))

            def losses(fit: Fitting) -> Array:
                errors = [error(population, self.task, fit(drawn(n))) for n in range(repeats)]
                return np.array(errors) ** power

            naive = functools.cache(lambda: losses(baselines.naive))
            return Point(tick, lambda fit: Cell(*ratio_of_means(losses(fit), naive())), bound)

        size = max(_POPULATION_ROWS, 4 * rows)
        normal, heavy = (
            normal_sample(self.task, size, dim, samples.rng("cost"), heavy=heavy)
            for heavy in (False, True)
        )
        own = [] if samples.data is None else [point("your data", samples.own(size))]
        efficient = self.task._yardsticks.efficient
        return Measurement(
            key="cost",
            title="Cost on clean data",
            meaning=f"The mean {'squared ' if power == 2 else ''}error over the naive estimator's, "
            f"on {repeats} samples with no outliers.",
            axis="data",
            unit="factor",
            shape=shape,
            points=[
                *own,
                point("normal data", normal, 1.0 if efficient else Gap.UNKNOWN),
                point("heavy tails", heavy),
            ],
        )
