"""Certifiers: sound ones pass however loose, and a false certificate is one model, two points."""

import functools
import json
import math
import os
import sys
from dataclasses import replace

import numpy as np
import pytest

import robustcheck as rc
from benchmarks.zoo import certifiers as zoo
from robustcheck._report.script.writer import script_for
from tests.inline import run_check
from tests.running import fails, invoke, passes, results
from tests.scripts import as_library, imported, status

SEEDS = range(int(os.environ.get("ROBUSTCHECK_TEST_SEEDS", 1)))
SOUND = "certificate-sound"
FAULTY = {fault.subject.name: fault.subject for fault in zoo.FAULTY}
KINDS = ["hyperplanes_runner-up", "intervals_2_percent", "tree_by_tree_no_prior"]


def certifier(fit, *models, **settings):
    return rc.Subject(fit, task="classification", claims=[rc.Certifies(*models, **settings)])


def predict(model, x):
    return model.predict([x])[0] if hasattr(model, "predict") else zoo.scores(model, x).argmax()


@functools.cache
def refutation(name, seed=0):
    return run_check(FAULTY[name], SOUND, seed=seed).counterexample


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", ["hyperplanes", "intervals_in_a_box", "tree_by_tree"])
def test_sound_certifiers_pass(name, seed):
    (subject,) = (each for each in zoo.CORRECT if each.name == name)
    result = run_check(subject, SOUND, seed=seed, profile="quick")
    assert (result.verdict, result.undecided) == ("passed", 0)


def test_a_loose_radius_passes_and_the_report_says_how_loose():
    subject = certifier(lambda *given: zoo.hyperplanes(*given) / 4, "linear")
    assert "0.25 of the true one" in run_check(subject, SOUND, profile="quick").note


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", [*KINDS, "sampled"])
def test_a_failure_holds_without_our_code(name, seed):
    example, fit = refutation(name, seed), FAULTY[name].fit
    (model, x, label), witness, norm = example.arguments, example.witness, example._case.norm
    assert predict(model, x) == label != predict(model, witness)
    radius = fit(model, x, label, **({} if norm == math.inf else {"norm": norm}))
    assert np.linalg.norm(witness - x, norm) < 0.999 * radius
    assert len(x) <= 2
    assert len(getattr(model, "estimators_", model)) <= 3


@pytest.mark.parametrize("name", KINDS)
def test_a_saved_failure_replays_and_its_script_stands_alone(name, tmp_path, monkeypatch):
    example = rc.Counterexample.load(refutation(name).save(tmp_path / "case.json"))
    np.testing.assert_equal(example.witness, refutation(name).witness)
    subject = FAULTY[name]
    assert rc.replay(example, subject).verdict == "failed"
    mended = replace(subject, fit=lambda model, x, label, norm: 0)
    assert rc.replay(example, mended).verdict == "passed"
    as_library(monkeypatch, subject.fit)
    library = sys.modules["library"]
    text = script_for(example, replace(subject, fit=library.fit))
    (path := tmp_path / "script.py").write_text(text)
    assert "robustcheck" not in imported(text)
    assert status(path) == 1
    library.fit = lambda *given, **keywords: 0
    assert status(path) == 0


def edited(name, tmp_path, **details):
    document = json.loads((path := refutation(name).save(tmp_path / "case.json")).read_text())
    document["case"]["details"] |= details
    path.write_text(json.dumps(document))
    return rc.Counterexample.load(path)


def test_a_forged_witness_fails_nobody(tmp_path):
    x = refutation(KINDS[0]).arguments[1]
    example = edited(KINDS[0], tmp_path, witness=x.tolist())
    assert rc.replay(example, replace(FAULTY[KINDS[0]], fit=zoo.hyperplanes)).verdict == "passed"


@pytest.mark.parametrize(
    "model",
    [
        [],
        ["SVC", []],
        ["relu", [[[[1]], [0]]]],
        ["linear", [[[[1], [2]], [0]]]],
        ["DecisionTreeClassifier", 1, [1, 1], 1, [[7, 0.5, [1, 0], [0, 1]]]],
        ["DecisionTreeClassifier", 1, [1, 1], 1, [[-1, 0.5, [1, 0], [0, 1]]]],
        ["RandomForestClassifier", 1, [1, 1], 1, [[1, 0, 0]]],
        ["GradientBoostingClassifier", 1, [1, 1, 1], 1, [[0.5]]],
    ],
)
def test_a_damaged_model_is_refused(model, tmp_path):
    with pytest.raises(rc.InvalidArgument, match=r"case\.json"):
        edited(KINDS[0], tmp_path, model=model)


def test_the_command_prints_and_draws_the_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    target = "benchmarks.zoo.certifiers:hyperplanes", "--param", "flaw=runner-up"
    claim = "--task", "classification", "--claim", "certifies:linear"
    done = invoke("audit", *target, *claim, "--html", "report.html", "--profile", "quick")
    assert done.exit_code == 1
    assert "a linear model of 3 classes" in done.output
    page = (tmp_path / "report.html").read_text()
    assert "W = [[" in page
    assert "data:image" in page


@pytest.mark.parametrize(
    ("answer", "message"), [(-1, "from 0 to inf"), ([1, 2], "shape"), (math.nan, "finite")]
)
def test_what_is_no_radius_breaks_the_contract(answer, message):
    subject = certifier(lambda model, x, label: answer, "linear")
    example = results(subject, "contract", [0])[0].counterexample
    assert example.kind == "bad answer"
    assert message in example.message


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"models": "svm"}, "models='svm'"),
        ({"models": ()}, r"models=\(\)"),
        ({"classes": (1,)}, "classes=1"),
        ({"classes": 1000}, "at most 32"),
        ({"box": (1, 0)}, r"box=\(1, 0\)"),
        ({"box": "01"}, "box='01'"),
        ({"norms": (3,)}, "norms"),
        ({"norms": (2, math.inf)}, "names the keyword norm"),
        ({"rtol": 1}, "rtol=1"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(rc.InvalidArgument, match=message):
        rc.audit(certifier(lambda model, x, label: 0, **{"models": "relu"} | settings))


def test_trees_without_scikit_learn_are_refused(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.ensemble", None)
    with pytest.raises(rc.InvalidArgument, match="needs scikit-learn"):
        rc.audit(certifier(zoo.nearest_threshold, "trees"))


def on_a_sequential(model, x, label):
    layers = [(each.weight.numpy(force=True), each.bias.numpy(force=True)) for each in model[::2]]
    return zoo.intervals(layers, x.numpy(), label)


def test_a_torch_certifier_gets_a_sequential(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    sound = replace(certifier(on_a_sequential, "relu"), tensors="torch", precision="float32")
    passes(sound, SOUND, SEEDS)
    as_library(monkeypatch, lambda model, x, label: 1.02 * on_a_sequential(model, x, label))
    unsound = replace(sound, fit=sys.modules["library"].fit)
    first, *_ = fails(unsound, SOUND, SEEDS)
    (path := tmp_path / "script.py").write_text(script_for(first.counterexample, unsound))
    assert status(path) == 1
