"""Exact estimators pass what claims.md advises for their kind.

`properties/` has those for means and for adversarial training.
"""

import os

import numpy as np
import pytest

import robustcheck as rc
from benchmarks.zoo.covariances import mcd
from benchmarks.zoo.regressions import lts
from tests.inline import run_check

SEEDS = range(int(os.environ.get("ROBUSTCHECK_TEST_SEEDS", 1)))
BEND = 1.0


def huber_loss(sample, model):
    sizes = np.abs(sample.y - sample.X @ model[0] - model[1])
    return (np.minimum(sizes, BEND) * (2 * sizes - np.minimum(sizes, BEND))).sum()


def huber(X, y):
    """Minimise that loss by reweighting, which never raises it, until the fit stands still."""
    centre, unit, level = X.mean(axis=0), X.std(axis=0), np.median(y)
    A, fit = np.column_stack([(X - centre) / unit, np.ones(len(X))]), np.zeros(X.shape[1] + 1)
    for _ in range(10_000):
        errors = y - level - A @ fit
        weighted = A.T * (BEND / np.maximum(np.abs(errors), BEND))
        fit += (step := np.linalg.solve(weighted @ A, weighted @ errors))
        if np.abs(step).max() < 1e-6 * np.median(np.abs(errors)):
            break
    return fit[:-1] / unit, level + fit[-1] - centre @ (fit[:-1] / unit)


FEW = rc.Domain(max_rows=8, max_dim=2, degenerate=False)
EVEN = rc.Domain(max_rows=40, max_dim=2, degenerate=False, leverage=False)
HIGH = (rc.Breakdown(0.49), rc.ExactFit(0.25), rc.Equivariant("affine"))
ADVISED = [
    (huber, "regression", EVEN, rc.Minimizes(huber_loss)),
    (huber, "regression", EVEN, rc.Breakdown(0.1, where="y")),
    *((lts, "regression", FEW, claim) for claim in HIGH),
    *((mcd, "covariance", rc.Domain(max_rows=10, max_dim=2), claim) for claim in HIGH),
]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("fit", "task", "domain", "claim"),
    ADVISED,
    ids=[f"{fit.__name__}-{claim.name}" for fit, *_, claim in ADVISED],
)
def test_an_exact_estimator_passes(fit, task, domain, claim, seed):
    subject = rc.Subject(fit, task=task, claims=[claim], domain=domain)
    profile = "quick" if len(SEEDS) == 1 else "ci"
    result = run_check(subject, claim.name, seed=seed, profile=profile)
    assert result.verdict == "passed", result.counterexample or result.note


@pytest.mark.parametrize("seed", range(3))
def test_a_domain_without_leverage_still_has_outliers_in_many_columns(seed):
    def least_squares(X, y):
        coef = np.linalg.lstsq(X - X.mean(axis=0), y - y.mean(), rcond=None)[0]
        return coef, y.mean() - X.mean(axis=0) @ coef

    domain = rc.Domain(leverage=False, min_dim=10, max_dim=10)
    subject = rc.Subject(least_squares, task="regression", claims=[rc.ExactFit(0.1)], domain=domain)
    assert run_check(subject, "exact-fit", seed=seed, profile="quick").verdict == "failed"
