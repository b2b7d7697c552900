"""Trees, neighbours and networks as subjects."""

import math
import os
from dataclasses import replace

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import robustcheck as rc
from robustcheck import estimators
from robustcheck._claims.catalog import plan
from robustcheck._engine.options import Options
from robustcheck._report.script.writer import script_for
from robustcheck._survey.run import survey
from tests.inline import InlineWorker, run_check
from tests.running import fails, results
from tests.scripts import imported, status

SEEDS = range(int(os.environ.get("ROBUSTCHECK_TEST_SEEDS", 1)))
OPTIMAL = "robust-erm-optimal"


def classifier(fit, *claims, **settings):
    return rc.Subject(fit, task="classification", claims=claims, **settings)


def nearest(X, y):
    return estimators.adversarial_pruning(X, y, radius=0, norm=2)


def network(X, y):
    """A random layer, and least squares on its units."""
    rng = np.random.default_rng(0)
    W, b = rng.normal(size=(3, X.shape[1])), rng.normal(size=3)
    units = np.maximum(X @ W.T + b, 0)
    last = np.linalg.solve(units.T @ units + np.eye(3), units.T @ y)
    return [(W, b), (last[None], np.zeros(1))]


SHALLOW = classifier(DecisionTreeClassifier(max_depth=1), rc.RobustERM(among="stumps"))
NEAREST = classifier(KNeighborsClassifier(1), rc.RobustERM(among="any"))
NETWORK = classifier(network, rc.RobustERM(among="any"))
TURNED = classifier(DecisionTreeClassifier(), rc.Equivariant("rotation"), success=1)


@pytest.mark.parametrize("subject", [SHALLOW, NEAREST, NETWORK, TURNED])
def test_plain_learners_fail_and_a_script_shows_it(subject, tmp_path, capsys):
    first, *_ = fails(subject, subject.claims[0].checks(subject)[0].id, SEEDS)
    (path := tmp_path / "script.py").write_text(script_for(first.counterexample, subject))
    assert "robustcheck" not in imported(path.read_text())
    assert status(path) == 1
    assert f"observed {first.counterexample.observed:.6g}," in capsys.readouterr().out


def axis_plane(X, y, radius):
    """An exact stump by enumeration, as a linear model."""
    rules = [(0 * X[0], 1), (0 * X[0], -1)]
    for axis in np.vstack([np.eye(X.shape[1]), -np.eye(X.shape[1])]):
        edges = np.unique(X @ axis - y * radius)
        rules += [(axis, -cut) for cut in (edges[1:] + edges[:-1]) / 2]
    return min(rules, key=lambda r: np.sum(y * (X @ r[0] + r[1]) <= radius * np.abs(r[0]).sum()))


def pruned_for_scikit_learn(X, y, radius, norm):
    kept = estimators.adversarial_pruning(X, y, radius=radius, norm=norm)
    return KNeighborsClassifier(1, p=norm).fit(kept.X, kept.y > 0)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("fit", "among"), [(axis_plane, "stumps"), (pruned_for_scikit_learn, "any")]
)
def test_exact_learners_pass_with_every_case_decided(fit, among, seed):
    subject = classifier(fit, rc.RobustERM(among=among, norms=(1, 2, math.inf)))
    result = run_check(subject, OPTIMAL, seed=seed, profile="quick")
    assert (result.verdict, result.undecided) == ("passed", 0)


def by_most_conflicts(X, y, radius):
    clash = (np.abs(X[:, None] - X).max(axis=2) <= 2 * radius) & (y[:, None] != y)
    kept = np.ones(len(X), dtype=bool)
    while (degrees := clash @ kept.astype(int) * kept).any():
        kept[degrees.argmax()] = False
    return estimators.adversarial_pruning(X[kept], y[kept], radius=0)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("fit", "among"),
    [
        (by_most_conflicts, "any"),
        (lambda X, y, radius: estimators.adversarial_pruning(X, y, radius=0.95 * radius), "any"),
        (lambda X, y, radius: estimators.robust_stump(X, y, radius=0.95 * radius), "stumps"),
        (estimators.robust_stump, "any"),
        (estimators.robust_stump, "linear"),
    ],
)
def test_near_misses_fail(fit, among, seed):
    subject = classifier(fit, rc.RobustERM(among=among), success=1)
    assert run_check(subject, OPTIMAL, seed=seed).counterexample.kind == "violation"


def test_a_network_without_claims_is_measured_against_all_classifiers():
    subject = classifier(network)
    worker = InlineWorker(subject)
    found = {
        check.id: run_check(subject, check.id, worker=worker, profile="quick")
        for check, _ in plan(subject)
    }
    assert found.pop("optimality-ratio").closest > 1
    assert found.pop("transfer-ratio").verdict == "measured"
    assert [result.verdict for result in found.values()] == ["passed"] * 4


@pytest.mark.parametrize("seed", SEEDS)
def test_symmetries_are_judged_between_the_rows(seed):
    """Both rules repeat every training label, so the rows alone would show nothing."""

    def verdict(change):
        subject = classifier(nearest, rc.Equivariant(change))
        return run_check(subject, "equivariant", seed=seed, profile="quick").verdict

    assert [verdict("rotation"), verdict("affine")] == ["passed", "failed"]


def test_a_port_matches_by_its_labels():
    def verdict(norm):
        # Both must prune, or they may differ at two equal rows with opposite labels.
        claim = rc.Matches(lambda X, y: pruned_for_scikit_learn(X, y, 0, norm))
        subject = classifier(nearest, claim, domain=rc.Domain(degenerate=False))
        return run_check(subject, "matches", profile="quick").verdict

    assert [verdict(2), verdict(math.inf)] == ["passed", "failed"]


def test_the_survey_compares_a_stump_with_all_classifiers():
    subject = classifier(estimators.robust_stump, domain=rc.Domain(max_rows=20, max_dim=2))
    found = survey(subject, InlineWorker(subject), Options(profile="quick"))
    (table,) = (each for each in found.tables if each.key == "radius")
    assert "of any kind" in table.meaning
    assert 1 < max(table.lines[0].values) < 20
    assert "among='stumps'" in found.declaration.replace('"', "'")


def test_what_does_not_apply_is_refused():
    with pytest.raises(rc.InvalidArgument, match="among='trees'"):
        rc.RobustERM(among="trees")
    with pytest.raises(rc.InvalidArgument, match="class of classifiers"):
        rc.Subject(np.mean, task="mean", claims=[rc.RobustERM(among="any")])
    with pytest.raises(rc.InvalidArgument, match="PlainERM is about linear classifiers"):
        run_check(replace(SHALLOW, claims=[rc.PlainERM()]), "plain-erm")


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        (lambda X, y: DecisionTreeClassifier().fit(X, y + 4), "must be -1 and"),
        (lambda X, y: DecisionTreeClassifier().fit(np.c_[X, X], y), "but the data has"),
        (lambda X, y: [(np.nan * X[:1], [0]), ([[1]], [0])], "finite"),
    ],
)
def test_a_wrong_classifier_breaks_the_contract(fit, message):
    example = results(classifier(fit), "contract", [0])[0].counterexample
    assert example.kind == "bad answer"
    assert message in example.message
