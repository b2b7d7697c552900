"""The code that runs inside the worker process."""

import contextlib
import importlib
import os
import random
import signal
import threading
import time
import traceback
import warnings
from dataclasses import dataclass
from typing import Any

import cloudpickle
import numpy as np
import psutil

from robustcheck._adapters import for_statsmodels, for_torch
from robustcheck._adapters.answers import Reading
from robustcheck._adapters.calling import Calling, call
from robustcheck._adapters.probing import NoOracle
from robustcheck._arguments import InvalidArgument
from robustcheck._engine.worker.processes import Family
from robustcheck._losses.model import flattened
from robustcheck._measures.arithmetic import Array
from robustcheck._measures.sample import finite_array
from robustcheck._subjects.program.protocol import ProgramCrash, ProtocolError


@dataclass(frozen=True)
class Outcome:
    """What one fit came to: a model, or else the way in which it broke the contract."""

    model: Any = None
    fault: str = ""  # "hang", "crash", "bad answer", "no oracle", or the name of an exception
    message: str = ""
    refusal: bool = False  # whether the exception was a ValueError
    touched: bool = False  # whether it changed its input
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Job:
    """What the worker needs of a subject. Its claims may hold code that cannot be sent."""

    fit: Any
    calling: Calling
    reading: Reading


_LOG_BYTES = 2**20
_loaded: dict[str, Any] = {}


def start(payload: bytes, log: str | None, parent: int) -> None:
    """Send all output to `log`, or nowhere, and load the estimator."""
    # Ctrl-C reaches the whole process group, and is not the estimator's fault.
    signal.signal(signal.SIGINT, lambda *_: None)
    # File descriptors, so that compiled code is caught too.
    for target, descriptor in ((None, 0), (log, 1), (log, 2)):
        os.dup2(os.open(target or os.devnull, os.O_RDWR | os.O_APPEND), descriptor)
    threading.Thread(target=_exit_with, args=(parent, log), daemon=True).start()
    try:
        _loaded["job"] = job = cloudpickle.loads(payload)
        _loaded["fit"] = _adapted(job)
    except BaseException as error:
        missing = error.name if isinstance(error, ModuleNotFoundError) else None
        _loaded["error"] = (missing, f"{type(error).__name__}: {error}")


def _adapted(job: Job) -> Any:
    if for_statsmodels.model_class(job.fit):
        return for_statsmodels.as_function(job.fit, constant=job.reading.intercept is not False)
    if job.reading.tensors:
        torch = importlib.import_module("torch")
        # The layers and tensors that the fit creates then match its input.
        torch.set_default_dtype(getattr(torch, job.reading.precision))
        return for_torch.on_tensors(job.fit)
    return job.fit


def _exit_with(parent: int, log: str | None) -> None:
    """End a fit that would otherwise outlive a gate that was killed."""
    while psutil.pid_exists(parent):
        time.sleep(0.25)
        _empty_log(over=_LOG_BYTES)  # an estimator that floods must not fill the disk
    family = Family()
    family.look([os.getpid()])
    family.kill(sparing=os.getpid())
    with contextlib.suppress(OSError):  # Windows keeps a file that is open
        os.unlink(log or "")
    os._exit(1)


def _empty_log(*, over: int) -> None:
    if os.fstat(1).st_size > over:
        os.ftruncate(1, 0)


def load_error() -> tuple[str | None, str] | None:
    """Return the missing module, if any, and the message, if the estimator did not load."""
    return _loaded.get("error")


def run(data: tuple[Array, ...], keywords: dict[str, Any], seed: int, form: str) -> Outcome:
    """Fit once, on fresh copies of the data and with the global generators seeded.

    `form` is empty, or "refit", or a dtype to use for each array that it holds exactly.
    """
    _empty_log(over=0)
    given = tuple(in_form(array, form) for array in data)
    passed = {k: v.copy() if isinstance(v, np.ndarray) else v for k, v in keywords.items()}
    random.seed(seed)
    np.random.seed(seed)
    if torch := for_torch.loaded():
        torch.manual_seed(seed)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        try:
            answer = call(_loaded["fit"], given, passed, seed, refit=form == "refit")
        except BaseException as error:  # SystemExit too
            return _raised(error)
    if for_torch.loaded() is not torch:  # the fit imported it, so this run was not seeded
        return run(data, keywords, seed, form)
    job = _loaded["job"]
    try:
        model = read_model(job, answer, data)
    except NoOracle as error:
        return Outcome(None, "no oracle", str(error))
    except InvalidArgument as error:
        wanted = job.calling.answer
        model, fault, message = None, "bad answer", f"the answer is no {wanted}: {error}"
    except BaseException as error:
        return _raised(error)
    else:
        fault = message = ""
    pairs = zip((*data, *keywords.values()), (*given, *passed.values()), strict=True)
    return Outcome(
        model,
        fault,
        message,
        touched=not all(np.array_equal(before, after) for before, after in pairs),
        warnings=tuple(_line(each.category, each.message) for each in caught[:3]),
    )


def read_model(job: Job, answer: Any, data: tuple[Array, ...]) -> Any:
    """Return the model in the answer to `data`, or raise InvalidArgument."""
    if answer is None:
        raise InvalidArgument("it is None.")
    # Our probes lie far from the data, and what they provoke is not the fit's doing.
    with warnings.catch_warnings(action="ignore"):
        model = job.calling.read(for_torch.as_arrays(answer), data, job.reading)
    finite_array("it", flattened(model))  # whatever another package's task lets through
    return model


def in_form(array: Array, form: str) -> Array:
    """Return a copy, in the dtype `form` if that holds it exactly."""
    with np.errstate(invalid="ignore"):
        cast = array.astype(array.dtype if form in ("", "refit") else form)
    return cast if np.array_equal(cast, array) else array.copy()


def _line(kind: type, message: object) -> str:
    return f"{kind.__name__}: {' '.join(str(message).split())[:300]}".removesuffix(": ")


def _raised(error: BaseException) -> Outcome:
    if isinstance(error, ProgramCrash | ProtocolError):
        return Outcome(None, "crash", str(error))
    frame = traceback.extract_tb(error.__traceback__)[-1]
    # A function that was pickled by value may have lost the name of its file.
    source = frame.name if frame.filename.startswith("<") else os.path.basename(frame.filename)
    place = f"{source}:{frame.lineno}"
    message = f"it raised {_line(type(error), error)} (at {place})"
    return Outcome(None, type(error).__name__, message, refusal=isinstance(error, ValueError))
