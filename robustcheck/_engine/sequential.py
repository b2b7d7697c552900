"""A sequential test of "it succeeds with probability at least p".

After s successes and f failures, the evidence against the claim is the mean over a few smaller
probabilities a of (a / p)^s ((1 - a) / (1 - p))^f. Under the claim this is a supermartingale, so
by Ville's inequality it ever reaches 1 / level with probability at most level, however the case
was found.
"""

import math
from collections.abc import Iterable
from itertools import islice

# One check's share of the run's false-alarm budget of 1e-6. A fixed share covers a run of 1,000
# checks, and a verdict then does not depend on which other checks were selected.
CHECK_LEVEL = 1e-9
MOST_TRIALS = 600
_ALTERNATIVES = (0, 3 / 8, 3 / 4)


def evidence(successes: int, failures: int, promised: float) -> float:
    """Return the evidence against a success probability of `promised`, which is below 1."""
    terms = (
        math.exp(
            min(700, successes * math.log(share or 1) + failures * _log_ratio(share, promised))
        )
        for share in _ALTERNATIVES
        if share or not successes
    )
    return sum(terms) / len(_ALTERNATIVES)


def _log_ratio(share: float, promised: float) -> float:
    return math.log((1 - share * promised) / (1 - promised))


def confirmation_level(earlier: int) -> float:
    """Return the level of a check's next confirmation. The levels sum to at most CHECK_LEVEL."""
    return CHECK_LEVEL / ((earlier + 1) * (earlier + 2))


def refutes(
    outcomes: Iterable[bool], promised: float, *, level: float, give_up_at: float
) -> bool | None:
    """Return True if the outcomes refute the claim, False if they favour it, or else None."""
    successes = 0
    for trials, success in enumerate(islice(outcomes, MOST_TRIALS), start=1):
        successes += success
        against = evidence(successes, trials - successes, promised)
        if against >= 1 / level:
            return True
        if against <= give_up_at:
            return False
    return None
