"""The lines of a stand-alone script for someone's loss, attack, resilience or distance."""

from robustcheck._cases.case import Case, is_weighted
from robustcheck._cases.questions import model_of
from robustcheck._claims import computes
from robustcheck._claims.catalog import CHECKS
from robustcheck._claims.check import Comparison
from robustcheck._losses.model import Model
from robustcheck._measures.arithmetic import rounded
from robustcheck._report.script.formulas import Failure, Formula
from robustcheck._report.script.losses import sample_loss
from robustcheck._report.source import literal


def question(case: Case) -> list[str]:
    """Return the lines that set what the function is given beside X and y."""
    if "split" in case.details:
        return [f"P, Q = np.split(X, [{literal(case.details['split'])}])"]
    if "coef" not in case.details:
        return []
    model = model_of(case)
    if case.task == "mean":
        return [f"location = {literal(model.coef)}"]
    return [f"coef, intercept = {literal(model.coef)}, {literal(model.intercept or 0.0)}"]


def _asked(failure: Failure, answer: str) -> list[str]:
    case = failure.case
    given = [*failure.arrays, f"seed={case.seed}", *["weights=weights"] * is_weighted(case)]
    return [*question(case), f"{answer} = fit_once({', '.join(given)})"]


def _value(failure: Failure) -> list[str]:
    case, judge = failure.case, CHECKS[failure.example.check].judge

    def distance(value: float) -> float:
        assert judge is not None
        verdict = judge(case, [Model(rounded([value]))], failure.terms)
        return verdict.observed.lower if isinstance(verdict, Comparison) else 0

    # The check knows the true range, and tells how far any answer lies from it.
    lower = distance(0)
    above = 2 if case.task == "classification" else 4 * lower
    return [
        *_asked(failure, "answer"),
        f"lower, upper = {literal(lower)}, {literal(above - distance(above))}  # the true range",
        'print("it returned", answer)',
        "observed = np.max([lower - answer, answer - upper, 0])",
    ]


def _in_ball(failure: Failure) -> list[str]:
    case = failure.case
    steps = "moved - X" if case.sample.y is None else "moved - np.column_stack([X, y])"
    part = "[:, :-1]" * failure.about("move of a row's") + "[:, -1:]" * failure.about("move of a l")
    return [
        *_asked(failure, "moved"),
        f"steps = {steps}",
        f"observed = np.linalg.norm(steps{part}, {literal(case.norm)}, axis=1).max()",
    ]


def _worst_case(failure: Failure) -> list[str]:
    case, weights = failure.case, "weights" * is_weighted(failure.case)
    doubt = computes._doubt(case, failure.terms) if case.task == "classification" else 0.0
    labels = "y" if case.task == "classification" else "moved[:, -1]"
    return [
        *_asked(failure, "moved"),
        "moved_X = moved" if case.task == "mean" else f"moved_X, moved_y = moved[:, :-1], {labels}",
        *sample_loss(case.task, [case.ball(case.radius - doubt)], "", weights, name="possible"),
        *sample_loss(case.task, [case.ball(doubt)], "moved_", weights, name="reached"),
        "observed = possible - reached",
    ]


FORMULAS: dict[str, Formula] = {
    "loss-value": _value,
    "loss-bounds": _value,
    "resilience-value": _value,
    "distance-value": _value,
    "attack-in-ball": _in_ball,
    "attack-worst-case": _worst_case,
}
