"""The lines that a program reads and writes. docs/programs.md is the specification."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from robustcheck._arguments import show
from robustcheck._measures.arithmetic import Array

VERSION = 1
# The keys of each kind of model, with the most levels of arrays that each may have.
_MODELS = (
    {"location": 1},
    {"location": 1, "covariance": 2},
    {"coef": 1},
    {"coef": 1, "intercept": 1},
    {"value": 2},
)


class ProgramError(RuntimeError):
    """A program gave no model. It is no ValueError, which would count as a refusal."""


class ProgramCrash(ProgramError):
    """A program ended without answering."""


class BadAnswer(ProgramError):
    """A program's function returned something in which no numbers could be found."""


class ProtocolError(ProgramError):
    """A program wrote something other than an answer."""


class ProgramWarning(UserWarning):
    """A program wrote a warning to stderr."""


def one_line(text: str) -> str:
    """Return `text` as one short line that cannot steer a terminal."""
    return "".join(char if char.isprintable() else " " for char in text[:200]).strip()


def answer_limit(dim: int, rows: int = 0) -> int:
    """Return the most bytes in an answer: ample for a message, a covariance or a whole table."""
    return 2**20 + 64 * dim * max(dim, rows)


def write_request(number: int, fields: Mapping[str, Any]) -> bytes:
    """Return a request. Python writes each float in the fewest digits that read back exactly.

    >>> write_request(7, {"X": np.array([[0.1 + 0.2]]), "norm": math.inf})
    b'{"version": 1, "id": 7, "X": [[0.30000000000000004]], "norm": "inf"}\\n'
    """
    request = {"version": VERSION, "id": number}
    request |= {key: _listed(np.asarray(value)) for key, value in fields.items()}
    spelled = {key: "inf" if value == math.inf else value for key, value in request.items()}
    # JSON has no word for an infinity, but readers take a number that overflows for one.
    return json.dumps(spelled).replace("Infinity", "1e999").encode() + b"\n"


def _listed(values: Array) -> Any:
    """Return nested lists, with None for NaN."""
    missing = values != values
    return (np.where(missing, np.array(None), values) if missing.any() else values).tolist()


def read_reply(line: bytes, number: int) -> Array | tuple[Array, ...]:
    """Return the model that answers request `number`, as a Python function would return it.

    Raises ValueError for a refusal, ProgramError for an error, and ProtocolError for the rest.

    >>> read_reply(b'{"version": 1, "id": 7, "coef": [2, -0], "intercept": 0.5}', 7)
    (array([ 2., -0.]), array(0.5))
    """
    try:
        # Read as an integer, -0 would lose its sign.
        reply = json.loads(line.decode("utf-8-sig"), parse_int=float)
    except RecursionError:
        raise ProtocolError("the answer is nested too deeply") from None
    except ValueError:
        reply = None
    if not isinstance(reply, dict):
        start = one_line(line[:100].decode(errors="replace"))
        raise ProtocolError(f"the answer {start!r} is not a JSON object (log to stderr)")
    for key, wanted in (("version", VERSION), ("id", number)):
        given = reply.pop(key, None)
        if type(given) is not float or given != wanted:
            shown = show(given)[:30].removesuffix(".0")
            raise ProtocolError(f"the answer's {key} is {shown}, not {wanted}")
    for key, kind in (("refusal", ValueError), ("error", ProgramError)):
        if reply.keys() == {key}:
            if not isinstance(reply[key], str):
                raise ProtocolError(f"the answer's {key} must be a string")
            raise kind(one_line(reply[key]))
    for model in _MODELS:
        if reply.keys() == model.keys():
            first, *rest = (_numbers(key, reply[key], depth) for key, depth in model.items())
            return (first, *rest) if rest else first
    raise ProtocolError(
        f"the answer has the keys {show(list(reply))[:60]}, not coef (and intercept), "
        "location (and covariance), value, refusal or error"
    )


def _numbers(key: str, value: object, depth: int) -> Array:
    """Return `value` as an array. A null becomes NaN, which the contract then reports."""

    def numeric(item: object, levels: int) -> bool:
        if isinstance(item, list):
            return levels > 0 and all(numeric(each, levels - 1) for each in item)
        return item is None or isinstance(item, float)

    if not numeric(value, depth):
        shape = "an array of numbers" if depth == 1 else "an array of rows of numbers"
        raise ProtocolError(f"the answer's {key} is not a number or {shape}")
    try:
        return np.array(value, dtype=np.float64)
    except ValueError:
        raise ProtocolError(f"the rows of the answer's {key} differ in length") from None
