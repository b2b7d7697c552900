"""Estimators from other libraries are read as the models that they are, or refused."""

import contextlib
import functools
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import statsmodels.api as sm
from click.testing import CliRunner
from sklearn import covariance, linear_model, svm
from sklearn.compose import TransformedTargetRegressor
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import BaggingRegressor
from sklearn.feature_selection import RFE
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, PolynomialFeatures, RobustScaler, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import robustcheck as rc
from robustcheck._adapters import for_statsmodels
from robustcheck._adapters.answers import Reading
from robustcheck._adapters.calling import call
from robustcheck._adapters.probing import NoOracle
from robustcheck._cases.case import Case
from robustcheck._cli import main
from robustcheck._engine.worker.child import read_model
from robustcheck._engine.worker.parent import Worker, job_of
from robustcheck._tasks.base import TASKS, guess_task

RNG = np.random.default_rng(0)
X = RNG.normal(size=(40, 3)) * [1, 10, 0.1] + [5, -20, 1]
Y = X @ [2, -0.5, 8] + 3 + RNG.normal(size=40)
LABELS = np.where(np.median(Y) < Y + 6 * RNG.normal(size=40), 1.0, -1.0)
FRESH = RNG.normal(size=(10, 3)) * 30
OLS = linear_model.LinearRegression()
*SLOPES, OFFSET = np.linalg.lstsq(np.column_stack([X, np.ones(40)]), Y, rcond=None)[0]


def read(answer, task="regression", intercept=None, X=X, **settings):
    job = job_of(rc.Subject(lambda *data: None, task=task))
    return read_model(replace(job, reading=Reading(intercept, **settings)), answer, (X,))


def fitted(estimator, task):
    data = {"regression": (X, Y), "classification": (X, LABELS)}.get(task, (X,))
    return call(estimator, data, {}, 0)


def assert_least_squares(model, rtol=1e-9):
    np.testing.assert_allclose([*model.coef, model.intercept], [*SLOPES, OFFSET], rtol=rtol)


def outcomes(subject, *seeds):
    sample = rc.Sample(X, Y if subject.task == "regression" else None)
    with contextlib.closing(Worker(subject)) as worker:
        return [
            worker.fit(Case(task=TASKS[subject.task], clean=sample, sample=sample, seed=seed))
            for seed in seeds
        ]


@pytest.mark.parametrize(
    "estimator",
    [
        linear_model.HuberRegressor(max_iter=1000),
        linear_model.RANSACRegressor(),
        linear_model.Ridge(fit_intercept=False),
        svm.SVR(kernel="linear"),
        PLSRegression(2),  # its intercept_ is that of centred columns
        RFE(OLS, n_features_to_select=2),
        BaggingRegressor(OLS),
        TransformedTargetRegressor(OLS, transformer=StandardScaler()),
        make_pipeline(RobustScaler(), PCA(2), linear_model.Ridge()),
        GridSearchCV(make_pipeline(MinMaxScaler(), linear_model.Ridge()), {"ridge__alpha": [1, 2]}),
        linear_model.LogisticRegression(),
        linear_model.RidgeClassifier(),
        svm.SVC(kernel="linear"),
        LinearDiscriminantAnalysis(),
        make_pipeline(StandardScaler(), svm.LinearSVC()),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_a_linear_model_is_read_in_terms_of_the_raw_columns(estimator):
    task = guess_task(estimator)
    answer = fitted(estimator, task)
    model = read(answer, task)
    own = answer.predict if task == "regression" else answer.decision_function
    np.testing.assert_allclose(FRESH @ model.coef + (model.intercept or 0), own(FRESH), rtol=1e-8)
    assert (model.intercept is None) == (getattr(estimator, "fit_intercept", True) is False)


def test_a_covariance_estimator_serves_two_tasks():
    answer = fitted(covariance.EmpiricalCovariance(), "covariance")
    np.testing.assert_allclose(read(answer, "covariance").covariance, np.cov(X.T, bias=True))
    np.testing.assert_allclose(read(answer, "mean").coef, X.mean(axis=0))


@pytest.mark.parametrize(
    ("estimator", "task", "reason"),
    [
        (DecisionTreeRegressor(), "regression", "not linear"),
        (svm.SVR(), "regression", "not linear"),
        (linear_model.PoissonRegressor(), "regression", "not linear"),  # though it has a coef_
        (make_pipeline(PolynomialFeatures(), OLS), "regression", "not linear"),
        (svm.SVC(), "classification", "not linear"),
        (make_pipeline(StandardScaler(), DecisionTreeClassifier()), "classification", "Pipeline"),
        (KNeighborsClassifier(), "classification", "only labels.*n_neighbors=5"),
        (StandardScaler(), "regression", "no coef_, predict or decision_function"),
        (make_pipeline(StandardScaler(), covariance.OAS()), "covariance", "no location_"),
    ],
)
def test_a_model_with_no_oracle_is_refused(estimator, task, reason):
    with pytest.raises(NoOracle, match=reason):
        read(fitted(estimator, task), task)


def test_the_refusal_is_wrong_usage_even_if_small_cases_would_break_the_contract():
    subject = rc.Subject(KNeighborsRegressor(), task="regression", domain=rc.Domain(max_rows=9))
    with pytest.raises(rc.InvalidArgument, match=r"cannot be audited: .* is not linear"):
        rc.audit(subject)


def test_the_command_exits_2_for_a_tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main, ["audit", "sklearn.tree:DecisionTreeRegressor"])
    assert result.exit_code == 2
    assert "DecisionTreeRegressor is not linear" in result.output


def test_no_case_makes_a_linear_pipeline_look_otherwise():
    claims = [rc.Breakdown(0.1)]  # for outliers 1e12 spreads away
    subject = rc.Subject(make_pipeline(StandardScaler(), OLS), task="regression", claims=claims)
    assert [result.check for result in rc.audit(subject, profile="quick").failures] == ["breakdown"]


@pytest.mark.parametrize("scale", [2.0**-90, 1e-4, 1, 3e7, 2.0**90])
@pytest.mark.parametrize("offset", [0, 1e4, 2.0**33])
def test_probing_is_accurate_at_any_scale_and_offset(scale, offset):
    rows, coef = (X + offset) * scale, np.array([0.1, -7e3, 3e-3]) / scale
    centre = rows.mean(axis=0)
    model = read(SimpleNamespace(predict=lambda Z: (Z - centre) @ coef + 1e6), X=rows)
    np.testing.assert_allclose(model.coef, coef, rtol=1e-12)
    assert model.intercept == pytest.approx(1e6 - centre @ coef, rel=1e-14)


def test_probing_survives_outliers_on_which_far_probes_overflow():
    rows = np.vstack([X, [2.0**900, 0, 0]])
    coef = np.array([2.0**110, 1e33, -1e33])
    np.testing.assert_allclose(read(lambda Z: Z @ coef, X=rows).coef, coef)


def test_single_precision_is_not_taken_for_curvature():
    model = read(lambda Z: Z.astype("f4") @ np.array(SLOPES, "f4") + np.float32(OFFSET))
    assert_least_squares(model, rtol=1e-6)


@pytest.mark.parametrize(
    "predict",
    [
        lambda Z: Z[:, 0] + 1e-3 * Z[:, 0] * Z[:, 2],  # linear along every axis
        lambda Z: Z[:, 0] + 1e-3 * np.sin(Z[:, 1]),  # linear from afar
        lambda Z: np.clip(Z[:, 0], -100, 100),  # linear on the data
    ],
)
def test_a_slight_bend_is_found(predict):
    with pytest.raises(NoOracle, match="not linear"):
        read(SimpleNamespace(predict=predict))


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (None, "it is None"),
        ([1, np.nan, 2], "is nan"),
        ([1, 2], r"shape \(2,\)"),
        (([1, 2, 3], [1, 2]), "must be one number"),
        (SimpleNamespace(coef_=[1, 2]), r"shape \(2,\)"),
        (SimpleNamespace(predict=lambda Z: Z), "its scores for"),
        (SimpleNamespace(predict=lambda Z: np.nan * Z[:, 0]), "must be a finite"),
    ],
)
def test_a_bad_answer_breaks_the_contract_and_is_not_refused(answer, words):
    with pytest.raises(rc.InvalidArgument, match=words) as error:
        read(answer)
    assert not isinstance(error.value, NoOracle)


def test_plain_answers_and_the_intercept_setting():
    assert read([1, 2, 3]).intercept is None
    assert read([1, 2, 3], intercept=True).intercept == 0
    assert read(([1, 2, 3], 4)).intercept == 4
    assert read(([1, 2, 3], np.eye(3)), "covariance").covariance.trace() == 3
    with pytest.raises(rc.InvalidArgument, match="intercept=False"):
        read(([1, 2, 3], 4), intercept=False)


@pytest.mark.parametrize("place", range(4))
@pytest.mark.parametrize("constant", [1, 2.5])
def test_statsmodels_results_with_a_constant_anywhere(place, constant):
    assert_least_squares(read(sm.OLS(Y, np.insert(X, place, constant, axis=1)).fit()))


def test_statsmodels_results_without_a_constant_or_on_some_rows():
    model = read(sm.OLS(Y[::-2], X[::-2]).fit())
    np.testing.assert_allclose(model.coef, np.linalg.lstsq(X[::-2], Y[::-2], rcond=None)[0])
    assert model.intercept is None


@pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")
def test_statsmodels_results_when_the_data_has_a_constant_column():
    rows = np.insert(X, 1, 7, axis=1)
    for policy in ("skip", "add"):
        results = sm.GLM(Y, sm.add_constant(rows, has_constant=policy)).fit()
        model = read(results, X=rows)
        np.testing.assert_allclose(rows @ model.coef + (model.intercept or 0), results.predict())


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (sm.OLS(Y, X / X.std(axis=0)), "other columns"),
        (sm.OLS(Y, sm.add_constant(X[:, :2])), "other columns"),
        (sm.GLM(Y, X, family=sm.families.Poisson()), "not linear"),
    ],
)
def test_statsmodels_results_about_something_else_are_refused(model, reason):
    with pytest.raises(NoOracle, match=reason):
        read(model.fit())


def test_a_statsmodels_class_shares_its_settings_between_the_model_and_the_fit():
    def through(fit, y=Y, task="regression"):
        model = read(for_statsmodels.as_function(fit, constant=True)(X, y), task)
        return [model.intercept, *model.coef]

    exog, norm = sm.add_constant(X), sm.robust.norms.TukeyBiweight()
    expected = sm.RLM(Y, exog, M=norm).fit(maxiter=3).params
    np.testing.assert_allclose(through(functools.partial(sm.RLM, M=norm, maxiter=3)), expected)
    expected = sm.QuantReg(Y, exog).fit(q=0.25).params
    np.testing.assert_allclose(through(functools.partial(sm.QuantReg, q=0.25)), expected)
    expected = sm.Logit(LABELS > 0, exog).fit().params
    np.testing.assert_allclose(through(sm.Logit, LABELS, "classification"), expected)
    with pytest.raises(rc.InvalidArgument, match="Did you mean 'conv'"):
        rc.Subject(functools.partial(sm.RLM, conve="coefs"), task="regression")
    with pytest.raises(rc.InvalidArgument, match="pass task='regression'"):
        rc.Subject(sm.OLS, task="mean")


def test_a_statsmodels_class_gets_a_constant_unless_told_otherwise():
    assert_least_squares(outcomes(rc.Subject(sm.OLS, task="regression"), 0)[0].model)
    (outcome,) = outcomes(rc.Subject(sm.OLS, task="regression", intercept=False), 0)
    np.testing.assert_allclose(outcome.model.coef, np.linalg.lstsq(X, Y, rcond=None)[0])


@pytest.mark.parametrize(
    ("fit", "task"),
    [
        (linear_model.HuberRegressor, "regression"),
        (make_pipeline(StandardScaler(), svm.LinearSVC()), "classification"),
        (covariance.MinCovDet(), "covariance"),
        (functools.partial(sm.QuantReg, q=0.3), "regression"),
        (sm.Probit, "classification"),
        (functools.partial(sm.GLM, family=sm.families.Binomial()), "classification"),
        (StandardScaler(), "scale"),
        (GridSearchCV, None),
        (np.median, None),
    ],
)
def test_the_task_is_guessed_where_it_can_be(fit, task):
    assert guess_task(fit) == task


def test_no_adapted_library_is_imported():
    script = "import sys, robustcheck._audit; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"sklearn", "statsmodels", "torch"}.intersection(modules)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def test_torch_answers(torch):
    layer = torch.nn.Linear(3, 1)
    with torch.no_grad():
        layer.weight[:], layer.bias[:] = torch.tensor(SLOPES), OFFSET
    network = torch.nn.Sequential(torch.nn.Dropout(), layer)
    for answer in (layer, network, (layer.weight[0], layer.bias)):
        assert_least_squares(read(answer), rtol=1e-5)
    assert read(torch.nn.Linear(3, 1, bias=False)).intercept is None
    logits = torch.nn.Linear(3, 2).double()
    model, scores = read(logits, "classification"), logits(torch.tensor(X)).detach().numpy()
    np.testing.assert_allclose(X @ model.coef + model.intercept, scores[:, 1] - scores[:, 0])
    median = torch.tensor(X[1:]).median(dim=0)
    np.testing.assert_equal(read(median, "mean").coef, np.median(X[1:], axis=0))
    with pytest.raises(NoOracle, match="not linear"):
        read(torch.nn.Sequential(layer, torch.nn.Tanh()))


def test_an_annotated_function_gets_seeded_tensors_of_its_precision(torch):
    def fit(X: "torch.Tensor", sample_weight, seed):
        assert X.dtype == sample_weight.dtype == torch.float32
        if seed == 2:
            X.mul_(2)
        return torch.rand(3, requires_grad=True)

    first, second = outcomes(rc.Subject(fit, task="mean", precision="float32"), 1, 2)
    expected = torch.rand(3, generator=torch.Generator().manual_seed(1))
    np.testing.assert_equal(first.model.coef, expected.numpy())
    assert (first.touched, second.touched) == (False, True)


def test_tensors_on_request_and_a_predictor_that_takes_them(torch):
    def fit(X, y):
        design = torch.cat([X, torch.ones(len(X), 1)], dim=1)
        w = torch.linalg.lstsq(design, y[:, None]).solution
        return SimpleNamespace(predict=lambda Z: Z.mm(w[:-1]) + w[-1])

    assert_least_squares(outcomes(rc.Subject(fit, task="regression", tensors="torch"), 0)[0].model)
    with pytest.raises(rc.InvalidArgument, match="Did you mean 'torch'"):
        rc.Subject(fit, task="regression", tensors="pytorch")


def test_torch_is_seeded_when_the_fit_itself_imports_it(torch):
    def fit(X):
        import torch

        return torch.rand(3)

    (outcome,) = outcomes(rc.Subject(fit, task="mean", timeout=120), 5)
    expected = torch.rand(3, generator=torch.Generator().manual_seed(5))
    np.testing.assert_equal(outcome.model.coef, expected.numpy())
