"""The life of a worker process: it answers requests until its channel closes."""

import contextlib
import faulthandler
import functools
import importlib
import os
import pickle
import signal
import socket
import sys
import threading
import time
from typing import Any

from robustcheck._engine.worker.channel import Channel
from robustcheck._engine.worker.child import Fitter, Outcome
from robustcheck._engine.worker.processes import Family
from robustcheck._engine.worker.reach import summary

LOG_BYTES = 2**20
WATCH_SECONDS = 0.25  # between two looks at whether the gate is still there
_replaced: list[object] = []


def silence(log: int | None) -> None:
    """Send all output to the file `log`, or nowhere, and give no input."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    # File descriptors, so that compiled code is caught too.
    for source, target in ((nowhere, 0), (log or nowhere, 1), (log or nowhere, 2)):
        os.dup2(source, target)
    os.close(nowhere)
    # pytest and Jupyter have streams of their own, which would flush if they were collected.
    _replaced.extend((sys.stdin, sys.stdout, sys.stderr))
    sys.stdin, sys.stdout, sys.stderr = (
        open(number, mode, buffering=1, errors="replace", closefd=False)  # noqa: SIM115
        for number, mode in enumerate("rww")
    )
    faulthandler.enable(2, all_threads=False)


def trim(log: int, *, over: int = LOG_BYTES) -> None:
    """Empty a log that has grown. An estimator that floods must not fill the disk."""
    with contextlib.suppress(OSError):
        if os.fstat(log).st_size > over:
            os.ftruncate(log, 0)


def serve(fitter: Fitter, channel: Channel) -> None:
    """Answer each request with an outcome, and None with whether the fit has kept any state."""
    pid, at_start = os.getpid(), summary(fitter.job.fit)
    _report_imports(channel)
    with contextlib.suppress(EOFError):
        while True:
            request = channel.receive()
            if request is None:
                channel.send(summary(fitter.job.fit) != at_start)
                continue
            trim(1, over=0)
            outcome = fitter.run(*request)
            if os.getpid() != pid:  # the fit forked, and both came back
                return
            try:
                channel.send(outcome)
            except (TypeError, pickle.PicklingError) as error:
                channel.send(Outcome(None, "bad answer", f"the model cannot be pickled: {error}"))


def _report_imports(channel: Channel) -> None:
    """Send ("importing", name) and then ("imported", name) or ("failed", name) around imports.

    This one function is behind both `import` and `import_module`, for modules not yet loaded.
    No public hook learns when an import ends.
    """
    machinery: Any = importlib.import_module("importlib._bootstrap")
    load, ours = machinery._find_and_load, (os.getpid(), threading.get_ident())
    busy = False

    def reporting(name: str, *rest: Any) -> Any:
        nonlocal busy
        if busy or name in sys.modules or (os.getpid(), threading.get_ident()) != ours:
            return load(name, *rest)
        busy = True
        channel.send(("importing", name))
        try:
            return load(name, *rest)
        finally:
            channel.send(("imported" if name in sys.modules else "failed", name))
            busy = False

    machinery._find_and_load = reporting


def main(address: Any, parent: int) -> None:
    """Be a worker that was started afresh. The first reply is None, or why it cannot serve."""
    if sys.platform == "win32":
        channel = Channel(socket.fromshare(address))
    else:
        channel = Channel(socket.socket(fileno=address))
    channel.socket.settimeout(None)
    signal.signal(signal.SIGINT, lambda *_: None)  # on Windows it reaches the whole console
    silence(1)
    exit_with(parent, log=1)
    payload, origin = channel.receive()
    try:
        fitter = Fitter(pickle.loads(payload))
        origin.adopt()
        differing = origin.differences(fitter.job.fit)
    except BaseException as error:
        missing = error.name if isinstance(error, ModuleNotFoundError) else None
        channel.send((missing, f"{type(error).__name__}: {error}", []))
        return
    channel.send((None, "", differing) if differing else None)
    serve(fitter, channel)
    Family(os.getpid()).kill()


@functools.cache
def exit_with(parent: int, log: int | None = None) -> None:
    """Have this process and its family end when `parent` does, and trim `log` until then."""
    watched = Family(parent)

    def watch() -> None:
        while watched.alive:
            time.sleep(WATCH_SECONDS)
            if log:
                trim(log)
        Family(os.getpid()).kill()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
