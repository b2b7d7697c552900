"""The gate inside a project that has options, settings and habits of its own."""

import os
import re
import signal
import subprocess
import sys
import time

import pytest

from robustcheck._engine import forecast
from tests.running import invoke

GATE = "import robustcheck as rc, shelf\ntest_it = rc.gate(shelf.{}, checks=['breakdown'])"
OWN_FLAG = "def pytest_addoption(parser):\n    parser.addoption('--estimator', default='ols')"
READS_FLAG = "def test_own(request):\n    assert request.config.getoption('--estimator') == {!r}"
XDIST = ("-p", "xdist.plugin", "-n")


@pytest.mark.parametrize("folder", [".", "tests"])
@pytest.mark.parametrize("flag", [[], ["--estimator", "a:b"], ["--estimator=a:b"]], ids=str)
def test_a_project_keeps_its_own_estimator_flag(home, folder, flag):
    own = READS_FLAG.format("a:b" if flag else "ols")
    home.write(f"{folder}/conftest.py", OWN_FLAG)
    home.write(f"{folder}/test_own.py", own)
    assert " 1 passed" in home.pytest(*flag)


def test_a_plugin_keeps_its_own_estimator_flag_and_the_long_one_is_ours(home):
    home.write("theirs.py", OWN_FLAG)
    home.write("test_gate.py", GATE.format("bad") + "\n" + READS_FLAG.format("x"))
    run = home.pytest("-p", "theirs", "--estimator=x", "--robustcheck-estimator=shelf:good")
    assert " 2 passed" in run


@pytest.mark.parametrize("where", ["command", "addopts", "environment"])
def test_the_short_flag_is_ours_where_no_one_wants_it(home, where, monkeypatch):
    home.write("test_gate.py", GATE.format("good"))
    words = "--estimator shelf:bad"
    home.write("pytest.ini", f"[pytest]\naddopts = {words if where == 'addopts' else ''}")
    monkeypatch.setenv("PYTEST_ADDOPTS", words if where == "environment" else "")
    run = home.pytest("--collect-only", *(words.split() if where == "command" else ()))
    assert "robustcheck is testing: bad\n" in run


def test_a_gate_in_a_class_with_warnings_as_errors_leaves_no_file(home):
    home.write("pytest.ini", "[pytest]\nfilterwarnings = error")
    home.write(
        "test_gate.py",
        "import robustcheck as rc, shelf\n"
        "class TestIt:\n    test_it = rc.gate(shelf.good, checks=['breakdown'])",
    )
    before = set(home.path.rglob("*"))
    assert " 1 passed in" in home.pytest("-p", "no:cacheprovider")
    assert {path for path in home.path.rglob("*") if path.is_file()} <= before


def test_a_gate_in_a_test_case_says_where_it_belongs(home):
    home.write(
        "test_gate.py",
        "import robustcheck as rc, shelf, unittest\n"
        "class TestIt(unittest.TestCase):\n    test_it = rc.gate(shelf.bad)",
    )
    run = home.pytest(status=1)
    assert "move it to a plain class" in run


def test_two_settings_of_one_estimator_keep_their_baselines_with_warnings_as_errors(home):
    home.write("pytest.ini", "[pytest]\nfilterwarnings = error")
    home.write(
        "test_gate.py",
        "import functools, robustcheck as rc, shelf\n"
        "fits = [functools.partial(shelf.average, shrink=share) for share in (0.25, 0.5)]\n"
        "test_it = rc.gate(*map(shelf.declared, fits), checks=['breakdown'])",
    )
    first = invoke("baseline", "test_gate.py")
    assert first.exit_code == 0, first.output
    assert {*re.findall(r"added  (\S+)", first.output)} == {
        "shelf:average(shrink=0.25)",
        "shelf:average(shrink=0.5)",
    }
    assert " 2 xfailed in" in home.pytest()


def test_a_fixed_entry_counts_as_passed(home):
    gate = "import robustcheck as rc, shelf\n"
    gate += "test_it = rc.gate(shelf.declared({}, name='it'), checks=['contract'])"
    home.write("test_gate.py", gate.format("lambda X: 1 / 0"))
    assert invoke("baseline", "test_gate.py").exit_code == 0
    home.write("test_gate.py", gate.format("shelf.average"))
    assert re.search("Contract: 1 of 1 passed\n.*FIXED", home.pytest())


def test_ctrl_c_in_baseline_exits_with_130(home):
    home.write("test_gate.py", "raise KeyboardInterrupt")
    assert invoke("baseline", "test_gate.py").exit_code == 130


def test_a_long_gate_says_so_although_pytest_captures_its_output(home, monkeypatch):
    monkeypatch.setattr(forecast, "LONG_SECONDS", 0)
    monkeypatch.setattr(forecast, "_WATCH_SECONDS", 0)
    home.write("test_gate.py", GATE.format("good"))
    lines = [line for line in home.pytest().splitlines() if "robustcheck estimate" in line]
    assert len(lines) == 1
    assert "time-limit in [tool.robustcheck]" in lines[0]


def test_under_xdist_the_printed_seed_is_the_one_of_every_worker(home):
    home.write("test_gate.py", GATE.format("good"))
    home.write(
        "conftest.py",
        "import pathlib\n"
        "def pytest_collection_finish(session):\n"
        "    from robustcheck.pytest_plugin import settings_of\n"
        "    name = session.config.workerinput['workerid']\n"
        "    pathlib.Path(name).write_text(str(settings_of(session.config).seed))",
    )
    run = home.pytest(*XDIST, "2", "--robustcheck-nightly")
    (printed,) = re.findall(r"seed (\d+)", run)
    assert [(home.path / name).read_text() for name in ("gw0", "gw1")] == [printed] * 2
    assert printed != "0"


def test_under_xdist_a_bad_profile_is_wrong_usage(home):
    home.write("test_gate.py", GATE.format("good"))
    run = home.pytest(*XDIST, "1", "--robustcheck-profile=fast", status=pytest.ExitCode.USAGE_ERROR)
    assert "profile='fast'" in run
    assert "INTERNALERROR" not in run


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
def test_under_xdist_sigterm_leaves_a_summary_and_a_junit_file(home):
    home.write(
        "test_gate.py",
        GATE.format("bad") + "\nimport time\n"
        "def test_later():\n    pass\n"
        "def test_last():\n    time.sleep(600)",
    )
    home.write(
        "conftest.py",
        "import pathlib\n"
        "def pytest_runtest_logreport(report):\n"
        "    if hasattr(report, 'node') and 'test_later' in report.nodeid:\n"
        "        pathlib.Path('reached').touch()",
    )
    words = [sys.executable, "-m", "pytest", *XDIST, "1", "--junitxml=out.xml"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, start_new_session=True) as run:
        while not (home.path / "reached").exists():
            assert run.poll() is None
            time.sleep(0.05)
        os.killpg(run.pid, signal.SIGTERM)
        output = run.communicate()[0]
    assert run.returncode == pytest.ExitCode.INTERRUPTED
    assert "failed    bad  breakdown" in output
    assert "FAILED  breakdown" in (home.path / "out.xml").read_text()
