"""A sequential test of "it succeeds with probability at least p".

After s successes and f failures, the evidence against the claim is the mean over a few smaller
probabilities a of (a / p)^s ((1 - a) / (1 - p))^f. Under the claim this is a supermartingale, so
by Ville's inequality it ever reaches 1 / level with probability at most level, however the case
was found.
"""

import math
from collections.abc import Iterable
from itertools import islice

from robustcheck._claims.check import CHECK_LEVEL

_FEWEST_TRIALS, _MOST_TRIALS = 600, 20_000


def _alternatives(promised: float) -> list[float]:
    """Return success rates to test against: poor ones, and twice and four times the failures."""
    multiples = (1 - times * (1 - promised) for times in (2, 4))
    return [0, 3 / 8 * promised, 3 / 4 * promised, *(rate for rate in multiples if rate > 0)]


def evidence(successes: int, failures: int, promised: float) -> float:
    """Return the evidence against a success probability of `promised`, which is below 1."""
    rates = _alternatives(promised)
    logs = (
        successes * math.log(rate / promised or 1)
        + failures * math.log((1 - rate) / (1 - promised))
        for rate in rates
        if rate or not successes
    )
    return sum(math.exp(min(700, log)) for log in logs) / len(rates)


def trials_needed(promised: float) -> float:
    """Return three times the mean number of trials that refute twice the promised failure rate."""
    rate = 1 - promised
    if 2 * rate >= 1:
        return 0
    divergence = 2 * rate * math.log(2) + (1 - 2 * rate) * math.log((1 - 2 * rate) / promised)
    return 3 * math.log(10 / CHECK_LEVEL) / divergence


def most_trials(promised: float) -> int:
    """Return the number of trials after which a test gives up."""
    return int(min(max(trials_needed(promised), _FEWEST_TRIALS), _MOST_TRIALS))


def confirmation_level(earlier: int) -> float:
    """Return the level of a check's next confirmation. The levels sum to at most CHECK_LEVEL."""
    return CHECK_LEVEL / ((earlier + 1) * (earlier + 2))


def refutes(
    outcomes: Iterable[bool], promised: float, *, level: float, give_up_at: float
) -> bool | None:
    """Return True if the outcomes refute the claim, False if they favour it, or else None."""
    successes = 0
    for trials, success in enumerate(islice(outcomes, most_trials(promised)), start=1):
        successes += success
        against = evidence(successes, trials - successes, promised)
        if against >= 1 / level:
            return True
        if against <= give_up_at:
            return False
    return None
