"""Runs the fits of one case and says what they show."""

import enum
import math
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from robustcheck._attacks.attack import Feedback
from robustcheck._cases.case import Case, is_coupled, is_weighted, told_fractions
from robustcheck._claims.check import Check, Comparison, Context, Fit, NotApplicable
from robustcheck._engine.worker.parent import Worker
from robustcheck._losses.model import as_answer
from robustcheck._measures.arithmetic import precise
from robustcheck._subjects.domain import contains, excused
from robustcheck._tasks.degeneracy import degeneracies


class Status(enum.Enum):
    """What one case shows."""

    HELD = enum.auto()
    VIOLATED = enum.auto()
    BROKEN = enum.auto()  # a fit broke the contract
    UNDECIDED = enum.auto()
    REFUSED = enum.auto()
    INAPPLICABLE = enum.auto()


@dataclass(frozen=True)
class Finding:
    """One case and what became of it."""

    case: Case
    status: Status
    kind: str = ""  # for a failure: "violation", or how the contract was broken
    message: str = ""
    comparison: Comparison | None = None
    models: tuple[Any, ...] = ()
    warnings: tuple[str, ...] = ()
    evidence: str = "exact"
    refused: tuple[str, ...] = ()  # the kinds of degenerate data that excuse a refusal
    own_fits: int | None = None  # how many of the models are the case's, if it took further fits


class OutOfTime(Exception):
    """The time limit has passed."""


@dataclass
class Examiner:
    """Holds one subject to one check, and counts the distinct fits that this takes."""

    check: Check
    context: Context
    worker: Worker
    last_call: float = math.inf  # no fit starts after this value of time.monotonic()
    repeats: Counter[bool] = field(default_factory=Counter)  # runs on other seeds, by success
    _seen: set[object] = field(default_factory=set)

    @property
    def fits(self) -> int:
        return len(self._seen)

    def suits(self, case: Case) -> bool:
        """Return whether the subject makes any promises about such data."""
        subject = self.context.subject
        if case.task.name != subject.task:
            return False
        if is_weighted(case) and "sample_weight" not in self.worker.keywords:
            return False
        return contains(subject.domain, case.clean, case.sample, case.task, len(case.replaced))

    def admits(self, case: Case) -> bool:
        """Return whether a failure on `case` would count against the subject."""
        case = self.check._completed(case, self.context)
        return self.suits(case) and self.check._premise(case, self.context) and is_coupled(case)

    def examine(self, case: Case) -> Finding:
        """Fit and judge in floats. A violation found here is a suspicion until it is rechecked."""
        case = self.check._completed(case, self.context)
        finding = self._examine(case)
        if finding.kind and "fraction" in self.worker.keywords and len(told_fractions(case)) > 1:
            # No float gives this count whichever way the subject rounds, so it may try both.
            other = self._examine(replace(case, rounded_down=True))
            return finding if other.kind else replace(other, case=case)
        return finding

    def _examine(self, case: Case) -> Finding:
        fits = self.check._fits(case, self.context)
        finding = self._fit_and_judge(case, fits)
        further = self.check._further(case, self.context) if finding.kind == "violation" else []
        if not further:
            return finding
        return replace(self._fit_and_judge(case, [*fits, *further]), own_fits=len(fits))

    def _fit_and_judge(self, case: Case, fits: Sequence[Case | Fit]) -> Finding:
        domain = self.context.subject.domain
        models: list[Any] = []
        warned: dict[str, None] = {}
        for each in fits:
            if time.monotonic() >= self.last_call:
                raise OutOfTime
            if isinstance(each, Fit):
                models.append(self.worker.beside(each.subject).fit(each.case).model)
                if models[-1] is None:
                    reason = f"{each.subject.name} gives no answer"
                    return Finding(case, Status.INAPPLICABLE, message=reason)
                continue
            self._seen.add(self.worker.key(each))
            outcome = self.worker.fit(each)
            warned |= dict.fromkeys(outcome.warnings)
            if outcome.refusal and (kinds := excused(domain, each.sample, case.task)):
                return Finding(case, Status.REFUSED, message=outcome.message, refused=kinds)
            if outcome.model is None:
                message = outcome.message
                if outcome.refusal and (kinds := tuple(degeneracies(each.sample, case.task))):
                    message += f"; to allow that, add one of {kinds} to the Domain's refuses"
                if each.sample != case.sample:
                    which = "clean" if each.sample == case.clean else "related"
                    message = f"on the {which} sample, {message}"
                return Finding(case, Status.BROKEN, outcome.fault, message, warnings=tuple(warned))
            if outcome.touched and self.check.judge is None:
                return Finding(
                    case, Status.BROKEN, "changed input", "it changed its input in place"
                )
            models.append(outcome.model)
        finding = Finding(case, Status.HELD, models=tuple(models), warnings=tuple(warned))
        return self._judge(finding, self.context)

    def isolated(self, finding: Finding) -> Finding:
        """Return a suspicion as it is, or as it is found anew if earlier fits had a part in it."""
        if self.worker.stateful:
            return self.examine(finding.case)
        fits = self.check._fits(finding.case, self.context)
        self.worker.verify(each for each in fits if not isinstance(each, Fit))
        return self.examine(finding.case) if self.worker.stateful else finding

    def feedback(self, finding: Finding) -> Feedback:
        """Return what an attack may know of a finding: the fit to its own rows, and the ratio."""
        model = self.worker.known(finding.case)
        return Feedback(as_answer(model), finding.comparison.ratio if finding.comparison else 0)

    def recheck(self, finding: Finding) -> Finding:
        """Judge a suspected violation again, in arithmetic that does not round."""
        if finding.status is not Status.VIOLATED:
            return finding
        return self._judge(finding, replace(self.context, lift=precise))

    def _judge(self, finding: Finding, context: Context) -> Finding:
        if self.check.judge is None:
            return finding
        verdict = self.check._judged(finding.case, finding.models, context)
        if isinstance(verdict, NotApplicable):
            return replace(finding, status=Status.INAPPLICABLE, message=verdict.reason)
        sides = (*vars(verdict.observed).values(), verdict.allowed.lower)
        if context.lift is not precise and not all(map(math.isfinite, sides)):
            return self._judge(finding, replace(context, lift=precise))
        if verdict.violated:
            return replace(finding, status=Status.VIOLATED, kind="violation", comparison=verdict)
        status = Status.HELD if verdict.holds else Status.UNDECIDED
        return replace(finding, status=status, kind="", comparison=verdict)
