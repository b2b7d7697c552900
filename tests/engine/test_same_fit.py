"""The fit that is judged is the one that the user has, and no earlier fit has a part in it."""

import concurrent.futures
import importlib
import multiprocessing
import os
import sys
import types
import warnings
from dataclasses import replace

import joblib
import numpy as np
import pytest

import robustcheck as rc
from tests.engine.workers import case, worker_of
from tests.running import results

pytestmark = pytest.mark.usefixtures("scratch")
forks = pytest.mark.skipif(sys.platform != "linux", reason="workers start afresh")
SEEDS = range(int(os.environ.get("ROBUSTCHECK_TEST_SEEDS", 1)))
SMALL = rc.Domain(max_rows=12, max_dim=2)
TINY = rc.Domain(max_rows=5, max_dim=1, degenerate=False)


def mean(fit, *claims):
    return rc.Subject(fit, task="mean", claims=claims, domain=SMALL, success=1)


@pytest.fixture
def library(tmp_path, monkeypatch):
    text = "import numpy as np\nMETHOD = np.median\ndef fit(X): return METHOD(X, axis=0)\n"
    (tmp_path / "settable.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("settable")
    del sys.modules["settable"]


@forks
@pytest.mark.parametrize("jobs", [1, 2])
def test_a_setting_made_after_import_is_tested(library, jobs):
    library.METHOD = np.mean
    report = rc.audit(mean(library.fit, rc.Breakdown(0.2)), profile="quick", jobs=jobs)
    assert [result.check for result in report.failures] == ["breakdown"]


def test_a_setting_that_cannot_reach_the_worker_is_refused(library, afresh):
    library.METHOD = np.mean
    with pytest.raises(rc.InvalidArgument, match=r"gives another settable\.METHOD"):
        rc.audit(mean(library.fit, rc.Breakdown(0.2)))


def test_the_environment_and_numpys_settings_reach_the_fit(monkeypatch):
    monkeypatch.setenv("SHIFT", "4")
    with (
        np.errstate(divide="raise"),
        worker_of(lambda X: int(os.environ["SHIFT"]) / X[0]) as worker,
    ):
        assert worker.fit(case(2)).model.coef == 2
        assert worker.fit(case(0)).fault == "FloatingPointError"


def test_warnings_as_errors_stop_neither_the_audit_nor_the_fit():
    def fit(X):
        warnings.warn("slow to converge", stacklevel=1)
        return X.mean(axis=0)

    with warnings.catch_warnings(action="error"):
        (failure,) = rc.audit(mean(fit, rc.Breakdown(0.2)), profile="quick").failures
    assert failure.counterexample.warnings == ("UserWarning: slow to converge",)


@forks
def test_the_code_of_a_notebook(monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", notebook := types.ModuleType("__main__"))
    cell = """
import functools, threading
lock = threading.Lock()
@functools.lru_cache
def middle(rows): return rows // 2
def fit(X):
    with lock: return sorted(X[:, 0])[middle(len(X))]
"""
    exec(compile(cell, "<cell 1>", "exec"), vars(notebook))
    with worker_of(notebook.fit) as worker:
        assert worker.fit(case(9)).model.coef == 2


def in_a_forked_pool(X):
    with multiprocessing.get_context("fork").Pool(2) as pool:
        return pool.map(np.median, X.T)


def in_an_executor(X):
    with concurrent.futures.ProcessPoolExecutor(1) as pool:
        return list(pool.map(max, [[2.0]]))


def through_joblib(X):
    return joblib.Parallel(2)(joblib.delayed(max)([2.0]) for _ in X.T)


@forks
@pytest.mark.parametrize("fit", [in_a_forked_pool, in_an_executor, through_joblib])
def test_a_fit_may_start_processes(fit):
    with worker_of(fit, timeout=60) as worker:
        assert worker.fit(case(9)).model.coef == 2


@forks
def test_a_pool_from_before_the_audit_is_wrong_usage_and_no_hang():
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        with (
            worker_of(lambda X: pool.submit(np.median, X).result(), timeout=0.1) as worker,
            pytest.raises(rc.InvalidArgument, match="start the pool inside the fit"),
        ):
            worker.fit(case(0))


def cached_by_shape():
    scales = {}

    def fit(X):
        centre = np.median(X, axis=0)
        scale = scales.setdefault(X.shape, np.median(abs(X - centre), axis=0))
        return centre + np.clip(X - centre, -scale, scale).mean(axis=0)

    return fit


def with_momentum():
    last = []

    def fit(X):
        last[:] = [np.median(X, axis=0) + 0.5 * sum(last)]
        return last[0]

    return fit


@forks
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("stateful", [cached_by_shape, with_momentum])
def test_what_an_earlier_fit_left_fails_the_claim_about_state(stateful, seed):
    subject = replace(mean(stateful(), rc.Invariant("refit")), domain=TINY)
    (result,) = results(subject, "invariant", [seed], "quick")
    assert result.counterexample.kind == "violation"
    assert rc.replay(result.counterexample, subject).verdict == "failed"


@forks
@pytest.mark.parametrize("seed", SEEDS)
def test_momentum_from_another_width_does_not_break_the_contract(seed):
    subject = replace(mean(with_momentum()), domain=replace(TINY, max_dim=2))
    (contract,) = results(subject, "contract", [seed], "quick")
    assert contract.verdict == "passed"
    assert "keeps state" in contract.note


@forks
def test_each_answer_is_that_of_a_first_fit():
    with worker_of(with_momentum()) as worker:
        assert [worker.fit(case(first)).model.coef[0] for first in range(4)] == [1, 1, 2, 2]


def test_a_harmless_cache_costs_no_fresh_processes():
    calls = []

    def fit(X):
        calls.append(len(X))
        return np.median(X, axis=0)

    (contract,) = results(mean(fit), "contract", [0], "quick")
    assert (contract.verdict, contract.note) == ("passed", "")
