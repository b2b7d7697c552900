"""Cases that are kept for other checks change no result, and take bounded memory."""

import numpy as np
import pytest

import robustcheck as rc
from robustcheck._cases import memo
from robustcheck._cases.recipes import generator
from tests.inline import run_check


def test_kept_cases_give_the_result_of_new_ones(monkeypatch):
    def result(share, seed):
        subject = rc.Subject(
            rc.estimators.median,
            task="mean",
            claims=[rc.Breakdown(share)],
            domain=rc.Domain(max_rows=20, max_dim=3),
        )
        return run_check(subject, "breakdown", profile="quick", seed=seed)

    _, _, kept = result(0.2, 0), result(0.4, 1), result(0.4, 0)
    monkeypatch.setattr(memo, "_LARGEST", 0)
    assert result(0.4, 0) == kept


def test_the_oldest_and_the_large_are_not_kept(monkeypatch):
    monkeypatch.setattr(memo, "_MOST_CELLS", 10_000)
    memo.forget()
    zeros = memo.remembered(lambda columns: rc.Sample(np.zeros((1, columns))))
    first = zeros(4000)
    assert zeros(4000) is first
    assert zeros(10**6) is not zeros(10**6)
    zeros(4001), zeros(4002)
    assert zeros(4000) is not first


@pytest.mark.parametrize("keys", [(0,), (0, 0, 7), (2**32 - 1, 5), (2**32, 5)])
def test_a_generator_is_numpys_for_that_list(keys):
    assert generator(*keys).random() == np.random.default_rng(list(keys)).random()
