"""A case on which a check failed, and the file that holds it."""

import hashlib
import json
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from robustcheck._arguments import InvalidArgument, attack_norm, flag, integer, number, one_of, show
from robustcheck._cases.case import Case, arguments, given_sample, is_coupled
from robustcheck._cases.forgery import Forgery
from robustcheck._files import read_versioned, write_text
from robustcheck._formats import declarations
from robustcheck._losses.labels import require_labels
from robustcheck._measures.arithmetic import Array
from robustcheck._measures.balls import MOVES
from robustcheck._measures.sample import Sample, masses
from robustcheck._registry import Unregistered
from robustcheck._subjects.claim import Claim
from robustcheck._tasks.base import TASKS

VERSION = 2  # adds "cells" and "forgery". A file with neither is written as version 1
# These are stored apart, or are for one fit.
_NOT_OF_THE_CASE = ("clean", "sample", "forgery", "form", "rounded_down", "cells")
# What a replay needs to know of a subject that it is handed as a bare estimator.
SETTINGS = ("intercept", "precision", "timeout", "success", "memory", "tensors")


@dataclass(frozen=True, kw_only=True)
class Counterexample:
    """The evidence for a failure: the data itself, and what went wrong on it.

    Either `observed` exceeds `allowed`, or the fit broke the contract and both are None.
    """

    check: str
    subject: str
    claim: Claim | None
    kind: str  # "violation", or how the contract was broken
    message: str
    observed: float | None = None
    allowed: float | None = None
    evidence: str = "exact"
    warnings: tuple[str, ...] = ()
    _case: Case = field(repr=False)
    _found_at: tuple[int, int] = field(repr=False)  # the shape before it was reduced
    _settings: Mapping[str, Any] = field(repr=False)
    _private: bool = field(default=False, repr=False)  # whether reports must leave the data out
    _keywords: tuple[str, ...] = field(default=(), repr=False)  # each as name=value
    _versions: str = field(default="", repr=False)
    _data: str = field(default="", repr=False)  # the fingerprint of the user's own table

    @property
    def sample(self) -> Sample:
        """What the estimator was given."""
        return given_sample(self._case)

    @property
    def clean(self) -> Sample:
        """The sample before it was corrupted."""
        return self._case.clean

    @property
    def arguments(self) -> tuple[Any, ...]:
        """What the function was given by position, such as a certifier's `(model, x, label)`."""
        return tuple(each() if callable(each) else each for each in arguments(self._case)[0])

    @property
    def witness(self) -> Array | None:
        """For a false certificate, the point within its radius that has another label."""
        point = getattr(self._case.details, "witness", None)
        return None if point is None else np.array(point)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the counterexample as JSON, atomically, and return the path."""
        entries = [
            f" {json.dumps(k)}: {json.dumps(v, allow_nan=False)}" for k, v in to_json(self).items()
        ]
        write_text(Path(path), "{\n" + ",\n".join(entries) + "\n}\n")
        return Path(path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a saved counterexample. This never runs code."""
        if not isinstance(path, str | os.PathLike):
            raise InvalidArgument(f"{show(path)} is neither a Counterexample nor a path to one.")
        document = read_versioned(Path(path), "counterexample", VERSION)
        try:
            return cls(**_fields(document))
        except Unregistered as error:
            raise Unregistered(f"In {path}: {error}") from None
        except KeyError as error:
            raise InvalidArgument(f"{path} is damaged: it has no {error}.") from None
        except (TypeError, ValueError, RecursionError, OverflowError) as error:
            raise InvalidArgument(f"{path} is damaged: {error}") from None


def file_name(example: Counterexample) -> str:
    """Return a name that is the same whenever the same failure is found."""
    document = to_json(example)
    identity = [document[key] for key in ("subject", "claim", "case", "clean", "sample")]
    return f"{example.check}-{hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:8]}.json"


def json_number(value: float | None) -> float | str | None:
    """Return `value` for standard JSON, which has no infinity."""
    return value if value is None or math.isfinite(value) else str(value)


def to_json(example: Counterexample) -> dict[str, Any]:
    """Return the document that `save` writes."""
    case = example._case
    return {
        "format": "robustcheck-counterexample",
        "version": VERSION if case.forgery or case.cells else 1,
        "check": example.check,
        "subject": example.subject,
        "settings": dict(example._settings),
        "claim": example.claim and declarations.to_json(example.claim),
        "kind": example.kind,
        "message": example.message,
        "observed": json_number(example.observed),
        "allowed": json_number(example.allowed),
        "evidence": example.evidence,
        "warnings": list(example.warnings),
        "keywords": list(example._keywords),
        "versions": example._versions,
        **({"data": example._data} if example._data else {}),
        "found_at": list(example._found_at),
        "case": {k: v for k, v in vars(case).items() if k not in _NOT_OF_THE_CASE}
        | {
            "task": case.task.name,
            "norm": json_number(case.norm),
            "details": declarations.details_to_json(case.details),
        }
        | ({"cells": True} if case.cells else {})
        | ({"forgery": vars(case.forgery)} if case.forgery else {}),
        "clean": _sample_to_json(case.clean),
        "sample": _sample_to_json(case.sample),
    }


def _sample_to_json(sample: Sample) -> dict[str, Any]:
    weights = masses(sample)
    return {
        "X": sample.X.tolist(),
        "y": None if sample.y is None else sample.y.tolist(),
        "weights": None if np.all(weights == 1) else weights.tolist(),
    }


def _typed(document: Mapping[str, Any], key: str, kind: type) -> Any:
    if not isinstance(document[key], kind):
        raise InvalidArgument(f"{key}={show(document[key])} must be a {kind.__name__}.")
    return document[key]


def _fields(document: Mapping[str, Any]) -> dict[str, Any]:
    texts = ("check", "subject", "kind", "message", "evidence")
    sides = {key: document[key] for key in ("observed", "allowed")}
    rows, dim = (integer("found_at", size) for size in _typed(document, "found_at", list))
    settings = _typed(document, "settings", dict)
    return {
        **{key: _typed(document, key, str) for key in texts},
        **{key: None if value is None else float(value) for key, value in sides.items()},
        "claim": None if document["claim"] is None else declarations.from_json(document["claim"]),
        "warnings": tuple(map(str, _typed(document, "warnings", list))),
        "_case": _case(document),
        "_found_at": (rows, dim),
        "_settings": {key: settings[key] for key in SETTINGS if key in settings},
        "_keywords": tuple(map(str, document.get("keywords", ()))),
        "_data": str(document.get("data", "")),
        "_versions": str(document.get("versions", "")),
    }


def _case(document: Mapping[str, Any]) -> Case:
    stored = _typed(document, "case", dict)
    task = TASKS.named(stored["task"])
    details = declarations.details_from_json(_typed(stored, "details", dict))
    clean, sample = (Sample(**_typed(document, key, dict)) for key in ("clean", "sample"))
    if not (details and details.pointwise):
        require_labels("clean", clean, task.name, task.labels)
        require_labels("sample", sample, task.name, task.labels)
    replaced = tuple(sorted({integer("replaced", row) for row in _typed(stored, "replaced", list)}))
    if replaced and replaced[-1] >= sample.rows:
        raise InvalidArgument(f"it replaces row {replaced[-1]}, but has {sample.rows} rows.")
    case = Case(
        task=task,
        clean=clean,
        sample=sample,
        replaced=replaced,
        train_radius=number("train_radius", stored["train_radius"], at_least=0, below=1e300),
        test_radius=number("test_radius", stored["test_radius"], at_least=0, below=1e300),
        norm=attack_norm("norm", stored["norm"]),
        moves=one_of("moves", stored["moves"], MOVES),
        cells=flag("cells", stored.get("cells", False)),
        averaged=flag("averaged", stored["averaged"]),
        seed=integer("seed", stored["seed"]) % 2**32,
        family=_typed(stored, "family", str),
        attack=_typed(stored, "attack", str),
        details=details,
        forgery=Forgery(**_typed(stored, "forgery", dict)) if "forgery" in stored else None,
    )
    if not is_coupled(case):
        raise InvalidArgument("its sample is further from the clean one than its radius allows.")
    return case
