"""One fit, as the worker process runs it."""

import importlib
import os
import random
import sys
import time
import traceback
import warnings
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from robustcheck._adapters import for_statsmodels, for_torch
from robustcheck._adapters.answers import Reading
from robustcheck._adapters.calling import Calling, call
from robustcheck._adapters.manners import Adapted
from robustcheck._adapters.probing import NoOracle
from robustcheck._arguments import InvalidArgument
from robustcheck._engine.worker.reach import reachable
from robustcheck._losses.model import flattened
from robustcheck._measures.arithmetic import Array
from robustcheck._measures.sample import NotFinite, finite_array
from robustcheck._subjects.program.protocol import BadAnswer, ProgramCrash, ProtocolError


@dataclass(frozen=True)
class Outcome:
    """What one fit came to: a model, or else the way in which it broke the contract."""

    model: Any = None
    fault: str = ""  # "hang", "crash", "bad answer", "no oracle", or the name of an exception
    message: str = ""
    refusal: bool = False  # whether the exception was a ValueError
    touched: bool = False  # whether it changed its input
    warnings: tuple[str, ...] = ()
    seconds: float = field(default=0.0, compare=False)  # of CPU, in the estimator itself
    unread: Array | None = None  # the part of a bad answer that is not finite
    manner: int = field(default=0, compare=False)  # which of its possible ones it was called in


@dataclass(frozen=True)
class Job:
    """What the worker needs of a subject. Its claims may hold code that cannot be sent."""

    fit: Any
    calling: Calling
    reading: Reading


Request = tuple[tuple[Array, ...], dict[str, Any], int, str]  # data, keywords, seed and form

# An exception is placed in the estimator that called these, unless the estimator is one of them.
_PLUMBING = (
    *("numpy", "pandas", "torch", "joblib", "sklearn.utils", "robustcheck"),
    *("scipy._lib", "scipy.linalg", "scipy.optimize", "scipy.sparse", "scipy.special"),
    *sys.stdlib_module_names,
)


class Fitter:
    """A job, ready to run in this process."""

    def __init__(self, job: Job) -> None:
        self.job, self._fit = job, _adapted(job)
        kinds = (np.random.Generator, np.random.RandomState, random.Random)
        own = (each for each in reachable(job.fit).values() if type(each) in kinds)
        self._generators = list({id(each): each for each in own}.values())

    def run(
        self, data: tuple[Array, ...], keywords: dict[str, Any], seed: int, form: str
    ) -> Outcome:
        """Fit once, on fresh copies of the data and with the generators seeded.

        `form` is empty, or "refit", or a dtype to use for each array that it holds exactly.
        """
        given = tuple(in_form(array, form) for array in data)
        passed = {k: v.copy() if isinstance(v, np.ndarray) else v for k, v in keywords.items()}
        torch = for_torch.loaded()
        self._seed(seed)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("default")
            start = time.process_time()
            try:
                answer, failure = call(self._fit, given, passed, seed, refit=form == "refit"), None
            except BaseException as error:  # SystemExit too
                answer, failure = None, _raised(error)
            seconds = time.process_time() - start
        if for_torch.loaded() is not torch:  # the fit imported it, so this run was not seeded
            return self.run(data, keywords, seed, form)
        warned = tuple(_line(each.category, each.message) for each in caught[:3])
        outcome = failure or self._read(answer, data)
        pairs = zip((*data, *keywords.values()), (*given, *passed.values()), strict=True)
        touched = not all(a is b or callable(a) or np.array_equal(a, b) for a, b in pairs)
        manner = self._fit.choice if isinstance(self._fit, Adapted) else 0
        return replace(outcome, touched=touched, warnings=warned, seconds=seconds, manner=manner)

    def _read(self, answer: Any, data: tuple[Array, ...]) -> Outcome:
        try:
            return Outcome(read_model(self.job, answer, data))
        except NoOracle as error:
            return Outcome(None, "no oracle", str(error))
        except InvalidArgument as error:
            wanted = self.job.calling.answer
            unread = error.values if isinstance(error, NotFinite) else None
            return Outcome(None, "bad answer", f"the answer is no {wanted}: {error}", unread=unread)
        except BaseException as error:
            return _raised(error)

    def _seed(self, seed: int) -> None:
        random.seed(seed)
        np.random.seed(seed)
        if torch := for_torch.loaded():
            torch.manual_seed(seed)
        # A generator that the fit keeps would carry one fit into the next, or else, in a fresh
        # process, give every seed the same draws.
        for index, each in enumerate(self._generators):
            if isinstance(each, np.random.Generator):
                bits: Any = type(each.bit_generator)
                each.bit_generator.state = bits([seed, index]).state
            elif isinstance(each, np.random.RandomState):
                each.seed([seed, index])
            else:
                each.seed(f"{seed} {index}")


def _adapted(job: Job) -> Any:
    if for_statsmodels.model_class(job.fit):
        return for_statsmodels.as_function(job.fit, constant=job.reading.intercept is not False)
    fit = job.fit
    if job.reading.tensors:
        torch = importlib.import_module("torch")
        # The layers and tensors that the fit creates then match its input.
        torch.set_default_dtype(getattr(torch, job.reading.precision))
        fit = for_torch.on_tensors(fit)
    return job.calling.adapt(fit) if job.calling.adapt else fit


def read_model(job: Job, answer: Any, data: tuple[Array, ...]) -> Any:
    """Return the model in the answer to `data`, or raise InvalidArgument."""
    if answer is None:
        raise InvalidArgument("it is None.")
    # A function that is handed a model never gets a NaN.
    if all(isinstance(each, np.ndarray) for each in data) and not all(map(_is_finite, data)):
        present = ~np.isnan(data[0]).all(axis=1)
        if not present.all() and getattr(answer, "shape", ())[:1] == (present.sum(),):
            data = tuple(array[present] for array in data)  # it answers for the rows that it kept
        data = tuple(map(_filled, data))
    # Our probes lie far from the data, and what they provoke is not the fit's doing.
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        model = job.calling.read(for_torch.as_arrays(answer), data, job.reading)
    finite_array("it", flattened(model))  # whatever another package's task lets through
    return model


def _is_finite(array: Array) -> bool:
    return bool(np.isfinite(array).all())


def _filled(array: Array) -> Array:
    """Return `array` with finite numbers alone, since a reader places its probes by the data."""
    missing = ~np.isfinite(array)
    if not missing.any():
        return array
    first = np.take_along_axis(array, missing.argmin(axis=0, keepdims=True), axis=0)
    return np.where(missing, np.nan_to_num(first, posinf=0, neginf=0), array)


def in_form(array: Any, form: str) -> Any:
    """Return a copy, in the dtype `form` if that holds it exactly. A model is built afresh."""
    if not isinstance(array, np.ndarray):
        return array() if callable(array) else array
    if form in ("", "refit"):
        return array.copy(order="K")
    with np.errstate(invalid="ignore"):
        cast = array.astype(form)
    return cast if np.array_equal(cast, array) else array.copy()


def _line(kind: type, message: object) -> str:
    try:
        text = str(message)
    except BaseException:
        text = "<its __str__ raised>"
    return f"{kind.__name__}: {' '.join(text.split())[:300]}".removesuffix(": ")


def _raised(error: BaseException) -> Outcome:
    if isinstance(error, ProgramCrash | ProtocolError):
        return Outcome(None, "crash", str(error))
    if isinstance(error, BadAnswer):
        return Outcome(None, "bad answer", str(error))
    message = f"it raised {_line(type(error), error)}{_place(error)}"
    return Outcome(None, type(error).__name__, message, refusal=isinstance(error, ValueError))


def _place(error: BaseException) -> str:
    """Name the last frame in the code under test, as a clause. A program has none."""
    frames = [
        (f"{frame.f_globals.get('__name__')}.", frame.f_code, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    theirs = [each for each in frames if not each[0].startswith("robustcheck._")]
    plumbing = tuple(f"{name}." for name in _PLUMBING)
    tested = [each for each in theirs if not each[0].startswith(plumbing)] or theirs[:1]
    if not tested:
        return ""
    _, code, line = tested[-1]
    # Code from a prompt, or that was pickled by value, may have no file.
    file = code.co_filename
    return f" (at {code.co_name if file.startswith('<') else os.path.basename(file)}:{line})"
