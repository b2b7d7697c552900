"""Climbs towards the bound from the cases nearest to it: by adaptive attacks, then on the data.

The ratio is a step function of a table whose very shape may change, and it peaks on ties. A
general optimiser has nothing to hold on to there, so the climb takes random steps that suit tables.
"""

import itertools
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from robustcheck._attacks.attack import OUTLIER_ATTACKS, Feedback, outlier_attacks
from robustcheck._cases.attacking import attacked, each_in_turn
from robustcheck._cases.case import Case
from robustcheck._cases.clean import in_general_position
from robustcheck._cases.recipes import Setting, generator
from robustcheck._cases.spaces import furthest
from robustcheck._cases.steps import Draft, Step, steps_for
from robustcheck._registry import is_foreign
from robustcheck._tasks.base import unit_of

_STARTS = 6
_SMALL_CELLS = 64  # in a table no larger, a change to one row still shows in the ratio
_CELLS_A_FIT = 20_000  # a larger table counts as several fits
_KEPT_CELLS = 2**23  # in all the starts; the fits would run out before the climb reached more
_FAR = 1e6  # in spreads; the sweep has been further
_GAIN = 1.005  # less is no progress
_PATIENCE = 40  # fits without progress, at the bound; it falls with the ratio
_DRIFT = 4  # tolerances are relative to the clean spread, which must not shrink or grow away


@dataclass(frozen=True)
class Foothold:
    """A case, and the share of the bound that it used."""

    case: Case
    ratio: float


@dataclass
class Starts:
    """The case nearest the bound for each family, among small tables and among the others."""

    _best: dict[tuple[str, bool], Foothold] = field(default_factory=dict)

    def offer(self, case: Case, ratio: float) -> None:
        key = case.family, case.sample.X.size <= _SMALL_CELLS
        if ratio > (self._best[key].ratio if key in self._best else 0):
            self._best[key] = Foothold(case, ratio)
            self._trim()

    def _trim(self) -> None:
        """Drop the large tables that are furthest from the bound, until the rest fit in memory."""
        large = {key: start for key, start in self._best.items() if not key[1]}
        ranked = sorted(large, key=lambda key: -large[key].ratio)
        totals = itertools.accumulate(large[key].case.sample.X.size for key in ranked)
        for key, cells in list(zip(ranked, totals, strict=True))[1:]:
            if cells > _KEPT_CELLS:
                del self._best[key]

    def chosen(self) -> list[Foothold]:
        """Return the nearest of all, and then the nearest of the small ones."""
        ranked = sorted(self._best.items(), key=lambda item: -item[1].ratio)
        ranked[1:] = sorted(ranked[1:], key=lambda item: not item[0][1])
        return [start for _, start in ranked[:_STARTS]]


@dataclass
class Climber:
    """Spends up to `fits` on raising the ratio that `attempt` gives.

    `attempt` must answer a case that does not count with an empty `Feedback`. The clean rows stay
    as they are if they are the user's own.
    """

    attempt: Callable[[Case], Feedback]
    setting: Setting
    fits: int
    _tries: Counter[Step] = field(default_factory=Counter)
    _wins: Counter[Step] = field(default_factory=Counter)

    def climb(self, starts: list[Foothold]) -> float:
        """Attack the first start afresh, climb from each in turn, and return the highest ratio."""
        if not starts or self.fits <= 0:
            return 0
        return self.ascend([self._attack(starts[0], self.fits // 2), *starts[1:]])

    def ascend(self, starts: list[Foothold]) -> float:
        """Climb from each start in turn, and return the highest ratio."""
        rng = generator(self.setting.seed, "climb")
        # Fewer starts each get longer.
        patience = _PATIENCE * _STARTS / len(starts)
        return max(self._ascend(start, patience, rng).ratio for start in starts)

    def _try(self, case: Case) -> Feedback:
        feedback = self.attempt(case)
        if feedback.model is not None:
            self.fits -= 1 + case.sample.X.size // _CELLS_A_FIT
        return feedback

    def _attack(self, start: Foothold, fits: int) -> Foothold:
        best, case, last = start, start.case, self.fits - fits
        unit = unit_of(case.clean, case.task)
        distance = min(_FAR * unit, furthest(self.setting, unit))

        def attempt(case: Case) -> Feedback:
            nonlocal best
            feedback = self._try(case)
            best = max(best, Foothold(case, feedback.ratio), key=lambda each: each.ratio)
            return feedback

        # Other packages' attacks have had their turn in the sweep. A scan suits most estimators.
        names = outlier_attacks(case.task.labels, "adaptive", without=())
        ordered = sorted(names, key=lambda name: "scan" not in OUTLIER_ATTACKS[name].tags)
        for name in itertools.filterfalse(is_foreign, ordered if case.replaced else ()):
            untouched = replace(case, sample=case.clean, replaced=(), attack=name)
            cases = attacked(untouched, name, len(case.replaced), distance)
            each_in_turn(cases, attempt, until=lambda: self.fits <= last)
        return best

    def _ascend(self, start: Foothold, patience: float, rng: np.random.Generator) -> Foothold:
        """Take each step that loses nothing, until the ratio has been flat for a while."""
        first = start.case
        steps = steps_for(first, keep_clean=self.setting.data is not None)
        general = first.task._general and in_general_position(first.clean)
        ties = self.setting.domain.degenerate and not general
        unit = unit_of(first.clean, first.task)
        best = Foothold(replace(first, attack=f"{first.attack} and a climb"), start.ratio)
        mark, idle, seen = start.ratio, 0.0, {(first.clean, first.sample)}
        while steps and self.fits > 0 and idle < patience * min(max(best.ratio, 1 / 8), 1):
            step = self._choose(steps, rng)
            with np.errstate(all="ignore"):
                step(draft := Draft.of(best.case, rng, ties=ties))
            idle += 0.1  # so that it ends even if no step gives a case
            if not np.isfinite(draft.sample).all():
                continue
            case = draft.finished()
            if (case.clean, case.sample) in seen:
                continue
            seen.add((case.clean, case.sample))
            if not 1 / _DRIFT <= unit_of(case.clean, case.task) / unit <= _DRIFT:
                continue
            if general and not in_general_position(case.clean):
                continue
            feedback = self._try(case)
            idle += feedback.model is not None
            self._tries[step] += 1
            self._wins[step] += feedback.ratio > _GAIN * best.ratio
            if feedback.ratio >= best.ratio:
                best = Foothold(case, feedback.ratio)
            if best.ratio > _GAIN * mark:
                mark, idle = best.ratio, 0
        return best

    def _choose(self, steps: list[Step], rng: np.random.Generator) -> Step:
        """Favour the kinds of step that have gained most often against this estimator."""
        odds = np.array([(self._wins[step] + 1) / (self._tries[step] + 8) for step in steps])
        return steps[rng.choice(len(steps), p=odds / odds.sum())]
