"""What the tests of the worker share."""

import contextlib
import sys
import time

import psutil

import robustcheck as rc
from robustcheck._cases.case import Case
from robustcheck._engine.worker.parent import Worker
from robustcheck._tasks.base import TASKS

SLEEPER = [sys.executable, "-c", "import time; time.sleep(60)"]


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
