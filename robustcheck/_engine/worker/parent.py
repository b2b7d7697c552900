"""Runs a subject's fits in another process, so that nothing it does can take the gate down."""

import concurrent.futures
import os
import re
import sys
import tempfile
import time
import weakref
from pathlib import Path
from typing import Any

import cloudpickle
import loky
import numpy as np
from loky.backend.context import LokyContext

from robustcheck._adapters.answers import Reading
from robustcheck._adapters.calling import is_estimator
from robustcheck._arguments import InvalidArgument
from robustcheck._cases.case import Case, Question, arguments, keywords
from robustcheck._engine.worker import child
from robustcheck._engine.worker.child import Job, Outcome
from robustcheck._engine.worker.processes import Family
from robustcheck._measures.sample import Sample, digest
from robustcheck._subjects.subject import (
    Subject,
    calling_of,
    subject_keywords,
    takes_tensors,
    task_of,
)

_START_SECONDS = 300  # importing a large library is no part of a fit's time
_WATCH_SECONDS = 0.03  # between two looks at the memory
_SEARCH_SECONDS = 0.2  # between two searches for child processes
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Worker:
    """Fits one subject, remembering each outcome. The process starts when it is first needed."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.keywords = subject_keywords(subject)
        self._outcomes: dict[object, Outcome] = {}
        self._others: dict[Subject, Worker] = {}
        self._unimportable: list[str] = []
        self._pool: Any = None
        self._on_trial = is_estimator(subject.fit)
        self._next_look = self._next_search = 0.0

    def key(self, case: Case) -> object:
        """Return a value that is equal for two cases just when their fits are the same fit."""
        told = keywords(case)
        numbers = [told[name] for name in sorted(self.keywords & told.keys() - {"sample_weight"})]
        rest = case.details if isinstance(case.details, Question) else case.form
        return digest(case.sample), case.seed, rest, *numbers

    def fit(self, case: Case) -> Outcome:
        """Return the outcome of the subject on `case.sample`.

        Raises InvalidArgument if the subject's models are of a kind that we cannot judge.
        """
        if self._on_trial:
            # On the smallest cases a tree is a constant and a nearest-neighbour rule raises.
            trial = self._run(_ordinary_case(self.subject))
            if trial.fault == "InvalidParameterError":  # scikit-learn checks them only in `fit`
                raise InvalidArgument(f"{self.subject.name} is set up wrongly: {trial.message}")
            self._on_trial = False
        key = self.key(case)
        if key not in self._outcomes:
            self._outcomes[key] = self._run(case)
        return self._outcomes[key]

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
        if self._pool is not None:
            self._pool = None
            self._stop()

    def _run(self, case: Case) -> Outcome:
        if self._pool is None:
            self._start()
        data, offered = arguments(case)
        told = {name: value for name, value in offered.items() if name in self.keywords}
        try:
            future = self._pool.submit(child.run, data, told, case.seed, case.form)
            outcome = self._watch(future)
        except concurrent.futures.TimeoutError:
            seconds = self.subject.timeout
            fault, message = "hang", f"it gave no answer in {seconds:g} s, the subject's timeout"
        except MemoryError:
            cap = self.subject.memory
            fault, message = "crash", f"it took over {cap:g} GiB, the subject's memory cap"
        except concurrent.futures.BrokenExecutor as error:
            codes = re.search(r"exit codes of the workers are \{(.*?)\}", str(error))
            fault, message = "crash", f"its process died with {codes[1] if codes else 'no word'}"
        else:
            if outcome.fault == "no oracle":
                raise InvalidArgument(
                    f"{self.subject.name} cannot be audited: {outcome.message}. The checks need a "
                    "location, a covariance or a linear model of the columns as given; if it has "
                    "one, pass a function that returns it."
                )
            return outcome
        message += self._last_output()
        self.close()
        return Outcome(None, fault, message)

    def _watch(self, future: Any) -> Outcome:
        """Wait for a fit, and raise TimeoutError or MemoryError once it is past a limit.

        The watch is kept from here, since a thread in the worker would wait for the fit's GIL.
        """
        deadline = time.monotonic() + self.subject.timeout
        while True:
            done = concurrent.futures.wait([future], _WATCH_SECONDS).done
            if time.monotonic() >= self._next_look and self._over_the_cap():
                raise MemoryError
            if done or time.monotonic() >= deadline:
                return future.result(0)

    def _over_the_cap(self) -> bool:
        self._next_look = time.monotonic() + _WATCH_SECONDS
        # loky replaces a process that has grown, so its id cannot be asked for once and kept.
        # Finding children reads every process of the machine, so it is done less often.
        search = time.monotonic() >= self._next_search
        if search:
            self._next_search = time.monotonic() + _SEARCH_SECONDS
        self._family.look(list(self._pool._processes), descendants=search)
        # Twice, since pages can be counted double while a child starts or ends.
        return all(self._family.holds_over(self.subject.memory) for _ in range(2))

    def _last_output(self) -> str:
        if self._log is None:
            return ""
        with self._log.open("rb") as file:
            file.seek(max(0, self._log.stat().st_size - 4000))
            text = file.read(4000).decode(errors="replace")
        # Python's own report of a fatal signal goes on to list every thread, ours included.
        lines = text.partition("\nThread 0x")[0].partition("\nCurrent thread 0x")[0].splitlines()
        last = [line[:200] for line in lines if line.strip()][-3:]
        return f"; its last output was: {' | '.join(last)}" if last else ""

    def _start(self) -> None:
        payload = self._payload()
        self._log = _new_log()
        self._pool = loky.ProcessPoolExecutor(
            1,
            # By name we could get the copy of loky inside joblib, which registers the same name.
            context=LokyContext(),
            initializer=child.start,
            initargs=(payload, self._log and str(self._log), os.getpid()),
            env=_ONE_THREAD,
        )
        self._family = Family()
        self._stop = weakref.finalize(self, _stop, self._pool, self._family, self._log)
        try:
            error = self._pool.submit(child.load_error).result(_START_SECONDS)
        except (concurrent.futures.TimeoutError, concurrent.futures.BrokenExecutor):
            error = (None, f"the process died or stalled{self._last_output()}")
        if error is None and self._over_the_cap():
            error = (None, f"that alone takes over memory={self.subject.memory:g} GiB; raise it.")
        if error is None:
            return
        self.close()
        missing, message = error
        if missing not in sys.modules or missing in self._unimportable:
            raise InvalidArgument(f"{self.subject.name} does not load in a new process: {message}")
        # Test runners load modules that no import statement can find. Those travel by value.
        self._unimportable.append(missing)
        self._start()

    def _payload(self) -> bytes:
        subject = self.subject
        job = job_of(subject)
        registered = cloudpickle.list_registry_pickle_by_value()
        modules = [sys.modules[name] for name in self._unimportable if name not in registered]
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            payload: bytes = cloudpickle.dumps(job)
        except Exception as error:
            raise InvalidArgument(
                f"{subject.name} cannot be sent to a worker process ({error}); define it at the "
                "top level of a module, and open files, locks and connections inside it."
            ) from None
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)
        return payload


def job_of(subject: Subject) -> Job:
    """Return what the worker needs of `subject`."""
    reading = Reading(subject.intercept, subject.precision, takes_tensors(subject))
    return Job(subject.fit, calling_of(subject), reading)


def _ordinary_case(subject: Subject) -> Case:
    """Return benign data with a bend in it, which a model that is not linear will follow."""
    domain, rng = subject.domain, np.random.default_rng(0)
    rows = max(domain.min_rows, min(48, domain.max_rows or 48))
    X = rng.normal(size=(rows, max(domain.min_dim, min(2, domain.max_dim or 2))))
    y = 1 + X.sum(axis=1) ** 2 / 4 + np.exp(X[:, 0] / 2) + rng.random(rows) / 2
    labels = {"real": y, "class": np.where(y > np.median(y), 1, -1)}
    task = task_of(subject)
    sample = Sample(X, labels.get(task.labels))
    return Case(task=task, clean=sample, sample=sample)


def _new_log() -> Path | None:
    """Return a file for the estimator's output, or None on a disk that is full or read-only."""
    try:
        descriptor, name = tempfile.mkstemp(prefix="robustcheck-", suffix=".log")
    except OSError:
        return None
    os.close(descriptor)
    return Path(name)


def _stop(pool: Any, family: Family, log: Path | None) -> None:
    pool.shutdown(kill_workers=True)
    family.kill()  # those that a crash orphaned
    if log is not None:
        log.unlink(missing_ok=True)
