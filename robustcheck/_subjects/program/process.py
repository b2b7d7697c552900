"""A child process that trades a line for a line, and is trusted with nothing else.

Each pipe has a thread that owns and closes it. Windows cannot poll pipes, and a program may block
any one of them while it fills another.
"""

import contextlib
import os
import queue
import re
import shutil
import subprocess
import sys
import threading
from collections.abc import Sequence

import psutil

from robustcheck._subjects.program.protocol import ProgramCrash, ProtocolError, one_line

MAX_STDERR = 2**24  # bytes in one fit
_POLL_SECONDS = 0.02
_GRACE_SECONDS = 1.0  # for a process that is ending to finish, and for its pipes to empty

_END_OF_FIT = b"\0"
# As R, Python and Node.js write them. R's message follows the call, often on the next line.
_WARNING = re.compile(r"warning(?: in .*? :| message:|:)\s*(.+)", re.IGNORECASE)

# Kills its process group once its input closes, which happens however this process ends. It forks
# to stop being our descendant, or it would be killed together with a worker that timed out.
_GUARD = "import os\nif not os.fork(): os.read(0, 1); os.killpg(0, 9)"


class Child:
    """A running program. Raises OSError if it cannot be started."""

    def __init__(self, command: Sequence[str], cwd: str) -> None:
        executable = _find(command[0], cwd)
        self._guard = None if sys.platform == "win32" else _start_guard()
        self._stderr, self._stderr_input = os.pipe()
        try:
            self._process = psutil.Popen(
                [executable, *command[1:]],
                cwd=cwd,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._stderr_input,
                process_group=self._guard and self._guard.pid,
            )
        except BaseException:
            self._kill_group()
            os.close(self._stderr)
            os.close(self._stderr_input)
            raise
        self._requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._limits: queue.SimpleQueue[int | None] = queue.SimpleQueue()
        self._held: queue.SimpleQueue[bytes] = queue.SimpleQueue()  # until stderr has caught up
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._tail, self._stderr_bytes = b"", 0
        self._threads = [
            threading.Thread(target=pump, daemon=True)
            for pump in (self._feed, self._listen, self._drain)
        ]
        for thread in self._threads:
            thread.start()

    def ask(self, request: bytes, limit: int) -> bytes:
        """Send a line and return the next one, of at most `limit` bytes. The caller keeps time."""
        if self._process.poll() is None and self._stderr_bytes <= MAX_STDERR:
            self._tail, self._stderr_bytes = b"", 0
        self._requests.put(request)
        self._limits.put(limit + 1)
        line = None
        while line is None:
            # Its own children may keep the pipe open after it has ended.
            ended = self._process.poll() is not None
            if ended:
                self._kill_group()
            try:
                line = self._lines.get(timeout=_GRACE_SECONDS if ended else _POLL_SECONDS)
            except queue.Empty:
                line = b"" if ended else None
            if self._stderr_bytes > MAX_STDERR:
                raise ProtocolError(f"the program wrote over {MAX_STDERR:,} bytes to stderr")
        if len(line) > limit:
            raise ProtocolError(f"the answer is longer than {limit:,} bytes")
        if not line.endswith(b"\n"):
            raise ProgramCrash(f"the program {self._ending()} without a whole line of answer")
        return line

    def stop(self) -> None:
        """Kill the program and whatever it started."""
        family = [self._process]
        with contextlib.suppress(psutil.Error):
            family += self._process.children(recursive=True)
        for process in family:
            with contextlib.suppress(psutil.Error):
                process.kill()
        self._kill_group()
        self._process.wait()
        self._requests.put(None)
        self._limits.put(None)
        for thread in self._threads:
            thread.join(_GRACE_SECONDS)

    def warnings(self) -> list[str]:
        """Return the warnings that the last fit wrote to stderr."""
        found = _WARNING.findall(self._tail.decode(errors="replace"))
        return list(dict.fromkeys(map(one_line, found)))

    def last_words(self) -> str:
        """Return the last lines on stderr, as a clause to add to a message."""
        lines = filter(None, map(one_line, self._tail.decode(errors="replace").splitlines()))
        # Node.js and Java print the stack after the message, which it would crowd out.
        last = " | ".join([line for line in lines if not line.startswith("at ")][-6:])
        return f"; its last error lines were: {last}" if last else ""

    def _ending(self) -> str:
        with contextlib.suppress(psutil.TimeoutExpired):
            status = int(self._process.wait(_GRACE_SECONDS))
            return f"died of signal {-status}" if status < 0 else f"exited with status {status}"
        return "closed its stdout"

    def _kill_group(self) -> None:
        if self._guard is not None and self._guard.stdin is not None:
            self._guard.stdin.close()

    def _feed(self) -> None:
        # A broken pipe means that the program ended, which `ask` reports.
        with contextlib.suppress(OSError), self._process.stdin as pipe:
            for request in iter(self._requests.get, None):
                pipe.write(request)
                pipe.flush()

    def _listen(self) -> None:
        with self._process.stdout as pipe, open(self._stderr_input, "wb", buffering=0) as stderr:
            for limit in iter(self._limits.get, None):
                self._held.put(pipe.readline(limit))
                # It comes out after all that the program wrote to stderr before its answer.
                with contextlib.suppress(OSError):
                    stderr.write(_END_OF_FIT)

    def _drain(self) -> None:
        with open(self._stderr, "rb") as pipe:
            while self._stderr_bytes <= MAX_STDERR and (chunk := pipe.read1(2**16)):
                text = chunk.replace(_END_OF_FIT, b"")
                self._tail = (self._tail + text)[-4000:]
                self._stderr_bytes += len(chunk)
                # After a timeout, the worker's own output is all that is left to show.
                with contextlib.suppress(OSError):
                    os.write(2, text)
                if _END_OF_FIT in chunk and not self._held.empty():
                    self._lines.put(self._held.get())


def _find(name: str, cwd: str) -> str:
    """Return the executable's path with links intact, as a virtual environment needs them."""
    found = shutil.which(os.path.join(cwd, name) if os.path.dirname(name) else name)
    if found is None:
        where = f"from {cwd}" if os.path.dirname(name) else "on PATH"
        raise OSError(f"no executable {name!r} is found {where}")
    if sys.platform == "win32" and found.lower().endswith((".bat", ".cmd")):
        raise OSError(f"Windows would run {found} through a shell")
    return os.path.join(os.getcwd(), found)


def _start_guard() -> subprocess.Popen[bytes]:
    """Start a process group that ends when the returned process's `stdin` is closed."""
    guard = subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _GUARD],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        process_group=0,
    )
    guard.wait()
    return guard
