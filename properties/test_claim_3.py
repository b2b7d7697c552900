"""Claim 3: Robust-ERM loses no more on clean data than the optimum at a wider radius."""

import pytest

import robustcheck as rc
from robustcheck import estimators

from .near_misses import near_miss, verdicts
from .references import REFERENCES

test_claim_3 = rc.gate(*REFERENCES, checks=["robust-erm-transfer", "transfer-ratio"])


@near_miss
def test_training_at_the_test_radius_alone_breaks_claim_3():
    def fit(X, y, test_radius):
        return estimators.robust_erm_regression(X, y, radius=test_radius)

    subject = rc.Subject(fit, task="regression", claims=[rc.RobustERM()], success=1)
    assert verdicts(subject, "robust-erm-transfer") == {"failed"}


@near_miss
@pytest.mark.parametrize(
    ("learner", "among"),
    [(estimators.robust_stump, "stumps"), (estimators.adversarial_pruning, "any")],
)
def test_it_does_so_beyond_linear_models_too(learner, among):
    def fit(X, y, test_radius):
        return learner(X, y, radius=test_radius)

    subject = rc.Subject(fit, task="classification", claims=[rc.RobustERM(among=among)], success=1)
    assert verdicts(subject, "robust-erm-transfer") == {"failed"}
