"""How to call an estimator, and how to read its answer as a model.

scikit-learn, statsmodels and torch are recognised by their objects, and never required.
"""

from robustcheck._adapters.answers import read_answer, read_computed
from robustcheck._adapters.calling import (
    KEYWORDS,
    call,
    guess_task,
    is_estimator,
    named_keywords,
    overridden_defaults,
)
from robustcheck._adapters.probing import NoOracle

__all__ = [
    "KEYWORDS",
    "NoOracle",
    "call",
    "guess_task",
    "is_estimator",
    "named_keywords",
    "overridden_defaults",
    "read_answer",
    "read_computed",
]
