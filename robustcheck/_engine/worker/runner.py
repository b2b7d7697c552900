"""Starts the processes of one subject, and tells a hang from a slow start or a stall."""

import os
import sys
from typing import Any

import numpy as np

from robustcheck._arguments import InvalidArgument
from robustcheck._engine.worker import forking
from robustcheck._engine.worker.afresh import Origin, pack
from robustcheck._engine.worker.child import Job, Outcome, Request
from robustcheck._engine.worker.forking import START_SECONDS, Keeper
from robustcheck._engine.worker.process import Lost, Process
from robustcheck._engine.worker.reach import reachable
from robustcheck._subjects.subject import Subject

_LEAST_MEMORY = 2**-5  # GiB, which Python and NumPy take
_LEAST_PATIENCE = 0.25  # seconds


class Late(Exception):
    """A fit that was run in a hurry took far longer than any other, and was given up."""


class Runner:
    """Runs fits in one process that they share, or each in a fresh one.

    With an `origin`, the subject has come from another process, and must be as it was there.
    """

    def __init__(self, subject: Subject, job: Job, errors: Any, origin: Origin | None) -> None:
        self._subject, self._job, self._numpy_errors, self._origin = subject, job, errors, origin
        self.forks = forking.can_fork()
        self.started = False
        self.hurried = False  # whether to raise Late, and not to wait until a hang is certain
        self._owner = os.getpid()
        self._keeper: Keeper | None = None
        self._processes: dict[bool, Process] = {}  # by whether it is for one fit only
        self._imported: list[str] = []  # by fits, and so worth having before the next fork
        self._by_value: list[str] = []
        self._warm_up: float | None = None  # the seconds that the very first fit took
        self._slowest: float | None = None  # of the fits that were answered

    @property
    def used(self) -> bool:
        """Whether the next fit in the shared process would come after another."""
        shared = self._processes.get(False)
        return shared is not None and not shared.ended and shared.answers > 0

    def run(self, request: Request, *, fresh: bool = False) -> Outcome:
        """Return the outcome of a fit. It is a hang only if a second try hangs too."""
        self.started = True
        try:
            outcome = self._try(request, fresh)
            if outcome.fault == "hang":
                outcome = self._try(request, fresh)
            if outcome.fault == "hang" and self._keeper and self._keeper.lost_threads:
                outcome = self._try_afresh(request, fresh) or outcome
            if fresh and True in self._processes:
                self._processes.pop(True).end()
        except Late:
            raise
        except BaseException:
            # Ctrl-C or pytest-timeout cut it off. Its late answer must not pass for the next one.
            self.close()
            raise
        return outcome

    def keeps_state(self) -> bool:
        """Return whether the fits in the shared process have changed anything that they reach."""
        try:
            return self.used and bool(self._processes[False].ask(None, self._subject.timeout))
        except Lost:
            return False
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """End every process. A later fit starts others."""
        if os.getpid() != self._owner:  # this is a copy of the runner, in a fork
            return
        while self._processes:
            self._processes.popitem()[1].end(status=False)
        if self._keeper is not None:
            keeper, self._keeper = self._keeper, None
            keeper.close()

    def _try(self, request: Request, fresh: bool) -> Outcome:
        timeout = self._subject.timeout
        if self.hurried and self._slowest is not None:
            timeout = min(timeout, _LEAST_PATIENCE + 4 * self._slowest)
        process = self._processes.get(fresh)
        if process is None or process.ended:
            process = self._start(fresh)
        # The first fit of a process may start a program, or compile. If it answers late, it is
        # timed again now that the process is ready.
        spare = 2 * (timeout if self._warm_up is None else self._warm_up)
        try:
            outcome: Outcome = process.ask(request, timeout + (0 if process.answers else spare))
            self._slowest = max(self._slowest or 0.0, process.seconds)
            if self._warm_up is None:
                self._warm_up = process.seconds
            if process.answers == 1 and process.seconds > timeout:
                process.ask(request, timeout)
        except Lost as lost:
            if lost.fault != "hang":
                return Outcome(None, lost.fault, str(lost))
            self._warm_up = self._warm_up or 0.0
            if self.hurried:
                raise Late from None
            message = f"it gave no answer in {timeout:g} s, the subject's timeout, in two tries"
            return Outcome(None, "hang", f"{message}{lost}")
        return outcome

    def _try_afresh(self, request: Request, fresh: bool) -> Outcome | None:
        """A fork has none of the user's other threads, and the fit may have waited for one."""
        self.forks = False
        try:
            outcome = self._try(request, fresh)
        except InvalidArgument as error:
            self.forks = True
            if not self._has_pool():
                return None
            raise InvalidArgument(
                f"{error} A forked process will not do, since it cannot use a pool that was "
                "started before the audit; start the pool inside the fit."
            ) from None
        self.forks = outcome.fault == "hang"
        return None if self.forks else outcome

    def _has_pool(self) -> bool:
        homes = (type(each).__module__ for each in reachable(self._job.fit).values())
        return any(home.startswith(("concurrent.futures", "multiprocessing")) for home in homes)

    def _start(self, fresh: bool) -> Process:
        subject = self._subject
        if subject.memory < _LEAST_MEMORY:
            raise InvalidArgument(
                f"{subject.name} cannot run in memory={subject.memory:g} GiB, which is less than "
                "Python alone takes; raise it."
            )
        if not self.forks:
            return self._start_afresh(fresh)
        if self._origin and not self._keeper:
            self._refuse_differences(self._origin.differences(self._job.fit))
        for last_try in (False, True):  # something may have killed the keeper
            self._keeper = self._keeper or Keeper(self._job, self._prepare)
            try:
                self._processes[fresh] = Process(self._keeper, subject.memory, self._imported)
                break
            except (EOFError, OSError) as error:
                self.close()
                self._imported.clear()
                if last_try:
                    raise InvalidArgument(
                        f"No worker process starts for {subject.name}: {error!r}"
                    ) from None
        return self._processes[fresh]

    def _prepare(self) -> None:
        np.seterr(**self._numpy_errors)
        if self._origin:
            self._origin.adopt()

    def _refuse_differences(self, paths: list[str]) -> None:
        if paths:
            raise InvalidArgument(
                f"{self._subject.name} cannot be tested as it is here: its worker imports "
                f"everything afresh, which gives another {', '.join(paths[:3])}. Make that setting "
                "on import or inside the fit, or run on Linux without a joblib backend."
            )

    def _start_afresh(self, fresh: bool) -> Process:
        name = self._subject.name
        try:
            payload = pack(self._job, self._by_value)
        except Exception as error:
            raise InvalidArgument(
                f"{name} cannot be sent to a worker process ({error}); define it at the "
                "top level of a module, and open files, locks and connections inside it."
            ) from None
        origin = self._origin or Origin.of(self._job.fit, self._numpy_errors)
        process = self._processes[fresh] = Process(None, self._subject.memory, [])
        try:
            refusal = process.ask((payload, origin), START_SECONDS)
        except Lost as lost:
            refusal = None, str(lost) or "it stalled", []
        if refusal is None:
            process.answers = 0
            return process
        process.end()
        missing, message, differing = refusal
        self._refuse_differences(differing)
        if missing not in sys.modules or missing in self._by_value:
            raise InvalidArgument(f"{name} does not load in a new process: {message}")
        # Test runners load modules that no import statement can find. Those travel by value.
        self._by_value.append(missing)
        return self._start_afresh(fresh)
