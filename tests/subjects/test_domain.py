"""The domain's limits are kept, and a result says what it covered and what was refused."""

import math
import os

import numpy as np
import pytest

import robustcheck as rc
from robustcheck._report.text import coverage
from robustcheck._tasks.base import TASKS
from robustcheck._tasks.degeneracy import DEGENERACIES, degeneracies
from tests.inline import run_check

SEEDS = range(int(os.environ.get("ROBUSTCHECK_TEST_SEEDS", 2)))
x = np.array([0.0, 1, 3, 7, 8, 12])


def median(X):
    return np.median(X, axis=0)


@pytest.mark.parametrize(
    ("sample", "kinds"),
    [
        (rc.Sample(x, x**2), set()),
        (rc.Sample(x[:2], x[:2]), {"few-rows"}),
        (rc.Sample(x, 0 * x), {"flat-labels"}),
        (rc.Sample(x, x.clip(7)), {"flat-labels", "ties"}),
        (rc.Sample(x.clip(3), x), {"ties"}),
        (rc.Sample(0 * x, x), {"constant", "ties", "rank"}),
        (rc.Sample(np.c_[x, 1 - 2 * x], x), {"rank"}),
        (rc.Sample(np.c_[x, np.append(x[:5] ** 2, 1e250)], x), set()),
        (rc.Sample(x[:3], x[:3], weights=[8, 1, 3]), {"ties", "flat-labels"}),
        (rc.Sample(x[:4], x[:4], weights=[4, 1, 2, 1]), {"ties", "flat-labels"}),
        (rc.Sample(x[:4], x[:4], weights=[3, 1, 2, 1]), set()),
        (rc.Sample(x, x, weights=[1, 1, 0, 0, 0, 0]), {"few-rows"}),
    ],
)
def test_the_kinds_of_degenerate_data(sample, kinds):
    assert set(degeneracies(sample, TASKS["regression"])) == kinds


def weighted_median(values, weights):
    order = np.argsort(values)
    return values[order][np.searchsorted(np.cumsum(weights[order]), weights.sum() / 2)]


@pytest.mark.parametrize("seed", SEEDS)
def test_half_the_weight_on_one_value_is_a_tie(seed):
    def fit(X, sample_weight):
        centre = [weighted_median(column, sample_weight) for column in X.T]
        if not all(weighted_median(column, sample_weight) for column in abs(X - centre).T):
            raise ValueError("the weighted MAD is 0")
        return centre

    subject = rc.Subject(fit, task="mean", domain=rc.Domain(degenerate=False))
    assert run_check(subject, "contract", seed=seed).verdict == "passed"


RAISES = {
    "flat-labels": lambda X, y: np.ptp(y) == 0 and np.ptp(X, axis=0).all(),
    "few-rows": lambda X, y: X.shape[0] == X.shape[1] + 1,
    "constant": lambda X, y: not np.ptp(X, axis=0).all(),
    "ties": lambda X, y: not median(abs(X - median(X))).all(),
    "rank": lambda X, y: np.linalg.matrix_rank(X - X[0]) < X.shape[1],
}


def contract(raises, refuses, seed=0):
    def fit(X, y):
        if raises(X, y):
            raise ValueError("no")
        return np.zeros(X.shape[1])

    subject = rc.Subject(fit, task="regression", domain=rc.Domain(refuses=refuses))
    return run_check(subject, "contract", seed=seed, profile="quick")


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", DEGENERACIES)
def test_each_kind_is_built_and_excused_only_if_listed(kind, seed):
    passed = contract(RAISES[kind], [kind], seed)
    assert passed.verdict == "passed"
    assert f" of {kind}: it raised no" in coverage(passed)
    assert contract(RAISES[kind], None, seed).refused == passed.refused
    assert "to the Domain's refuses" in contract(RAISES[kind], (), seed).counterexample.message


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("raises", "refuses"),
    [
        (RAISES["flat-labels"], ("constant", "ties", "rank", "few-rows")),
        (lambda X, y: not y.any() and RAISES["constant"](X, y) == 0, ("ties", "rank")),
        (lambda X, y: np.ptp(y) == 0 and RAISES["ties"](X, y), ("constant", "rank", "few-rows")),
        (lambda X, y: X.shape[0] == X.shape[1], ("constant", "ties", "flat-labels")),
    ],
)
def test_a_refusal_of_another_kind_fails(raises, refuses, seed):
    assert contract(raises, refuses, seed).counterexample.kind == "ValueError"


@pytest.mark.parametrize("fewest", [2, 7, 300])
@pytest.mark.parametrize("check", ["contract", "breakdown", "kappa-robust"])
def test_no_case_has_fewer_columns_than_the_domain(check, fewest):
    def fit(X):
        assert X.shape[1] >= fewest
        return median(X)

    claims = [rc.Breakdown(0.25), rc.KappaRobust(2, fraction=0.25)]
    subject = rc.Subject(fit, task="mean", claims=claims, domain=rc.Domain(min_dim=fewest))
    result = run_check(subject, check, profile="quick")
    assert result.verdict == "passed"
    assert result.covered.columns[0] == fewest


def test_a_wide_domain_meets_every_attack():
    def attacks(fewest):
        domain = rc.Domain(min_dim=fewest, max_rows=12)
        subject = rc.Subject(median, task="mean", claims=[rc.Breakdown(0.25)], domain=domain)
        return run_check(subject, "breakdown")

    narrow, wide = attacks(1), attacks(2000)
    assert wide.covered.attacks == narrow.covered.attacks
    assert wide.fits < narrow.fits / 2


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"min_dim": 3, "max_dim": 2}, "max_dim=2"),
        ({"refuses": ["tie"]}, "Did you mean 'ties'"),
        ({"leverage": "no"}, "True or False"),
        ({"leverage": False}, "about regression"),
    ],
)
def test_a_wrong_domain_is_refused(settings, words):
    with pytest.raises(rc.InvalidArgument, match=words):
        rc.Subject(median, task="mean", domain=rc.Domain(**settings))


def claimed(fit, claim, check, **settings):
    return run_check(rc.Subject(fit, task="mean", claims=[claim], **settings), check)


def test_a_result_says_what_it_covered_and_where_it_was_capped():
    domain = rc.Domain(min_rows=9, max_rows=10, max_dim=3)
    result = claimed(median, rc.Breakdown(lambda n, d: n - 1), "breakdown", domain=domain)
    covered = result.covered
    assert (covered.rows, covered.columns, covered.outliers) == ((9, 10), (1, 3), (1, 4))
    assert {"gaussian", "tied"} < set(covered.data)
    assert "covered 9 to 10 rows, 1 to 3 columns, 1 to 4 outliers" in coverage(result)
    assert "capped" in result.note
    assert "at 4 of 10 rows in place of 9" in result.note
    assert "capped" not in claimed(median, rc.Breakdown(0.25), "breakdown", domain=domain).note


def test_a_function_that_returns_a_share_is_refused():
    with pytest.raises(rc.InvalidArgument, match="must return a count of rows"):
        claimed(median, rc.ExactFit(lambda n, d: 0.4), "exact-fit")
    assert rc.Breakdown(lambda n, d: n / 10)._count(5, 1, TASKS["mean"]) == 0


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("rounding", [math.floor, math.ceil])
@pytest.mark.parametrize("rows", [(3, 60), (25, 25)])
def test_the_fraction_gives_the_count_whichever_way_it_is_rounded(rows, rounding, seed):
    def trimmed(X, fraction):
        cut = rounding(fraction * len(X))
        return np.sort(X, axis=0)[cut : len(X) - cut].mean(axis=0)

    claim = rc.Resilient(0.28, per_coordinate=True)  # no float times 25 is 7
    domain = rc.Domain(min_rows=rows[0], max_rows=rows[1], max_dim=3)
    subject = rc.Subject(trimmed, task="mean", claims=[claim], domain=domain)
    assert run_check(subject, "resilient", seed=seed).verdict == "passed"
