"""Runs single checks and the command, for the tests of the engine and the front ends."""

import contextlib
import re
import shlex
import subprocess
import sys
from unittest import mock

from click.testing import CliRunner

import robustcheck as rc
from robustcheck._claims.catalog import plan
from robustcheck._cli import main
from robustcheck._engine.options import Options
from robustcheck._engine.search import search
from robustcheck._engine.worker.parent import Worker


def results(subject, check, seeds=(0, 1, 2), profile="ci", **options):
    """Return the result of one check on each seed. One worker serves them all."""
    job = next(job for job in plan(subject) if job[0].id == check)
    with contextlib.closing(Worker(subject)) as worker:
        return [search(*job, worker, Options(seed=s, profile=profile, **options)) for s in seeds]


def passes(subject, check, seeds=(0, 1, 2), profile="quick"):
    found = results(subject, check, seeds, profile)
    for result in found:
        assert result.verdict == "passed", result.counterexample or result.note
    return found


def fails(subject, check, seeds=(0, 1, 2), profile="ci"):
    """Assert that the bound itself is broken on every seed, and that the first case replays."""
    found = results(subject, check, seeds, profile)
    assert [result.verdict for result in found] == ["failed"] * len(found)
    for result in found:
        assert result.counterexample.kind == "violation", result.counterexample
        assert result.counterexample.observed > result.counterexample.allowed
    assert rc.replay(found[0].counterexample, subject).verdict == "failed"
    return found


def python(*words, cwd):
    return subprocess.run(
        [sys.executable, *map(str, words)], cwd=cwd, capture_output=True, text=True, check=False
    )


def command(*words, cwd):
    # -P leaves the working directory off the path, as the installed scripts do.
    return python("-P", "-m", "robustcheck", *words, cwd=cwd)


def run_pytest(*words, cwd):
    return python("-P", "-m", "pytest", "-p", "no:cacheprovider", *words, cwd=cwd)


def invoke(*words):
    """Run the command in this process, and forget what it puts on the path."""
    with mock.patch.object(sys, "path", list(sys.path)):
        return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


def replay_lines(output):
    """Return the words after `robustcheck replay` in each line that a run printed."""
    # Where CI is set, pytest prints each failure whole a second time, in its closing summary.
    body = output.partition("= short test summary info =")[0]
    lines = re.findall(r"^ +replay +robustcheck replay (.*)", body, re.MULTILINE)
    return [shlex.split(line) for line in lines]
