"""A zoo written from the manual alone, with no sight of the attacks.

Each fault has a witness in plain NumPy: data inside its domain on which the documented promise
breaks. Each correct estimator says in its docstring why its claims hold.
"""

from . import classifiers, correct, covariances, mean_bounds, mean_habits, quantities, regressions

_TOPICS = (mean_bounds, mean_habits, regressions, covariances, classifiers, quantities)

FAULTY = tuple(fault for topic in _TOPICS for fault in topic.FAULTY)
CORRECT = tuple(correct.CORRECT)
