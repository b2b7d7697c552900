"""The `robustcheck` command, run as a user would run it."""

import json
import os
import platform
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from click.testing import CliRunner

from robustcheck._cli import main
from tests.reference import DATA
from tests.running import command

LIBRARY = """
import pathlib, time
import numpy as np

print("noise on import")

def average(X, shrink=0):
    print("noise in the fit")
    return X.mean(axis=0) * (1 - shrink)

def middle(X):
    return np.median(X, axis=0)

def stalls(X, radius):
    turned = (X * 2**32 % 1).any()  # only a rotation leaves the grid that cases are drawn on
    if turned and not radius:
        pathlib.Path("stalled").touch()
        time.sleep(600)
    return X.mean(axis=0)
"""
QUICK = ("--task", "mean", "--profile", "quick")


@pytest.fixture
def project(tmp_path):
    (tmp_path / "mylib.py").write_text(LIBRARY)
    return tmp_path


def test_a_failure_is_printed_saved_and_replayed(project):
    claim = ("--claim", "breakdown:fraction=0.25", "--param", "shrink=0.0")
    run = command(
        "audit", "mylib:average", *QUICK, *claim, "--json", "out/report.json", cwd=project
    )
    assert run.returncode == 1
    assert "noise" not in run.stdout
    again = shlex.split(run.stdout.partition("  replay")[2].splitlines()[0])[1:]
    assert (replayed := command(*again, cwd=project)).returncode == 1
    assert "move in standard deviations" in replayed.stdout
    assert command("replay", again[1], "mylib.py:middle", cwd=project).returncode == 0
    report = json.loads((project / "out/report.json").read_text())
    stored = json.loads((DATA / "report-v1.json").read_text())
    assert (report["ok"], report["version"]) == (False, 1)
    assert stored.keys() <= report.keys()
    assert stored["results"][1].keys() <= report["results"][1].keys()


def test_the_text_of_a_failure(project):
    run = command("replay", DATA / "counterexample-v1.json", "mylib:average", cwd=project)
    versions = f"  versions  numpy {np.__version__}, Python {platform.python_version()}\n"
    assert run.stdout == (DATA / "failure.txt").read_text() + versions


def test_json_alone_goes_to_standard_output(project):
    run = command(
        "audit", "mylib:middle", *QUICK, "--claim", "breakdown:0.4", "--json", cwd=project
    )
    assert run.returncode == 0
    assert json.loads(run.stdout)["results"][1]["claim"]["fraction"] == 0.4


def test_a_nightly_run_prints_a_fresh_seed_and_settings_are_named(project):
    (project / "pyproject.toml").write_text('[tool.robustcheck]\nprofile = "quick"\n')
    words = ("audit", "mylib:middle", "--task", "mean", "--no-survey", "--nightly")
    first, second = (command(*words, cwd=project) for _ in range(2))
    assert "profile quick, seed " in first.stdout
    assert first.stdout.splitlines()[0] != second.stdout.splitlines()[0]
    assert "pyproject.toml" in first.stderr


def test_a_store_that_cannot_be_written_costs_no_verdict(project):
    (project / ".robustcheck").write_text("a file, so that no directory can be made")
    claim = ("--claim", "breakdown:0.25", "--json", ".robustcheck/report.json")
    run = command("audit", "mylib:average", *QUICK, *claim, cwd=project)
    assert run.returncode == 1
    assert "could not be saved" in run.stdout
    assert "Cannot write" in run.stderr
    assert "Traceback" not in run.stderr


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_keeps_what_it_found(project, how):
    (project / "claims.py").write_text(
        "import robustcheck as rc, mylib\n"
        "subject = rc.Subject(mylib.stalls, task='mean', timeout=60,\n"
        "    claims=[rc.RobustERM(), rc.Equivariant('rotation')])\n"
    )
    words = [sys.executable, "-m", "robustcheck", "audit", "claims:subject", "--profile", "quick"]
    process = subprocess.Popen(
        words,
        cwd=project,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A shell's background job inherits an ignored SIGINT, and so would the command.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not (project / "stalled").exists():
        assert process.poll() is None
        time.sleep(0.05)
    children = psutil.Process(process.pid).children(recursive=True)
    os.killpg(process.pid, how) if how == signal.SIGINT else process.send_signal(how)
    output = process.communicate()[0]
    assert process.returncode == 130
    assert "FAILED  robust-erm-optimal" in output
    assert "not reached: the run was interrupted" in output
    assert len(list((project / ".robustcheck").glob("*.json"))) == 3
    _, alive = psutil.wait_procs(children, timeout=3)
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("audit", "Name the estimator"),
        ("audit --json numpy:median --task mean", "put --json after it"),
        ("audit numpy:median --task mean --timeout 0", "timeout=0"),
        ("audit sklearn.linear_model:Ridge --param alpha=-1", "is set up wrongly"),
        ("audit numpy.median", "module:name"),
        ("audit no_such_module:f --task mean", "does not load: ModuleNotFoundError"),
        ("audit numpy:nothing --task mean", "does not load: AttributeError"),
        ("audit missing.py:f --task mean", "does not exist"),
        ("audit numpy:median", "pass --task"),
        ("audit numpy:median --task meen", "Did you mean 'mean'"),
        ("audit numpy:median --task mean --claim brakedown:0.1", "Did you mean 'breakdown'"),
        ("audit numpy:median --task mean --claim breakdown", "needs fraction"),
        ("audit numpy:median --task mean --claim breakdown:fration=0.1", "Did you mean 'fraction'"),
        ("audit numpy:median --task mean --claim breakdown:0,1", "decimals with a point"),
        ("audit numpy:median --task mean --claim breakdown:-0.1", "fraction=-0.1"),
        ("audit numpy:median --task mean --claim breakdown:0.1,where=y", "has none"),
        ("audit numpy:median --task mean --param axis", "KEY=VALUE"),
        ("audit numpy:median --task mean --param axes=0", "axes"),
        ("audit numpy:median --task mean --domain max_dims=1", "Did you mean 'max_dim'"),
        ("audit numpy:median --task mean --profile fast", "profile='fast'"),
        ("audit numpy:median --task mean --time-limit -1", "time-limit=-1"),
        ("audit numpy:median --task mean --jobs 0", "jobs=0"),
        ("audit numpy:median --task mean --label y", "--data"),
        ("audit sklearn.linear_model:Ridge --param alfa=1", "alfa"),
        ("audit --command no-such-program --task mean", "no-such-program"),
        ("replay nothing.json numpy:median", "Cannot read nothing.json"),
        ("init numpy:median", "pass --task"),
    ],
)
def test_wrong_usage_gets_one_message_and_status_2(words, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    result = CliRunner().invoke(main, words.split(), catch_exceptions=False)
    assert result.exit_code == 2
    assert message in result.output
    assert len(result.output.splitlines()) == 1
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('profil = "quick"', "Did you mean 'profile'"),
        ("timelimit = 5", "Did you mean 'time-limit'"),
        ('seed = "one"', "seed='one'"),
        ("baseline = 3", "must be a path"),
        ("seed = ", "is damaged"),
    ],
)
def test_wrong_settings_name_the_file_and_the_key(table, message, tmp_path, monkeypatch):
    (tmp_path / "pyproject.toml").write_text(f"[tool.robustcheck]\n{table}\n")
    (tmp_path / "deeper").mkdir()
    monkeypatch.chdir(tmp_path / "deeper")
    result = CliRunner().invoke(main, ["audit", "numpy:median"], catch_exceptions=False)
    assert result.exit_code == 2
    assert message in result.output
    assert "pyproject.toml" in result.output


def test_init_never_overwrites(project):
    words = ("init", "mylib:average", "--task", "mean", "--param", "shrink='\"]); x'")
    assert command(*words, cwd=project).returncode == 0
    written = project / "properties/test_robustness.py"
    assert "shrink='\"]); x'" in written.read_text()
    compile(written.read_text(), "gate", "exec")
    written.write_text("mine")
    assert command(*words, cwd=project).returncode == 2
    assert written.read_text() == "mine"
