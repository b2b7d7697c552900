"""A known hang or crash hides only itself."""

import os
import time

import numpy as np
import pytest

import robustcheck as rc
from robustcheck._claims.catalog import plan
from robustcheck._engine.options import Options
from robustcheck._engine.record import record
from tests.running import results

FAULTS = {"hang": lambda: time.sleep(60), "crash": lambda: os._exit(1)}


def subject(fault, on_two_columns=lambda X: np.median(X, axis=0)):
    def fit(X):
        # On a narrow range of spreads, so that a baseline takes few timeouts to write.
        if X.shape[1] == 1 and 0.5 < X.std() < 2 and abs(X.mean()) < 2:
            FAULTS[fault]()
        return on_two_columns(X) if X.shape[1] == 2 else np.median(X, axis=0)

    domain = rc.Domain(max_dim=2, max_rows=20, degenerate=False)
    return rc.Subject(
        fit, task="mean", name="fragile", claims=[rc.Breakdown(0.2)], domain=domain, timeout=0.3
    )


@pytest.mark.parametrize("fault", FAULTS)
def test_a_new_bug_is_found_in_the_family_of_a_known_one(fault, tmp_path):
    def only_on_ordinary_data(X):
        ordinary = abs(np.median(X)) < 2 and 0.1 < np.median(abs(X - np.median(X))) < 10
        return X.mean(axis=0) if ordinary else np.median(X, axis=0)

    checks = [job for job in plan(subject(fault)) if job[0].id == "breakdown"]
    known = record(checks, Options(profile="quick"), tmp_path, "narrow", lambda entries: None)
    assert ("ordinary", fault) in [(entry.input, entry.kind) for entry in known]
    (same,), (worse,) = (
        results(each, "breakdown", [0], "quick", known=known)
        for each in (subject(fault), subject(fault, only_on_ordinary_data))
    )
    assert same.ok
    assert "not judged" in same.note
    assert not worse.ok
    assert worse.counterexample.kind == "violation"
