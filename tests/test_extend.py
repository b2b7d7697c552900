"""Another package's task, claim and attack work everywhere, and its mistakes are named."""

import json
import math
import re
import shlex
import shutil
import sys
from dataclasses import dataclass

import numpy as np
import pytest

import robustcheck as rc
from robustcheck._claims.check import Fit
from robustcheck.extend import Attack, Check, Claim, Family, Task, register
from tests.inline import run_check
from tests.pages import ROOT
from tests.running import command, python, run_pytest

pytestmark = pytest.mark.usefixtures("registries")

GATE = """\
import numpy as np
import robustcheck as rc
import widths

def subject(name, fit):
    return rc.Subject(fit, name=name, task="widths.width", claims=[widths.WithinRange(0.2)])

mad = subject("mad", lambda X: np.median(abs(X - np.median(X, axis=0)), axis=0))
deviation = subject("deviation", lambda X: X.std(axis=0))
test_widths = rc.gate(mad, deviation)
"""


@pytest.fixture
def project(tmp_path):
    shutil.copytree(ROOT / "examples/widths", tmp_path / "widths")
    (tmp_path / "test_gate.py").write_text(GATE)
    (tmp_path / "pyproject.toml").write_text('[tool.robustcheck]\nprofile = "quick"\n')
    return tmp_path


@pytest.fixture
def widths(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    yield __import__("widths")
    for name in [name for name in sys.modules if name.partition(".")[0] == "widths"]:
        del sys.modules[name]


def mad(X):
    return np.median(abs(X - np.median(X, axis=0)), axis=0)


def test_the_example_imports_nothing_private():
    for path in (ROOT / "examples/widths").glob("*.py"):
        assert not re.search(r"(robustcheck|rc)\._", path.read_text())


@pytest.mark.parametrize("seed", range(3))
def test_built_in_claims_follow_the_new_task(seed, widths):
    def verdict(fit, claim):
        subject = rc.Subject(fit, task="widths.width", claims=[claim], success=1)
        return run_check(subject, claim.name, seed=seed, profile="quick").verdict

    assert verdict(lambda X: X.std(axis=0), rc.Equivariant("shift", "scale")) == "passed"
    assert verdict(lambda X: X.var(axis=0), rc.Equivariant("scale")) == "failed"
    for claim in (rc.Breakdown(0.2), widths.WithinRange(0.2)):
        assert verdict(mad, claim) == "passed"
        assert verdict(lambda X: X.std(axis=0), claim) == "failed"


def test_the_new_task_has_a_survey_whose_declaration_runs(widths):
    report = rc.audit(rc.Subject(mad, task="widths.width"), profile="quick")
    pasted = {}
    exec(report.survey.declaration, pasted)
    assert rc.Equivariant("scale") in pasted["subject"].claims
    assert "Smallest fraction" in str(report)


def test_jobs_and_replay(project):
    def audit(*words):
        done = command("audit", "test_gate.py:deviation", "--json", "-", *words, cwd=project)
        shutil.rmtree(project / ".robustcheck")
        return json.loads(done.stdout)["results"]

    assert audit("--jobs", "2") == audit()
    failed = command("audit", "test_gate.py:deviation", cwd=project)
    _, _, file, target = shlex.split(re.search(r"replay +(.*)", failed.stdout)[1])
    assert command("replay", file, target, cwd=project).returncode == 1
    assert "send the JSON file" in command("script", file, target, cwd=project).stderr
    assert command("replay", file, "test_gate.py:mad", cwd=project).returncode == 0

    # The package is on the path, and the file names it, but nothing has imported it.
    program = f"import sys, robustcheck as rc\ntry: rc.Counterexample.load({file!r})\n"
    program += "except rc.InvalidArgument as error: print(error, 'widths' in sys.modules)"
    assert re.search("is not registered.* False", python("-c", program, cwd=project).stdout)


def test_the_gate_and_its_baseline(project):
    assert "1 failed, 3 passed" in run_pytest(cwd=project).stdout
    assert (
        "added  deviation  widths.within-range"
        in command("baseline", "test_gate.py", cwd=project).stdout
    )
    assert "3 passed, 1 xfailed" in run_pytest(cwd=project).stdout


def test_an_entry_point_registers_without_an_import(project):
    (info := project / "widths-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: widths\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[robustcheck]\nwidths = widths\n")
    words = "audit numpy:std --param axis=0 --task widths.width --claim widths.within-range:0.2"
    done = python("-m", "robustcheck", *words.split(), cwd=project)
    assert "FAILED  widths.within-range" in done.stdout, done.stderr


@dataclass(frozen=True)
class Mine(Claim):
    fraction: float = 0.25

    name = "tests.mine"


def claimed(judge, fit=lambda X: np.median(X, axis=0), **private):
    register(Mine, Check(id="tests.mine", claims=(Mine,), statement="", judge=judge, **private))
    return rc.Subject(fit, task="mean", claims=[Mine()], success=1)


def test_the_checks_of_a_given_estimator_include_those_of_other_packages():
    contract = rc.gate(rc.Subject(np.median, task="mean"), checks=["contract"]).robustcheck_gate
    jobs = contract.jobs(claimed(lambda *_: (0, 1)))
    assert [check.id for check, _ in jobs] == ["contract", "tests.mine"]


@pytest.mark.parametrize("seed", range(3))
def test_an_attack_is_sent_the_last_fit_and_leaves_our_cases_alone(seed):
    seen = []

    def fit(X):
        """Give way only to a row at a place that the last answer gave away."""
        seen.append(X.tobytes())
        return np.full(X.shape[1], 99.0 if (X == 2 * 1.2345).any() else 1.2345)

    def echo(scene):
        feedback = yield scene.corrupted(scene.centre)
        if feedback.model is not None:
            assert feedback.ratio == 1.2345 / 2
            yield scene.corrupted(2 * feedback.model)

    subject = claimed(lambda case, models, context: (models[0].max(), 2), fit)
    assert run_check(subject, "tests.mine", seed=seed, profile="quick").verdict == "passed"
    ours = seen.copy()
    register(Attack("tests.idle", set(), lambda scene: (yield scene.corrupted(scene.centre))))
    assert run_check(subject, "tests.mine", seed=seed, profile="quick").verdict == "passed"
    assert set(seen[len(ours) :]) > set(ours)
    register(Attack("tests.echo", set(), echo))
    example = run_check(subject, "tests.mine", seed=seed, profile="quick").counterexample
    assert example._case.attack == "tests.echo"


def test_a_check_can_fit_a_second_subject():
    other = rc.Subject(lambda X: X.mean(axis=0), task="mean")
    subject = claimed(
        lambda case, models, context: (abs(models[0] - models[1]).max(), 0),
        _fits=lambda case, context: [case, Fit(other, case)],
    )
    assert run_check(subject, "tests.mine").verdict == "failed"
    same = rc.Subject(other.fit, task="mean", claims=[Mine()])
    assert run_check(same, "tests.mine", profile="quick").verdict == "passed"


@pytest.mark.parametrize(
    ("judge", "words"),
    [
        (lambda *_: 1 / 0, "The judge of tests.mine raised ZeroDivisionError"),
        (lambda *_: (0, math.nan), "neither of them NaN"),
        (lambda *_: True, "must return two numbers"),
    ],
)
def test_a_faulty_judge_is_named(judge, words):
    with pytest.raises(rc.InvalidArgument, match=words):
        run_check(claimed(judge), "tests.mine")


@pytest.mark.parametrize("verdict", [None, (0, math.inf)])
def test_a_judge_that_never_decides_is_not_green(verdict):
    assert not run_check(claimed(lambda *_: verdict), "tests.mine", profile="quick").ok


@pytest.mark.parametrize(
    ("proposal", "words"),
    [
        (lambda scene: rc.Sample(scene.clean.X + 1), "may replace only"),
        (lambda scene: scene.clean.X, "must yield a Sample"),
        (lambda scene: scene.corrupted(math.nan), "the attack tests.rogue, X.* is nan"),
        (lambda scene: 1 / 0, "The attack tests.rogue raised ZeroDivisionError"),
    ],
)
def test_a_faulty_attack_is_named(proposal, words):
    register(Attack("tests.rogue", set(), lambda scene: (yield proposal(scene))))
    with pytest.raises(rc.InvalidArgument, match=words):
        run_check(claimed(lambda *_: (0, 1)), "tests.mine", profile="quick")


def test_a_family_that_draws_nan_is_named():
    register(Family("tests.holes", set(), lambda rng, rows, dim, _: np.full((rows, dim), math.nan)))
    with pytest.raises(rc.InvalidArgument, match=r"The family tests\.holes's X.* is nan"):
        run_check(claimed(lambda *_: (0, 1)), "tests.mine", profile="quick")


def test_a_claim_must_be_registered_and_have_a_check():
    with pytest.raises(rc.InvalidArgument, match="The claim Mine is not registered"):
        rc.Subject(np.median, task="mean", claims=[Mine()])
    register(Mine)
    with pytest.raises(rc.InvalidArgument, match="The claim Mine has no check"):
        rc.Subject(np.median, task="mean", claims=[Mine()])
    with pytest.raises(rc.InvalidArgument, match=r"The task 'tests\.other' is not registered"):
        rc.Subject(np.median, task="tests.other")


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ([Family("tests.a", set(), len), Family("tests.a", set(), len)], "registered already"),
        ([Task(name="mean", read_answer=len, plain_fit=len)], "must read package.name"),
        ([Attack("../a.b", set(), len)], "must read package.name"),
        ([Check(id="tests.a", statement="", judge=len)], "claims that it tests"),
        ([Task(name="tests.a", read_answer=len, plain_fit=len, move=len)], "no parameter `lift`"),
        ([Mine()], "a subclass of Claim"),
    ],
)
def test_a_wrong_registration_is_refused(parts, words):
    with pytest.raises(rc.InvalidArgument, match=words):
        register(*parts)
