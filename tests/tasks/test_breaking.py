"""Each task tells the textbook's estimators apart, and its failures can be shown and repeated."""

import os
import re

import numpy as np
import pytest
from scipy.stats import rankdata
from sklearn.decomposition import PCA

import robustcheck as rc
from benchmarks.zoo import correlations, detectors, scales, subspaces, summaries
from robustcheck._engine.options import Options
from robustcheck._report import plots
from robustcheck._report.script import writer
from robustcheck._survey import baselines
from robustcheck._survey.fitting import Fitter
from robustcheck._survey.measurements import Plan
from robustcheck._survey.results import Gap
from tests.inline import InlineWorker, run_check
from tests.scripts import as_library, imported, status

SEEDS = range(int(os.environ.get("ROBUSTCHECK_TEST_SEEDS", "2")))
SMALL = rc.Domain(max_rows=40, max_dim=3)
QUARTER, CELLS = rc.Breakdown(0.25), rc.Breakdown(0.25, where="cells")
UNIT, ORDER = rc.Equivariant("scale"), rc.Invariant("order")


def checked(fit, task, claim, seed=0, domain=SMALL):
    subject = rc.Subject(fit, task=task, claims=[claim], domain=domain)
    return run_check(subject, claim.name, seed=seed, profile="quick")


def nearest_rows(X, outliers):
    """Withstands bad rows, but not bad cells, which spoil more rows than it drops."""
    order = np.argsort(np.abs(X - np.median(X, axis=0)).max(axis=1))
    return X[order[: len(X) - outliers]].mean(axis=0)


def of_a_third(x):
    return scales.qn(x, half=lambda rows: rows // 3 + 1)


def ties_by_position(x, y):
    return correlations.spearman(x, y, ties="ordinal")


def weighted_gaps(X, sample_weight):
    return np.abs(X - np.average(X, 0, sample_weight)).sum(axis=1)


def unweighted_gaps(X, sample_weight):
    return weighted_gaps(X, None)


# The task, the claim, a fit that holds, and a near miss.
PAIRS = {
    "explosion": ("scale", QUARTER, scales.along_axis, scales.quartile_range),
    "implosion": ("scale", rc.Breakdown(0.4), scales.qn, of_a_third),
    "sign": ("correlation", QUARTER, correlations.kendall, correlations.spearman),
    "turn": ("subspace", rc.Breakdown(0.05), subspaces.pairwise_signs, subspaces.refitted),
    "masking": ("scores", QUARTER, detectors.largest_z, detectors.mahalanobis),
    "cells": ("mean", CELLS, np.median, nearest_rows),
    "sign of the unit": ("scale", UNIT, scales.qn, lambda x: x.max() - np.median(x)),
    "tied ranks": ("correlation", ORDER, correlations.spearman, ties_by_position),
    "scores by row": ("scores", ORDER, detectors.neighbour, lambda X: np.sort(X[:, 0])),
    "entries by row": ("statistic", ORDER, summaries.winsorize, lambda x: rankdata(x, "ordinal")),
    "weighted scores": ("scores", rc.Invariant("weights"), weighted_gaps, unweighted_gaps),
    "own bound": (
        "statistic",
        rc.ErrorBound(0.2, summaries.within_the_range),
        summaries.quartiles,
        lambda x: np.quantile(x, [0.1, 0.5, 0.9]),
    ),
}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", PAIRS)
def test_the_right_one_holds_and_the_near_miss_fails(name, seed):
    task, claim, right, wrong = PAIRS[name]
    assert checked(right, task, claim, seed).verdict == "passed"
    assert checked(wrong, task, claim, seed).counterexample.kind == "violation"


def test_sorted_values_belong_to_no_row():
    assert checked(lambda x: np.sort(x), "statistic", ORDER).verdict == "passed"


@pytest.mark.parametrize(
    ("task", "claim", "reason"),
    [
        ("scale", rc.Equivariant("rotation"), "'shift' and 'scale', but none for 'rotation'"),
        ("subspace", rc.Equivariant("affine"), "none for 'affine'"),
        ("statistic", rc.Equivariant("shift"), "no rule for how a model follows the data"),
        ("statistic", QUARTER, "bound your own error with ErrorBound"),
        ("scores", rc.RobustERM(), "no robust loss"),
    ],
)
def test_a_claim_that_does_not_fit_the_task_is_refused(task, claim, reason):
    with pytest.raises(rc.InvalidArgument, match=reason):
        rc.Subject(np.std, task=task, claims=[claim])


def test_cells_are_counted_in_each_column_and_survive_a_file(tmp_path):
    assert checked(nearest_rows, "mean", QUARTER).verdict == "passed"
    example = checked(nearest_rows, "mean", CELLS).counterexample
    changed = example.sample.X != example.clean.X
    assert changed.sum(axis=0).max() <= len(changed) / 4 < changed.any(axis=1).sum()
    example.save(tmp_path / "cells.json")
    subject = rc.Subject(nearest_rows, task="mean", claims=[CELLS], domain=SMALL)
    assert rc.replay(tmp_path / "cells.json", subject).verdict == "failed"


@pytest.mark.parametrize("name", PAIRS)
def test_a_script_repeats_the_failure(name, monkeypatch, tmp_path, capsys):
    task, claim, _, wrong = PAIRS[name]
    monkeypatch.setattr(writer, "Worker", InlineWorker)
    example = checked(wrong, task, claim).counterexample
    as_library(monkeypatch, wrong)
    text = writer.script(example, "library:fit", {})
    assert "robustcheck" not in imported(text)
    (path := tmp_path / "script.py").write_text(text)
    assert status(path) == 1
    observed = float(re.search(r"observed (\S+),", capsys.readouterr().out)[1])
    assert observed == pytest.approx(example.observed, rel=1e-4)


def test_a_script_tells_an_estimator_its_components(monkeypatch, tmp_path):
    monkeypatch.setattr(writer, "Worker", InlineWorker)
    example = checked(PCA(), "subspace", QUARTER).counterexample
    (path := tmp_path / "script.py").write_text(
        writer.script(example, "sklearn.decomposition:PCA", {})
    )
    assert status(path) == 1
    assert plots.counterexample(example._case).startswith("data:image/svg")


@pytest.mark.parametrize(
    ("task", "fit", "naive", "own"),
    [
        ("scale", scales.quartile_range, 0.01, 0.25),
        ("correlation", correlations.spearman, 0.01, 1 - 0.5 ** (1 / 3)),
        ("correlation", correlations.kendall, 0.01, 1 - 0.5**0.5),
        ("subspace", subspaces.principal, 0.01, 0.01),
    ],
)
def test_the_survey_finds_the_textbook_breakdown_point(task, fit, naive, own):
    subject = rc.Subject(fit, task=task)
    fitter = Fitter(InlineWorker(subject), subject.domain, lambda fits: None)
    points = Plan(subject, Options(profile="quick")).measurements()[0].points
    for estimator, right in [(fitter, own), (baselines.naive, naive)]:
        with np.errstate(all="ignore"):
            shares = [point.measure(estimator).value for point in points]
        assert min(s for s in shares if s is not Gap.UNBROKEN) == pytest.approx(right, abs=0.011)
