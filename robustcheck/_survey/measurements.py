"""What the survey measures. Each point is one function, applied to every estimator alike."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from robustcheck._arguments import count
from robustcheck._attacks.attack import move_attacks
from robustcheck._bounds.max_bias import median_max_bias
from robustcheck._cases import own_data
from robustcheck._cases.attacking import moved_cases
from robustcheck._cases.case import Case
from robustcheck._cases.clean import in_general_position
from robustcheck._cases.normal import normal_sample
from robustcheck._cases.recipes import generator
from robustcheck._claims.model_losses import loss_ends
from robustcheck._claims.rivals import rival
from robustcheck._engine.options import Options
from robustcheck._measures.arithmetic import spread
from robustcheck._measures.sample import Sample, take
from robustcheck._settings import PROFILES
from robustcheck._subjects.subject import Subject, task_of
from robustcheck._survey import baselines, breakdown
from robustcheck._survey.baselines import Fitting, error
from robustcheck._survey.bias import Worst, worst_bias
from robustcheck._survey.results import Gap, Value

_ROWS, _WIDE_ROWS, _POPULATION_ROWS = 100, 400, 4000
_MOST_OWN_COLUMNS = 64  # beyond this the reference estimators would take minutes
_FRACTIONS = (0, 0.05, 0.1, 0.2, 0.3, 0.4)
_RADII = (0.05, 0.1, 0.25, 0.5)


@dataclass(frozen=True)
class Point:
    """One cell of a table. `bound` is what no estimator beats there."""

    tick: str
    measure: Callable[[Fitting], Value]
    bound: Value = Gap.UNKNOWN
    position: float | None = None


@dataclass(frozen=True, kw_only=True)
class Measurement:
    """A table that is yet to be filled in. The point at `headline` is measured first."""

    key: str
    title: str
    meaning: str
    axis: str
    unit: str
    points: Sequence[Point]
    headline: int = 0
    reference: tuple[str, Fitting] | None = None  # in place of the task's usual one


class Plan:
    """Chooses the clean samples, within the subject's domain, and lists the measurements."""

    def __init__(self, subject: Subject, options: Options) -> None:
        self.subject, self.task, self.options = subject, task_of(subject), options
        data, domain = options.data, subject.domain
        rows = 0 if data is None else min(data.rows, self._rows(data.rows))
        usable = data is not None and data.dim <= min(_MOST_OWN_COLUMNS, (rows - 6) / 2)
        self.data = data if usable else None
        if self.data is None:
            self.base = self._normal(_ROWS, max(domain.min_dim, min(2, domain.max_dim or 2)))
        else:
            self.base = self._case(self._own(self._rows(max(_ROWS, 5 * self.data.dim))))
        self.notes = []
        if data is not None and not usable:
            self.notes.append(
                f"The measurements use normal data, as yours has over {_MOST_OWN_COLUMNS} columns "
                "or too few rows for its columns."
            )

    @property
    def sample(self) -> str:
        """The clean sample, in words."""
        rows, dim = self.base.clean.X.shape
        origin = "normal data" if self.data is None else "your data"
        return f"{rows:,} rows and {count(dim, 'column')} of {origin}"

    def measurements(self, among: str = "linear") -> list[Measurement]:
        """Return the measurements for the task, the most useful first.

        The subject competes `among` a class of models, as in `RobustERM`.
        """
        found = [self._breakdown()] if self.task._breaks else []
        if not self.task._yardsticks.has_error:
            return found
        if self.task.labels == "real":
            found.append(self._bias("label-bias", "Worst bias from labels", labels_only=True))
        found += [self._bias("bias", "Worst bias from whole rows"), self._dimension()]
        return [*found, *([self._radius(among)] if self.task._robust else []), self._cost()]

    def _rng(self, *keys: int | str) -> np.random.Generator:
        return generator(self.options.seed, "survey", *keys)

    def _rows(self, wanted: int) -> int:
        domain = self.subject.domain
        # With fewer than 4 there is nothing to measure, and every cell will say so.
        return max(4, domain.min_rows, min(wanted, domain.max_rows or wanted))

    def _case(self, clean: Sample, *keys: int) -> Case:
        seed = int(self._rng("fit", *keys).integers(2**31))
        return Case(task=self.task, clean=clean, sample=clean, seed=seed)

    def _normal(self, rows: int, dim: int) -> Case:
        return self._case(normal_sample(self.task, self._rows(rows), dim, self._rng(rows, dim)))

    def _own(self, rows: int) -> Sample:
        assert self.data is not None
        sample = own_data.subset(self.data, rows, rng := self._rng(rows))
        if in_general_position(sample) and _has_full_rank(sample):
            return sample
        return own_data.without_ties(sample, self.task.labels, rng)

    @property
    def _error_unit(self) -> str:
        return "share" if self.task.labels == "class" else "error"

    def _breakdown(self) -> Measurement:
        classifier = self.task.labels == "class"
        limit = Gap.UNKNOWN if classifier else breakdown.limit(self.base) / self.base.clean.rows
        clean = self.base
        if (breaking := self.task._breaking) and breaking.draw:
            shape = clean.clean.rows, self.subject.domain.min_dim
            clean = self._case(Sample(breaking.draw(self._rng("breakdown"), *shape, True)))
        share = functools.partial(breakdown.breaking_share, self.subject, clean)
        effect = self.task._yardsticks.harm
        return Measurement(
            key="breakdown",
            title="Smallest fraction that breaks it",
            meaning=f"The least share of replaced rows that {effect}. Higher is better.",
            axis="corruption",
            unit="share",
            points=[
                Point(kind, functools.partial(share, attacks), limit)
                for kind, attacks in breakdown.corruptions(self.task).items()
            ],
        )

    def _bias_point(
        self, tick: str, position: float, case: Case, fraction: float, leverage: float
    ) -> Point:
        count = round(fraction * case.clean.rows)
        if fraction and not 0 < count < breakdown.limit(case):
            return Point(tick, lambda fit: Gap.OUTSIDE, position=position)
        # The bound is in the units of our own tasks' errors.
        known = self.task.labels != "class" and self.task._yardsticks.error is not None
        known &= self.task._yardsticks.median_bound
        normal = known and (self.data is None or case is not self.base)
        # A fit to one of the wider tables costs many times as much.
        effort = PROFILES[self.options.profile] / (1 if case is self.base else 4)
        return Point(
            tick,
            functools.partial(worst_bias, case, count, leverage, effort),
            median_max_bias(count / case.clean.rows) if normal else Gap.UNKNOWN,
            position,
        )

    def _bias(self, key: str, title: str, *, labels_only: bool = False) -> Measurement:
        leverage = 0 if labels_only else math.inf
        return Measurement(
            key=key,
            title=title,
            meaning=f"The largest {self.task._yardsticks.error_words}.",
            axis="rows replaced",
            unit=self._error_unit,
            points=[self._bias_point(f"{e:.0%}", e, self.base, e, leverage) for e in _FRACTIONS],
            headline=_FRACTIONS.index(0.1),
        )

    def _dimension(self) -> Measurement:
        wanted = (1, 4, 16, 64) if self.task._location else (1, 2, 8, 32)
        widest = min(self.subject.domain.max_dim or wanted[-1], self._rows(_WIDE_ROWS) // 4) or 1
        widest = int(min(widest, self.task._columns[1]))
        dims = sorted({max(min(dim, widest), self.subject.domain.min_dim) for dim in wanted})
        dims = dims[: 3 if self.options.profile == "quick" else None]
        hidden = (
            ", whose features lie at an ordinary distance" if self.task.labels == "real" else ""
        )
        return Measurement(
            key="dimension",
            title="Growth with dimension",
            meaning=f"The worst bias on normal data with 10% outliers{hidden}.",
            axis="columns",
            unit=self._error_unit,
            points=[
                self._bias_point(str(dim), dim, self._normal(_WIDE_ROWS, dim), 0.1, dim**0.5)
                for dim in dims
            ],
            headline=min(2, len(dims) - 1),
        )

    def _radius(self, among: str) -> Measurement:
        clean = self.base.clean
        if self.task.labels == "class":  # the exact optimum, or a network's radii, are slow
            rows = self._rows(max(24, 2 * clean.dim + 6))
            clean = own_data.subset(clean, rows, self._rng("radius"))
        case, unit = self._case(clean), spread(clean.X)

        def factor(radius: float, fit: Fitting) -> Value:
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
                worst.follow(moved_cases(moved, attack))
            return worst.harm

        return Measurement(
            key="radius",
            title="Train-and-test factor",
            meaning="Each value moves by the radius, in training and again in testing. "
            f"The test loss over that of the best model{' of any kind' if among == 'any' else ''}.",
            axis="radius in standard deviations",
            unit="factor",
            points=[Point(f"{r:g}", functools.partial(factor, r), 1.0, r) for r in _RADII],
            headline=_RADII.index(0.25),
            reference=("Robust-ERM", functools.partial(baselines.erm, among)),
        )

    def _cost(self) -> Measurement:
        rows, dim = self.base.clean.X.shape
        repeats = math.ceil(60 * PROFILES[self.options.profile])
        power = 1 if self.task.labels == "class" else 2

        def point(tick: str, population: Sample, bound: Value = Gap.UNKNOWN) -> Point:
            def risk(fit: Fitting) -> float:
                total = np.float64(1e-300)
                for repeat in range(repeats):
                    sample = take(population, self._rng(repeat).choice(population.rows, rows))
                    # An estimator that asks how many outliers to expect is told 10%.
                    case = replace(self._case(sample, repeat), replaced=tuple(range(rows // 10)))
                    total += np.float64(error(population, self.task, fit(case))) ** power
                return total

            naive = functools.cache(lambda: risk(baselines.naive))
            return Point(tick, lambda fit: float(risk(fit) / naive()), bound)

        normal, heavy = (
            normal_sample(self.task, _POPULATION_ROWS, dim, self._rng("cost"), heavy=heavy)
            for heavy in (False, True)
        )
        own = [] if self.data is None else [point("your data", self._own(_POPULATION_ROWS))]
        efficient = self.task._yardsticks.efficient
        return Measurement(
            key="cost",
            title="Cost on clean data",
            meaning=f"The mean {'squared ' if power == 2 else ''}error over the naive estimator's, "
            f"on {repeats} samples with no outliers.",
            axis="data",
            unit="factor",
            points=[
                *own,
                point("normal data", normal, 1.0 if efficient else Gap.UNKNOWN),
                point("heavy tails", heavy),
            ],
        )


def _has_full_rank(sample: Sample) -> bool:
    scaled = (sample.X - sample.X.mean(axis=0)) / sample.X.std(axis=0)
    return bool(np.linalg.cond(scaled) < 1e6)
