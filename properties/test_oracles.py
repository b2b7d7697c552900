"""A loss, an attack, a resilience or a distance gives the right value."""

import robustcheck as rc

from .references import REFERENCES

test_oracles = rc.gate(
    *REFERENCES,
    checks=[
        "loss-value",
        "loss-bounds",
        "attack-in-ball",
        "attack-in-box",
        "attack-worst-case",
        "attack-strength",
        "resilience-value",
        "distance-value",
    ],
)
