"""Runs one stored case against a subject."""

import contextlib
import os
from dataclasses import replace
from types import NoneType

from robustcheck._arguments import InvalidArgument, one_of
from robustcheck._cases.questions import require_askable
from robustcheck._claims.catalog import CHECKS
from robustcheck._claims.check import Terms
from robustcheck._engine.confirm import Confirmer
from robustcheck._engine.findings import Examiner
from robustcheck._engine.results import Result, Verdict
from robustcheck._engine.tally import Tally
from robustcheck._engine.worker.parent import Worker
from robustcheck._formats.counterexample import Counterexample
from robustcheck._formats.declarations import StoredFunction
from robustcheck._subjects.claim import Claim
from robustcheck._subjects.claims.behaviour import Minimizes
from robustcheck._subjects.subject import Subject, require_subject


def _claim(example: Counterexample, subject: Subject) -> Claim | None:
    """Return the stored claim. A file cannot hold an objective, so that comes from the subject."""
    claim = example.claim
    if not (isinstance(claim, Minimizes) and isinstance(claim.objective, StoredFunction)):
        return claim
    declared = [each.objective for each in subject.claims if isinstance(each, Minimizes)]
    named = [each for each in declared if getattr(each, "__name__", "") == claim.objective.name]
    if not declared:
        raise InvalidArgument(
            f"The counterexample is for the objective {claim.objective.name}, which no file can "
            "hold; replay it on a Subject that declares Minimizes, or pass --claim."
        )
    return replace(claim, objective=(named or declared)[0])


def replay(counterexample: Counterexample | str | os.PathLike[str], subject: Subject) -> Result:
    """Fit `subject` on a counterexample, or on one saved in a file, and judge it afresh.

    The claim is the one stored with the counterexample, whatever `subject` declares.
    """
    require_subject("subject", subject)
    example = counterexample
    if not isinstance(example, Counterexample):
        example = Counterexample.load(example)
    check, case = CHECKS[one_of("check", example.check, CHECKS)], example._case
    if case.task != subject.task:
        raise InvalidArgument(
            f"The counterexample is for task={case.task!r}, but {subject.name} has "
            f"task={subject.task!r}; replay it on a subject of its own task."
        )
    require_askable(case, subject)
    terms = Terms(subject, _claim(example, subject))
    fits_check = case.task in check.tasks and isinstance(example.claim, check.claims or NoneType)
    if not fits_check or (check.claims and not check.premise(case, terms)):
        raise InvalidArgument(
            f"The counterexample is damaged: {check.id} takes no such claim or data."
        )
    with contextlib.closing(Worker(subject)) as worker:
        examiner = Examiner(check, terms, worker)
        confirmer, tally = Confirmer(examiner, seed=0), Tally(examiner)
        if not examiner.suits(case):
            note = "the case lies outside the subject's domain"
            return replace(
                tally.result(statistical=False), verdict=Verdict.NOT_APPLICABLE, note=note
            )
        finding = confirmer.replay(example)
    if finding.kind:
        tally.fail(finding, example._found_at)
    else:
        tally.add(finding)
    return tally.result(statistical=confirmer.statistical)
