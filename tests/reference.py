"""Reads the reference values in tests/data, each of which was computed in two ways."""

import json
import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

DATA = Path(__file__).parent / "data"
CASES = [
    case
    for name in ("train-and-test", "resilience")
    for case in json.loads((DATA / f"{name}.json").read_text())["cases"]
]


def cases(kind):
    """Parametrise a test over the `given` inputs and `expected` values of one kind of case."""
    chosen = [case for case in CASES if case["kind"] == kind]
    assert chosen, kind
    return pytest.mark.parametrize(
        ("given", "expected"),
        [pytest.param(case["inputs"], case["expected"], id=case["id"]) for case in chosen],
    )


def real(value):
    """Read a fraction, a decimal, "inf", or nested lists of them, as floats."""
    if isinstance(value, list):
        return np.array([real(item) for item in value])
    return math.inf if value == "inf" else float(Fraction(value))
