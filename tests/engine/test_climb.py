"""The cases that a search keeps to climb from."""

import numpy as np
import pytest

import robustcheck as rc
from robustcheck._cases.case import Case
from robustcheck._engine.climb import Starts
from robustcheck._subjects.subject import task_of

MEAN = task_of(rc.Subject(np.mean, task="mean"))


@pytest.mark.parametrize(
    ("columns", "kept"), [(100, [0.9, 0.5, 0.2, 0.1]), (120_000, [0.9, 0.5]), (400_000, [0.9])]
)
def test_the_wider_the_tables_the_fewer_are_kept_and_those_are_the_nearest(columns, kept):
    sample, starts = rc.Sample(np.zeros((25, columns))), Starts()
    for ratio in (0.2, 0.9, 0.1, 0.5):
        starts.offer(Case(task=MEAN, clean=sample, sample=sample, family=str(ratio)), ratio)
    assert [start.ratio for start in starts.chosen()] == kept
