"""Forks workers from a copy of the user's process, so that they hold all that it held.

That copy, the keeper, runs no fit. Each worker therefore starts from the same state, in
milliseconds. The keeper also ends the workers of a gate that was killed.
"""

import contextlib
import gc
import importlib
import itertools
import os
import signal
import socket
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import psutil

from robustcheck._engine.worker import serving, threads
from robustcheck._engine.worker.channel import Channel
from robustcheck._engine.worker.child import Fitter, Job
from robustcheck._engine.worker.processes import Family

START_SECONDS = 300  # importing a large library is no part of a fit's time


def can_fork() -> bool:
    """Return whether a fork can compute. The libraries of macOS do not survive one, nor CUDA."""
    torch = sys.modules.get("torch")
    return sys.platform == "linux" and not (torch and torch.cuda.is_initialized())


def fork(life: Callable[[], object]) -> int:
    """Run `life` in a copy of this process, which never returns, and return the copy's id."""
    threads.release_openmp()
    # A signal must not find the copy with our handlers, which would unwind our stack in it.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
    try:
        with warnings.catch_warnings():
            # Python 3.12 warns that the copy lacks our other threads. `Runner` allows for that.
            warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
            pid = os.fork()
        if pid == 0:
            try:
                os.setsid()  # out of reach of Ctrl-C, and a group that can be killed as one
                _disown()
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)
                life()
                os._exit(0)
            finally:
                os._exit(1)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return pid


def _disown() -> None:
    """Let go of what belongs to the original process."""
    gc.freeze()  # its garbage is not ours to finalise, and to scan it would copy its pages
    signal.set_wakeup_fd(-1)
    for number in (signal.SIGTERM, signal.SIGALRM, signal.SIGCHLD):
        signal.signal(number, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if multiprocessing := sys.modules.get("multiprocessing"):
        multiprocessing.current_process().daemon = False  # or a fit could start no pool
    for name in ("loky", "joblib.externals.loky"):
        if reusable := sys.modules.get(f"{name}.reusable_executor"):
            vars(reusable).update(_disowned=vars(reusable).get("_executor"), _executor=None)


class Keeper:
    """The gate's handle on a keeper. Its methods raise EOFError or OSError if that has died."""

    def __init__(self, job: Job, prepare: Callable[[], object]) -> None:
        ours, theirs = socket.socketpair()
        parent = os.getpid()

        def life() -> None:
            ours.close()
            serving.silence(None)
            threads.keep_to_one_thread()
            prepare()
            _keep(Fitter(job), Channel(theirs), parent)

        with theirs:
            self._pid = fork(life)
        self._channel = Channel(ours)
        # BLAS and OpenMP have just ended their threads, so any others are the user's.
        self.lost_threads = psutil.Process().num_threads() > 1

    def start(self, end: socket.socket, log: int | None, modules: Sequence[str]) -> int:
        """Import `modules`, fork a worker that serves on `end`, and return its id."""
        files = [end.fileno()] if log is None else [end.fileno(), log]
        return int(self._ask(files, list(modules)))

    def reap(self, pid: int) -> int:
        """Return the exit status of a worker that has been killed."""
        return int(self._ask([], pid))

    def close(self) -> None:
        """End the keeper and its workers."""
        # It reaps its workers first, or they would be left to init, which a container may lack.
        with contextlib.suppress(OSError, EOFError):
            self._channel.socket.shutdown(socket.SHUT_WR)
            while True:
                self._channel.receive(2)
        self._channel.close()
        with contextlib.suppress(OSError, psutil.Error):
            Family(self._pid).kill()
            os.waitpid(self._pid, 0)

    def _ask(self, files: list[int], message: object) -> Any:
        socket.send_fds(self._channel.socket, [b"."], files)
        self._channel.send(message)
        return self._channel.receive(START_SECONDS)


def _keep(fitter: Fitter, channel: Channel, parent: int) -> None:
    logs: dict[int, list[int]] = {}  # by worker
    try:
        # Other copies of the gate hold its end of the channel, so its death may not close that.
        while os.getppid() == parent:
            channel.socket.settimeout(serving.WATCH_SECONDS)
            try:
                _, files, _, _ = socket.recv_fds(channel.socket, 1, 2)
            except TimeoutError:
                for log in itertools.chain(*logs.values()):
                    serving.trim(log)
                continue
            message = channel.receive(START_SECONDS)
            if files:
                pid = _start(fitter, channel, message, *files)
                logs[pid] = files[1:]
                channel.send(pid)
            else:
                status = os.waitstatus_to_exitcode(os.waitpid(message, 0)[1])
                for descriptor in logs.pop(message):
                    os.close(descriptor)
                channel.send(status)
    finally:
        for pid in logs:
            Family(pid).kill()
            os.waitpid(pid, 0)


def _start(
    fitter: Fitter, own: Channel, modules: list[str], end: int, log: int | None = None
) -> int:
    for name in modules:
        with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
            importlib.import_module(name)

    def life() -> None:
        own.close()
        serving.silence(log)
        os.set_inheritable(end, False)
        channel = Channel(socket.socket(fileno=end))
        channel.socket.settimeout(None)
        serving.serve(fitter, channel)
        Family(os.getpid()).kill()

    pid = fork(life)
    os.close(end)
    return pid
