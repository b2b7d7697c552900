"""Reads an answer. InvalidArgument says what is wrong with it, and NoOracle why we cannot say."""

import contextlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from robustcheck._adapters import for_sklearn, for_statsmodels, for_torch
from robustcheck._adapters.for_torch import as_arrays
from robustcheck._adapters.probing import NoOracle, Scores, departure, probe, trial_points
from robustcheck._adapters.thresholds import as_predicted
from robustcheck._arguments import InvalidArgument
from robustcheck._classifiers.fitted import Fitted, as_fitted
from robustcheck._classifiers.models import Network
from robustcheck._classifiers.reading import Unsupported, is_classifier
from robustcheck._losses.model import Model, as_model
from robustcheck._measures.arithmetic import Array, rounded
from robustcheck._measures.sample import finite_array


@dataclass(frozen=True)
class Reading:
    """What a reader needs to know of the subject. With `tensors`, its methods take tensors."""

    intercept: bool | None = None
    precision: str = "float64"
    tensors: bool = False
    told_components: bool = False


def read_classes(answer: Any, X: Array, subject: Reading) -> Model | Fitted:
    """Return the classifier in `answer`: a linear one, or any other whose radii we can bracket."""
    unread = ""
    if is_classifier(answer) and not hasattr(answer, "coef_"):
        try:
            fitted = as_fitted(answer, X.shape[1])
        except Unsupported as error:
            unread = f", and the {str(error).rstrip('.')}"
        else:
            form = fitted.form
            if not isinstance(form, Network) or len(form.layers) > 1 or len(form.classes) == 1:
                return fitted
            if not for_torch.is_module(answer):
                answer = tuple(form.classes @ part for part in form.layers[0])
    try:
        return read_linear(answer, X, subject, classes=True)
    except NoOracle as error:
        raise NoOracle(f"{error}{unread}") from None


def read_linear(answer: Any, X: Array, subject: Reading, *, classes: bool) -> Model:
    """Return the linear model in `answer`.

    `X` is what it was fitted to: statsmodels results need it, and probes are placed around it.
    """
    intercept = subject.intercept
    with np.errstate(all="ignore"):
        model = _linear(answer, rounded(X), classes, subject.precision, subject.tensors)
    if intercept is False and model.intercept:
        raise InvalidArgument(
            f"it has the intercept {model.intercept:g}, but the subject says intercept=False."
        )
    if intercept is None:
        return model
    return replace(model, intercept=(model.intercept or 0.0) if intercept else None)


def _linear(answer: Any, X: Array, classes: bool, precision: str, tensors: bool) -> Model:
    dim = X.shape[1]
    if for_statsmodels.is_results(answer):
        return for_statsmodels.read_results(answer, X, classes)
    if hasattr(answer, "slope") and hasattr(answer, "intercept"):
        return as_model((answer.slope, answer.intercept), dim, labelled=True)
    if for_torch.is_module(answer) and type(answer) is for_torch.loaded().nn.Linear:
        return as_model(for_torch.linear_parts(answer, classes), dim, labelled=True)
    if for_sklearn.predicts_by_coef(answer):
        return _from_attributes(answer, dim)
    model = _by_scores(answer, X, classes, precision, tensors)
    if classes and hasattr(answer, "predict"):
        labels, scores = (
            _as_scores(getattr(answer, name, None), classes, tensors)
            for name in ("predict", "decision_function")
        )
        if labels:
            return as_predicted(model, labels, scores, X, precision)
    return model


def _by_scores(answer: Any, X: Array, classes: bool, precision: str, tensors: bool) -> Model:
    dim, name, final = X.shape[1], type(answer).__name__, _final_model(answer)
    scores = _scores(answer, classes, tensors, labels_too=not hasattr(final, "coef_"))
    # A linear kernel is scored through sums that cancel, so its coef_ is the more accurate.
    if hasattr(final, "coef_") and (scores is None or getattr(final, "kernel", "") == "linear"):
        return _from_attributes(final, dim)
    if scores is None:
        if hasattr(answer, "fit"):
            raise NoOracle(f"the fitted {name} has no coef_, predict or decision_function")
        return as_model(answer, dim, labelled=True)
    at = trial_points(X)
    values = scores(at)
    # coef_ may refer to centred or selected columns, or pass through a link. The scores decide.
    with contextlib.suppress(AttributeError, InvalidArgument):
        model = _from_attributes(final, dim)
        if not departure(model, at, values, X, precision):
            return model
    only_predicts = hasattr(answer, "predict") and not hasattr(answer, "decision_function")
    if classes and only_predicts and np.isin(values, (-1, 0, 1)).all():
        raise NoOracle(f"the fitted {name} gives only labels, and has no decision_function")
    model = probe(scores, X)
    if gap := departure(model, at, values, X, precision):
        finite_array("its predictions", values)
        raise NoOracle(f"the fitted {name} is not linear: its scores leave a plane by {gap:.3g}")
    return model


def _final_model(answer: Any) -> Any:
    # RANSAC and the search classes keep their final model in an attribute.
    for wrapped in ("best_estimator_", "estimator_"):
        if not hasattr(answer, "coef_"):
            answer = getattr(answer, wrapped, answer)
    return answer


def _from_attributes(fitted: Any, dim: int) -> Model:
    coef, offset = as_arrays((fitted.coef_, getattr(fitted, "intercept_", None)))
    through_origin = not getattr(fitted, "fit_intercept", True) and not np.any(offset)
    return as_model((np.ravel(coef), None if through_origin else offset), dim, labelled=True)


def _scores(answer: Any, classes: bool, tensors: bool, *, labels_too: bool) -> Scores | None:
    """Return the answer's own way to score rows. A classifier's `predict` is the last resort."""
    names = ["decision_function", "predict"][: 1 + labels_too] if classes else ["predict"]
    method = next((getattr(answer, name) for name in names if hasattr(answer, name)), answer)
    return _as_scores(method, classes, tensors)


def _as_scores(method: Any, classes: bool, tensors: bool) -> Scores | None:
    if for_torch.is_module(method):
        method, tensors = for_torch.forward(method), False
    if not callable(method):
        return None

    def scores(X: Array) -> Array:
        values = rounded(as_arrays(method(for_torch.as_tensor(X) if tensors else X.copy())))
        if classes and np.shape(values) == (len(X), 2):
            values = np.diff(values)
        if np.shape(values) not in ((len(X),), (len(X), 1)):
            raise InvalidArgument(f"its scores for {len(X)} rows have shape {np.shape(values)}.")
        return values.ravel()

    return scores
