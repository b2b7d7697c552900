"""The examples' sound estimators pass every claim, on as many seeds as findings.md says."""

import pytest
from sklearn.linear_model import TheilSenRegressor

import robustcheck as rc
from examples import audit_federated, audit_scipy, audit_statsmodels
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


@pytest.mark.parametrize("seed", range(2))
def test_rlm_withstands_labels_once_it_converges(seed):
    assert_passes(audit_statsmodels.converged, seed)


@pytest.mark.parametrize("seed", range(2))
def test_a_bias_of_theil_sen_that_levels_off_is_no_breakdown(seed):
    line = rc.Domain(min_rows=10, max_rows=20, max_dim=1)
    claims = [rc.Breakdown(0.2)]
    assert_passes(
        rc.Subject(TheilSenRegressor(), task="regression", claims=claims, domain=line), seed
    )
