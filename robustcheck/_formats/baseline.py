"""Known failures: the file that lists them, and the key that they are known by."""

import contextlib
import functools
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from robustcheck._arguments import InvalidArgument, one_of, show
from robustcheck._cases.case import Case
from robustcheck._files import read_toml, require_format, write_text
from robustcheck._formats.counterexample import Counterexample
from robustcheck._losses.labels import measured_columns
from robustcheck._measures.arithmetic import spread
from robustcheck._registry import Unregistered
from robustcheck._tasks.degeneracy import is_degenerate

VERSION = 1
INPUTS = ("saturated", "degenerate", "offset", "rescaled", "large", "ordinary")
_FIELDS = ("subject", "check", "claim", "input", "kind", "reason", "case")
_HEADER = """\
# Failures that the gate expects. Say in each reason why it is tolerated.
# `robustcheck baseline` adds new failures, drops fixed ones and keeps your reasons.
"""


@dataclass(frozen=True, kw_only=True)
class Known:
    """One known failure. `claim` is the claim in words, or empty for the contract."""

    subject: str
    check: str
    claim: str
    input: str
    kind: str
    reason: str
    case: Path

    @functools.cached_property
    def example(self) -> Counterexample:
        return Counterexample.load(self.case)

    def __str__(self) -> str:
        return f"{self.kind} on {self.input} data ({self.reason})"


def failure_key(case: Case, kind: str) -> tuple[str, str]:
    """Return the family of input and the kind of failure. Neither depends on a seed.

    The family is read off the data, since a Gaussian sample of three rows is degenerate too.
    """
    varieties = [each.variety for each in (case.details, case.forgery) if each]
    return input_family(case), " ".join([kind, *varieties]).strip()


def input_family(case: Case) -> str:
    """Return the first of INPUTS that describes `case`."""
    if case.details and (own := case.details.input(case)):
        return own
    if is_degenerate(case.clean, case.task) or is_degenerate(case.sample, case.task):
        return "degenerate"
    table = measured_columns(case.clean, case.task.labels)
    unit = spread(table)
    if np.abs(table.mean(axis=0)).max() > 32 * unit:
        return "offset"
    if not 2**-6 < unit < 2**8:
        return "rescaled"
    return "large" if case.sample.rows > 64 or case.sample.dim > 16 else "ordinary"


def read_baseline(path: Path) -> tuple[Known, ...]:
    """Return the entries of a baseline, each with its counterexample; none if there is no file."""
    if not path.exists():
        return ()
    document = require_format(read_toml(path), path, "baseline", VERSION)
    try:
        for key in document:
            one_of("key", key, ("format", "version", "known"))
        entries = document.get("known", [])
        if not isinstance(entries, list):
            raise InvalidArgument("known must be a list of [[known]] tables.")
        return tuple(_entry(entry, path.parent) for entry in entries)
    except InvalidArgument as error:
        raise InvalidArgument(f"In {path}: {error}") from None


def _entry(entry: Any, folder: Path) -> Known:
    if not isinstance(entry, dict):
        raise InvalidArgument(f"known has {show(entry)}, where a [[known]] table belongs.")
    for key in entry:
        one_of("key", key, _FIELDS)
    for key in _FIELDS:
        value = entry.get(key, "")
        if not isinstance(value, str) or not (value.strip() or key == "claim"):
            raise InvalidArgument(f"every entry needs {key} as text, but one has {show(value)}.")
    one_of("input", entry["input"], INPUTS)
    case = folder / entry["case"]
    texts = {key: entry.get(key, "") for key in _FIELDS if key != "case"}
    known = Known(**texts, case=case)
    # An entry for another package's task must not stop a run that has no use for that package.
    with contextlib.suppress(Unregistered):
        _ = known.example
    return known


def write_baseline(path: Path, entries: Sequence[Known]) -> None:
    """Write a baseline in a fixed order, so that its diffs are small."""
    tables = [
        {key: getattr(entry, key) for key in _FIELDS if getattr(entry, key)}
        | {"case": Path(os.path.relpath(entry.case, path.parent)).as_posix()}
        for entry in entries
    ]
    tables.sort(key=lambda table: [table.get(key, "") for key in _FIELDS])
    head = tomli_w.dumps({"format": "robustcheck-baseline", "version": VERSION})
    write_text(path, _HEADER + head + "".join(f"\n[[known]]\n{tomli_w.dumps(t)}" for t in tables))
