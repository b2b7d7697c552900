"""An estimator in any language."""

import inspect
import os
import shlex
import warnings
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from robustcheck._adapters.calling import KEYWORDS
from robustcheck._arguments import InvalidArgument, flag, one_of, show
from robustcheck._measures.sample import Sample
from robustcheck._subjects.program.process import Child
from robustcheck._subjects.program.protocol import (
    ProgramCrash,
    ProgramWarning,
    ProtocolError,
    answer_limit,
    read_reply,
    write_request,
)

_inherited: list["_Session"] = []
Ask: TypeAlias = Callable[[bytes, int], bytes]  # of a request, and the most bytes in its answer


def directory(cwd: str | os.PathLike[str] | None) -> str:
    """Return the absolute path of the directory that a program is to run in."""
    if cwd is not None and not (isinstance(cwd, str | os.PathLike) and os.path.isdir(cwd)):
        raise InvalidArgument(f"cwd={show(cwd)} must be a directory that exists.")
    return os.path.abspath(cwd or os.curdir)


@dataclass(frozen=True, init=False)
class Program:
    """A command that fits by reading and writing lines of JSON, for use as a `Subject`'s `fit`.

    The first fit starts one process, which serves the later ones too. If it dies or breaks the
    protocol, that fit fails and the next starts another. docs/programs.md gives the protocol.

    Parameters
    ----------
    command
        The executable and its arguments, such as `["Rscript", "fit.R"]`. No shell reads them.
        It is started and killed at once here, so that one that cannot start is wrong usage.
    cwd
        The directory that it runs in. By default, the current one.
    weights
        Whether it takes `sample_weight`. Only then is it given weighted cases.
    """

    command: tuple[str, ...]
    cwd: str
    weights: bool

    def __init__(
        self,
        command: Sequence[str | os.PathLike[str]],
        *,
        cwd: str | os.PathLike[str] | None = None,
        weights: bool = False,
    ) -> None:
        words = command if isinstance(command, list | tuple) else ()
        if not words or not all(isinstance(word, str | os.PathLike) for word in words):
            raise InvalidArgument(
                f"command={show(command)} must be a list of strings, such as ['Rscript', 'fit.R']."
            )
        vars(self).update(
            command=tuple(map(os.fsdecode, words)),
            cwd=directory(cwd),
            weights=flag("weights", weights),
        )
        # A subject is named, like a function, as module:name.
        vars(self).update(__module__="program", __qualname__=shlex.join(self.command))
        try:
            Child(self.command, self.cwd).stop()
        except (OSError, ValueError) as error:
            raise InvalidArgument(
                f"command={show(list(self.command))} cannot be started: {error}. Begin it with an "
                "installed program, such as the interpreter of your script."
            ) from None

    @property
    def __signature__(self) -> inspect.Signature:
        """What a subject may be told: everything, but the weights only if it asked for them."""
        kind = inspect.Parameter
        data = [kind(name, kind.POSITIONAL_OR_KEYWORD, default=None) for name in ("X", "y")]
        told = [name for name in KEYWORDS if self.weights or name != "sample_weight"]
        told.append("components")
        return inspect.Signature(
            data + [kind(name, kind.KEYWORD_ONLY, default=None) for name in told]
        )

    def __call__(self, X: ArrayLike, y: ArrayLike | None = None, **keywords: Any) -> Any:
        """Fit once. Only a `Subject` sets a time limit, and only one thread may call at a time."""
        given = {"X": X} if y is None else {"X": X, "y": y}
        missing = {key: ~np.isfinite(values) for key, values in given.items()}
        sample = Sample(**{key: np.where(missing[key], 0, given[key]) for key in given})
        for name in keywords:
            one_of("keyword", name, self.__signature__.parameters)
        data = {key: getattr(sample, key).copy() for key in given}
        for key, values in data.items():
            values[missing[key].reshape(values.shape)] = np.asarray(given[key])[missing[key]]
            if (passed := np.asarray(given[key])).dtype.kind in "iu":
                data[key] = passed.reshape(values.shape)  # written without a decimal point
        # The process is no part of the value. It is put back only if it is fit to go on.
        session = vars(self).pop("_session", None)
        if session is not None and session.owner != os.getpid():  # it came with a fork
            session.stop.detach()
            _inherited.append(session)  # its pipes are locked by threads that a fork lacks
            session = None
        session = session or _Session(self.command, self.cwd)
        try:
            return session.fit(self._exchange, data | keywords)
        finally:
            if session.stop.alive:
                vars(self)["_session"] = session

    def _exchange(self, ask: Ask, number: int, fields: Mapping[str, Any]) -> Any:
        most_bytes = answer_limit(fields["X"].shape[1], len(fields["X"]))
        return read_reply(ask(write_request(number, fields), most_bytes), number)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_session"}


class _Session:
    """One run of a program. It ends at its first fault, or when nothing refers to it."""

    def __init__(self, command: Sequence[str], cwd: str) -> None:
        try:
            self._child = Child(command, cwd)
        except OSError as error:
            raise ProgramCrash(f"the program no longer starts: {error}") from None
        self._requests, self.owner = 0, os.getpid()
        self.stop = weakref.finalize(self, self._child.stop)

    def fit(self, exchange: Callable[..., Any], fields: Mapping[str, Any]) -> Any:
        self._requests += 1
        try:
            return exchange(self._child.ask, self._requests, fields)
        except (ProgramCrash, ProtocolError) as error:
            self.stop()
            raise type(error)(f"{error}{self._child.last_words()}") from None
        except KeyboardInterrupt:
            self.stop()  # or its late answer would be taken for the next one
            raise
        finally:
            for text in self._child.warnings():
                warnings.warn(text, ProgramWarning, stacklevel=3)
