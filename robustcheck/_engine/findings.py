"""Runs the fits of one case and says what they show."""

import enum
import math
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from robustcheck._adapters.calling import COUNTS
from robustcheck._arguments import InvalidArgument
from robustcheck._attacks.attack import Feedback
from robustcheck._cases.case import Case, is_coupled, is_pointwise, is_weighted, told_fractions
from robustcheck._cases.forgery import HONEST_COUNT, Forgery
from robustcheck._cases.forging import is_fair
from robustcheck._claims.check import Check, Comparison, Context, Fit, NotApplicable
from robustcheck._engine.worker.parent import Worker
from robustcheck._losses.model import as_answer
from robustcheck._measures.arithmetic import precise
from robustcheck._subjects.domain import contains, excused, within_columns
from robustcheck._subjects.subject import task_of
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


class _NoModel(Exception):
    """A fit gave no model, which settles its case."""

    def __init__(self, finding: Finding) -> None:
        self.finding = finding


@dataclass
class Examiner:
    """Holds one subject to one check, and counts the distinct fits that this takes."""

    check: Check
    context: Context
    worker: Worker
    last_call: float = math.inf  # no fit starts after this value of time.monotonic()
    repeats: Counter[bool] = field(default_factory=Counter)  # runs on other seeds, by success
    _seen: set[object] = field(default_factory=set)
    _others: Counter[str] = field(default_factory=Counter)  # other subjects' fits, by their fault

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
        if case.forgery and not self._may_meet(case.forgery):
            return False
        if is_pointwise(case):
            return within_columns(subject.domain, case.sample.dim)
        return contains(subject.domain, case.clean, case.sample, case.task, len(case.replaced))

    def _may_meet(self, forgery: Forgery) -> bool:
        if forgery.value and not self.context.subject.domain.nonfinite:
            return False
        counted = forgery.count == HONEST_COUNT or COUNTS in self.worker.keywords
        return counted and self.check._forges(task_of(self.context.subject))

    def admits(self, case: Case) -> bool:
        """Return whether a failure on `case` would count against the subject."""
        case = self.check._completed(case, self.context)
        premise = self.suits(case) and self.check._premise(case, self.context)
        return premise and is_coupled(case) and is_fair(case)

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
        warned: dict[str, None] = {}

        def fit(each: Case | Fit) -> Any:
            if time.monotonic() >= self.last_call:
                raise OutOfTime
            if isinstance(each, Fit):
                return self._other_model(each, case)
            # One sample of many is a case by itself, and the only one worth keeping.
            return self._model(each, each if self.check._sequential else case, warned)

        try:
            if case.forgery:  # a NaN breaks the related fits too, but it is this one that is shown
                fit(case)
            models = [fit(each) for each in fits]
            models += self.check._experiment(case, tuple(models), self.context, fit)
        except _NoModel as ended:
            return ended.finding
        evidence = "statistical" if self.check._sequential else "exact"
        finding = Finding(
            case, Status.HELD, models=tuple(models), warnings=tuple(warned), evidence=evidence
        )
        return self._judge(finding, self.context)

    def isolated(self, finding: Finding) -> Finding:
        """Return a suspicion as it is, or as it is found anew if earlier fits had a part in it."""
        if self.worker.stateful:
            return self.examine(finding.case)
        fits = self.check._fits(finding.case, self.context)
        self.worker.verify(each for each in fits if not isinstance(each, Fit))
        return self.examine(finding.case) if self.worker.stateful else finding

    def _other_model(self, other: Fit, case: Case) -> Any:
        worker = self.worker.beside(other.subject)
        self._seen.add((other.subject, worker.key(other.case)))
        outcome = worker.fit(other.case)
        self._others[outcome.fault] += 1
        if outcome.model is not None:
            return outcome.model
        reason = f"{other.subject.name} gives no answer: {outcome.message}"
        if self._others["hang"] + self._others["crash"] > self._others[""] // 16 + 1:
            raise InvalidArgument(f"{reason}. Repair it, or narrow the subject's Domain.")
        raise _NoModel(Finding(case, Status.INAPPLICABLE, message=reason))

    def _model(self, each: Case, case: Case, warned: dict[str, None]) -> Any:
        """Return the model on `each`, which is one of the fits of `case`, or raise _NoModel."""
        self._seen.add(self.worker.key(each))
        outcome, tolerated = self.worker.fit(each), self.check._tolerated(each, self.context)
        warned |= dict.fromkeys(outcome.warnings)
        if tolerated == "refusal" and outcome.refusal:
            return np.empty(0)
        if tolerated and outcome.unread is not None:
            return outcome.unread
        domain = self.context.subject.domain
        refusal = outcome.refusal and not is_pointwise(case)
        if refusal and (kinds := excused(domain, each.sample, case.task)):
            raise _NoModel(Finding(case, Status.REFUSED, message=outcome.message, refused=kinds))
        if outcome.model is None:
            message = outcome.message
            if refusal and (kinds := tuple(degeneracies(each.sample, case.task))):
                message += f"; to allow that, add one of {kinds} to the Domain's refuses"
            if each.sample != case.sample:
                which = "clean" if each.sample == case.clean else "related"
                message = f"on the {which} sample, {message}"
            broken = Finding(case, Status.BROKEN, outcome.fault, message, warnings=tuple(warned))
            raise _NoModel(broken)
        if outcome.touched and self.check.judge is None:
            message = "it changed its input in place"
            raise _NoModel(Finding(case, Status.BROKEN, "changed input", message))
        return outcome.model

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
        if verdict.violated and verdict.details:
            finding = replace(finding, case=replace(finding.case, details=verdict.details))
        if verdict.violated:
            return replace(finding, status=Status.VIOLATED, kind="violation", comparison=verdict)
        status = Status.HELD if verdict.holds else Status.UNDECIDED
        return replace(finding, status=status, kind="", comparison=verdict)
