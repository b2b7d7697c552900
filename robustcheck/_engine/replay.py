"""Runs one stored case against a subject."""

import contextlib
import os
from dataclasses import replace
from typing import Any

from robustcheck._cases.far import holding
from robustcheck._cases.own_data import EARLIER, FAMILY
from robustcheck._claims.catalog import stored_job
from robustcheck._engine.confirm import Confirmer
from robustcheck._engine.discretion import undisturbed, withholding
from robustcheck._engine.findings import Examiner
from robustcheck._engine.results import Result, Verdict
from robustcheck._engine.tally import Tally
from robustcheck._engine.worker.parent import Worker
from robustcheck._formats.counterexample import Counterexample
from robustcheck._subjects.domain import at_any_scale
from robustcheck._subjects.subject import Subject, require_subject


def subject_of(example: Counterexample, found: Any, name: str, **changes: Any) -> Subject:
    """Return a Subject with `changes`, or else the one that a bare estimator was in `example`."""
    if isinstance(found, Subject):
        return replace(found, **changes) if changes else found
    case, claim = example._case, example.claim
    stored = {
        **example._settings,
        "claims": [claim] if claim and claim._calling(case.task) else [],
        "domain": holding(case),
    }
    return Subject(found, task=case.task.name, name=name, **stored | changes)


def replay(counterexample: Counterexample | str | os.PathLike[str], subject: Subject) -> Result:
    """Fit `subject` on a counterexample, or on one saved in a file, and judge it afresh.

    The claim is the one stored with the counterexample, whatever `subject` declares.
    """
    require_subject("subject", subject)
    example = counterexample
    if not isinstance(example, Counterexample):
        example = Counterexample.load(example)
    case = example._case
    if case.family in (FAMILY, EARLIER):  # the user's own data is ordinary, whatever its scale
        subject = replace(subject, domain=at_any_scale(subject.domain))
    check, context = stored_job(example.check, example.claim, case, subject)
    with (
        contextlib.closing(Worker(subject)) as worker,
        undisturbed(),
        withholding(example._private),
    ):
        examiner = Examiner(check, context, worker)
        confirmer, tally = Confirmer(examiner, seed=0), Tally(examiner, private=example._private)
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
