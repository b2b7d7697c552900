"""Equivariant, Invariant, ExactFit and Minimizes pass correct estimators and catch near misses."""

import itertools

import numpy as np
import pytest

import robustcheck as rc
from tests.inline import run_check

SEEDS = range(3)
TASKS = ("mean", "regression", "classification", "covariance")


def classical(X, y=None, weights=None, *, task):
    """Return the mean, the covariance or least squares, which have every symmetry."""
    X, weights = np.asarray(X, float), np.ones(len(X)) if weights is None else weights
    weights = weights / weights.sum()
    centre = weights @ X
    if y is None:
        return centre if task == "mean" else (centre, (weights * (X - centre).T) @ (X - centre))
    root, level = np.sqrt(weights), weights @ y
    coef = np.linalg.lstsq(root[:, None] * (X - centre), root * (y - level), rcond=None)[0]
    return coef, level - coef @ centre


def subject(fit, task, claim, **settings):
    """Wrap `fit(X, y, weights)`, whatever the task."""
    if task in ("mean", "covariance"):
        return rc.Subject(
            lambda X, sample_weight: fit(X, None, sample_weight),
            task=task,
            claims=[claim],
            **settings,
        )
    return rc.Subject(
        lambda X, y, sample_weight: fit(X, y, sample_weight), task=task, claims=[claim], **settings
    )


def bell(gaps):
    return 1 / (1 + np.square(gaps).sum(axis=1))


def remembering():
    """Return a warm start that is never forgotten: the last fit's rows decide the weights."""
    last = {}

    def weigh(X):
        before, last["X"] = last.get("X", X), X
        shared = before.shape == X.shape and before.std() > 2 * X.std()
        return bell((X - before.mean(axis=0)) / X.std()) if shared else np.ones(len(X))

    return weigh


# Each near miss weighs the rows in a way that lacks one symmetry.
SLIPS = {
    "shift": lambda X, w: 1 + bell(X / X.std(axis=0)),
    "scale": lambda X, w: 1 + bell(X - X.mean(axis=0)),
    "rotation": lambda X, w: bell((X - X.mean(axis=0))[:, :1] / X[:, 0].std()),
    "affine": lambda X, w: bell((X - X.mean(axis=0)) / np.sqrt(X.var(axis=0).sum())),
    "order": lambda X, w: 1.0 + (np.arange(len(X)) > 0),
    "dtype": lambda X, w: bell(np.abs(X - X[0]).astype(float) / 64),
    "weights": lambda X, w: np.maximum(w, 1),
    "refit": lambda X, w, weigh=remembering(): weigh(X),  # noqa: B008
}


def symmetry(change):
    kind = rc.Equivariant if change in rc.Equivariant._known else rc.Invariant
    return kind(change)


def verdicts(tested, *, profile="quick"):
    name = tested.claims[0].name
    return [run_check(tested, name, seed=seed, profile=profile) for seed in SEEDS]


def assert_passes(tested):
    for result in verdicts(tested):
        assert result.verdict == "passed", result.counterexample or result.note


def assert_caught(tested):
    for result in verdicts(tested, profile="ci"):
        assert result.verdict == "failed"
        assert result.counterexample.observed > result.counterexample.allowed


def test_every_change_has_a_near_miss():
    assert set(SLIPS) == {*rc.Equivariant._known, *rc.Invariant._known}


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("change", SLIPS)
def test_a_symmetry_that_holds_passes(change, task):
    assert_passes(subject(lambda X, y, w: classical(X, y, w, task=task), task, symmetry(change)))


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("change", SLIPS)
def test_a_symmetry_that_is_nearly_kept_fails(change, task):
    def fit(X, y, w):
        return classical(X, y, SLIPS[change](X, w), task=task)

    # Without `success=1` each failure is confirmed on dozens of seeds that these fits ignore.
    assert_caught(subject(fit, task, symmetry(change), success=1))


def low_median(X):
    return np.sort(X, axis=0)[(len(X) - 1) // 2]


def krum(X):
    """With one neighbour each, the two closest rows always tie."""
    squares = np.square(X[:, None] - X.astype(float)).sum(axis=2)
    return X[np.sort(squares, axis=1)[:, : max(2, len(X) // 2)].sum(axis=1).argmin()]


def least_absolute_deviations(X, y):
    """Try each line through two rows, and keep the first of the best."""
    x, y = X[:, 0].astype(float), y.astype(float)
    first, second = np.nonzero(x[:, None] < x)
    slopes = (y[first] - y[second]) / (x[first] - x[second])
    offsets = y[first] - slopes * x[first]
    best = np.abs(y[:, None] - np.outer(x, slopes) - offsets).sum(axis=0).argmin()
    return slopes[best], offsets[best]


def median_of_means(X, seed):
    blocks = np.array_split(np.random.default_rng(seed).permutation(X), min(len(X), 5))
    return np.median([block.mean(axis=0, dtype=float) for block in blocks], axis=0)


def random_row(X, seed):
    return X[np.random.default_rng(seed).integers(len(X))]


FEW_ROWS = rc.Domain(max_rows=24, max_dim=1, degenerate=False)
EVEN_ROWS = rc.Domain(min_rows=8, max_rows=8, max_dim=1, degenerate=False)
ALONG_AXES = (rc.Equivariant("shift", "scale"), rc.Invariant("order", "dtype"))


@pytest.mark.parametrize("claim", ALONG_AXES, ids=["equivariant", "invariant"])
@pytest.mark.parametrize(
    ("fit", "task", "domain"),
    [
        (low_median, "mean", rc.Domain()),
        (krum, "mean", rc.Domain(max_rows=64)),
        (krum, "mean", rc.Domain(max_rows=5)),
        (least_absolute_deviations, "regression", FEW_ROWS),
        (least_absolute_deviations, "regression", EVEN_ROWS),
        (median_of_means, "mean", rc.Domain()),
        (random_row, "mean", rc.Domain()),
    ],
)
def test_ties_and_randomness_fail_nobody(fit, task, domain, claim):
    assert_passes(rc.Subject(fit, task=task, claims=[claim], domain=domain))


@pytest.mark.parametrize("rows", [8, 16, 24])
def test_own_data_with_an_even_count_of_rows_is_tested(rows):
    data = rc.Sample(np.random.default_rng(0).normal(size=(rows, 5)))
    tested = rc.Subject(low_median, task="mean", claims=[rc.Equivariant("shift")])
    assert run_check(tested, "equivariant", data=data, profile="quick").verdict == "passed"


def test_a_rule_that_picks_the_first_row_is_not_excused_as_a_tie():
    assert_caught(
        rc.Subject(lambda X: X[0], task="mean", claims=[rc.Invariant("order")], success=1)
    )


def test_the_low_median_may_become_the_high_one_in_a_rotation():
    def along_the_spread(X):
        axis = np.linalg.eigh(np.atleast_2d(np.cov(X.T)))[1][:, -1]  # of either sign
        return X[np.argsort(X @ axis)[(len(X) - 1) // 2]]

    assert_passes(rc.Subject(along_the_spread, task="mean", claims=[rc.Equivariant("rotation")]))


def test_a_random_estimator_that_lacks_the_symmetry_fails_on_statistical_evidence():
    shrunk = rc.Subject(
        lambda X, seed: 0.99 * median_of_means(X, seed),
        task="mean",
        claims=[rc.Equivariant("shift")],
        domain=rc.Domain(min_rows=20),
    )
    assert {result.counterexample.evidence for result in verdicts(shrunk)} == {"statistical"}


def tightest(X, y, outliers, *, task):
    """Fit the rows that agree best, among all that leave `outliers` out."""
    fits = []
    for rows in map(list, itertools.combinations(range(len(X)), len(X) - outliers)):
        coef, intercept = classical(X[rows], y[rows], task=task)
        fits.append(
            (np.abs(y[rows] - X[rows] @ coef - intercept).max(), len(fits), coef, intercept)
        )
    return min(fits)[2:]


def nearest_half(X, outliers):
    nearest = np.argsort(np.abs(X - np.median(X, axis=0)).max(axis=1))
    return classical(X[nearest[: len(X) - outliers]], task="covariance")


EXACT = {
    "mean": lambda X, outliers: np.sort(X, axis=0)[outliers : len(X) - outliers].mean(axis=0),
    "regression": lambda X, y, outliers: tightest(X, y, outliers, task="regression"),
    "covariance": nearest_half,
}
SMALL = rc.Domain(max_rows=10, max_dim=2)


@pytest.mark.parametrize("task", EXACT)
def test_exact_fit_passes_a_fit_that_drops_every_outlier(task):
    assert_passes(rc.Subject(EXACT[task], task=task, claims=[rc.ExactFit(0.2)], domain=SMALL))


@pytest.mark.parametrize("task", EXACT)
def test_exact_fit_catches_one_outlier_left_in(task):
    def fit(*data, outliers):
        return EXACT[task](*data, max(outliers - 1, 0))

    assert_caught(rc.Subject(fit, task=task, claims=[rc.ExactFit(0.2)], domain=SMALL))


@pytest.mark.parametrize("task", EXACT)
def test_exact_fit_without_outliers_catches_a_little_shrinkage(task):
    def fit(X, y, w, shrink):
        answer = classical(X, y, task=task)
        return shrink * answer if task == "mean" else (shrink * answer[0], answer[1])

    assert_passes(subject(lambda *data: fit(*data, 1), task, rc.ExactFit()))
    assert_caught(subject(lambda *data: fit(*data, 0.99), task, rc.ExactFit()))


def squared_error(sample, model):
    if sample.y is None:
        return np.square(sample.X - model).sum()
    return np.square(sample.y - sample.X @ model[0] - model[1]).sum()


def gaussian_deviance(sample, model):
    gaps, root = sample.X - model[0], np.linalg.cholesky(model[1])
    return 2 * np.log(np.diag(root)).sum() + np.square(np.linalg.solve(root, gaps.T)).sum() / len(
        gaps
    )


@pytest.mark.parametrize("task", TASKS)
def test_minimizes_tells_the_minimum_from_a_fit_that_skips_a_row(task):
    claim = rc.Minimizes(gaussian_deviance if task == "covariance" else squared_error)

    def fit(X, y, w, skipped):
        return classical(X, y, 1.0 * (np.arange(len(X)) >= skipped), task=task)

    settings = {"domain": rc.Domain(max_dim=2, min_rows=8), "success": 1}
    assert_passes(subject(lambda *data: fit(*data, 0), task, claim, **settings))
    assert_caught(subject(lambda *data: fit(*data, 1), task, claim, **settings))


def test_minimizes_accepts_any_of_several_minima():
    claim = rc.Minimizes(lambda sample, model: np.abs(sample.X - model).sum())
    assert_passes(rc.Subject(low_median, task="mean", claims=[claim]))
