"""The function `fit_once` of a stand-alone script, which calls a subject as the worker does."""

import sys
import textwrap
from collections.abc import Sequence

from robustcheck._adapters import for_statsmodels
from robustcheck._adapters.calling import is_estimator
from robustcheck._arguments import kept
from robustcheck._cases.case import Case, arguments, is_weighted
from robustcheck._engine.worker.parent import job_of
from robustcheck._formats.python_source import Source, literal
from robustcheck._subjects.domain import excused
from robustcheck._subjects.subject import (
    Subject,
    calling_claim,
    calling_of,
    subject_keywords,
    takes_tensors,
    task_of,
)

_RESULTS = """\
if hasattr(answer, "params"):  # from statsmodels, with any constant first
    answer = answer.params[-X.shape[1] :], sum(answer.params[: -X.shape[1]])
el"""
_ANY_LINEAR = """\
if score := getattr(answer, "decision_function", getattr(answer, "predict", None)):
    axes = 2.0**40 * np.eye(X.shape[1])
    answer = (score(axes) - score(-axes)) / 2.0**41, score(0 * axes)[0]
elif hasattr(answer, "coef_"):
    answer = answer.coef_, getattr(answer, "intercept_", 0.0)
coef, intercept = answer if isinstance(answer, tuple) else (answer, 0.0)
return np.array(coef, float).reshape(X.shape[1]), np.array(intercept, float).item()"""
_ATTACK = """\
moved = answer if isinstance(answer, tuple) else (answer, *given[1:])
return np.column_stack(moved).reshape(np.column_stack(given).shape)"""
_DETACH = """\
answer = getattr(answer, "values", answer) if hasattr(answer, "indices") else answer
plain = lambda part: part.numpy(force=True) if torch.is_tensor(part) else part
answer = tuple(map(plain, answer)) if isinstance(answer, tuple) else plain(answer)"""


def function(signature: str, lines: Sequence[str]) -> str:
    """Return the definition of a function."""
    return f"def {signature}:\n" + textwrap.indent("\n".join(lines), "    ")


def fit_once(
    source: Source, subject: Subject, fits: Sequence[Case], kind: str, *, refuses: bool = False
) -> str:
    """Return the function that seeds, fits and reads the answer, for a failure of this `kind`."""
    names = calling_of(subject).arrays
    weighted, refit = any(map(is_weighted, fits)), fits[0].form == "refit"
    lines = ["random.seed(seed)", "np.random.seed(seed)"]
    given = [name if kind == "changed input" else f"{name}.copy()" for name in names]
    told = _keywords(subject, fits[0], weighted=weighted)
    if tensors := takes_tensors(subject):
        source.imports.append("import torch")
        lines += ["torch.manual_seed(seed)", f"torch.set_default_dtype(torch.{subject.precision})"]
        cast = ".float()" if subject.precision == "float32" else ""
        given = [f"torch.from_numpy({each}){cast}" for each in given]
        told |= {k: f"torch.from_numpy({v}){cast}" for k, v in told.items() if k == "sample_weight"}
    given += [f"{name}={value}" for name, value in told.items()]
    run = "estimator.fit" if is_estimator(subject.fit) else "estimator"
    lines.append(f"estimator = {_estimator(source, subject)}")
    if refit:
        other = ", ".join(given).replace("X.copy()", "3 * X[::-1] + X.std()", 1)
        lines += [
            "if refit:",
            "    with contextlib.suppress(ValueError):",
            f"        {run}({other})",
        ]
    call, handlers = f"answer = {run}({', '.join(given)})", []
    if refuses or any(excused(subject.domain, each.sample, each.task) for each in fits):
        why = "as it promises" if refuses else "the data is degenerate, so a refusal is no fault"
        handlers += [
            f"except ValueError as error:  # {why}",
            '    print("refused:", error)',
            "    sys.exit(0)",
        ]
    if kind == "SystemExit":
        handlers += ["except SystemExit:", '    sys.exit("it tried to end the process")']
    lines += ["try:", f"    {call}", *handlers] if handlers else [call]
    options = ["seed", *kept({"weights=None": weighted, "refit=False": refit})]
    lines += [*kept({_DETACH: tensors}), _reading(source, subject, names)]
    return function(f"fit_once({', '.join([*names, *options])})", lines)


def _keywords(subject: Subject, case: Case, *, weighted: bool) -> dict[str, str]:
    named = subject_keywords(subject)
    told = {name: literal(value) for name, value in arguments(case)[1].items() if name in named}
    if "seed" in told:
        told["seed"] = "seed"
    is_object, ones = is_estimator(subject.fit), "np.ones(len(X))"
    if told.pop("sample_weight", None) and (weighted or not is_object):
        either = "weights" if is_object else f"{ones} if weights is None else weights"
        told["sample_weight"] = either if weighted else ones
    return told


def _estimator(source: Source, subject: Subject) -> str:
    kind = for_statsmodels.model_class(subject.fit)
    if kind is None:
        return source.or_gap(lambda: source.expression(subject.fit), "the estimator")

    def adapted() -> str:
        y = "1.0 * (y > 0)" if for_statsmodels.is_binary(subject.fit) else "y"
        X = "X" if subject.intercept is False else "np.insert(X, 0, 1, axis=1)"
        for_model, for_fit = map(source.keywords, for_statsmodels.settings(subject.fit))
        model = f"{source.expression(kind)}({', '.join([y, X, *for_model])})"
        return f"lambda X, y: {model}.fit({', '.join(for_fit)})"

    return source.or_gap(adapted, "the estimator")


def _reading(source: Source, subject: Subject, names: Sequence[str]) -> str:
    """Return the lines that turn `answer` into arrays, as few as the kind of subject allows."""
    fit, task = subject.fit, task_of(subject)
    if calling_claim(subject):
        attack = f"given = [{', '.join(names[:-1])}]\n{_ATTACK}"
        return (
            attack
            if calling_of(subject).answer == "attack"
            else "return np.array(answer, float).item()"
        )
    if for_statsmodels.model_class(fit):
        constant = subject.intercept is not False
        return "return answer.params" + ("[1:], answer.params[0]" if constant else ", 0.0")
    if type(fit).__module__.startswith("sklearn.linear_model."):
        final = "answer.estimator_" if hasattr(fit, "estimator") else "answer"
        return f"return np.ravel({final}.coef_), np.ravel({final}.intercept_).item()"
    if task._reading:
        lines = task._reading
    elif task._robust:
        lines = (_RESULTS if "statsmodels" in sys.modules else "") + _ANY_LINEAR
    else:
        read = source.or_gap(lambda: source.expression(task.read_answer), "the task's read_answer")
        settings = ", ".join(source.keywords(vars(job_of(subject).reading)))
        lines = f"read = {read}\nreturn read(answer, X, types.SimpleNamespace({settings}))"
    if is_estimator(fit) and not hasattr(fit, "__sklearn_clone__"):
        return f"answer = estimator if answer is None else answer\n{lines}"
    return lines
