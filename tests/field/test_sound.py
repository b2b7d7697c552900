"""The examples' sound estimators pass every claim, on twenty seeds."""

import pytest

from examples import audit_federated, audit_scipy
from robustcheck._claims.catalog import plan
from tests.inline import run_check


def assert_passes(subject, seed):
    for check, _ in plan(subject):
        if check._kind == "claim":
            result = run_check(subject, check.id, seed=seed)
            assert result.verdict == "passed", result.counterexample or result.note


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("name", ["trimmed", "median", "siegel"])
def test_scipy_and_numpy_keep_their_promises(name, seed):
    assert_passes(getattr(audit_scipy, name), seed)


@pytest.mark.parametrize("seed", range(3))
def test_krum_meets_its_kappa(seed):
    assert_passes(audit_federated.sound, seed)
