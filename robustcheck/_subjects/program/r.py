"""An estimator written as an R function. serve.R is the other end."""

import copy
import inspect
import json
import os
import re
import shutil
import subprocess
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from robustcheck._adapters.calling import COMPONENTS, KEYWORDS
from robustcheck._arguments import InvalidArgument, show
from robustcheck._measures.arithmetic import Array
from robustcheck._subjects.program.program import Ask, Program, directory
from robustcheck._subjects.program.protocol import BadAnswer, ProgramCrash, ProtocolError, one_line
from robustcheck._tasks.base import Task

FITS = Path(__file__).with_name("fits.R")
_SERVER = Path(__file__).with_name("serve.R")
_MARK = b"\x1erobustcheck"
_TOLD = (*KEYWORDS, *COMPONENTS)
_MOST_CHARACTERS = 8000  # a command line must hold it
_MOST_STRAY_LINES = 10_000
_START_SECONDS = 60


class RError(ValueError):
    """R stopped. It has one kind of error, so on degenerate data each counts as a refusal."""


class RWarning(UserWarning):
    """R warned."""


@dataclass(frozen=True, init=False, repr=False)
class R(Program):
    """A function in R, for use as a `Subject`'s `fit`. docs/r.md says how it is called and read.

    Parameters
    ----------
    expression
        R code whose value is the function, such as "robustbase::covMcd",
        "function(X, y) MASS::rlm(y ~ X)" or 'source("fit.R"); my_fit'. It is run once here, so that
        a mistake in it is wrong usage.
    cwd
        The directory that R runs in. By default, the current one.
    """

    expression: str
    _keywords: tuple[str, ...]  # those that the function names

    def __init__(self, expression: str, *, cwd: str | os.PathLike[str] | None = None) -> None:
        if not isinstance(expression, str) or not expression.strip() or "\0" in expression:
            raise InvalidArgument(
                f"expression={show(expression)} must be R code that gives a function, such as "
                "'robustbase::Qn'."
            )
        if len(expression) > _MOST_CHARACTERS:
            raise InvalidArgument(
                f"expression has over {_MOST_CHARACTERS:,} characters; put it in a file, and pass "
                "'source(\"fit.R\"); its_name'."
            )
        if shutil.which("Rscript") is None:
            raise InvalidArgument(
                "R is not installed: no Rscript is on PATH. Install R 4.0 or later, with `apt "
                "install r-base-core`, `brew install r`, or from https://cran.r-project.org."
            )
        vars(self).update(expression=expression, cwd=directory(cwd), _keywords=())
        vars(self).update(__module__="R", __qualname__=" ".join(expression.split()))
        self._serve("any", "none", (1, 1))
        keywords = self._introduced()["keywords"]
        vars(self).update(_keywords=tuple(keywords), weights="sample_weight" in keywords)

    def __repr__(self) -> str:
        return f"R({self.expression!r})"

    @property
    def __signature__(self) -> inspect.Signature:
        """The data, the seed, and the keywords that the function names."""
        kind, told = inspect.Parameter, dict.fromkeys(["seed", *self._keywords])
        data = list(super().__signature__.parameters.values())[:2]
        return inspect.Signature(data + [kind(n, kind.KEYWORD_ONLY, default=None) for n in told])

    def __call__(self, X: Any, y: Any = None, **keywords: Any) -> Any:
        """Fit once. Outside a `Subject`, it is a regression if there is a `y`."""
        if y is not None and self.command[4:6] == ("any", "none"):
            self._serve("any", "labels", (1, 1))
        return super().__call__(X, y, **keywords)

    def _for_task(self, task: Task, shape: tuple[int, int], intercept: bool | None) -> Self:
        """Return a copy that calls and reads it for `task`, after a trial of this shape."""
        labels = "none" if task.labels == "none" else "origin" if intercept is False else "labels"
        bound = copy.copy(self)
        bound._serve(task.name, labels, shape)
        return bound

    def _serve(self, task: str, labels: str, shape: tuple[int, int]) -> None:
        # Rscript's shell wrapper would alter some characters, and act on words such as -g.
        texts = os.fsencode(FITS).hex(), self.expression.encode(errors="replace").hex()
        words = ("Rscript", str(_SERVER), *texts, task, labels, *map(str, shape), *_TOLD)
        vars(self).update(command=words)
        vars(self).pop("_session", None)

    def _introduced(self, seconds: float = _START_SECONDS) -> dict[str, Any]:
        """Start R, and return the keywords, the manner and the reader that it chose."""
        try:
            run = subprocess.run(
                self.command, cwd=self.cwd, input=b"", capture_output=True, timeout=seconds
            )
        except subprocess.TimeoutExpired:
            raise InvalidArgument(f"{self!r} did not load in {seconds:g} s.") from None
        line = run.stdout.partition(_MARK)[2].partition(b"\n")[0]
        last = run.stderr.decode(errors="replace")[-200:]
        hello = _reply(line) if line else {"error": [f"it ended early. {one_line(last)}"]}
        if "error" not in hello:
            return hello
        error, advice = hello["error"][0], "Pass code that ends in a function, such as 'stats::mad'"
        if package := re.search(r"no package called \W*([\w.]+)", error):
            error, advice = package[0] + error[package.end() :], "Install it in R"
            advice += f' with install.packages("{package[1]}")'
        elif self.expression.lower().endswith(".r"):
            advice = f"For a file, pass 'source(\"{self.expression}\"); the_function'"
        raise InvalidArgument(f"{self!r} gives no function. R says: {error}. {advice}.")

    def _exchange(self, ask: Ask, number: int, fields: Mapping[str, Any]) -> Any:
        X, y = fields["X"], fields.get("y", np.empty(0))
        told = [np.ravel(fields.get(name, ())) for name in _TOLD]
        head = [*X.shape, is_whole(X), is_whole(y), fields.get("seed", 0)]
        pieces = [head, X.T.ravel(), y, *(np.append(len(each), each) for each in told)]
        limit = 2**20 + 32 * X.shape[1] * max(X.shape)
        if number == 1 and "error" in (hello := _next_reply(ask, b"", limit)):
            raise ProgramCrash(f"R no longer loads it: {hello['error'][0]}")
        reply = _next_reply(ask, np.concatenate(pieces, dtype=float).tobytes(), limit)
        for text in reply["warnings"]:
            warnings.warn(text, RWarning, stacklevel=4)
        for key, kind in (("error", RError), ("unreadable", BadAnswer)):
            if key in reply:
                raise kind(reply[key][0])
        parts = [np.reshape(values, np.int_(shape), order="F") for shape, values in reply["parts"]]
        if not parts:
            raise BadAnswer("it returned no numbers")
        return tuple(parts) if len(parts) > 1 else parts[0]


def is_whole(values: Array) -> bool:
    """Return whether these are integers, and R's integers can hold them."""
    return values.dtype.kind in "iu" and bool(np.abs(values).max() < 2**31)


def _next_reply(ask: Ask, request: bytes, limit: int) -> dict[str, Any]:
    """Skip what a start-up file or compiled code has printed."""
    for _ in range(_MOST_STRAY_LINES):
        _, mark, line = ask(request, limit).partition(_MARK)
        if mark:
            return _reply(line)
        request = b""
    raise ProtocolError(f"R printed over {_MOST_STRAY_LINES:,} lines")


def _reply(line: bytes) -> dict[str, Any]:
    """Texts come as lists of code points, which need no escapes and no encoding."""
    return {
        key: value if key == "parts" else [one_line("".join(map(chr, map(int, t)))) for t in value]
        for key, value in json.loads(line, parse_int=float).items()
    }
