"""A loss, an attack, a resilience or a distance gives the right value."""

import robustcheck as rc

from .references import REFERENCES

test_oracles = rc.gate(
    *REFERENCES,
    checks=[
        "loss-value",
        "loss-bounds",
        "attack-in-ball",
        "attack-worst-case",
        "resilience-value",
        "distance-value",
    ],
)
