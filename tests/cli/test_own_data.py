"""Gates and saved failures on the user's own table."""

import numpy as np
import pytest

import robustcheck as rc
from tests.running import invoke

GATE = """
import numpy as np, robustcheck as rc
def shy(X):  # it is robust unless the values are near 5,000, as those of near.csv are
    return X.mean(axis=0) if 4990 < np.median(X) < 5010 else np.median(X, axis=0)
shy = rc.Subject(shy, task="mean", claims=[rc.Breakdown(0.2)], success=1, name="shy")
test_ours = rc.gate(shy, checks=["breakdown"])
test_own = rc.gate(shy, checks=["breakdown"], data=rc.read_data("{}.csv", task="mean"))
"""


@pytest.fixture
def project(home):
    noise = np.random.default_rng(0).normal(size=30)
    for name, centre in (("near", 5000), ("far", 70)):
        home.write(f"{name}.csv", "town,depth\n" + "".join(f"Ulm,{centre + x}\n" for x in noise))
    home.write("properties/test_gate.py", GATE.format("near"))
    return home


def test_a_gate_runs_on_its_data_and_says_what_it_read(project):
    run = project.pytest("properties", status=1)
    assert "1 failed, 1 passed" in run
    assert "FAILED properties/test_gate.py::test_own" in run
    assert "data: near.csv, 30 rows; features: depth; left out: column 'town'" in run


def test_a_failure_on_one_table_is_not_shown_as_another_s(project):
    project.pytest("properties", status=1)
    project.write("properties/test_gate.py", GATE.format("far"))
    assert "2 passed" in project.pytest("properties")
    (saved,) = project.path.glob(".robustcheck/*.json")
    project.write(f"properties/cases/{saved.name}", saved.read_text())
    assert "(an earlier run's data" in project.pytest("properties", status=1)


def test_a_baseline_holds_a_failure_on_the_gate_s_data(project):
    assert "added  shy  breakdown" in invoke("baseline").output
    assert "2 xfailed" in project.pytest("properties")


def test_a_baseline_never_stores_private_rows(project):
    project.write("pyproject.toml", '[tool.robustcheck]\nprofile = "quick"\nprivate = true')
    run = invoke("baseline")
    assert (run.exit_code, "fails on private data" in run.output) == (2, True)
    assert not list(project.path.rglob("*.json"))


def test_a_gate_refuses_bad_data_at_once_and_quotes_none_of_it():
    subject = rc.Subject(np.median, task="mean")
    with pytest.raises(rc.InvalidArgument, match="X") as caught:
        rc.gate(subject, data=np.array([[1.0], ["secret"]], dtype=object))
    assert "secret" not in str(caught.value)
