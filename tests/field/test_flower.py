"""The atlas's findings in Flower, each shown with Flower alone."""

import numpy as np
import pytest

rules = pytest.importorskip("flwr.server.strategy.aggregate")


def round_with(faulty):
    return [([np.array([value])], 100) for value in (-1.5, -0.5, faulty, -1, 0.5, -0.5, -1.5)]


def test_one_nan_becomes_the_model():
    for rule in (rules.aggregate_median, lambda results: rules.aggregate_krum(results, 1, 0)):
        assert abs(rule(round_with(1e12))[0]) <= 1.5
        assert np.isnan(rule(round_with(np.nan))[0])


def test_one_nan_stops_bulyan():
    assert abs(rules.aggregate_bulyan(round_with(1e12), 1, rules.aggregate_krum, to_keep=0)[0]) < 2
    with pytest.raises(ValueError, match="reference weights not found"):
        rules.aggregate_bulyan(round_with(np.nan), 1, rules.aggregate_krum, to_keep=0)
