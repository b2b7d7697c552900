"""Turns a suspicion into a certificate, or drops it."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from robustcheck._cases.case import Case
from robustcheck._cases.recipes import generator
from robustcheck._engine.findings import Examiner, Finding, OutOfTime, Status
from robustcheck._engine.reduce import reduce_case
from robustcheck._engine.sequential import confirmation_level, refutes
from robustcheck._formats.counterexample import Counterexample
from robustcheck._losses.model import flattened

# Each attempt at a smaller hang costs a whole timeout, and each at a smaller crash a new process.
_ATTEMPTS = {"hang": 0, "crash": 6}
COSTLY = tuple(_ATTEMPTS)
_USUAL_ATTEMPTS = 250


@dataclass
class Confirmer:
    """Decides whether the suspicions of one check are failures."""

    examiner: Examiner
    seed: int
    confirmations: int = 0
    statistical: bool = False  # whether any case was settled by counting successes
    _unlucky: list[int] = field(default_factory=list)  # seeds on which the last suspect failed

    @property
    def _promised(self) -> float:
        if self.examiner.check._kind != "claim" or self.examiner.check._sequential:
            return 1
        # An estimator that ignores its seed fails every trial, so 2/3 lets none of them off.
        return min(
            self.examiner.context.subject.success or 2 / 3, self.examiner.check._most_success
        )

    def screen(self, suspect: Finding) -> Finding:
        """Return `suspect` if it fails often enough on other seeds to be worth confirming."""
        if suspect.status is Status.BROKEN or self._promised == 1:
            return suspect
        return self._test(suspect, "screen", level=1e-3, give_up_at=0.1)

    def settle(self, suspect: Finding, deadline: float) -> Finding:
        """Reduce `suspect` until `deadline`, and confirm the small case or else the original."""
        small = self._reduce(suspect, deadline) if self.examiner.check._reducible else suspect
        confirmed = self.confirm(small)
        if small is not suspect and confirmed.status not in (Status.VIOLATED, Status.BROKEN):
            confirmed = self.confirm(suspect)
        return self._with_hint(confirmed)

    def _with_hint(self, finding: Finding) -> Finding:
        examiner = self.examiner
        if finding.status is Status.VIOLATED and finding.evidence == "exact":
            hint = examiner.check._hint(finding.case, examiner.context)
            with contextlib.suppress(OutOfTime):
                if (
                    hint
                    and examiner.admits(hint[0])
                    and examiner.examine(hint[0]).status is Status.HELD
                ):
                    return replace(finding, message=hint[1])
        return finding

    def confirm(self, suspect: Finding) -> Finding:
        """Recheck a violation without rounding, and on fresh seeds unless success is certain."""
        if suspect.kind and not (suspect := self.examiner.isolated(suspect)).kind:
            return suspect
        if suspect.status is Status.BROKEN or self._promised == 1:
            return self.examiner.recheck(suspect)
        level = confirmation_level(self.confirmations)
        self.confirmations += 1
        return self._test(suspect, f"confirm {self.confirmations}", level=level, give_up_at=1e-3)

    def replay(self, example: Counterexample) -> Finding:
        """Judge a stored failure afresh."""
        finding = self.examiner.examine(example._case)
        # One lucky run says nothing about a failure that took many to show.
        lucky = example.evidence == "statistical" and finding.status is Status.HELD
        return self.confirm(finding) if finding.kind or lucky else finding

    def _test(self, suspect: Finding, stream: str, *, level: float, give_up_at: float) -> Finding:
        """Run trials on seeds from `stream` until they refute the claim or favour it."""
        trials: list[Finding] = []

        def outcomes() -> Iterator[bool]:
            for case in self._repeats(suspect.case, stream):
                trial = self.examiner.examine(case)
                if trials and _same(trial, trials[-1]):
                    trial = trials[-1]  # spares a deterministic estimator twenty rechecks
                elif stream != "screen":
                    trial = self.examiner.recheck(trial)
                trials.append(trial)
                if trial.status is Status.BROKEN:
                    return
                # A trial that is not a proved failure counts as a success.
                yield trial.status is not Status.VIOLATED

        refuted = refutes(outcomes(), self._promised, level=level, give_up_at=give_up_at)
        if trials[-1].status is Status.BROKEN:
            return trials[-1]
        failures = [trial for trial in trials if trial.status is Status.VIOLATED]
        varies = not all(_same(trial, suspect) for trial in trials)
        self.statistical |= varies
        self._unlucky = [trial.case.seed for trial in failures[:4]]
        if varies:
            # The run that raised the suspicion counts too, or a report could hide it.
            first = int(stream == "screen")
            self.examiner.repeats[False] += len(failures) + first
            self.examiner.repeats[True] += len(trials) - len(failures)
        if not refuted:
            if not varies:
                return trials[-1]  # the suspicion was rounding
            status = Status.UNDECIDED if refuted is None else Status.HELD
            return Finding(suspect.case, status)
        if not varies:
            # Its own seed can give it other room, and that is what a replay will show.
            own = suspect if stream == "screen" else self.examiner.recheck(suspect)
            return own if own.status is Status.VIOLATED else replace(failures[0], case=suspect.case)
        message = f"it failed {len(failures)} of {len(trials)} runs on fresh seeds"
        message += f", against a promised success rate of {self._promised:.3g}"
        return replace(failures[0], evidence="statistical", message=message)

    def _repeats(self, case: Case, stream: str) -> Iterator[Case]:
        rng = generator(self.seed, case.seed, stream)
        while True:
            yield self.examiner.check._repeat(case, int(rng.integers(2**31)))

    def _reduce(self, suspect: Finding, deadline: float) -> Finding:
        # Reducing drifts towards the boundary, so hold on to a clear part of the margin.
        margin = min(2, 1 + (suspect.comparison.ratio - 1) / 4) if suspect.comparison else 0
        # Likewise for a random estimator, it drifts towards cases that fail only by luck.
        others = self._unlucky[1:] if suspect.evidence == "statistical" else []
        best = suspect

        def still_fails(case: Case) -> bool | None:
            nonlocal best
            findings = []
            if time.monotonic() >= deadline:
                return None
            for each in [case, *(self.examiner.check._repeat(case, seed) for seed in others)]:
                finding = self.examiner.examine(each)
                if finding.kind == "hang":
                    return None
                clear = finding.comparison is None or finding.comparison.ratio >= margin
                if finding.kind != suspect.kind or not clear:
                    return False
                findings.append(finding)
            best = findings[0]
            return True

        with contextlib.suppress(OutOfTime):
            reduce_case(
                suspect.case,
                self.examiner.admits,
                still_fails,
                most_outliers=self.examiner.context.outliers,
                attempts=_ATTEMPTS.get(suspect.kind, _USUAL_ATTEMPTS),
            )
        return best


def _same(first: Finding, second: Finding) -> bool:
    """Return whether two findings are the same fits of the same data."""

    def equal(a: Any, b: Any) -> bool:
        return np.array_equal(flattened(a), flattened(b), equal_nan=True)

    same_data = first.case.sample == second.case.sample
    if first.own_fits and first.status is not second.status:
        return False  # further fits differ from seed to seed, and count only by their verdict
    models, others = (each.models[: each.own_fits] for each in (first, second))
    return same_data and len(models) == len(others) > 0 and all(map(equal, models, others))
