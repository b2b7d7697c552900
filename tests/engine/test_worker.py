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
import tracemalloc
from dataclasses import replace

import cloudpickle
import numpy as np
import psutil
import pytest
import threadpoolctl

import robustcheck as rc
from robustcheck._engine.worker.parent import Worker
from tests.engine.workers import SLEEPER, case, ends, worker_of

pytestmark = pytest.mark.usefixtures("scratch")
HOARDER = [sys.executable, "-c", "import time; kept = b'x' * 2**27; time.sleep(60)"]


@pytest.fixture(autouse=True, scope="module")
def _by_value():
    """Spare each worker the import of this module, and with it that of pytest and the engine."""
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    yield
    cloudpickle.unregister_pickle_by_value(sys.modules[__name__])


def throw(error):
    raise error


class Mute(Exception):
    def __str__(self):
        raise RuntimeError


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
    (lambda: throw(Mute()), "Mute", "it raised Mute: <its __str__ raised>"),
    (input, "EOFError", "it raised EOFError"),
    (lambda: bytearray(2**62), "MemoryError", "it raised MemoryError"),
    (lambda: None, "bad answer", "it is None"),
    (lambda: np.nan, "bad answer", "is nan"),
    (lambda: [1.0, 2.0], "bad answer", "has shape (2,), but the data has 1 column;"),
    (lambda: "mean", "bad answer", "must be a rectangular array"),
]
FATAL = {
    "sleeps": (lambda: time.sleep(60), "hang", "no answer in 0.25 s, the subject's timeout"),
    "holds the GIL": (lambda: sum(range(10**11)), "hang", "no answer in 0.25 s"),
    "floods": (flood, "hang", "no answer in 0.25 s"),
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
    limits = {"timeout": 0.25} if fault == "hang" else {"timeout": 30, "memory": 0.25}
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


def test_a_crash_is_no_hang_while_a_child_holds_the_channel():
    def fit(X):
        if not os.fork():
            time.sleep(60)
        os._exit(1)

    with worker_of(fit) as worker:
        assert worker.fit(case(0)).fault == "crash"


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_gate_that_is_killed_takes_its_worker_along(tmp_path, scratch, jobs):
    script = f"""
import pathlib, subprocess, time, robustcheck as rc
def fit(X):
    subprocess.Popen({SLEEPER})
    pathlib.Path("started").touch()
    time.sleep(60)
rc.audit(rc.Subject(fit, task="mean", timeout=60), jobs={jobs})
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
report = rc.audit(rc.Subject(fit, task="mean", domain=rc.Domain(max_dim=1)), survey=False)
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
    def fit(X, radius):
        return os._exit(1) if radius else np.median(X, axis=0)

    domain = rc.Domain(max_rows=6, max_dim=1)
    subject = rc.Subject(fit, task="mean", claims=[rc.Equivariant("shift")], domain=domain)
    contract, claim, *_ = rc.audit(subject, profile="quick").results
    assert contract.counterexample.kind == "crash"
    assert claim.verdict == "passed"


def test_a_fit_may_print_when_no_log_can_be_written(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))

    def chatty(X):
        print("fitting", flush=True)
        return X[0] if X[0, 0] else os._exit(3)

    with contextlib.closing(Worker(rc.Subject(chatty, task="mean"))) as worker:
        assert worker.fit(case(5.0)).model.coef.tolist() == [5.0]
        assert worker.fit(case(0.0)).fault == "crash"


def test_an_exception_is_placed_in_the_library_and_not_in_numpy():
    def fit(X):
        return np.linalg.inv(np.zeros((2, 2)))

    with worker_of(fit) as worker:
        line = fit.__code__.co_firstlineno + 1
        assert worker.fit(case(0)).message.endswith(f"(at test_worker.py:{line})")


def test_every_blas_keeps_to_one_thread(monkeypatch):
    def fit(X):
        importlib.import_module("scipy.linalg")
        return max(pool["num_threads"] for pool in threadpoolctl.threadpool_info())

    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    with threadpoolctl.threadpool_limits(2), worker_of(fit) as worker:
        assert worker.fit(case(0)).model.coef == 1


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_a_wide_table_is_copied_only_for_the_fit():
    sample = rc.Sample(np.ones((25, 100_000)))
    wide, size = replace(case(0), clean=sample, sample=sample), sample.X.nbytes

    def fit(X):
        return np.full(X.shape[1], round(tracemalloc.get_traced_memory()[1] / size))

    tracemalloc.start()  # a fork goes on tracing
    try:
        with worker_of(fit) as worker:
            copies = [worker.fit(replace(wide, seed=seed)).model.coef[0] for seed in range(4)]
        here = round(tracemalloc.get_traced_memory()[1] / size)
    finally:
        tracemalloc.stop()
    # The worker keeps one as it was sent, to tell whether the fit changed its own.
    assert (max(copies), here) == (2, 0)
