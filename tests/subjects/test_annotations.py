"""From Python 3.14, an annotation may name what only a type checker imports."""

import sys

import pytest

import robustcheck as rc
from robustcheck._subjects.subject import subject_keywords, takes_tensors

FUTURE = "" if sys.version_info >= (3, 14) else "from __future__ import annotations\n"
LIBRARY = f"""{FUTURE}
def fit(X: NDArray, radius: Radius) -> NDArray:
    return X.mean(axis=0)

def on_tensors(X: torch.Tensor): ...

class Estimator:
    def fit(self, X: NDArray, sample_weight: NDArray | None = None) -> Self: ...
"""


@pytest.fixture
def library():
    exec(LIBRARY, names := {"__name__": "library"})
    return names


def test_names_that_do_not_exist_are_no_obstacle(library):
    subject = rc.Subject(library["fit"], task="mean", domain=rc.Domain(max_rows=6, max_dim=2))
    assert rc.audit(subject, profile="quick", survey=False).ok
    assert subject_keywords(rc.Subject(library["Estimator"], task="mean")) == {"sample_weight"}
    wrapped = rc.Subject(rc.estimators.train_test_robust(library["fit"]), task="mean")
    assert subject_keywords(wrapped) == {"train_radius", "test_radius"}


def test_they_still_ask_for_tensors(library):
    asked = [
        takes_tensors(rc.Subject(library[name], task="mean")) for name in ("fit", "on_tensors")
    ]
    assert asked == [False, True]
