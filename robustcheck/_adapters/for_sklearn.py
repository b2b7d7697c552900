"""scikit-learn: what its estimators say about themselves."""

import contextlib
import sys
from typing import Any

from robustcheck._arguments import signature_of

_MIXINS = {"RegressorMixin": "regressor", "ClassifierMixin": "classifier"}
# Together, these methods compute X @ coef_ + intercept_ and nothing else.
_PLAIN = (
    {"predict": "LinearModel", "_decision_function": "LinearModel"},
    {"predict": "LinearClassifierMixin", "decision_function": "LinearClassifierMixin"},
)


def kind_of(fit: Any) -> str | None:
    """Return what an estimator says that it is, such as "regressor", or else None."""
    # There are no tags before scikit-learn 1.6, and a mixin's fail without a BaseEstimator.
    with contextlib.suppress(AttributeError, TypeError):
        return fit.__sklearn_tags__().estimator_type
    bases = (fit if isinstance(fit, type) else type(fit)).__mro__
    mixed = (_MIXINS.get(base.__name__) for base in bases if base.__module__ == "sklearn.base")
    return getattr(fit, "_estimator_type", None) or next(filter(None, mixed), None)


def weight_names(estimator: Any) -> list[str]:
    """Return the keywords under which the `fit` method takes the weights, if it takes any.

    A pipeline takes them if its last step does, and then each step that can use them gets them.
    """
    if "sample_weight" in signature_of(estimator.fit).parameters:
        return ["sample_weight"]
    pipelines = sys.modules.get("sklearn.pipeline")
    if not (pipelines and isinstance(estimator, pipelines.Pipeline)):
        return []
    steps = [(name, hasattr(step, "fit") and weight_names(step)) for name, step in estimator.steps]
    if not steps[-1][1]:
        return []
    if sys.modules["sklearn"].get_config().get("enable_metadata_routing"):
        return ["sample_weight"]
    return [f"{name}__{each}" for name, inner in steps for each in inner or ()]


def predicts_by_coef(answer: Any) -> bool:
    """Return whether `answer` inherits the predictions of scikit-learn's linear models."""

    def inherits(name: str, owner: str) -> bool:
        method = getattr(answer, name, None)
        home = getattr(method, "__module__", ""), getattr(method, "__qualname__", "")
        # A decorator copies those names, and may change the result.
        wraps = hasattr(method, "__wrapped__")
        return home == ("sklearn.linear_model._base", f"{owner}.{name}") and not wraps

    return any(all(inherits(*each) for each in methods.items()) for methods in _PLAIN)
