"""Programs that misbehave, run as real processes."""

import contextlib
import copy
import gc
import os
import pickle
import subprocess
import sys
import threading
import time

import numpy as np
import psutil
import pytest

import robustcheck as rc
from robustcheck._adapters.calling import KEYWORDS
from robustcheck._cases.case import Case
from robustcheck._engine.worker.parent import Worker
from robustcheck._subjects.program.program import Program
from robustcheck._subjects.program.protocol import ProgramCrash, ProgramError, ProtocolError
from robustcheck._subjects.subject import subject_keywords
from robustcheck._tasks.base import TASKS
from tests.inline import run_check

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")

# Answers with its process id, unless the first number is negative: then it runs its argument.
SCRIPT = """
import json, os, subprocess, sys, time

def reply(**fields):
    print(json.dumps({"version": 1, "id": request["id"], **fields}), flush=True)

def spawn(orphan=False, **options):
    code = "import os, time; print(os.getpid(), file=open('pid', 'w'), flush=True); time.sleep(60)"
    if orphan:
        code = f"import subprocess, sys; subprocess.Popen([sys.executable, '-c', {code!r}])"
    subprocess.Popen([sys.executable, "-c", code], **options)
    while not (os.path.exists("pid") and os.path.getsize("pid")):
        time.sleep(0.01)

for line in sys.stdin:
    request = json.loads(line)
    if request["X"][0][0] < 0:
        exec(sys.argv[1])
    else:
        reply(location=[os.getpid()])
"""
GOOD, BAD = [1.0], [-1.0]
LAST_WORDS = "print('last words', file=sys.stderr, flush=True)\n"


@pytest.fixture
def program(tmp_path):
    (tmp_path / "fit.py").write_text(SCRIPT)

    def make(action="", **options):
        return Program([sys.executable, "-I", "-S", "fit.py", action], cwd=tmp_path, **options)

    return make


def ends(pid):
    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(int(pid))
        for _ in range(1000):
            if process.status() == psutil.STATUS_ZOMBIE:
                return True
            time.sleep(0.01)
        process.kill()
        return False
    return True


def case(values):
    return Case(task=TASKS["mean"], clean=rc.Sample(values), sample=rc.Sample(values))


FAULTS = {
    "exits": ("sys.exit(3)", ProgramCrash, "exited with status 3"),
    "half a line": ("print(end='{'); sys.exit()", ProgramCrash, "status 0 without a whole line"),
    "closes stdout": ("os.close(1)", ProgramCrash, "closed its stdout"),
    "endless line": ("while 1: print(end='1' * 9999)", ProtocolError, "longer than 1,048,640"),
    "endless lines": ("while 1: print('step')", ProtocolError, "'step' is not a JSON object"),
    "nested": ("print('[' * 10**5, flush=True)", ProtocolError, "nested too deeply"),
    "wrong id": ("reply(id=9, location=[0])", ProtocolError, "id is 9, not 2"),
    "wrong version": ("reply(version=2, location=[0])", ProtocolError, "version is 2, not 1"),
}


@pytest.mark.parametrize(("action", "kind", "message"), FAULTS.values(), ids=FAULTS)
def test_a_fault_fails_one_fit_and_restarts(program, action, kind, message):
    fit = program(LAST_WORDS + action)
    (first,) = fit(GOOD)
    with pytest.raises(kind, match=f"{message}.*last error lines were: last words$"):
        fit(BAD)
    assert ends(first)
    assert fit(GOOD) != first


def test_a_flood_of_stderr_is_cut_off(program, capfd):
    fit = program("while 1: print('noise ' * 999, file=sys.stderr)")
    with pytest.raises(ProtocolError, match=r"over 16,777,216 bytes to stderr.*noise"):
        fit(BAD)
    assert len(capfd.readouterr().err) <= 2**24 + 2**16
    assert fit(GOOD) > 0


def test_the_limit_on_stderr_is_for_each_fit(program, capfd):
    fit = program("print('x' * 6_000_000, file=sys.stderr); reply(location=[5])")
    assert [fit(BAD)[0] for _ in range(4)] == [5] * 4
    del fit
    capfd.readouterr()


def test_a_program_that_never_reads_cannot_block_a_large_request():
    with pytest.raises(ProtocolError, match="not a JSON object"):
        Program([sys.executable, "-c", "while 1: print('y')"])(np.ones((100_000, 2)))


@pytest.mark.parametrize(("key", "kind"), [("refusal", ValueError), ("error", ProgramError)])
def test_a_refusal_or_an_error_keeps_the_process(program, key, kind):
    fit = program(f"reply({key}='no <b>\"fit\"\\x1b[2J')")
    first = fit(GOOD)
    with pytest.raises(kind, match=r'^no <b>"fit" \[2J$') as caught:
        fit(BAD)
    assert isinstance(caught.value, ValueError) == (key == "refusal")
    assert fit(GOOD) == first


@posix
@pytest.mark.parametrize(
    "action", ["spawn(); os.kill(os.getpid(), 9)", "spawn(start_new_session=True); reply()"]
)
def test_its_children_end_with_it(program, tmp_path, action):
    with pytest.raises(ProgramError, match=r"died of signal 9|has the keys"):
        program(action)(BAD)
    assert ends((tmp_path / "pid").read_text())


@posix
def test_a_stall_times_out_in_the_worker_and_leaves_nothing(program, tmp_path):
    fit = program(LAST_WORDS + "spawn(orphan=True); time.sleep(60)")
    subject = rc.Subject(fit, task="mean", timeout=2)
    with contextlib.closing(Worker(subject)) as worker:
        (first,) = worker.fit(case(GOOD)).model.coef
        outcome = worker.fit(case(BAD))
        assert outcome.fault == "hang"
        assert outcome.message.endswith("last words")
        assert ends(first)
        assert ends((tmp_path / "pid").read_text())
        (second,) = worker.fit(case([2.0])).model.coef
    assert ends(second)


@posix
def test_a_busy_program_ends_with_an_owner_that_is_killed(program, tmp_path):
    fit = program("spawn(); os.kill(os.getppid(), 9); time.sleep(60)")
    code = "import pickle, sys; pickle.load(sys.stdin.buffer)([-1.0])"
    owner = subprocess.run([sys.executable, "-c", code], input=pickle.dumps(fit), check=False)
    assert owner.returncode == -9
    assert ends((tmp_path / "pid").read_text())


@posix
def test_restarts_leak_no_threads_or_pipes(program):
    fit = program("sys.exit()")
    gc.collect()
    before = threading.active_count(), psutil.Process().num_fds()
    for _ in range(3):
        with pytest.raises(ProgramCrash):
            fit(BAD)
    assert threading.active_count() <= before[0]
    assert psutil.Process().num_fds() <= before[1]


def test_it_is_a_value_and_each_copy_has_its_own_process(program):
    fit = program()
    (pid,) = fit(GOOD)
    for other in (pickle.loads(pickle.dumps(fit)), copy.deepcopy(fit), program()):
        assert {fit, other} == {fit}
        assert other(GOOD) != pid
    assert fit != program(weights=True)
    del fit
    assert ends(pid)


def test_a_subject_names_it_and_tells_it_everything(program):
    assert rc.Subject(program("a b"), task="mean").name.endswith(" -I -S fit.py 'a b'")
    assert subject_keywords(rc.Subject(program(), task="mean")) == set(KEYWORDS) - {"sample_weight"}
    fit = program("reply(location=request['sample_weight'])", weights=True)
    assert subject_keywords(rc.Subject(fit, task="regression")) == set(KEYWORDS)
    assert fit(BAD, sample_weight=np.array([2.5])) == 2.5


@pytest.mark.parametrize("seed", range(int(os.environ.get("ROBUSTCHECK_TEST_SEEDS", 1))))
def test_whole_numbers_reach_it_as_integers(seed, program, tmp_path):
    (tmp_path / "fit.py").write_text(SCRIPT.replace('request["X"][0][0] < 0', "True"))

    def verdict(divide):
        middle = f"[{divide}(sum(x), len(x)) for x in zip(*request['X'])]"
        exact = "all(isinstance(x, int) for x in request['X'][0])"
        action = f"from operator import *\nwhole = {exact}\nreply(location={middle})"
        subject = rc.Subject(
            program(action), task="mean", claims=[rc.Invariant("dtype", tolerance=1e-4)], success=1
        )
        return run_check(subject, "invariant", seed=seed, profile="quick")

    sound = verdict("truediv")
    assert sound.verdict == "passed"
    assert "any dtype but JSON's integers" in sound.note
    assert verdict("(floordiv if whole else truediv)").verdict == "failed"


def test_no_shell_reads_the_arguments(program):
    words = "$HOME; *.py > `out` %PATH%"
    with pytest.raises(ValueError, match="HOME") as caught:
        program(f"reply(refusal={words!r})")(BAD)
    assert str(caught.value) == words


@pytest.mark.parametrize(
    ("command", "options", "message"),
    [
        ("Rscript fit.R", {}, "must be a list of strings"),
        ([], {}, "must be a list of strings"),
        ([sys.executable, 1], {}, "must be a list of strings"),
        ([sys.executable, "\0"], {}, "cannot be started"),
        (["no-such-interpreter"], {}, "no executable 'no-such-interpreter' is found on PATH"),
        ([sys.executable], {"cwd": "no-such-directory"}, "must be a directory"),
        ([sys.executable], {"weights": "no"}, "True or False"),
    ],
)
def test_wrong_usage(command, options, message):
    with pytest.raises(rc.InvalidArgument, match=message):
        Program(command, **options)


@posix
@pytest.mark.parametrize("text", ["#!/no/such/interpreter\n", "echo no shebang\n"])
def test_an_executable_that_cannot_start_is_wrong_usage(tmp_path, text):
    (tmp_path / "fit").write_text(text)
    (tmp_path / "fit").chmod(0o755)
    with pytest.raises(rc.InvalidArgument, match="cannot be started"):
        Program(["./fit"], cwd=tmp_path)


@posix
def test_an_executable_that_vanishes_is_no_refusal(tmp_path):
    os.symlink(sys.executable, tmp_path / "python")
    fit = Program(["./python"], cwd=tmp_path)
    (tmp_path / "python").unlink()
    with pytest.raises(ProgramCrash, match="no longer starts"):
        fit(GOOD)


def test_warnings_on_stderr_belong_to_the_fit_that_wrote_them(program):
    said = "progress\\nWarning in f(c(1, 2,  :\\n  no convergence\\n\\0Warning: odd\\n"
    fit = program(f"sys.stderr.write('{said}'); sys.stderr.flush(); reply(location=[0])")
    with contextlib.closing(Worker(rc.Subject(fit, task="mean"))) as worker:
        for seed in range(20):
            sample = rc.Sample([BAD if seed % 2 else GOOD])
            case = Case(task=TASKS["mean"], clean=sample, sample=sample, seed=seed)
            expected = ("ProgramWarning: no convergence", "ProgramWarning: odd")
            assert worker.fit(case).warnings == expected[: 2 * (seed % 2)]
