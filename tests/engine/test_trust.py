"""The rules of trust."""

import re
import time
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import robustcheck as rc
from robustcheck._claims.check import Comparison, bracket
from robustcheck._engine import confirm
from robustcheck._measures.arithmetic import precise
from robustcheck._report import as_json
from robustcheck._subjects.claim import CHECKS
from robustcheck._subjects.domain import contains
from robustcheck._tasks.base import TASKS
from robustcheck._tasks.degeneracy import is_degenerate
from tests.running import fails, passes, results


def plain_mean(X):
    return X.mean(axis=0)


def mean(fit, *claims, **settings):
    return rc.Subject(fit, task="mean", claims=claims, **settings)


def test_a_violation_that_only_floats_see_is_no_failure(monkeypatch):
    def judge(case, models, context):
        return Comparison("error", bracket(1 if context.lift is precise else 3), bracket(2))

    monkeypatch.setitem(
        CHECKS.ours, "resilient", replace(CHECKS["resilient"], judge=judge, _reducible=False)
    )
    for success in (None, 1):
        subject = mean(plain_mean, rc.Resilient(0.2), success=success, domain=rc.Domain(max_rows=9))
        passes(subject, "resilient", [0])


def test_a_case_between_the_bounds_is_undecided_and_not_green(monkeypatch):
    def judge(case, models, context):
        return Comparison("error", bracket(2), bracket(1, 3))

    monkeypatch.setitem(CHECKS.ours, "resilient", replace(CHECKS["resilient"], judge=judge))
    (result,) = results(mean(plain_mean, rc.Resilient(0.2)), "resilient", [0], "quick")
    assert (result.verdict, result.ok, result.decided) == ("undecided", False, 0)
    assert result.undecided > 50


def test_a_counterexample_is_a_certificate_that_fractions_confirm():
    (result,) = fails(mean(plain_mean, rc.Resilient(0.2, per_coordinate=True)), "resilient", [0])
    example = result.counterexample
    clean, given = ([Fraction(x) for x in s.X[:, 0]] for s in (example.clean, example.sample))
    rows, changed = len(clean), sum(a != b for a, b in zip(clean, given, strict=True))
    centre, ordered = sum(clean) / rows, sorted(clean)
    kept = (ordered[2 * changed :], ordered[: -2 * changed])
    rho = max(abs(sum(part) / len(part) - centre) for part in kept)
    assert changed <= rows // 5
    assert example.observed == pytest.approx(float(abs(sum(given) / rows - centre)))
    assert float(rho) <= example.allowed <= float(rho) * 1.002


def test_nothing_outside_the_domain_is_ever_fitted():
    domain = rc.Domain(min_rows=8, max_rows=30, max_dim=2, degenerate=False)

    def fit(X):
        sample = rc.Sample(X)
        if not 8 <= len(X) <= 30 or X.shape[1] > 2 or is_degenerate(sample, TASKS["mean"]):
            raise KeyError("outside the domain")
        return X.mean(axis=0)

    report = rc.audit(mean(fit, rc.Breakdown(0.3), rc.RobustERM(), domain=domain), profile="quick")
    assert report.results[0].verdict == "passed"
    for result in report.failures:
        example = result.counterexample
        assert example.kind == "violation"
        assert contains(domain, example.clean, example.sample, TASKS["mean"])
    assert {"breakdown", "robust-erm-optimal"} <= {result.check for result in report.failures}


def test_a_value_error_is_a_refusal_on_degenerate_data_only():
    def picky(X, error, limit):
        if is_degenerate(rc.Sample(X), TASKS["mean"]) or len(X) > limit:
            raise error("no")
        return X.mean(axis=0)

    def contract(error, limit):
        return results(mean(lambda X: picky(X, error, limit)), "contract", [0])[0]

    assert (refusing := contract(ValueError, 10**6)).verdict == "passed"
    assert refusing.refused > 0
    assert contract(KeyError, 10**6).counterexample.kind == "KeyError"
    example = contract(ValueError, 20).counterexample
    assert example.sample.X.shape == (21, 1)
    assert not is_degenerate(example.sample, TASKS["mean"])


def test_a_claim_with_no_case_is_not_green():
    report = rc.audit(
        mean(plain_mean, rc.Breakdown(0.01), domain=rc.Domain(max_rows=20)), profile="quick"
    )
    assert not report.ok
    assert not report.failures
    assert "does the domain, or your data, have rows enough" in str(report)


def test_a_subject_without_claims_can_fail_only_the_contract():
    report = rc.audit(mean(lambda X: X[0] + 1e6), profile="quick", survey=False)
    assert report.ok
    assert {result.verdict for result in report.results} == {"passed", "measured"}
    assert "No claim was checked" in str(report)


def test_a_fit_gets_only_the_keywords_that_it_names():
    def fit(X, radius, train_radius, test_radius, outliers, fraction, norm, seed, other=5, **rest):
        assert (rest, other, type(seed), norm) == ({}, 5, int, np.inf)
        assert radius == train_radius + test_radius
        assert radius == 0 or outliers == 0
        assert int(fraction * len(X)) == outliers <= len(X) * 0.3
        return np.median(X, axis=0)

    assert rc.audit(mean(fit, rc.Breakdown(0.3)), profile="quick").ok


@pytest.fixture(scope="module")
def red():
    return mean(plain_mean, rc.Breakdown(lambda rows, dim: rows // 5), rc.RobustERM(factor=2))


@pytest.fixture(scope="module")
def serial(red):
    return rc.audit(red, profile="quick", seeds=2)


def test_the_seed_decides_the_cases(red, serial):
    again, other = (rc.audit(red, profile="quick", seeds=2, seed=seed) for seed in (0, 7))
    assert as_json.report(again) == as_json.report(serial)
    assert other.failures[0].counterexample.sample != serial.failures[0].counterexample.sample


def test_two_workers_give_the_same_report(red, serial):
    assert rc.audit(red, profile="quick", seeds=2, jobs=2).results == serial.results


def test_a_dask_cluster_gives_the_same_report(red, serial):
    import joblib

    distributed = pytest.importorskip("distributed")
    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, distributed.Client(cluster) as client, joblib.parallel_config(backend="dask"):
        with distributed.get_task_stream(client) as stream:
            report = rc.audit(red, profile="quick", seeds=2, jobs=-1)
        assert len(stream.data) >= len(report.results)
    assert report.results == serial.results


def test_a_time_limit_reports_what_was_not_reached():
    def slow(X):
        time.sleep(1)
        return np.median(X, axis=0)

    report = rc.audit(mean(slow, rc.Breakdown(0.2)), time_limit=3)
    assert sum(result.fits for result in report.results) <= 12
    assert all("time limit" in result.note for result in report.results)
    assert report.results[-1].verdict == "undecided"


def test_a_suspicion_that_time_cuts_short_is_not_a_pass():
    def slow(X, outliers):
        time.sleep(0.2 * bool(outliers))
        return X.mean(axis=0)

    report = rc.audit(mean(slow, rc.Resilient(0.2)), time_limit=3)
    result = next(result for result in report.results if result.check == "resilient")
    assert result.verdict == "undecided"
    assert not report.ok


def test_own_data_is_the_clean_sample_and_can_be_kept_private():
    data = 7_654_321 + np.arange(80.0).reshape(40, 2) ** 2
    subject = mean(plain_mean, rc.Breakdown(0.1))
    shown, hidden = (
        rc.audit(subject, data=data, profile="quick", private=p) for p in (False, True)
    )
    assert shown.failures[0].counterexample.clean.X.min() > 7_600_000
    value = re.compile(r"(?<![\d.])7\.?6[56]\d")  # the start of any of the data's numbers
    assert value.search(str(shown) + str(as_json.report(shown)))
    assert not value.search(str(hidden) + str(as_json.report(hidden)))
    assert rc.audit(mean(rc.estimators.median, rc.Breakdown(0.4)), data=data, profile="quick").ok


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: rc.Subject(plain_mean, task="Mean"), "Did you mean 'mean'"),
        (lambda: rc.Subject(3, task="mean"), "fit=3"),
        (lambda: rc.Subject(plain_mean, task="regression"), r"cannot be called as fit\(X, y\)"),
        (lambda: mean(lambda X, cut: X), "functools.partial"),
        (lambda: mean(plain_mean, rc.Breakdown), "not a claim"),
        (lambda: mean(plain_mean, rc.Breakdown(0.1, where="y")), "has none"),
        (lambda: mean(plain_mean, rc.PlainERM()), "does not apply to task='mean'"),
        (lambda: mean(plain_mean, rc.Invariant("weights")), "sample_weight"),
        (lambda: mean(plain_mean, timeout=0), "timeout=0"),
        (lambda: mean(plain_mean, precision="half"), "precision='half'"),
        (lambda: rc.Breakdown(10), "for 10% outliers pass 0.1"),
        (lambda: rc.Breakdown(float("nan")), "fraction=nan"),
        (lambda: rc.RobustERM(norms=[3]), "attacks in 1, 2 or math.inf"),
        (lambda: rc.RobustERM(factor=0.5), "factor=0.5"),
        (lambda: rc.TrainTestRobust(factor=2, slack=0, samples=0), "samples=0"),
        (lambda: rc.Domain(min_rows=9, max_rows=5), "max_rows=5"),
        (lambda: rc.audit(plain_mean), "not a Subject"),
        (lambda: rc.audit(mean(plain_mean), profile="fast"), "profile='fast'"),
        (lambda: rc.audit(mean(plain_mean), seed=-1), "seed=-1"),
        (
            lambda: rc.audit(mean(plain_mean, rc.Breakdown(lambda n: 1))),
            "fraction.* raised TypeError",
        ),
        (lambda: rc.gate(), "would test nothing"),
        (lambda: rc.gate(mean(plain_mean), checks=["breakdown"]), "would test nothing"),
    ],
)
def test_wrong_arguments_name_the_value_and_the_way_out(build, words):
    with pytest.raises(ValueError, match=words):
        build()


@pytest.mark.parametrize(
    ("fraction", "rows", "count"), [(0.3, 10, 3), (0.29, 100, 29), (0.5, 10, 4)]
)
def test_a_fraction_is_read_as_its_decimal(fraction, rows, count):
    assert rc.Breakdown(fraction)._count(rows, 1, TASKS["mean"]) == count


def test_a_failure_that_will_not_shrink_gives_way_to_a_small_one(monkeypatch):
    subject = mean(plain_mean, rc.RobustERM(), domain=rc.Domain(degenerate=False), success=1)
    monkeypatch.setitem(
        CHECKS.ours, "robust-erm-optimal", with_long_cases_first("robust-erm-optimal")
    )
    monkeypatch.setattr(confirm, "_USUAL_ATTEMPTS", 0)
    for result in fails(subject, "robust-erm-optimal"):
        assert result.counterexample.sample.rows <= 10


def with_long_cases_first(name):
    """Return the check with 17 to 64 rows in every case, unless the domain forbids so many."""
    check = CHECKS[name]

    def spaces(context, setting):
        (space,) = check._spaces(context, setting)
        return [
            replace(
                space, families=["skewed"], build=lambda each: space.build(replace(each, size=13))
            )
        ]

    return replace(check, _spaces=spaces)


def test_a_default_that_the_case_overrides_is_pointed_out():
    def trimmed(X, fraction=0.05):
        cut = int(fraction * len(X))
        return np.sort(X, axis=0)[cut : len(X) - cut].mean(axis=0)

    (result,) = passes(mean(trimmed, rc.Breakdown(0.4)), "breakdown", [0])
    assert "bind fraction=0.05" in result.note
    (result,) = fails(mean(lambda X, radius=3: X.mean(axis=0), rc.Breakdown(0.4)), "breakdown", [0])
    assert "told radius=0, in place of its default 3" in result.counterexample.message
