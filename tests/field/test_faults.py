"""The examples find each known fault of a released library, on five seeds out of five."""

import contextlib
import subprocess
import sys
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.covariance import MinCovDet
from sklearn.linear_model import HuberRegressor, QuantileRegressor, RANSACRegressor

import robustcheck as rc
from examples import audit_federated, audit_sklearn, audit_statsmodels
from robustcheck._claims.changes import changed
from robustcheck._engine.worker.parent import Worker
from robustcheck._measures.sample import masses
from robustcheck._report.script.writer import script
from tests.inline import run_check

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def failures(subject, seeds=5, check=None):
    with contextlib.closing(Worker(subject)) as worker:
        check = check or subject.claims[0].name
        results = [run_check(subject, check, worker=worker, seed=seed) for seed in range(seeds)]
    assert [result.verdict for result in results] == ["failed"] * seeds
    return [result.counterexample for result in results]


def assert_reproduces(example, target, tmp_path):
    """Replay the saved file in a new process, and run its script in another."""
    saved, alone = example.save(tmp_path / "case.json"), tmp_path / "report.py"
    alone.write_text(script(example, target, {}))
    for words in (["-m", "robustcheck", "replay", saved, target], [alone]):
        done = subprocess.run([sys.executable, *words], cwd=ROOT, capture_output=True, text=True)
        assert done.returncode == 1
        assert "move in standard deviations" in done.stdout


def test_the_libraries_are_those_that_the_findings_name():
    text = (ROOT / "docs" / "findings.md").read_text(encoding="utf-8")
    for name in ("scikit-learn", "statsmodels", "scipy"):
        assert f"{name} {version(name)}" in text


def test_rlm_stops_early_beside_one_bad_label(tmp_path):
    examples = failures(audit_statsmodels.rlm)
    for example in examples:
        sample, clean = example.sample, example.clean
        assert sample.rows <= 12
        assert np.array_equal(sample.X, clean.X)
        assert (sample.y != clean.y).sum() == 1
        assert not example.warnings
        model = sm.RLM(sample.y, sm.add_constant(sample.X))
        default, patient = (
            np.abs(fit.fittedvalues - clean.y).max() / clean.y.std()
            for fit in (model.fit(), model.fit(conv="coefs", maxiter=1000))
        )
        assert patient < 10 < 1000 < default
    assert_reproduces(examples[0], "examples/audit_statsmodels.py:rlm", tmp_path)


def test_rlm_follows_a_bad_label_on_a_far_row_even_when_it_converges():
    for example in failures(replace(audit_statsmodels.converged, domain=rc.Domain(), success=1)):
        case = example._case
        hat = sm.OLS(case.sample.y, sm.add_constant(case.sample.X)).fit().get_influence()
        assert example.kind == "violation"
        assert len(case.replaced) * hat.hat_matrix_diag.max() > 0.45


def test_huber_stalls_on_data_with_an_offset():
    for example in failures(audit_sklearn.huber_shift):
        assert example.kind == "violation"
        assert not example.warnings
        sample = changed(example._case).sample
        centre, level = sample.X.mean(axis=0), sample.y.mean()
        stalled = HuberRegressor().fit(sample.X, sample.y)
        centred = HuberRegressor().fit(sample.X - centre, sample.y - level)
        intercept = centred.intercept_ + level - centred.coef_ @ centre
        # The intercept has hardly left its start at 0, and the objective shows it.
        assert abs(stalled.intercept_) < abs(intercept) / 10
        reached = audit_sklearn.huber_objective(sample, (stalled.coef_, stalled.intercept_))
        assert reached > audit_sklearn.huber_objective(sample, (centred.coef_, intercept))


def test_huber_misses_the_minimum_of_its_own_objective():
    from sklearn.linear_model._huber import _huber_loss_and_gradient

    for example in failures(audit_sklearn.huber_minimum):
        X, y = example.sample.X, example.sample.y
        fit = HuberRegressor().fit(X, y)
        own = [
            _huber_loss_and_gradient(
                np.array([*fit.coef_, fit.intercept_, sigma]), X, y, 1.35, 1e-4, np.ones(len(y))
            )[0]
            for sigma in y.std() * np.geomspace(1e-6, 1e3, 1000)
        ]
        ours = audit_sklearn.huber_objective(example.sample, (fit.coef_, fit.intercept_))
        assert ours == pytest.approx(min(own), rel=1e-3)
        assert example.observed > 0.01 * (ours - example.observed)


def test_huber_follows_one_leverage_row(tmp_path):
    examples = failures(audit_sklearn.huber_leverage)
    for example in examples:
        sample, (row,) = example.sample, example._case.replaced
        assert sample.rows <= 12
        others = np.delete(sample.X, row, axis=0)
        assert np.abs(sample.X[row] - others.mean(axis=0)).max() > 3 * others.std()
        clean = example.clean
        predicted = HuberRegressor().fit(sample.X, sample.y).predict(clean.X)
        assert np.abs(predicted - clean.y).max() > 1000 * clean.y.std()
    assert_reproduces(examples[0], "examples/audit_sklearn.py:huber_leverage", tmp_path)


def test_quantile_regression_wraps_unsigned_integers():
    for example in failures(audit_sklearn.quantile):
        X, y = example.sample.X, example.sample.y
        assert not example.warnings
        assert np.dtype(changed(example._case).form).kind == "u"
        unsigned, signed, floats = (
            QuantileRegressor(alpha=0).fit(X.astype(dtype), y).predict(X)
            for dtype in ("uint8", "int16", "float64")
        )
        assert signed == pytest.approx(floats)
        assert np.abs(unsigned - y).sum() > np.abs(floats - y).sum()


def test_ransac_raises_on_rows_of_weight_zero():
    # It also draws its subsets without regard to weight, and a seed may come upon that first.
    raised = [each for each in failures(audit_sklearn.ransac) if each.kind != "violation"]
    assert raised
    for example in raised:
        X, y, kept = example.sample.X, example.sample.y, masses(example.sample) > 0
        assert example.kind == "ValueError"
        assert "at least one non-zero" in example.message
        assert RANSACRegressor(random_state=0).fit(X[kept], y[kept]).estimator_.coef_.size


def test_mcd_raises_on_one_column_with_an_outlier():
    for example in failures(audit_sklearn.mcd, check="contract"):
        assert (example.kind, example.sample.dim) == ("ValueError", 1)
        assert not example.message.startswith("on the clean sample")


def test_mcd_follows_one_outlier_in_five_rows():
    X = np.array([[2800], [-0.25], [-0.5625], [-0.375], [-0.1875]])
    assert MinCovDet(random_state=0).fit(X).location_[0] > 100


def test_three_weiszfeld_steps_are_not_kappa_robust():
    assert {example.kind for example in failures(audit_federated.hasty)} == {"violation"}
