"""`rc.gate`, `pytest properties` and baselines, run as a user would run them."""

import json
import shlex
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest

from properties import references
from robustcheck._claims.catalog import plan
from robustcheck._subjects.claim import CHECKS
from tests.running import command, run_pytest

PROPERTIES = Path(__file__).parents[2] / "properties"
GATE = """
import numpy as np
import robustcheck as rc

def average(X):
    return X.mean(axis=0)

claims = [rc.Breakdown(0.3)]
good = rc.Subject(lambda X: np.median(X, axis=0), task="mean", claims=claims, name="good")
bad = rc.Subject(average, task="mean", claims=claims, name='b<a>d "&\\x1b[0m')
test_both = rc.gate(good, bad, checks=["contract", "breakdown"])
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[tool.robustcheck]\nprofile = "quick"\n')
    (tmp_path / "properties").mkdir()
    (tmp_path / "properties/test_gate.py").write_text(GATE)
    return tmp_path


def test_an_unrelated_run_imports_no_numpy(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import sys\n"
        "def test_it():\n"
        "    assert 'robustcheck.pytest_plugin' in sys.modules and 'numpy' not in sys.modules\n"
    )
    run = run_pytest(cwd=tmp_path)
    assert run.returncode == 0, run.stdout
    assert "robustcheck is testing" not in run.stdout


@pytest.mark.parametrize("extra", [[], ["-n", "2"], ["--import-mode=importlib"]], ids=str)
def test_one_item_for_each_check_with_a_summary_and_junit(project, extra):
    run = run_pytest(
        "properties", "--junitxml=out.xml", "--robustcheck-seed=3", *extra, cwd=project
    )
    assert "1 failed, 3 passed" in run.stdout, run.stdout
    assert "profile quick, seed 3, from " in run.stdout
    assert "passed    good  breakdown  Breakdown(0.3): no violation in" in run.stdout
    assert "\x1b" not in run.stdout
    assert "_engine" not in run.stdout
    recorded = [json.loads(p.get("value")) for p in ET.parse(project / "out.xml").iter("property")]
    assert sorted(row["verdict"] for row in recorded) == ["failed", "passed", "passed", "passed"]
    again = shlex.split(run.stdout.partition("  replay  ")[2].splitlines()[0])[1:]
    assert again[-1] == "properties/test_gate.py:bad"
    assert extra or command(*again, cwd=project).returncode == 1


def test_estimator_runs_our_suite_on_that_subject_alone(project):
    target = ("--estimator", "properties/test_gate.py:good")
    run = run_pytest(PROPERTIES, "-v", *target, cwd=project)
    assert run.returncode == 0, run.stdout
    assert "robustcheck is testing: good\n" in run.stdout
    assert "profile quick" in run.stdout  # from the user's settings, not from this checkout's
    assert " 6 passed in " in run.stdout
    assert run_pytest(PROPERTIES, *target, "-k", "lemmas_5", cwd=project).returncode == 5


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("nowhere:subject", "does not load"),
        ("properties/test_gate.py:average", ":average is not a Subject"),
    ],
)
def test_a_target_that_does_not_load_is_never_green(project, target, message):
    run = run_pytest("properties", "--estimator", target, cwd=project)
    assert run.returncode == 4
    assert message in run.stderr


def test_the_files_in_properties_bind_every_check_once():
    modules = [
        __import__(f"properties.{path.stem}", fromlist=["_"])
        for path in PROPERTIES.glob("test_*.py")
    ]
    gates = [
        test.robustcheck_gate
        for m in modules
        for test in vars(m).values()
        if hasattr(test, "robustcheck_gate")
    ]
    assert sorted(name for gate in gates for name in gate.checks) == sorted(CHECKS)
    assert sum(len(gate.jobs()) for gate in gates) == sum(
        len(plan(s)) for s in references.REFERENCES
    )
