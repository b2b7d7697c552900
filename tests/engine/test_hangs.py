"""Only a fit that hangs twice, in time of its own, is a hang."""

import importlib
import os
import signal
import subprocess
import sys
import time

import pytest

from tests.engine.workers import case, worker_of

pytestmark = pytest.mark.usefixtures("scratch")


@pytest.fixture
def tries(tmp_path):
    """Return a function that counts its calls, in whichever process, and returns the count."""

    def count():
        with (tmp_path / "tries").open("ab") as file:
            file.write(b".")
            return file.tell()

    return count


@pytest.mark.parametrize(("stalls", "fault"), [(1, ""), (3, "hang")])  # threads may earn a third
def test_a_hang_needs_a_second_try(tries, stalls, fault):
    def fit(X):
        time.sleep(60 if X[0, 0] and tries() <= stalls else 0)
        return 0

    with worker_of(fit, timeout=0.3) as worker:
        worker.fit(case(0))
        assert worker.fit(case(1)).fault == fault


def test_an_import_is_no_part_of_the_fit(tmp_path, monkeypatch):
    (tmp_path / "slow_library.py").write_text("import time; time.sleep(0.7); ANSWER = 3")
    monkeypatch.syspath_prepend(tmp_path)

    def fit(X):
        return importlib.import_module("slow_library").ANSWER if X[0, 0] else 0

    with worker_of(fit, timeout=0.3) as worker:
        worker.fit(case(0))
        assert worker.fit(case(1)).model.coef == 3


def test_a_first_fit_may_compile():
    compiled = []

    def fit(X):
        time.sleep(0 if compiled else 0.7)
        compiled.append(True)
        return 0

    with worker_of(fit, timeout=0.5) as worker:
        assert [worker.fit(case(first)).fault for first in range(2)] == ["", ""]


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGSTOP")
def test_time_spent_suspended_is_not_the_fits(tmp_path):
    script = """
import os, signal, time
from tests.engine.workers import case, worker_of
gate = os.getpid()
def fit(X):
    if X[0, 0]:
        os.kill(gate, signal.SIGSTOP)
        time.sleep(1.1)
        os.kill(gate, signal.SIGCONT)
        time.sleep(0.1)
    return 0
with worker_of(fit, timeout=1) as worker:
    print([worker.fit(case(first)).fault for first in range(2)])
"""
    root = {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, env=os.environ | root
    )
    assert done.stdout == "['', '']\n", done.stderr


def test_a_worker_that_grows_is_not_restarted():
    kept = []

    def fit(X):
        if X[0, 0] == 2:
            kept.append(b"x" * 320 * 2**20)
        return 0

    with worker_of(fit) as worker:
        worker.fit(case(0))
        process = worker._runner._processes[False]
        assert [worker.fit(case(first)).fault for first in range(1, 5)] == [""] * 4
        assert not process.ended


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGUSR1")
def test_a_fit_that_was_cut_off_leaves_nothing_for_the_next():
    gate = os.getpid()

    def fit(X):
        if X[0, 0] == 1:
            os.kill(gate, signal.SIGUSR1)
            time.sleep(60)
        return X[0]

    before = signal.signal(signal.SIGUSR1, lambda *_: pytest.fail("as pytest-timeout does"))
    try:
        with worker_of(fit) as worker:
            with pytest.raises(pytest.fail.Exception):
                worker.fit(case(1))
            assert worker.fit(case(7)).model.coef == 7
    finally:
        signal.signal(signal.SIGUSR1, before)
