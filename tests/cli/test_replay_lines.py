"""A printed replay line shows the failure again, and the same words make a script that does."""

import os
import sys

import pytest

from tests.running import invoke, python, replay_lines
from tests.scripts import status

SMALL = ("--task", "mean", "--domain", "max_rows=8,max_dim=1,degenerate=false")
INLINE = "rc.Subject(lambda X: X.mean(axis=0), task='mean', claims=shelf.bad.claims, success=1)"
FAULTS = """
import time
import numpy as np
import robustcheck as rc

def middle(X):
    return np.median(X, axis=0)

def slow(X):
    time.sleep(2)
    return X[0]

def predictor(X, y):
    coef = np.linalg.lstsq(X, y)[0]
    return lambda rows: rows @ coef

def distance(sample, model):
    return np.sum((sample.X - model) ** 2)
"""
PROGRAM = """
import json, sys
for request in map(json.loads, sys.stdin):
    location = [sum(column) / len(column) for column in zip(*request["X"])]
    print(json.dumps({"version": 1, "id": request["id"], "location": location}), flush=True)
"""


def again(home, output, check):
    """Run the printed line of `check`, and return the file of the script that its words make."""
    (words,) = (line for line in replay_lines(output) if f"/{check}-" in line[0])
    home.forget()
    replayed = invoke("replay", *words)
    assert (replayed.exit_code, replayed.stdout.split()[:2]) == (1, ["FAILED", check]), (
        replayed.output
    )
    written = invoke("script", *words)
    assert written.exit_code == 0, written.output
    home.forget()
    return home.write("report.py", written.stdout)


@pytest.mark.parametrize(
    "gate",
    [
        f"test_it = rc.gate(shelf.good, {INLINE}, checks=['breakdown'])",
        f"class TestIt:\n    test_it = rc.gate({INLINE}, checks=['breakdown'])",
        "test_it = rc.gate(*[shelf.declared(shelf.average)], checks=['breakdown'])",
    ],
    ids=["inline", "in a class", "from a factory"],
)
def test_a_subject_with_no_name_in_a_project_with_a_pythonpath(home, gate):
    (home.path / "shelf.py").rename(home.write("my src/shelf.py", ""))
    home.write("pytest.ini", "[pytest]\npythonpath = 'my src'")
    home.write("my tests/test_gate.py", f"import robustcheck as rc, shelf\n{gate}")
    assert status(again(home, home.pytest("-k", "not good", status=1), "breakdown")) == 1


@pytest.mark.parametrize("ci", ["", "true"], ids=["at a desk", "in CI"])
def test_a_subject_that_was_given_as_a_flag(home, monkeypatch, ci):
    monkeypatch.setenv("CI", ci)
    home.write(
        "test_gate.py",
        "import robustcheck as rc, shelf\ntest_it = rc.gate(shelf.good, checks='breakdown')",
    )
    output = home.pytest("--estimator=shelf:bad", status=1)
    assert status(again(home, output, "breakdown")) == 1


@pytest.mark.parametrize(
    ("words", "check"),
    [
        ("faults:middle --task mean --claim minimizes:faults:distance", "minimizes"),
        ("faults:predictor --task regression --claim breakdown:0.2", "breakdown"),
    ],
    ids=["a claim that holds code", "a fit that returns a function"],
)
def test_the_line_of_an_audit(home, words, check):
    home.write("faults.py", FAULTS)
    output = invoke("audit", *words.split(), *SMALL[2:]).stdout
    assert status(again(home, output, check)) == 1


def test_a_fit_that_passed_the_timeout_of_the_command(home):
    home.write("faults.py", FAULTS + "subject = rc.Subject(slow, task='mean')")
    output = invoke("audit", "faults:subject", "--timeout=0.1", "--no-survey", *SMALL).stdout
    script = again(home, output, "contract")
    run = python(script, cwd=home.path)
    assert (run.returncode, run.stderr[:7]) == (1, "Timeout")


def test_a_program_has_a_line_and_a_script(home):
    program = f"{sys.executable} -S {home.write('program.py', PROGRAM).name}"
    run = invoke("audit", "--command", program, *SMALL, "--claim=breakdown:0.3", "--script=out")
    (written,) = (home.path / "out").iterdir()
    assert status(written) == status(again(home, run.stdout, "breakdown")) == 1


@pytest.mark.skipif(os.name != "posix", reason="needs links and named pipes")
def test_json_goes_through_a_link_and_into_a_pipe(home):
    link, pipe, file = (home.path / name for name in ("link", "pipe", "file"))
    link.symlink_to(file)
    os.mkfifo(pipe)
    (words,) = replay_lines(invoke("audit", "shelf:bad").stdout)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        for path in (link, pipe):
            invoke("replay", *words, "--json", path)
        assert reader.read() == file.read_text() != ""
    assert link.is_symlink()
    assert pipe.is_fifo()


def test_each_domain_flag_counts_and_reaches_the_line(home):
    flags = ["--domain", "max_rows=8", "--domain", "max_dim=1", "--claim", "breakdown:0.3"]
    (words,) = replay_lines(invoke("audit", "shelf:average", "--task", "mean", *flags).stdout)
    assert words[words.index("--domain") + 1] == "max_rows=8,max_dim=1"
