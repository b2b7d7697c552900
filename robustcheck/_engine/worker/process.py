"""One worker process, as the gate sees it: it is asked for a fit, and watched until it answers."""

import contextlib
import os
import pickle
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import IO, Any

from robustcheck._engine.worker.channel import Channel
from robustcheck._engine.worker.forking import START_SECONDS, Keeper
from robustcheck._engine.worker.processes import Family, ending
from robustcheck._engine.worker.threads import ONE_THREAD

_TICK_SECONDS = 0.03  # between two looks at the memory
_LONGEST_TICK = 0.25  # in one that took longer, the gate was suspended or the machine stalled
_AFRESH = (
    "import pickle, sys; sys.path[:], *given = pickle.load(sys.stdin.buffer);"
    "from robustcheck._engine.worker.serving import main; main(*given)"
)


class Lost(Exception):
    """The process gave no answer, and has been ended."""

    def __init__(self, fault: str, message: str) -> None:
        super().__init__(message)
        self.fault = fault


class Process:
    """A worker that is forked by `keeper`, or else started afresh. It may hold `memory` GiB."""

    def __init__(self, keeper: Keeper | None, memory: float, imported: list[str]) -> None:
        self.answers = 0
        self.seconds = 0.0  # that the last answer took, imports and suspensions apart
        self.ended = False
        self._memory, self._imported, self._next_look = memory, imported, 0.0
        self._log, self._forked = _new_log(), keeper is not None
        ours, theirs = socket.socketpair()
        self._channel = Channel(ours)
        self._reap: Callable[[], int]
        try:
            with theirs:
                if keeper is None:
                    child = _start_afresh(theirs, self._log)
                    pid, self._reap = child.pid, child.wait
                else:
                    log = self._log.fileno() if self._log else None
                    pid = keeper.start(theirs, log, imported)
                    self._reap = lambda: keeper.reap(pid)
            self._family = Family(pid, forked=self._forked)
        except BaseException:
            self._close_files()
            raise

    def ask(self, request: Any, timeout: float) -> Any:
        """Return the answer, or raise Lost. Modules that the fit imports are noted in `imported`.

        The watch is kept from here, since a thread in the worker would wait for the fit's GIL.
        """
        try:
            self._channel.send(request, START_SECONDS)
            answer = self._wait(timeout)
        except (EOFError, OSError):
            output = self._last_output()
            raise Lost("crash", f"its process died with {ending(self.end())}{output}") from None
        except Lost as lost:
            output = self._last_output()
            self.end()
            raise Lost(lost.fault, f"{lost}{output}") from None
        self.answers += 1
        return answer

    def end(self, *, status: bool = True) -> int | None:
        """Kill the process and all that it started, and return its exit status if that is known.

        Without `status` the keeper is not asked, since it may be in the midst of another answer.
        """
        if self.ended:
            return None
        self.ended = True
        self._family.kill()
        self._close_files()
        if status or not self._forked:
            with contextlib.suppress(EOFError, OSError):
                return self._reap()
        return None

    def _wait(self, timeout: float) -> Any:
        spent = {"fit": 0.0, "import": 0.0}
        doing, last = "fit", time.monotonic()
        while True:
            try:
                message = self._channel.receive(_TICK_SECONDS)
            except TimeoutError:
                message = ...
                if not self._family.alive:  # its children may keep the channel open
                    raise EOFError from None
            now = time.monotonic()
            spent[doing] += min(now - last, _LONGEST_TICK)
            last = now
            if now >= self._next_look:
                self._check_memory()
            if isinstance(message, tuple) and len(message) == 2:
                event, module = message
                doing = "import" if event == "importing" else "fit"
                if event == "imported" and module not in self._imported:
                    self._imported.append(module)
            elif message is not ...:
                self.seconds = spent["fit"]
                return message
            if spent["fit"] >= timeout or spent["import"] >= max(timeout, START_SECONDS):
                raise Lost("hang", "")

    def _check_memory(self) -> None:
        self._next_look = time.monotonic() + _TICK_SECONDS
        self._family.look()
        # Twice, since pages can be counted double while a child starts or ends.
        if all(self._family.holds_over(self._memory) for _ in range(2)):
            raise Lost("crash", f"it took over {self._memory:g} GiB, the subject's memory cap")

    def _last_output(self) -> str:
        if self._log is None:
            return ""
        self._log.seek(max(0, os.fstat(self._log.fileno()).st_size - 2**16))
        text = self._log.read(2**16).decode(errors="replace")
        # Python's own report of a fatal signal goes on to list every frame, ours included.
        lines = text.partition("\nStack (most recent call first)")[0].splitlines()
        last = [line[:200] for line in lines if line.strip()][-3:]
        return f"; its last output was: {' | '.join(last)}" if last else ""

    def _close_files(self) -> None:
        self._channel.close()
        if self._log is not None:
            self._log.close()


def _new_log() -> IO[bytes] | None:
    """Return a file without a name, or None on a disk that is full or read-only."""
    try:
        log = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
    except OSError:
        return None
    if sys.platform != "win32":
        import fcntl

        fcntl.fcntl(log, fcntl.F_SETFL, os.O_APPEND)  # so that it can be emptied under a writer
    return log


def _start_afresh(end: socket.socket, log: IO[bytes] | None) -> "subprocess.Popen[bytes]":
    posix = sys.platform != "win32"
    child = subprocess.Popen(
        [sys.executable, "-P", "-c", _AFRESH],
        stdin=subprocess.PIPE,
        stdout=log or subprocess.DEVNULL,
        stderr=subprocess.STDOUT,
        env=os.environ | ONE_THREAD,
        pass_fds=[end.fileno()] if posix else [],
        start_new_session=posix,
    )
    if sys.platform == "win32":
        address = end.share(child.pid)
    else:
        address = end.fileno()
    assert child.stdin is not None
    with child.stdin:
        pickle.dump((sys.path, address, os.getpid()), child.stdin)
    return child
