"""Runs a subject's fits in another process, so that nothing it does can take the gate down."""

import concurrent.futures
import os
import re
import sys
import tempfile
import weakref
from pathlib import Path
from typing import Any

import cloudpickle
import loky

from robustcheck._arguments import InvalidArgument
from robustcheck._cases.case import Case, keywords
from robustcheck._engine import inside
from robustcheck._engine.inside import Outcome
from robustcheck._measures.sample import digest
from robustcheck._subjects.adapters import named_keywords
from robustcheck._subjects.subject import Subject

_START_SECONDS = 300  # importing a large library is no part of a fit's time
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Worker:
    """Fits one subject, remembering each outcome. The process starts when it is first needed."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.keywords = named_keywords(subject.fit, subject.task)
        self._outcomes: dict[object, Outcome] = {}
        self._unimportable: list[str] = []
        self._pool: Any = None

    def key(self, case: Case) -> object:
        """Return a value that is equal for two cases just when their fits are the same fit."""
        told = keywords(case)
        numbers = [told[name] for name in sorted(self.keywords - {"sample_weight"})]
        return digest(case.sample), case.seed, case.details.get("form"), *numbers

    def fit(self, case: Case) -> Outcome:
        """Return the outcome of the subject on `case.sample`."""
        key = self.key(case)
        if key not in self._outcomes:
            self._outcomes[key] = self._run(case)
        return self._outcomes[key]

    def close(self) -> None:
        """End the process. A later fit starts another."""
        if self._pool is not None:
            self._pool = None
            self._stop()

    def _run(self, case: Case) -> Outcome:
        if self._pool is None:
            self._start()
        sample, timeout = case.sample, self.subject.timeout
        data = (sample.X,) if sample.y is None else (sample.X, sample.y)
        told = {name: value for name, value in keywords(case).items() if name in self.keywords}
        try:
            future = self._pool.submit(
                inside.run, data, told, case.seed, case.details.get("form", "")
            )
            return future.result(timeout)
        except concurrent.futures.TimeoutError:
            fault, message = "hang", f"it gave no answer in {timeout:g} s, the subject's timeout"
        except concurrent.futures.BrokenExecutor as error:
            codes = re.search(r"exit codes of the workers are \{(.*?)\}", str(error))
            fault, message = "crash", f"its process died with {codes[1] if codes else 'no word'}"
        message += self._last_output()
        self.close()
        return Outcome(None, fault, message)

    def _last_output(self) -> str:
        with self._log.open("rb") as file:
            file.seek(max(0, self._log.stat().st_size - 4000))
            text = file.read(4000).decode(errors="replace")
        # Python's own report of a fatal signal goes on to list every thread, ours included.
        lines = text.partition("\nThread 0x")[0].partition("\nCurrent thread 0x")[0].splitlines()
        last = [line[:200] for line in lines if line.strip()][-3:]
        return f"; its last output was: {' | '.join(last)}" if last else ""

    def _start(self) -> None:
        payload = self._payload()
        descriptor, log = tempfile.mkstemp(prefix="robustcheck-", suffix=".log")
        os.close(descriptor)
        self._log = Path(log)
        self._pool = loky.ProcessPoolExecutor(
            1, initializer=inside.start, initargs=(payload, log, os.getpid()), env=_ONE_THREAD
        )
        self._stop = weakref.finalize(self, _stop, self._pool, self._log)
        try:
            error = self._pool.submit(inside.load_error).result(_START_SECONDS)
        except (concurrent.futures.TimeoutError, concurrent.futures.BrokenExecutor):
            error = (None, f"the process died or stalled{self._last_output()}")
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
        registered = cloudpickle.list_registry_pickle_by_value()
        modules = [sys.modules[name] for name in self._unimportable if name not in registered]
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            payload: bytes = cloudpickle.dumps((subject.fit, subject.task, subject.intercept))
        except Exception as error:
            raise InvalidArgument(
                f"{subject.name} cannot be sent to a worker process ({error}); define it at the "
                "top level of a module, and open files, locks and connections inside it."
            ) from None
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)
        return payload


def _stop(pool: Any, log: Path) -> None:
    pool.shutdown(kill_workers=True)
    log.unlink(missing_ok=True)
