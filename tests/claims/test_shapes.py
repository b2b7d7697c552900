"""Faults that only even, tied, mirrored, long or wide data shows, and what a pass leaves out."""

import contextlib
import math
import os
import time
from dataclasses import replace

import numpy as np
import pytest

import robustcheck as rc
from benchmarks.zoo import from_docs, symmetries
from benchmarks.zoo.covariances import diagonal
from benchmarks.zoo.locations import median, trimmed
from robustcheck._engine import confirm, small_search
from robustcheck._engine.worker.parent import Worker
from tests.claims.test_adversary import CELLS, MEDIANS_KAPPA
from tests.inline import run_check

SEEDS = range(int(os.environ.get("ROBUSTCHECK_TEST_SEEDS", 1)))
FAULTS = {fault.subject.name: fault.subject for fault in (*symmetries.FAULTY, *from_docs.FAULTY)}
SOUND = {subject.name: subject for subject in symmetries.CORRECT}


@pytest.fixture(autouse=True)
def _unreduced(monkeypatch):
    """These faults need their shapes, and trying to shrink them is most of the cost."""
    monkeypatch.setattr(confirm, "_USUAL_ATTEMPTS", 0)
    monkeypatch.setattr(small_search, "_FITS", 0)


def checked(subject, seed=0, **options):
    subject = replace(subject, success=1)
    return run_check(subject, subject.claims[0].checks(subject)[0].id, seed=seed, **options)


def declared(fit, claim, task="mean", **settings):
    return rc.Subject(fit, task=task, claims=[claim], **settings)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    "name",
    [
        "median-without-brackets",
        "median-of-even-weight",
        "huber-mad-or-one",
        "spearman-by-position",
        "minimum-as-affine",
        "multi-krum-expanded",
        "least-squares-three-columns",
        "trim-count-from-a-float-product",
        "filters-one-principal-axis",
        "reads-zeros-as-missing",
        "weighted-path-takes-the-lower-middle",
        "screens-labels-but-not-features",
    ],
)
def test_a_fault_of_one_shape_fails(name, seed):
    assert checked(FAULTS[name], seed).counterexample.kind == "violation"


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", ["exact-oja", "multi-krum-float32", "rank-covariance"])
def test_its_sound_twin_passes_though_answers_tie(name, seed):
    result = checked(SOUND[name], seed, profile="quick" if len(SEEDS) == 1 else "ci")
    assert result.verdict == "passed", result.counterexample


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("cut", "verdict"),
    [(lambda n: n * 45 // 100, "passed"), (lambda n: n - math.ceil((1 - 0.45) * n), "failed")],
)
def test_a_count_of_kept_rows_must_not_be_rounded_up_by_floats(cut, verdict, seed):
    column = rc.Domain(max_dim=1)
    subject = declared(lambda X: trimmed(X, cut(len(X))), rc.Breakdown(0.45), domain=column)
    assert checked(subject, seed, profile="quick").verdict == verdict


def mean_when_large(X):
    return X.mean(axis=0) if len(X) > 12 and X.shape[1] > 32 else median(X)


def variance_when_wide(X):
    return diagonal(X, scale=lambda X: X.std(axis=0)) if X.shape[1] > 32 else diagonal(X)


def loss_by_batches(X, w, radius):
    losses = np.square(np.abs(X - w) + radius).sum(axis=1)
    return np.mean([losses[row : row + 1024].mean() for row in range(0, len(X), 1024)])


def loss_of_64_columns(X, w, radius):
    return np.square(np.abs(X - w) + radius)[:, :64].sum(axis=1).mean()


def resilience_of_pairs(X, fraction):
    """On an odd count it forgets the last row."""
    kept, even = len(X) - round(fraction * len(X)), X[: len(X) // 2 * 2]
    ordered = np.sort(even - even.mean(axis=0), axis=0)
    return max(ordered[-kept:].mean(axis=0).max(), -ordered[:kept].mean(axis=0).min(), 0)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    "subject",
    [
        declared(mean_when_large, MEDIANS_KAPPA),
        declared(mean_when_large, CELLS),
        declared(variance_when_wide, rc.Breakdown(0.2), "covariance"),
        declared(loss_by_batches, rc.Computes("loss")),
        declared(loss_of_64_columns, rc.Computes("loss")),
        declared(resilience_of_pairs, rc.Computes("resilience", norms=(np.inf,))),
    ],
    ids=lambda subject: f"{subject.fit.__name__}-{subject.claims[0].name}",
)
def test_the_other_checks_meet_odd_long_and_wide_tables(subject, seed):
    assert checked(subject, seed, profile="quick").counterexample.kind == "violation"


def test_a_pass_says_what_it_left_out():
    def note(claim, **limits):
        subject = declared(diagonal, claim, "covariance", domain=rc.Domain(max_rows=12, **limits))
        return checked(subject, profile="quick").note

    assert "not tried: clean rows that tie" in note(rc.Breakdown(0.2))
    assert "not tried: constant or collinear" in note(rc.Invariant("order"))
    assert "not tried" not in note(rc.Invariant("order"), degenerate=False)
    assert "not tried: over 3 columns" in note(rc.Resilient(0.01))
    assert "not tried: over" not in note(rc.Resilient(0.01), max_dim=3)


def test_a_timeout_on_the_largest_tables_is_reported_and_fails_nothing():
    def fit(X):
        time.sleep(60 * (X.shape[1] > 32))
        return diagonal(X)

    subject = declared(fit, rc.Breakdown(0.2), "covariance", timeout=1)
    with contextlib.closing(Worker(subject)) as worker:
        result = checked(subject, profile="quick", worker=worker)
    assert result.verdict == "passed"
    assert " x 128 passed the timeout" in result.note
