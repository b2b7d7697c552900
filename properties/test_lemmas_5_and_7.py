"""Lemmas 5 and 7: the plain error and the mass of a band pin down the robust 0/1 loss."""

import pytest

import robustcheck as rc
from robustcheck._losses import classification

from .near_misses import near_miss, scale_the_reach, scale_the_search, verdicts
from .references import REFERENCES, adversarial_pruning

test_lemmas_5_and_7 = rc.gate(*REFERENCES, checks=["loss-sandwich"])


@near_miss
@pytest.mark.parametrize("factor", [1.25, 0.8], ids=["lemma-5", "lemma-7"])
def test_a_loss_with_the_wrong_reach_leaves_the_sandwich(factor, monkeypatch):
    scale_the_reach(monkeypatch, classification, factor)
    subject = rc.Subject(lambda X, y: y @ X, task="classification")
    assert verdicts(subject, "loss-sandwich") == {"failed"}
    scale_the_search(monkeypatch, factor)
    assert verdicts(adversarial_pruning, "loss-sandwich") == {"failed"}
