"""Runs a subject's fits in another process, so that nothing it does can take the gate down."""

import contextlib
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from robustcheck._adapters.answers import Reading
from robustcheck._adapters.calling import COMPONENTS, is_estimator
from robustcheck._arguments import InvalidArgument
from robustcheck._cases.case import Case, Question, arguments, given_sample, keywords
from robustcheck._engine.worker.afresh import Origin
from robustcheck._engine.worker.child import Job, Outcome, Request
from robustcheck._engine.worker.isolation import Isolation
from robustcheck._engine.worker.runner import Runner
from robustcheck._measures.sample import Sample, digest
from robustcheck._subjects.subject import (
    Subject,
    calling_of,
    subject_keywords,
    takes_tensors,
    task_of,
)

_MOST_VERIFIED = 8  # of the fits of one failure


class Worker:
    """Fits one subject, remembering each outcome. The process starts when it is first needed.

    `origin` describes the user's process, if the subject has been sent here from there.
    """

    def __init__(self, subject: Subject, origin: Origin | None = None) -> None:
        self.subject = subject
        self.keywords = subject_keywords(subject)
        self._outcomes: dict[object, Outcome] = {}
        self._verified: set[object] = set()
        self._others: dict[Subject, Worker] = {}
        self._numbers = sorted(self.keywords - {"sample_weight"})
        self._runner = Runner(subject, job_of(subject), np.geterr(), origin)
        self._isolation = Isolation(self._runner)
        weakref.finalize(self, self._runner.close)
        self._on_trial = is_estimator(subject.fit)

    @property
    def stateful(self) -> bool:
        """Whether one fit was seen to change another. Since then, each has had a fresh process."""
        return self._isolation.stateful

    def key(self, case: Case) -> object:
        """Return a value that is equal for two cases just when their fits are the same fit."""
        told = keywords(case) if self._numbers else {}
        numbers = [told[name] for name in self._numbers if name in told]
        rest = case.details if isinstance(case.details, Question) else case.form
        sample = given_sample(case) if case.forgery else case.sample
        return digest(sample), case.seed, rest, *numbers

    def fit(self, case: Case) -> Outcome:
        """Return the outcome of the subject on `case.sample`.

        Raises InvalidArgument if the subject's models are of a kind that we cannot judge.
        """
        if self._on_trial:
            # On the smallest cases a tree is a constant and a nearest-neighbour rule raises.
            trial = self._run(ordinary_case(self.subject))
            if trial.fault == "InvalidParameterError":  # scikit-learn checks them only in `fit`
                raise InvalidArgument(f"{self.subject.name} is set up wrongly: {trial.message}")
            self._on_trial = False
        key = self.key(case)
        if key not in self._outcomes:
            self._keep(key, self._run, case)
        return self._outcomes[key]

    @contextlib.contextmanager
    def in_a_hurry(self) -> Iterator[None]:
        """Within the block, a fit that takes far longer than any so far raises Late."""
        self._runner.hurried = True
        try:
            yield
        finally:
            self._runner.hurried = False

    def verify(self, cases: Iterable[Case]) -> None:
        """Repeat these fits in fresh processes, which may show that the subject is stateful."""
        for case in list(cases)[:_MOST_VERIFIED]:
            key = self.key(case)
            shared = None if key in self._verified else self._outcomes.get(key)
            if shared and self._runner.started:
                self._verified.add(key)
                self._keep(key, self._isolation.verified, self._request(case), shared)

    def known(self, case: Case) -> Any:
        """Return the model on `case` if it has been fitted and gave one, and otherwise None."""
        outcome = self._outcomes.get(self.key(case))
        return outcome and outcome.model

    def beside(self, subject: Subject) -> "Worker":
        """Return a worker for a second subject, which is closed with this one."""
        if subject not in self._others:
            self._others[subject] = type(self)(subject)
        return self._others[subject]

    def close(self) -> None:
        """End the process. A later fit starts another."""
        for other in self._others.values():
            other.close()
        self._runner.close()

    def _keep(self, key: object, run: Callable[..., Outcome], *given: Any) -> None:
        stateful = self.stateful
        outcome = run(*given)
        if self.stateful != stateful:
            self._outcomes.clear()
        self._outcomes[key] = outcome

    def _request(self, case: Case) -> Request:
        data, offered = arguments(case)
        told = {name: value for name, value in offered.items() if name in self.keywords}
        return data, told, case.seed, case.form

    def _run(self, case: Case) -> Outcome:
        outcome = self._isolation.run(self._request(case))
        if outcome.fault == "no oracle":
            raise InvalidArgument(
                f"{self.subject.name} cannot be audited: {outcome.message}. The checks need an "
                f"answer to task={self.subject.task!r}, of the columns as given; if it has one, "
                "pass a function that returns it."
            )
        return outcome


def job_of(subject: Subject) -> Job:
    """Return what the worker needs of `subject`."""
    told = not subject_keywords(subject).isdisjoint(COMPONENTS)
    reading = Reading(subject.intercept, subject.precision, takes_tensors(subject), told)
    return Job(subject.fit, calling_of(subject), reading)


def ordinary_case(subject: Subject) -> Case:
    """Return benign data with a bend in it, which a model that is not linear will follow."""
    domain, rng = subject.domain, np.random.default_rng(0)
    rows = max(domain.min_rows, min(48, domain.max_rows or 48))
    X = rng.normal(size=(rows, max(domain.min_dim, min(2, domain.max_dim or 2))))
    y = 1 + X.sum(axis=1) ** 2 / 4 + np.exp(X[:, 0] / 2) + rng.random(rows) / 2
    labels = {"real": y, "class": np.where(y > np.median(y), 1, -1)}
    task = task_of(subject)
    sample = Sample(X, labels.get(task.labels))
    return Case(task=task, clean=sample, sample=sample)
