"""A task is an object: nothing falls into another task's branch."""

import ast
from pathlib import Path

import numpy as np
import pytest

import robustcheck as rc
from robustcheck._tasks.base import TASKS
from robustcheck.extend import Task, register

PACKAGE = Path(rc.__file__).parent


def branches_on_names(source):
    """Yield the lines where a task's name is compared, matched or looked up."""
    for node in ast.walk(ast.parse(source)):
        parts = []
        if isinstance(node, ast.Compare):
            parts = [node.left, *node.comparators]
            parts += [item for part in parts for item in getattr(part, "elts", [])]
        elif isinstance(node, ast.MatchValue):
            parts = [node.value]
        elif isinstance(node, ast.Dict):
            parts = node.keys
        elif isinstance(node, ast.Assign | ast.For):
            parts = getattr(getattr(node, "iter", None) or node.value, "elts", [])
        # "scale" also names a change of units, so it counts only where it meets a task.
        of_a_task = isinstance(node, ast.Compare) and "task" in ast.unparse(node)
        names = [name for name in TASKS if name != "scale" or of_a_task]
        if any(isinstance(part, ast.Constant) and part.value in names for part in parts):
            yield node.lineno


def test_nothing_outside_the_tasks_compares_a_name():
    found = {
        path.relative_to(PACKAGE).as_posix(): len(lines)
        for path in PACKAGE.rglob("*.py")
        if "_tasks" not in path.parts
        and (lines := list(branches_on_names(path.read_text("utf-8"))))
    }
    # One table names the losses for `robust_loss(task=...)`, and one a key of the protocol.
    assert found == {
        "_losses/robust.py": 1,
        "_subjects/program/protocol.py": 1,
    }


@pytest.mark.parametrize(
    "source",
    [
        'task == "scale"',
        't == "mean"',
        't in ("x", "mean")',
        '{"mean": 1}[t]',
        'SOME = ("mean", "x")',
    ],
)
def test_that_scan_sees_a_comparison(source):
    assert list(branches_on_names(source)) == [1]


@pytest.mark.parametrize(
    ("claim", "reason"),
    [
        (rc.Breakdown(0.1), "no distance between two models"),
        (rc.Equivariant("shift"), "no distance between two models"),
        (rc.Resilient(0.1), "no bound on what deletions do"),
        (rc.KappaRobust(4), "no model that estimates the mean"),
        (rc.RobustERM(), "no robust loss"),
        (rc.PlainERM(), "no class labels"),
        (rc.Minimizes(len), "no coordinates"),
        (rc.Computes("loss"), "no robust loss"),
    ],
)
def test_a_claim_that_a_task_cannot_meet_is_refused_with_the_reason(claim, reason, registries):
    register(Task(name="tests.bare", read_answer=lambda answer, *_: answer, plain_fit=np.std))
    with pytest.raises(rc.InvalidArgument, match=f"task='tests.bare', which has {reason}"):
        rc.Subject(np.std, task="tests.bare", claims=[claim])
