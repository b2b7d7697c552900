"""Aggregation rules: layers, false counts, rows that are not finite, and the published kappas."""

import json
import os
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import robustcheck as rc
from robustcheck._report.script.writer import script
from robustcheck._subjects.program.protocol import write_request
from tests.inline import run_check
from tests.scripts import imported, status

SEEDS = range(int(os.environ.get("ROBUSTCHECK_TEST_SEEDS", 1)))
FINITE = rc.Domain(max_rows=30, max_dim=8)
NONFINITE = rc.Domain(max_rows=30, max_dim=8, nonfinite=True)


def checked(fit, claim, *, seed=0, task="mean", domain=NONFINITE):
    subject = rc.Subject(fit, task=task, claims=[claim], domain=domain, success=1)
    return run_check(subject, claim.name, seed=seed, profile="quick")


def trimmed(X, outliers):
    return np.sort(X, axis=0)[outliers : len(X) - outliers].mean(axis=0)  # NaN sorts last


def median_of_finite_rows(X):
    return np.median(X[np.isfinite(X).all(axis=1)], axis=0)


def krum(X, outliers, *, fewer=0):
    scores = np.sort(cdist(X, X, "sqeuclidean"), axis=1)[:, : len(X) - outliers - fewer]
    return X[scores.sum(axis=1).argmin()]


def krum_without(X, outliers, *, bad):
    kept = X[~bad(X)]
    return krum(kept, outliers - (len(X) - len(kept)))


def not_finite(X):
    return ~np.isfinite(X).all(axis=1)


def mean_if_alarmed(X):
    return np.nan_to_num(X, posinf=0, neginf=0).mean(0) if np.isnan(X).any() else np.median(X, 0)


KAPPAS = {
    "krum": (krum, lambda n, f: 6 * (n - f) / (n - 2 * f)),
    "median": (rc.estimators.median, lambda n, f: 4 * (n - f) ** 2 / (n - 2 * f) ** 2),
    "geometric": (rc.estimators.geometric_median, lambda n, f: 4 * (n - f) ** 2 / (n - 2 * f) ** 2),
    "trimmed": (trimmed, lambda n, f: 6 * f * (n - f) / (n - 2 * f) ** 2),
}
KRUM = rc.KappaRobust(KAPPAS["krum"][1])


@pytest.mark.parametrize("name", KAPPAS)
def test_each_rule_has_its_published_kappa_and_no_kappa_below_the_least(name):
    fit, kappa = KAPPAS[name]
    assert checked(fit, rc.KappaRobust(kappa), domain=FINITE).verdict == "passed"
    least = rc.KappaRobust(lambda n, f: 0.5 * f / (n - 2 * f))
    assert checked(fit, least, domain=FINITE).verdict == "failed"


@pytest.mark.parametrize("seed", SEEDS)
def test_krum_on_one_neighbour_fewer_needs_its_precondition(seed):
    fit, domain = partial(krum, fewer=1), FINITE
    within = rc.KappaRobust(
        lambda n, f: 6 * (n - f - 1) / (n - 2 * f - 2), fraction=lambda n, d: (n - 3) // 2
    )
    assert checked(fit, within, seed=seed, domain=domain).verdict == "passed"
    assert checked(fit, rc.Breakdown(0.49), seed=seed, domain=domain).verdict == "failed"


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("fit", "claim"),
    [
        (median_of_finite_rows, rc.Breakdown(0.49)),
        (median_of_finite_rows, rc.ExactFit(0.49)),
        (trimmed, rc.Resilient(0.25, per_coordinate=True)),
        (partial(trimmed), rc.Breakdown(0.2, where="cells")),
        (partial(krum_without, bad=not_finite), KRUM),
    ],
)
def test_a_rule_that_is_ready_for_nan_passes(fit, claim, seed):
    assert checked(fit, claim, seed=seed).verdict == "passed"


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("fit", "claim"),
    [
        (partial(np.median, axis=0), rc.Breakdown(0.1)),
        (partial(np.median, axis=0), rc.ExactFit(0.1)),
        (mean_if_alarmed, rc.Breakdown(0.3)),
        (krum, KRUM),
        (partial(krum_without, bad=lambda X: np.isinf(X).any(axis=1)), KRUM),
        (lambda X: median_of_finite_rows(X) + 0 * np.nansum(X), rc.Breakdown(0.1)),
        (partial(krum_without, bad=lambda X: not_finite(X[:, :1])), KRUM),
    ],
)
def test_a_rule_that_is_not_fails_with_such_a_cell_in_its_counterexample(fit, claim, seed):
    result = checked(fit, claim, seed=seed)
    assert not np.isfinite(result.counterexample.sample.X).all()
    assert result.counterexample.sample.rows <= 10


def test_with_corrupted_labels_only_labels_are_not_finite():
    def fit(X, y):
        assert np.isfinite(X).all()
        return np.zeros(X.shape[1]), np.median(y)

    claim = rc.Breakdown(0.2, where="y")
    result = checked(fit, claim, task="regression")
    assert np.isnan(result.counterexample.sample.y).any()


def test_a_check_that_leaves_them_out_says_so():
    def scores(X):
        return np.abs(X - np.median(X, axis=0)).max(axis=1)

    assert "not tried: NaN" in checked(scores, rc.Breakdown(0.1), task="scores").note


def layerwise_median(results):
    return [np.median(layer, axis=0) for layer in zip(*(r[0] for r in results), strict=True)]


def weighted_median(results, *, cap=np.inf):
    counts = np.minimum([count for _, count in results], cap)

    def middle(layer):  # not the zoo's, since a test copies this rule into a standalone script
        order = np.argsort(layer, axis=0)
        below = np.cumsum(counts[order], axis=0)
        at = np.argmax(below >= below[-1] / 2, axis=0, keepdims=True)
        return np.take_along_axis(np.sort(layer, axis=0), at, axis=0)[0]

    return [middle(layer) for layer in zip(*(r[0] for r in results), strict=True)]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_false_count_breaks_a_rule_that_believes_it(seed):
    run = partial(checked, claim=rc.Breakdown(0.3), seed=seed, domain=FINITE)
    assert run(rc.Federated(weighted_median)).verdict == "passed"
    assert run(rc.Federated(weighted_median, counts="attacked")).verdict == "failed"
    capped = rc.Federated(partial(weighted_median, cap=100), counts="attacked")
    assert run(capped).verdict == "passed"


@pytest.mark.parametrize("seed", SEEDS)
def test_a_modest_false_count_breaks_a_rule_that_drops_large_ones(seed):
    def rule(results):
        return weighted_median([each for each in results if each[1] <= 1000])

    fit = rc.Federated(rule, counts="attacked")
    assert checked(fit, rc.Breakdown(0.2), seed=seed, domain=FINITE).verdict == "failed"


def test_kappa_is_over_clients_that_report_the_honest_count():
    def of_the_usual_count(results, outliers):
        usual = [each for each in results if each[1] == 100]
        return layerwise_median(usual)

    claim = rc.KappaRobust(lambda n, f: n / (n - 2 * f))
    fit = rc.Federated(of_the_usual_count, counts="attacked")
    assert checked(fit, claim, domain=FINITE).verdict == "passed"


@pytest.mark.parametrize("dim", range(1, 10))
def test_layers_are_put_back_in_order(dim):
    X = np.random.default_rng(dim).normal(size=(5, dim))
    assert np.array_equal(rc.Federated(layerwise_median)(X), np.median(X, axis=0))


@pytest.mark.parametrize(
    ("rule", "counts", "domain", "shown"),
    [
        (layerwise_median, "equal", NONFINITE, "1 cell not finite"),
        (weighted_median, "attacked", FINITE, "each reporting a count of"),
    ],
)
def test_a_failure_is_shown_saved_replayed_and_written_as_a_script(
    rule, counts, domain, shown, tmp_path, monkeypatch
):
    fit = rc.Federated(rule, counts=counts)
    subject = rc.Subject(fit, task="mean", claims=[rc.Breakdown(0.3)], domain=domain, success=1)
    report = rc.audit(subject, profile="quick")
    assert shown in " ".join(str(report).split())
    assert subject.name.endswith(rule.__name__)
    example = report.failures[0].counterexample
    path = example.save(tmp_path / "case.json")
    assert json.loads(path.read_text())["version"] == 2
    assert rc.replay(path, subject).verdict == "failed"
    lenient = rc.Subject(rc.Federated(rule), task="mean")
    assert rc.replay(path, lenient).verdict == "not-applicable"
    monkeypatch.setitem(globals(), "SUBJECT", subject)
    text = script(example, f"{__name__}:SUBJECT", {})
    assert "robustcheck" not in imported(text)
    (tmp_path / "case.py").write_text(text)
    assert status(tmp_path / "case.py") == 1


def test_a_stored_file_of_version_2_still_fails():
    path = Path(__file__).parents[1] / "data" / "counterexample-v2.json"
    subject = rc.Subject(partial(np.median, axis=0), task="mean", domain=NONFINITE)
    assert np.isnan(rc.Counterexample.load(path).sample.X).any()
    assert rc.replay(path, subject).verdict == "failed"


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: rc.Federated(3), "rule=3 must be a function"),
        (lambda: rc.Federated(layerwise_median, counts="any"), "counts='any'"),
        (lambda: rc.Federated(lambda results, num_malicious: 0), "functools.partial"),
        (lambda: rc.Subject(rc.Federated(layerwise_median), task="scale"), "pass task='mean'"),
        (lambda: rc.Domain(nonfinite="yes"), "True or False"),
    ],
)
def test_wrong_usage_is_refused(build, words):
    with pytest.raises(rc.InvalidArgument, match=words):
        build()


def test_layers_of_another_shape_break_the_contract():
    report = rc.audit(rc.Subject(rc.Federated(lambda results: []), task="mean"), survey=False)
    assert "must return a list of layers" in report.failures[0].counterexample.message


def test_a_program_is_sent_nan_and_infinities_as_standard_json():
    request = write_request(1, {"X": np.array([np.nan, np.inf, -np.inf])})
    assert json.loads(request, parse_constant=pytest.fail)["X"] == [None, np.inf, -np.inf]
