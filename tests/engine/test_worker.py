"""Nothing that an estimator does takes the gate down, or outlasts it."""

import contextlib
import ctypes
import functools
import importlib.util
import os
import random
import re
import subprocess
import sys
import tempfile
import threading
import time

import cloudpickle
import numpy as np
import psutil
import pytest

import robustcheck as rc
from robustcheck._cases.case import Case
from robustcheck._engine.worker import forking
from robustcheck._engine.worker.parent import Worker
from robustcheck._tasks.base import TASKS

SLEEPER = [sys.executable, "-c", "import time; time.sleep(60)"]
HOARDER = [sys.executable, "-c", "import time; kept = b'x' * 2**27; time.sleep(60)"]


def case(first, seed=0):
    sample = rc.Sample([first, 1.0, 2.0])
    return Case(task=TASKS["mean"], clean=sample, sample=sample, seed=seed)


def worker_of(fit, **settings):
    return contextlib.closing(Worker(rc.Subject(fit, task="mean", **settings)))


def ends(process):
    """Return whether a process ends. Killing is not instant, and nobody may reap an orphan."""
    for _ in range(500):
        try:
            if not process.is_running() or process.status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.02)
    return False


@pytest.fixture(autouse=True, scope="module")
def _by_value():
    """Spare each worker the import of this module, and with it that of pytest and the engine."""
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    yield
    cloudpickle.unregister_pickle_by_value(sys.modules[__name__])


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Fail any test that leaves a process or a temporary file behind."""
    folder = tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    before = set(psutil.Process().children(recursive=True))
    yield folder
    for process in set(psutil.Process().children(recursive=True)) - before:
        with contextlib.suppress(psutil.Error):
            assert "resource_tracker" in " ".join(process.cmdline()) or ends(process)
    assert not list(folder.iterdir())


@pytest.fixture
def afresh(monkeypatch):
    """Start workers as on macOS and Windows."""
    monkeypatch.setattr(forking, "can_fork", lambda: False)


def throw(error):
    raise error


def flood():
    while True:
        os.write(1, b"spam\n" * 1000)


def hoard():
    kept = [b"x" * 2**24 for _ in range(24)]  # 384 MiB, whether or not the cap works
    time.sleep(5)
    return len(kept)


def last_words():
    os.write(2, b"giving up\n")
    os._exit(3)


# What the estimator does, the fault, and part of the message.
SURVIVED = [
    (lambda: throw(KeyError("column")), "KeyError", "it raised KeyError: 'column' (at "),
    (lambda: throw(KeyboardInterrupt()), "KeyboardInterrupt", "it raised KeyboardInterrupt"),
    (lambda: sys.exit(4), "SystemExit", "it raised SystemExit: 4"),
    (input, "EOFError", "it raised EOFError"),
    (lambda: bytearray(2**62), "MemoryError", "it raised MemoryError"),
    (lambda: None, "bad answer", "it is None"),
    (lambda: np.nan, "bad answer", "is nan"),
    (lambda: [1.0, 2.0], "bad answer", "has shape (2,), but the data has 1 column;"),
    (lambda: "mean", "bad answer", "must be a rectangular array"),
]
FATAL = {
    "sleeps": (lambda: time.sleep(60), "hang", "no answer in 1 s, the subject's timeout"),
    "holds the GIL": (lambda: sum(range(10**11)), "hang", "no answer in 1 s"),
    "floods": (flood, "hang", "no answer in 1 s"),
    "segfaults": (lambda: ctypes.string_at(0), "crash", "its process died with SIGSEGV"),
    "exits": (last_words, "crash", "EXIT(3); its last output was: giving up"),
    "hoards": (hoard, "crash", "over 0.25 GiB, the subject's memory cap"),
    "has children that hoard": (
        lambda: [child.wait() for child in [subprocess.Popen(HOARDER) for _ in range(2)]],
        "crash",
        "memory cap",
    ),
}


def test_a_fit_that_raises_or_answers_badly_fails_only_its_case():
    acts = [act for act, _, _ in SURVIVED]
    with worker_of(lambda X: acts[int(X[0, 0])]() if X[0, 0] >= 0 else os.getpid()) as worker:
        pid = worker.fit(case(-1)).model.coef
        for index, (_, fault, words) in enumerate(SURVIVED):
            outcome = worker.fit(case(index))
            assert (outcome.model, outcome.fault) == (None, fault)
            assert words in outcome.message
        # Some versions of cloudpickle drop the name of the file.
        assert re.search(r"\(at (test_worker\.py|throw):\d+\)$", worker.fit(case(0)).message)
        assert worker.fit(case(-2)).model.coef == pid


@pytest.mark.parametrize("name", FATAL)
def test_a_fit_that_must_be_killed_fails_only_its_case(name):
    if name == "segfaults" and sys.platform == "win32":
        pytest.skip("ctypes turns the fault into an exception")
    act, fault, words = FATAL[name]
    limits = {"timeout": 1} if fault == "hang" else {"timeout": 30, "memory": 0.25}
    with worker_of(lambda X: act() if X[0, 0] else X.mean(), **limits) as worker:
        outcome = worker.fit(case(1))
        assert (outcome.model, outcome.fault) == (None, fault)
        assert words in outcome.message
        assert len(outcome.message) < 1000
        assert worker.fit(case(0)).model.coef == 1


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork, and rights to see shared pages")
def test_pages_shared_with_forked_children_count_once():
    def fit(X):
        kept, children = b"x" * 2**27, []
        for _ in range(4):
            children.append(os.fork())
            if not children[-1]:
                time.sleep(0.3)
                os._exit(0)
        for child in children:
            os.waitpid(child, 0)
        return len(kept)

    with worker_of(fit, memory=0.4) as worker:
        assert worker.fit(case(0)).fault == ""


def test_a_cap_too_small_to_start_is_wrong_usage():
    with worker_of(np.mean, memory=0.001) as worker, pytest.raises(rc.InvalidArgument) as error:
        worker.fit(case(0))
    assert "memory=0.001 GiB" in str(error.value)


@pytest.mark.parametrize("memory", [0, -1, np.inf, "4", None, 4 * 2**30])
def test_the_cap_is_a_number_of_gibibytes(memory):
    with pytest.raises(rc.InvalidArgument, match=r"memory=.*it is in GiB"):
        rc.Subject(np.mean, task="mean", memory=memory)


def test_the_children_of_a_fit_that_crashed_are_killed(tmp_path):
    def fit(X):
        (tmp_path / "pid").write_text(str(subprocess.Popen(SLEEPER).pid))
        time.sleep(0.5)
        os._exit(1)

    with worker_of(fit) as worker:
        assert worker.fit(case(0)).fault == "crash"
    with contextlib.suppress(psutil.NoSuchProcess):
        assert ends(psutil.Process(int((tmp_path / "pid").read_text())))


def test_a_gate_that_is_killed_takes_its_worker_along(tmp_path, scratch):
    script = f"""
import pathlib, subprocess, time, robustcheck as rc
def fit(X):
    subprocess.Popen({SLEEPER})
    pathlib.Path("started").touch()
    time.sleep(60)
rc.audit(rc.Subject(fit, task="mean", timeout=60))
"""
    environment = os.environ | {"TMPDIR": str(scratch)}
    gate = psutil.Popen(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment, stderr=subprocess.DEVNULL
    )
    while gate.poll() is None and not (tmp_path / "started").exists():
        time.sleep(0.05)
    family = gate.children(recursive=True)
    gate.kill()
    gate.wait()
    assert len(family) >= 2
    assert all(map(ends, family))


def test_output_reaches_no_one(capfd):
    def fit(X):
        print("chatter" * 100_000)
        os.write(2, b"noise")
        return X.mean()

    with worker_of(fit) as worker:
        assert worker.fit(case(0)).model.coef == 1
    assert capfd.readouterr() == ("", "")


def test_changing_the_input_is_noticed_and_does_no_harm():
    def fit(X):
        X.sort(axis=0)
        return X[1]

    with worker_of(fit) as worker:
        unsorted = case(5)
        assert worker.fit(unsorted).touched
        assert unsorted.sample.X[0, 0] == 5
        assert not worker.fit(case(0)).touched


def test_each_fit_is_seeded_whatever_the_last_one_did():
    def fit(X):
        draw = np.random.random() + random.random()
        np.random.seed(int(X[0, 0]))
        random.seed(int(X[0, 0]))
        return draw

    ours = random.getstate()
    with worker_of(fit) as worker:
        draws = [worker.fit(case(*each)).model.coef for each in [(1, 7), (2, 7), (2, 8)]]
    assert draws[0] == draws[1] != draws[2]
    assert random.getstate() == ours


def test_a_partial_of_a_closure_over_a_lambda_travels(afresh):
    def around(centre):
        return lambda X, shift: centre(X) + shift

    with worker_of(functools.partial(around(lambda X: X.max()), shift=10)) as worker:
        assert worker.fit(case(0)).model.coef == 12


def test_a_module_that_no_import_can_find_travels(afresh, tmp_path, monkeypatch):
    (tmp_path / "hidden.py").write_text("SHIFT = 10\ndef fit(X): return X.max() + SHIFT\n")
    spec = importlib.util.spec_from_file_location("not_on_the_path", tmp_path / "hidden.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    monkeypatch.setitem(sys.modules, spec.name, module)
    with worker_of(module.fit) as worker:
        assert worker.fit(case(0)).model.coef == 12


def test_a_script_needs_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text("""
import robustcheck as rc
def fit(X): return X.mean(axis=0) if len(X) > 4 else None
report = rc.audit(rc.Subject(fit, task="mean", domain=rc.Domain(max_dim=1)), profile="quick")
print(report.subject, [result.check for result in report.failures])
""")
    done = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("__main__:fit ['contract']\n", "")


def test_an_estimator_that_cannot_be_pickled_is_wrong_usage(afresh):
    lock = threading.Lock()
    with worker_of(lambda X: lock.locked()) as worker, pytest.raises(rc.InvalidArgument) as error:
        worker.fit(case(0))
    assert "cannot be sent to a worker process" in str(error.value)


def test_an_estimator_that_does_not_load_is_wrong_usage(afresh):
    class Fragile:
        def __call__(self, X):
            return 0

        def __reduce__(self):
            return int, ("broken",)

    with worker_of(Fragile()) as worker, pytest.raises(rc.InvalidArgument, match="does not load"):
        worker.fit(case(0))


def test_an_audit_goes_on_after_a_crash():
    def fit(X):
        return os._exit(1) if len(X) == 3 else np.median(X, axis=0)

    domain = rc.Domain(max_rows=6, max_dim=1)
    subject = rc.Subject(fit, task="mean", claims=[rc.Equivariant("shift")], domain=domain)
    contract, claim, *_ = rc.audit(subject, profile="quick").results
    assert (contract.counterexample.kind, contract.counterexample.sample.rows) == ("crash", 3)
    assert claim.verdict == "passed"


def test_a_fit_may_print_when_no_log_can_be_written(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))

    def chatty(X):
        print("fitting", flush=True)
        return X[0] if X[0, 0] else os._exit(3)

    with contextlib.closing(Worker(rc.Subject(chatty, task="mean"))) as worker:
        assert worker.fit(case(5.0)).model.coef.tolist() == [5.0]
        assert worker.fit(case(0.0)).fault == "crash"
