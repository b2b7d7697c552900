"""Runs the searches of one audit side by side: in forks of this process, or through joblib."""

import contextlib
import ctypes
import multiprocessing
import os
import selectors
import signal
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from robustcheck._claims.check import Check, Context
from robustcheck._engine.options import Options
from robustcheck._engine.results import Result
from robustcheck._engine.search import search
from robustcheck._engine.worker import forking, serving
from robustcheck._engine.worker.afresh import Origin
from robustcheck._engine.worker.channel import Channel
from robustcheck._engine.worker.parent import Worker
from robustcheck._engine.worker.processes import Family
from robustcheck._registry import additions, adopt
from robustcheck._subjects.claim import CHECKS

Job = tuple[Check, Context, Options]
# The seconds that a search may take, and the end of the run. Machines share only the wall clock.
_Limits = tuple[float, float] | None

_PR_SET_PDEATHSIG = 1


def spread(
    work: Sequence[Job], shares: Sequence[float], end: float | None, jobs: int
) -> Iterator[tuple[int, Result]]:
    """Yield the index and result of each job as it ends. Its claim may be a copy, or None."""
    import joblib

    processes = joblib.effective_n_jobs(jobs)
    left = None if end is None else end - time.monotonic()
    limits: list[_Limits] = [
        None if left is None else (left * processes * share / sum(shares), time.time() + left)
        for share in shares
    ]
    backend, _ = joblib.parallel.get_active_backend()
    if forking.can_fork() and isinstance(backend, joblib.parallel.LokyBackend):
        return _in_forks(work, limits, processes)
    origin, gate = Origin.of(work[0][1].subject.fit), os.getpid()
    tasks = [
        joblib.delayed(_elsewhere)(index, check.id, *rest, limits[index], additions(), origin, gate)
        for index, (check, *rest) in enumerate(work)
    ]
    return iter(joblib.Parallel(jobs, return_as="generator_unordered", batch_size=1)(tasks))


def _search(job: Job, worker: Worker, limits: _Limits) -> Result:
    check, context, options = job
    deadline = last_call = None
    if limits is not None:
        last_call = time.monotonic() + limits[1] - time.time()
        deadline = min(last_call, time.monotonic() + limits[0])
    result = search(check, context, worker, options, deadline=deadline, last_call=last_call)
    return replace(result, claim=None)


def _in_forks(
    work: Sequence[Job], limits: Sequence[_Limits], processes: int
) -> Iterator[tuple[int, Result]]:
    def serve(channel: Channel) -> None:
        with contextlib.closing(Worker(work[0][1].subject)) as worker:
            while (index := channel.receive()) is not None:
                try:
                    channel.send((index, _search(work[index], worker, limits[index])))
                except Exception as error:
                    channel.send((index, error))

    waiting = iter(range(len(work)))
    with contextlib.ExitStack() as stack, selectors.DefaultSelector() as selector:
        for _ in range(min(processes, len(work))):
            channel = stack.enter_context(_searcher(serve))
            selector.register(channel.socket, selectors.EVENT_READ, channel)
            channel.send(next(waiting))
        while selector.get_map():
            for key, _ in selector.select():
                try:
                    index, result = key.data.receive()
                except EOFError:
                    raise RuntimeError("A process of the audit was killed; run it again.") from None
                if isinstance(result, Exception):
                    raise result
                key.data.send(following := next(waiting, None))
                if following is None:
                    selector.unregister(key.fileobj)
                yield index, result


@contextlib.contextmanager
def _searcher(serve: Callable[[Channel], None]) -> Iterator[Channel]:
    ours, theirs = socket.socketpair()
    gate = os.getpid()

    def life() -> None:
        ours.close()
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() == gate:
            serving.silence(None)
            serve(Channel(theirs))

    with ours:
        with theirs:
            pid = forking.fork(life)
        try:
            yield Channel(ours)
        finally:
            family = Family(pid)
            os.kill(pid, signal.SIGINT)  # so that it ends and reaps its own workers
            family.wait()
            family.kill()
            os.waitpid(pid, 0)


def _elsewhere(
    index: int,
    check: str,
    context: Context,
    options: Options,
    limits: _Limits,
    added: Any,
    origin: Origin,
    gate: int,
) -> tuple[int, Result]:
    adopt(added)
    # Dask's workers are daemons, which may not have children. Ours ends when its parent does.
    multiprocessing.current_process().daemon = False
    if os.getppid() == gate and "loky" in type(multiprocessing.current_process()).__module__:
        serving.exit_with(gate)  # loky's would wait for more work
    with contextlib.closing(Worker(context.subject, origin)) as worker:
        return index, _search((CHECKS[check], context, options), worker, limits)
