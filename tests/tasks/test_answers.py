"""Library functions need no glue, and an answer of the wrong kind gets one clear message."""

import contextlib
import functools
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.stats
from sklearn.covariance import EllipticEnvelope, MinCovDet
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor
from sklearn.preprocessing import MinMaxScaler, QuantileTransformer, RobustScaler
from statsmodels.robust.scale import Huber, mad, qn_scale

import robustcheck as rc
from robustcheck._cases.case import Case
from robustcheck._cli.subjects import Target
from robustcheck._engine.worker.parent import Worker
from robustcheck._losses.model import as_answer
from robustcheck._report.script.writer import script
from robustcheck._tasks.base import TASKS
from tests.inline import InlineWorker, run_check
from tests.report.test_script import breach
from tests.scripts import status

X = np.random.default_rng(0).normal(size=(40, 3)) @ [[3, 1, 0], [0, 2, 1], [0, 0, 0.5]]
MAD = np.median(np.abs(X - np.median(X, axis=0)), axis=0)
IQR = np.subtract(*np.percentile(X, [75, 25], axis=0))
RANKS = X.argsort(axis=0).argsort(axis=0)
SIGNS = np.sign(X[:, None] - X).reshape(-1, 3)
AXES = np.linalg.eigh(np.cov(X.T))[1][:, 1:]


def answer(fit, task, table=X):
    sample = rc.Sample(table)
    case = Case(task=TASKS[task], clean=sample, sample=sample)
    return as_answer(InlineWorker(rc.Subject(fit, task=task)).fit(case).model)


@pytest.mark.parametrize(
    ("task", "fit", "right"),
    [
        ("mean", np.median, np.median(X, axis=0)),
        ("mean", lambda x: sorted(x)[20], np.sort(X, axis=0)[20]),
        ("mean", Huber(), Huber()(X)[0]),
        ("mean", functools.partial(np.quantile, q=[0.5]), np.median(X, axis=0)),
        ("scale", Huber(), Huber()(X)[1]),
        ("scale", scipy.stats.median_abs_deviation, MAD),
        ("scale", scipy.stats.iqr, IQR),
        ("scale", functools.partial(mad, c=1), MAD),
        ("scale", qn_scale, qn_scale(X)),
        ("scale", lambda x: np.median(np.abs(x - np.median(x))), MAD),
        ("scale", lambda x: np.sort(x)[-1] - np.sort(x)[0], np.ptp(X, axis=0)),
        ("scale", lambda values, axis: np.ptp(values, axis), np.ptp(X, axis=0)),
        ("scale", RobustScaler(), IQR),
        ("scale", MinMaxScaler, np.ptp(X, axis=0)),
        ("correlation", scipy.stats.kendalltau, SIGNS.T @ SIGNS / (40 * 39)),
        ("correlation", scipy.stats.spearmanr, np.corrcoef(RANKS.T)),
        ("correlation", scipy.stats.mstats.spearmanr, np.corrcoef(RANKS.T)),
        ("correlation", scipy.stats.pearsonr, np.corrcoef(X.T)),
        ("correlation", np.corrcoef, np.corrcoef(X.T)),
        ("correlation", lambda X: np.corrcoef(X[:, 0], X[:, 1])[0, 1], np.corrcoef(X.T)),
        ("subspace", PCA(), AXES @ AXES.T),
        ("subspace", lambda X, components: AXES[:, :components] @ [[1, 1], [0, 2]], AXES @ AXES.T),
        ("subspace", lambda X: SimpleNamespace(components_=AXES), AXES @ AXES.T),
        ("scores", lambda x: np.abs(x), None),
        ("statistic", scipy.stats.skew, scipy.stats.skew(X)),
        ("statistic", scipy.stats.rankdata, RANKS + 1),
        ("statistic", lambda x: np.quantile(x, [0.1, 0.9]), np.quantile(X, [0.1, 0.9], axis=0)),
        ("statistic", RobustScaler(), (X - np.median(X, axis=0)) / IQR),
    ],
)
def test_it_is_called_in_its_own_manner(task, fit, right):
    np.testing.assert_allclose(
        answer(fit, task), np.abs(X).max(axis=1) if right is None else right, atol=1e-9
    )


def test_a_result_with_a_mean_and_a_cov_is_a_covariance_a_mean_or_a_scale():
    pytest.importorskip("statsmodels", "0.15")
    from statsmodels.robust.covariance import CovM, cov_ogk

    np.testing.assert_equal(tuple(answer(cov_ogk, "covariance")), (cov_ogk(X).mean, cov_ogk(X).cov))
    np.testing.assert_allclose(answer(cov_ogk, "mean"), cov_ogk(X).mean, atol=1e-9)
    scale = np.diag(CovM(X).fit().cov) ** 0.5
    np.testing.assert_allclose(answer(lambda X: CovM(X).fit(), "scale"), scale, atol=1e-9)


def test_a_statsmodels_class_may_take_a_table_alone(tmp_path):
    pytest.importorskip("statsmodels", "0.15")
    from statsmodels.robust.covariance import CovM

    target = Target("statsmodels.robust.covariance:CovM", ("maxiter=50",))
    subject = target.subject(None, [], "min_dim=2,min_rows=20,degenerate=False")
    with contextlib.closing(Worker(subject)) as worker:
        sample = rc.Sample(X)
        model = worker.fit(Case(task=TASKS["covariance"], clean=sample, sample=sample)).model
    np.testing.assert_allclose(model.covariance, CovM(X).fit(maxiter=50).cov)
    example = breach("ValueError", task="covariance", sample=sample)
    (path := tmp_path / "report.py").write_text(script(example, target.name, target.values()))
    assert "CovM(X).fit(maxiter=50)" in path.read_text()
    assert status(path) == 0
    with pytest.raises(rc.InvalidArgument, match="does not suit CovM; pass task='covariance'"):
        rc.Subject(CovM, task="regression")


def least_squares(x, y):
    *coef, intercept = np.linalg.lstsq(np.insert(x, x.shape[1], 1, axis=1), y, rcond=None)[0]
    return np.array(coef), intercept


@pytest.mark.parametrize(
    ("fit", "dim"),
    [
        (scipy.stats.theilslopes, 1),
        (scipy.stats.siegelslopes, 1),
        (scipy.stats.linregress, 1),
        (least_squares, 1),
        (lambda y, x: least_squares(x, y), 1),
        (lambda endog, exog: least_squares(exog, endog), 3),
    ],
)
def test_a_regression_gets_its_labels_and_its_column_as_it_names_them(fit, dim):
    sample = rc.Sample(X[:, :dim], 2 * X[:, 0] + 5)
    subject = rc.Subject(fit, task="regression", domain=rc.Domain(max_dim=dim))
    case = Case(task=TASKS["regression"], clean=sample, sample=sample)
    model = InlineWorker(subject).fit(case).model
    np.testing.assert_allclose([*model.coef, model.intercept], [*[2, 0, 0][:dim], 5], atol=1e-9)


@pytest.mark.parametrize(
    ("fit", "task", "domain"),
    [
        (scipy.stats.theilslopes, "regression", rc.Domain(max_dim=1, degenerate=False)),
        (scipy.stats.describe, "mean", rc.Domain()),
    ],
)
def test_a_script_calls_and_reads_it_likewise(fit, task, domain, tmp_path, capsys):
    subject = rc.Subject(fit, task=task, claims=[rc.Breakdown(0.45)], domain=domain)
    example = run_check(subject, "breakdown", profile="quick").counterexample
    assert example.kind == "violation"
    (path := tmp_path / "report.py").write_text(script(example, f"scipy.stats:{fit.__name__}", {}))
    assert status(path) == 1
    assert "move in standard deviations" in capsys.readouterr().out


@pytest.mark.parametrize(
    "detector",
    [IsolationForest(n_estimators=10), LocalOutlierFactor(), EllipticEnvelope(), MinCovDet()],
)
def test_a_detector_scores_an_outlier_highest(detector):
    assert answer(detector, "scores", np.vstack([X, [50, -50, 50]])).argmax() == len(X)


@pytest.mark.parametrize(
    ("name", "task"),
    [
        ("preprocessing:RobustScaler", "scale"),
        ("preprocessing:QuantileTransformer", "statistic"),
        ("decomposition:PCA", "subspace"),
        ("neighbors:LocalOutlierFactor", "scores"),
        ("covariance:EllipticEnvelope", "covariance"),
    ],
)
def test_the_command_knows_the_task(name, task):
    assert Target(f"sklearn.{name}").subject(None, [], None).task == task


@pytest.mark.parametrize(
    ("task", "given", "message"),
    [
        ("scale", [1, -2, 1], "it gives -2 for column 1; a scale cannot be negative"),
        ("scale", 1, r"shape \(\), not \(3,\), a scale for each column"),
        ("correlation", np.eye(3) + 1.5 * np.eye(3, k=2), "1.5 for columns 0 and 2; a correlation"),
        ("correlation", np.eye(4), r"shape \(4, 4\), not \(3, 3\)"),
        ("subspace", np.ones((3, 2)), "its basis has rank 1, not 2"),
        ("subspace", np.zeros((3, 2)), "its basis has rank 0, not 2"),
        ("subspace", np.ones((3, 1)), r"shape \(3, 1\), not \(3, 2\)"),
        ("scores", np.ones(3), r"shape \(3,\), not \(40,\), a score for each row"),
        ("statistic", "high", "must be a rectangular array of real numbers"),
    ],
)
def test_an_answer_of_the_wrong_kind_is_named(task, given, message):
    with pytest.raises(rc.InvalidArgument, match=message):
        answer(lambda X, components=None: given, task)


def test_an_estimator_with_no_such_answer_is_refused():
    with pytest.raises(rc.InvalidArgument, match="QuantileTransformer has no components_"):
        rc.audit(rc.Subject(QuantileTransformer(), task="subspace"))


PROGRAM = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    value = eval(sys.argv[1], request)
    print(json.dumps({"version": 1, "id": request["id"], "value": value}), flush=True)
"""


@pytest.mark.parametrize(
    ("task", "value", "right"),
    [
        ("scale", "[max(x) - min(x) for x in zip(*X)]", np.ptp(X, axis=0)),
        ("correlation", "0.5", 0.5 + 0.5 * np.eye(3)),
        ("subspace", "[row[:components] for row in [[1, 0], [0, 1], [0, 0]]]", np.diag([1, 1, 0])),
        ("scores", "[row[0] for row in X]", X[:, 0]),
        ("statistic", "X", X),
    ],
)
def test_a_program_answers_with_a_value(task, value, right):
    program = rc.Program([sys.executable, "-IS", "-c", PROGRAM, value])
    np.testing.assert_allclose(answer(program, task), right, atol=1e-12)
