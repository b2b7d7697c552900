"""Finds the numbers in what scipy, astropy, statsmodels and scikit-learn return.

Stand-alone scripts copy these functions, so they need only NumPy.
"""

from typing import Any

import numpy as np

from robustcheck._adapters.probing import NoOracle


def attribute(answer: Any, *names: str) -> Any:
    """Return the first of these attributes that a result has, or else the result itself."""
    for name in names:
        found = getattr(answer, name, None)
        if found is not None and not callable(found):
            return found
    if hasattr(answer, "fit"):
        raise NoOracle(f"the fitted {type(answer).__name__} has no {' or '.join(names)}")
    return answer


def scatter(answer: Any) -> Any:
    """Return the covariance matrix that a result holds, or else None."""
    found = (getattr(answer, name, None) for name in ("covariance_", "cov"))
    return next((each for each in found if each is not None and not callable(each)), None)


def one_of_several(answer: Any, dim: int, place: int) -> Any:
    """Return one part of a tuple such as (location, scale), whose parts each have `dim` numbers."""
    several = isinstance(answer, tuple) and len(answer) > 1
    return answer[place] if several and all(np.size(part) == dim for part in answer) else answer
