"""Estimators are taken as their libraries let users write them, and judged by what they predict."""

import functools
from types import SimpleNamespace

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.base import RegressorMixin
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import RobustScaler, StandardScaler

import robustcheck as rc
from robustcheck._adapters import for_statsmodels
from robustcheck._adapters.calling import call
from robustcheck._adapters.probing import NoOracle
from robustcheck._cli.subjects import _configured
from robustcheck._engine.worker.child import Fitter
from robustcheck._engine.worker.parent import job_of
from robustcheck._report.script.calls import _reading, function
from robustcheck._tasks.base import guess_task
from tests.adapters.test_adapters import FRESH, LABELS, OLS, X, Y, fitted, read
from tests.inline import run_check

AROUND = X.mean(axis=0) + 2 * X.std(axis=0) * np.random.default_rng(1).normal(size=(5000, 3))


def labels_of(model, rows=AROUND):
    return np.where(rows @ model.coef + (model.intercept or 0) > 0, 1, -1)


@pytest.mark.parametrize(
    ("threshold", "method"),
    [(0.5, "auto"), (0.501, "auto"), (0.9, "auto"), (0, "auto"), (-1e6, "decision_function")],
)
def test_a_classifier_is_cut_where_its_predict_cuts(threshold, method):
    inner = LogisticRegression()
    answer = fitted(
        FixedThresholdClassifier(inner, threshold=threshold, response_method=method),
        "classification",
    )
    model = read(answer, "classification")
    for rows in (AROUND, FRESH):
        np.testing.assert_equal(labels_of(model, rows), answer.predict(rows))
    if 0 < threshold < 1:
        cut = np.log(threshold / (1 - threshold))
        assert model.intercept == pytest.approx(answer.estimator_.intercept_[0] - cut, rel=1e-12)


@pytest.mark.parametrize(
    "fit",
    [
        LogisticRegression(),
        FixedThresholdClassifier(LogisticRegression(), threshold=0.9),
        FixedThresholdClassifier(LogisticRegression(), threshold=0),
        functools.partial(sm.GLM, family=sm.families.Binomial(sm.families.links.CLogLog())),
    ],
)
def test_a_script_reads_the_same_classifier(fit):
    subject = rc.Subject(fit, task="classification")
    answer = fitted(Fitter(job_of(subject))._fit, "classification")
    names = {"np": np}
    exec(function("read(answer, X)", [_reading(None, subject, (), None)]), names)
    coef, intercept = names["read"](answer, X)
    model = read(answer, "classification")
    np.testing.assert_allclose([*coef, intercept], [*model.coef, model.intercept], rtol=1e-9)


def test_a_predict_against_the_scores_is_followed_and_one_apart_from_them_is_refused():
    def classifier(predict):
        return SimpleNamespace(decision_function=lambda Z: Z[:, 0] - 5, predict=predict)

    upside_down = classifier(lambda Z: Z[:, 0] < 5)
    model = read(upside_down, "classification")
    np.testing.assert_equal(labels_of(model) > 0, upside_down.predict(AROUND))
    with pytest.raises(NoOracle, match="no threshold"):
        read(classifier(lambda Z: Z[:, 1] > -20), "classification")


@pytest.mark.parametrize("link", ["Logit", "Probit", "CLogLog", "LogLog"])
def test_a_binomial_model_is_cut_at_even_odds(link):
    family = sm.families.Binomial(getattr(sm.families.links, link)())
    results = sm.GLM(LABELS > 0, sm.add_constant(X), family=family).fit()
    likelier = results.predict(sm.add_constant(AROUND)) > 0.5
    np.testing.assert_equal(labels_of(read(results, "classification")) > 0, likelier)


def test_a_subclass_with_its_own_predict_is_not_taken_at_its_coef():
    class Shifted(Ridge):
        def predict(self, X):
            return super().predict(X) + 7

    answer = fitted(Shifted(), "regression")
    assert read(answer).intercept == pytest.approx(answer.intercept_ + 7)


def params(kind, y, **settings):
    fit = rc.Subject(functools.partial(kind, **settings), task="classification").fit
    return for_statsmodels.as_function(fit, constant=True)(X, y).params


def test_statsmodels_settings_that_go_to_the_optimiser():
    rough = sm.Logit(LABELS > 0, sm.add_constant(X)).fit(tol=1e3).params
    np.testing.assert_equal(params(sm.Logit, LABELS, tol=1e3), rough)
    assert not np.allclose(params(sm.Logit, LABELS), rough)
    with pytest.raises(rc.InvalidArgument, match="Did you mean 'maxiter'"):
        params(sm.Logit, LABELS, max_iter=3)


def test_statsmodels_settings_that_are_required():
    pytest.importorskip("statsmodels", "0.15")
    from statsmodels.robust.resistant_linear_model import RLMDetS

    right = RLMDetS(Y, sm.add_constant(X)).fit(25).params
    np.testing.assert_equal(params(RLMDetS, Y, h=25), right)
    with pytest.raises(rc.InvalidArgument, match="fit needs h; bind it"):
        rc.Subject(RLMDetS, task="regression")


def test_each_step_of_a_pipeline_gets_the_weights():
    counts = np.arange(40) % 3 + 1
    pipeline = make_pipeline(StandardScaler(), "passthrough", make_pipeline(Ridge(30)))
    weighted = call(pipeline, (X, Y), {"sample_weight": 1.0 * counts}, 0)
    repeated = call(pipeline, (X.repeat(counts, axis=0), Y.repeat(counts)), {}, 0)
    np.testing.assert_allclose(weighted.predict(FRESH), repeated.predict(FRESH))


@pytest.mark.parametrize(
    ("scaler", "verdict"), [(StandardScaler, "passed"), (RobustScaler, "failed")]
)
def test_a_pipeline_with_a_step_that_ignores_weights_fails_that_claim(scaler, verdict):
    subject = rc.Subject(
        make_pipeline(scaler(), Ridge(30)),
        task="regression",
        claims=[rc.Invariant("weights")],
        domain=rc.Domain(max_rows=12, max_dim=2),
        success=1,
    )
    assert run_check(subject, "invariant", profile="quick").verdict == verdict


def test_a_class_with_only_a_mixin():
    class Scaled(RegressorMixin):
        def __init__(self, factor=1):
            self.factor = factor

        def fit(self, X, y):
            self.coef_ = self.factor * fitted(OLS, "regression").coef_

    assert guess_task(Scaled) == guess_task(Scaled()) == "regression"
    once, twice = (read(fitted(_configured(Scaled, {"factor": n}), "regression")) for n in (1, 2))
    np.testing.assert_equal(2 * once.coef, twice.coef)
