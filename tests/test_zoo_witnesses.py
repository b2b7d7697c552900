"""Every fault of the zoo from the manual is real: its witness breaks the promise."""

import pytest

import robustcheck as rc
from benchmarks.zoo.from_docs import CORRECT, FAULTY, correct

STURDY = {
    "mean": correct.lower_middle_value,
    "regression": correct.least_squares_on_the_middle_labels,
    "covariance": correct.scatter_of_the_central_rows,
}
BREAKDOWNS = [fault for fault in FAULTY if isinstance(fault.subject.claims[0], rc.Breakdown)]


def name(fault):
    return fault.subject.name


@pytest.mark.parametrize("fault", FAULTY, ids=name)
def test_the_witness_breaks_the_promise(fault):
    observed, allowed = fault.witness()
    assert observed > 1.05 * allowed >= 0  # by more than rounding or a tolerance could explain


@pytest.mark.parametrize("fault", BREAKDOWNS, ids=name)
def test_a_sturdy_estimator_survives_the_same_outliers(fault):
    observed, allowed = fault.witness.func(STURDY[fault.subject.task])
    assert observed <= allowed


def test_names_are_unique():
    names = [name(fault) for fault in FAULTY] + [subject.name for subject in CORRECT]
    assert len(set(names)) == len(names)
