"""Keeps track of the processes of a worker, in the same way on Linux, macOS and Windows."""

import contextlib
from collections.abc import Iterable

import psutil


class Family:
    """Some processes and their descendants. One that was seen stays a member when orphaned."""

    def __init__(self) -> None:
        self._members: set[psutil.Process] = set()

    def look(self, pids: Iterable[int], *, descendants: bool = True) -> None:
        """Add these processes and their descendants, and forget those that have ended."""
        self._members = {process for process in self._members if process.is_running()}
        for pid in pids:
            with contextlib.suppress(psutil.Error):  # any of them may end at any moment
                root = psutil.Process(pid)
                self._members.update(
                    [root, *(root.children(recursive=True) if descendants else ())]
                )

    def holds_over(self, gibibytes: float) -> bool:
        """Return whether the members together have more resident memory than this."""
        resident, limit = {}, gibibytes * 2**30
        for process in self._members:
            with contextlib.suppress(psutil.Error):
                resident[process] = process.memory_info().rss
        if sum(resident.values()) <= limit:
            return False
        # Forked children share most of their pages. Telling those apart is slow, so it comes last.
        for process in sorted(resident, key=resident.__getitem__)[:-1]:
            try:
                resident[process] = process.memory_full_info().uss
            except psutil.NoSuchProcess:
                resident[process] = 0
            except psutil.AccessDenied:  # macOS may not tell, and then all its pages count
                pass
        return bool(sum(resident.values()) > limit)

    def kill(self, *, sparing: int | None = None) -> None:
        """Kill the members. psutil makes sure that an id has not passed to another process."""
        for process in self._members:
            with contextlib.suppress(psutil.Error):
                if process.pid != sparing:
                    process.kill()
