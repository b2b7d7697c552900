"""Keeps track of the processes of a worker: what they hold, and that they end."""

import contextlib
import os
import signal
import sys
import time
from collections.abc import Collection

import psutil

_TIDYING_SECONDS = 1.0


class Family:
    """A process that leads a group, and its descendants. One seen stays a member when orphaned.

    With `forked`, the memory that the process holds now is its parent's, and does not count.
    """

    def __init__(self, pid: int, *, forked: bool = False) -> None:
        self._head = psutil.Process(pid)
        self._others: set[psutil.Process] = set()
        self._inherited = _resident(self._head) if forked else 0

    @property
    def alive(self) -> bool:
        """Whether the first process still runs."""
        return _runs(self._head)

    def look(self) -> None:
        """Add new descendants, and forget those that have ended."""
        self._others = set(filter(_runs, self._others))
        for pid in _descendants(self._head):
            with contextlib.suppress(psutil.Error):  # any of them may end at any moment
                self._others.add(psutil.Process(pid))

    def holds_over(self, gibibytes: float) -> bool:
        """Return whether the members together have more resident memory than this."""
        left = gibibytes * 2**30 + self._inherited - _resident(self._head)
        # Forked children share most of their pages. Telling those apart is slow, so it comes last.
        return sum(map(_resident, self._others)) > left and sum(map(_own, self._others)) > left

    def wait(self) -> None:
        """Give the first process a moment to end by itself."""
        _wait_for([self._head])

    def kill(self) -> None:
        """Kill the members. The first must not have been reaped, or its id could be another's."""
        self.look()
        if self._head.pid != os.getpid():
            with contextlib.suppress(psutil.Error):
                self._head.kill()
        # The trackers of multiprocessing and joblib ignore this. They remove the files and
        # semaphores of the others, and then end.
        for process in self._others:
            with contextlib.suppress(psutil.Error):
                process.terminate()
        _wait_for(self._others)
        for process in self._others:
            with contextlib.suppress(psutil.Error):
                process.kill()
        if sys.platform != "win32":  # for those that were orphaned before we saw them
            with contextlib.suppress(OSError):
                os.killpg(self._head.pid, signal.SIGKILL)


def ending(status: int | None) -> str:
    """Name the exit status of a process.

    >>> ending(-signal.SIGSEGV), ending(3)
    ('SIGSEGV(-11)', 'EXIT(3)')
    """
    if status is None:
        return "no word"
    names = {-each.value: each.name for each in signal.Signals}
    return f"{names.get(status, 'EXIT')}({status})"


def _wait_for(processes: Collection[psutil.Process]) -> None:
    end = time.monotonic() + _TIDYING_SECONDS
    while any(map(_runs, processes)) and time.monotonic() < end:
        time.sleep(0.005)


def _runs(process: psutil.Process) -> bool:
    try:
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.Error:
        return False


def _resident(process: psutil.Process) -> int:
    try:
        return int(process.memory_info().rss)
    except psutil.Error:
        return 0


def _own(process: psutil.Process) -> int:
    try:
        return int(process.memory_full_info().uss)
    except psutil.Error:  # macOS may not tell, and then all its pages count
        return _resident(process)


def _descendants(process: psutil.Process) -> list[int]:
    # psutil reads every process of the machine. Linux lists the children of each thread.
    if os.path.exists("/proc/thread-self/children"):
        return _listed(process.pid)
    try:
        return [child.pid for child in process.children(recursive=True)]
    except psutil.Error:
        return []


def _listed(pid: int) -> list[int]:
    children: list[int] = []
    with contextlib.suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            with contextlib.suppress(OSError), open(f"/proc/{pid}/task/{thread}/children") as file:
                children += map(int, file.read().split())
    return children + [each for child in children for each in _listed(child)]
