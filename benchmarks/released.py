"""The last release as a peer. It is taken from git, so this needs a clone with its history."""

import contextlib
import pickle
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

RELEASE = "8431a76"
_TIMER = """
import pathlib, pickle, sys, time
import robustcheck as rc
from threadpoolctl import threadpool_limits

if not pathlib.Path(rc.__file__).resolve().is_relative_to(pathlib.Path.cwd()):
    sys.exit(f"{rc.__file__} was imported in place of the release")
expression, values, runs = pickle.load(sys.stdin.buffer)
times = []
with threadpool_limits(1):
    for _ in range(runs):
        start = time.process_time()
        value = eval(expression, {"rc": rc, **values})
        times.append(time.process_time() - start)
pathlib.Path("result").write_bytes(pickle.dumps((value, min(times))))
"""


@contextlib.contextmanager
def release():
    """Yield a temporary folder with the release's package. `python -c` or `-m` there imports it."""
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder, "release.tar")
        command = ["git", "archive", "--output", archive, RELEASE, "robustcheck"]
        subprocess.run(command, cwd=Path(__file__).parents[1], check=True)
        with tarfile.open(archive) as files:
            files.extractall(folder, filter="data")
        yield Path(folder)


def timed_in_release(expression, *, runs=2, **values):
    """Return the value of `expression` and its least CPU time on one thread, in a new process.

    The expression sees the release as `rc`, and the `values` by name. The first run pays for
    the imports.
    """
    with release() as folder:
        job = pickle.dumps((expression, values, runs))
        subprocess.run([sys.executable, "-c", _TIMER], input=job, cwd=folder, check=True)
        return pickle.loads((folder / "result").read_bytes())
