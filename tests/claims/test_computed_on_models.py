"""Attacks and bounds within a box, for several classes, and on networks and trees."""

import os
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy.special import softmax

import robustcheck as rc
from benchmarks.zoo import certifiers as zoo
from robustcheck._formats.baseline import input_family
from robustcheck._report.script.writer import script_for
from tests.inline import run_check
from tests.scripts import as_library, status

SEEDS = range(int(os.environ.get("ROBUSTCHECK_TEST_SEEDS", 1)))


def computing(fit, quantity, **settings):
    return rc.Subject(fit, task="classification", claims=[rc.Computes(quantity, **settings)])


def certified_loss(X, y, model, radius, certify=zoo.hyperplanes, stretch=1):
    radii = np.array([stretch * certify(model, *row) for row in zip(X, y, strict=True)])
    return np.mean((zoo.scores(model, X).argmax(axis=1) != y) | (radii <= radius))


def plain_loss(X, y, model, radius):
    return np.mean(model.predict(X) != y)


def every_rival(X, y, model, radius, box=(-np.inf, np.inf), flaw=None):
    ((W, b),) = model
    moved = []
    for x, label in zip(X, y, strict=True):
        rivals = np.delete(np.argsort(W @ x + b), np.argsort(W @ x + b) == label)
        rivals = rivals[-1:] if flaw == "runner-up" else rivals
        ends = x + radius * np.sign(W[rivals] - W[label])
        ends = ends if flaw == "no clip" else ends.clip(*box)
        moved.append(ends[(((W[rivals] - W[label]) * ends).sum(axis=1) + b[rivals]).argmax()])
    return np.array(moved)


def gradient_sign(X, y, model, radius, stretch=1):
    """One step up the cross-entropy, whose gradient float32 rounds to 0 where a score leads far."""
    ((W, b),) = model
    odds = softmax(np.float32(X @ W.T + b), axis=1)[np.arange(len(y)), y]
    return X + stretch * radius * np.sign((1 - odds)[:, None] * (W[1 - y] - W[y]))


exact, intervals = (partial(certified_loss, certify=f) for f in (zoo.hyperplanes, zoo.intervals))
high = partial(certified_loss, stretch=1.02)
BOXED = {"classes": (2, 3), "box": (0, 1)}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("subject", "check"),
    [
        (computing(exact, "loss", classes=(2, 4)), "loss-value"),
        (computing(intervals, "loss", models="relu", side="upper"), "loss-value"),
        (computing(plain_loss, "loss", models="trees", side="lower"), "loss-value"),
        (computing(every_rival, "attack", **BOXED), "attack-in-box"),
        (computing(every_rival, "attack", **BOXED), "attack-worst-case"),
    ],
)
def test_right_ones_pass(subject, check, seed):
    result = run_check(subject, check, seed=seed, profile="quick")
    assert (result.verdict, result.undecided) == ("passed", 0)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("subject", "check"),
    [
        (computing(high, "loss", models="linear", side="upper"), "loss-value"),
        (computing(intervals, "loss", models="relu", side="lower"), "loss-value"),
        (computing(plain_loss, "loss", models="trees"), "loss-value"),
        (computing(partial(every_rival, flaw="no clip"), "attack", **BOXED), "attack-in-box"),
        (computing(partial(every_rival, flaw="runner-up"), "attack", **BOXED), "attack-worst-case"),
        (computing(partial(gradient_sign, stretch=1.001), "attack", classes=2), "attack-in-ball"),
    ],
)
def test_near_misses_fail_and_a_script_shows_it(subject, check, seed, tmp_path, monkeypatch):
    example = run_check(subject, check, seed=seed).counterexample
    assert example.kind == "violation"
    example = rc.Counterexample.load(example.save(tmp_path / "case.json"))
    as_library(monkeypatch, subject.fit)
    published = replace(subject, fit=sys.modules["library"].fit)
    (path := tmp_path / "script.py").write_text(script_for(example, published))
    assert status(path) == 1


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("stretch", "family"), [(1, "saturated"), (0.9, "ordinary")])
def test_saturation_is_found_and_hides_no_other_fault(stretch, family, seed):
    subject = computing(partial(gradient_sign, stretch=stretch), "attack", classes=2)
    example = run_check(subject, "attack-worst-case", seed=seed).counterexample
    assert input_family(example._case) == family


@pytest.mark.parametrize(("works", "share"), [(False, "0%"), (True, "100%")])
def test_an_attack_on_trees_is_only_measured(works, share):
    def attack(X, y, model, radius):
        found = rc.robust_radius(model, X, y)
        return np.where((works & (found.upper <= radius))[:, None], found.witnesses, X)

    subject = computing(attack, "attack", models="decision-tree")
    result = run_check(subject, "attack-strength", profile="quick")
    assert result.verdict == "measured"
    assert f"turned {share} of the rows" in result.note


@pytest.mark.parametrize(
    ("quantity", "task", "settings", "message"),
    [
        ("attack", "classification", {"side": "upper"}, "side='upper'"),
        ("loss", "regression", {"box": (0, 1)}, "task='classification'"),
        ("loss", "classification", {"models": "cnn"}, "models='cnn'"),
    ],
)
def test_bad_settings_are_refused(quantity, task, settings, message):
    with pytest.raises(rc.InvalidArgument, match=message):
        rc.Subject(plain_loss, task=task, claims=[rc.Computes(quantity, **settings)])
