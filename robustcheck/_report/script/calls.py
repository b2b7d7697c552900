"""The function `fit_once` of a stand-alone script, which calls a subject as the worker does."""

import functools
import inspect
import pprint
import sys
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from robustcheck._adapters import for_sklearn, for_statsmodels
from robustcheck._adapters.calling import COMPONENTS, COUNTS, is_estimator
from robustcheck._adapters.federated import Federated, aggregate
from robustcheck._adapters.for_torch import as_sequential
from robustcheck._arguments import kept
from robustcheck._cases.case import Case, arguments, is_pointwise, is_weighted
from robustcheck._classifiers.fitted import Fitted
from robustcheck._classifiers.models import Network
from robustcheck._engine.worker.parent import job_of
from robustcheck._formats.python_source import Source, literal
from robustcheck._registry import is_foreign
from robustcheck._report.saving import from_here
from robustcheck._report.script import readers
from robustcheck._report.script.formulas import bare, function
from robustcheck._subjects.domain import excused
from robustcheck._subjects.program.program import Program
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
    answer = answer.params[-X.shape[1] :], sum(answer.params[: -X.shape[1]]){even}
el"""
_ANY_LINEAR = """\
if callable(score := getattr(answer, "decision_function", getattr(answer, "predict", answer))):
    axes = 2.0**40 * np.eye(X.shape[1])
    values = np.array(score(np.vstack([axes, -axes, 0 * axes])), float).reshape(3, len(axes), -1)
    ahead, behind, origin = np.diff(values)[..., 0] if values.shape[2] == 2 else values[..., 0]
    answer = (ahead - behind) / 2.0**41, origin[0]
elif hasattr(answer, "slope"):
    answer = answer.slope, answer.intercept
elif hasattr(answer, "coef_"):
    answer = answer.coef_, getattr(answer, "intercept_", 0.0)
coef, intercept = answer if isinstance(answer, tuple) else (answer, 0.0)
coef, intercept = np.array(coef, float).reshape(X.shape[1]), np.array(intercept, float).item()
"""
_PREDICTS = "return types.SimpleNamespace(predict=lambda X: np.where(answer.predict(X) > 0, 1, -1))"
_ANY_NETWORK = """\
def predict(X):
    if hasattr(answer, "predict"):
        return np.where(answer.predict(X) > 0, 1, -1)
    if hasattr(answer, "forward"):
        scores = answer(next(answer.parameters()).new_tensor(X)).numpy(force=True)
    else:
        for W, b in answer:
            scores = X @ np.transpose(W) + b
            X = np.maximum(scores, 0)
    return np.where(scores[:, -1] > scores[:, :-1].sum(axis=1), 1, -1)
return types.SimpleNamespace(predict=predict)"""
_EVEN_ODDS = (
    ' - (family.link(0.5) if "Binomial" in str(family := vars(answer.model).get("family")) else 0)'
)
_THRESHOLD = """\
if hasattr(fitted, "predict") and hasattr(fitted, "decision_function"):  # it may not cut at 0
    positive = lambda score: fitted.predict(score * coef[None] / (coef @ coef or 1))[0] > 0
    low, high = np.array([-1, 1]) * 2.0**60 * max(1, abs(intercept))
    sign = 1 if positive(high) else -1
    if positive(low) == positive(high):
        return 0 * coef, sign
    for _ in range(120):
        middle = (low + high) / 2
        low, high = (low, middle) if positive(middle) == (sign > 0) else (middle, high)
    if sign < 0 or not np.isclose(high, -intercept):
        return sign * coef, -sign * high
"""
_ATTACK = """\
moved = answer if isinstance(answer, tuple) else (answer, *given[1:])
return np.column_stack(moved).reshape(np.column_stack(given).shape)"""
_NUMBER = "return np.array(answer, float).item()"
_RADIUS = """\
radius = np.array(answer, float).item()
return min(radius, sys.float_info.max) if radius >= 0 else math.nan"""
MODEL_NAMES = ("build_model", "as_layers", "as_ensemble", "as_sequential")
_DETACH = """\
answer = getattr(answer, "values", answer) if hasattr(answer, "indices") else answer
plain = lambda part: part.numpy(force=True) if torch.is_tensor(part) else part
answer = tuple(map(plain, answer)) if isinstance(answer, tuple) else plain(answer)
if callable(module := answer):
    answer = lambda rows: plain(module(torch.as_tensor(rows, dtype=torch.get_default_dtype())))"""
_PROGRAM = """\
def ask_program(command, cwd, X, y=None, **told):
    fields = {"version": 1, "id": 1, "X": X} | ({} if y is None else {"y": y}) | told
    request = {key: np.asarray(value).tolist() for key, value in fields.items()}
    request = {key: "inf" if value == np.inf else value for key, value in request.items()}
    line = json.dumps(request).encode() + b"\\n"
    with subprocess.Popen(command, cwd=cwd, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        # So that a program that hangs does not outlive this script.
        timer = threading.Timer(TIMEOUT, child.kill)
        timer.start()
        try:
            child.stdin.write(line)
            child.stdin.flush()
            line = child.stdout.readline()
        finally:
            timer.cancel()
            child.kill()
    if not line.lstrip(b"\\xef\\xbb\\xbf \\t").startswith(b"{"):
        sys.exit(f"it gave no answer, but {line[:200]}")
    reply = json.loads(line)
    if (reply.pop("version"), reply.pop("id")) != (1, 1):
        sys.exit("the answer has another version or id than the request")
    for key, kind in [("refusal", ValueError), ("error", RuntimeError)]:
        if key in reply:
            raise kind(reply[key])
    keys = ("location", "covariance", "coef", "intercept", "value")
    parts = tuple(np.array(reply[key], float) for key in sorted(reply, key=keys.index))
    return parts if len(parts) > 1 else parts[0]"""


def fit_once(
    source: Source,
    subject: Subject,
    fits: Sequence[Case],
    kind: str,
    *,
    like: object = None,
    refuses: bool = False,
) -> str:
    """Return the function that seeds, fits and reads the answer, for a failure of this `kind`."""
    names = calling_of(subject).arrays
    weighted, refit = any(map(is_weighted, fits)), fits[0].form == "refit"
    lines = ["random.seed(seed)", "np.random.seed(seed)"]
    values = zip(names, arguments(fits[0])[0], strict=True)
    given = [_passed(*each, subject, copied=kind != "changed input") for each in values]
    told = _keywords(subject, fits[0], weighted=weighted)
    if tensors := takes_tensors(subject):
        source.imports.append("import torch")
        lines += ["torch.manual_seed(seed)", f"torch.set_default_dtype(torch.{subject.precision})"]
        cast = ".float()" if subject.precision == "float32" else ""
        told |= {k: f"torch.from_numpy({v}){cast}" for k, v in told.items() if k == "sample_weight"}
    settings = sorted(told.keys() & COMPONENTS) if is_estimator(subject.fit) else []
    given += [f"{name}={value}" for name, value in told.items() if name not in settings]
    run = "estimator.fit" if is_estimator(subject.fit) else "estimator"
    lines.append(f"estimator = {_estimator(source, subject)}")
    lines += [f"estimator.{name} = {told[name]}" for name in settings]
    lines += readers.adapting(source, subject)
    if refit:
        other = ", ".join(given).replace("X.copy()", "3 * X[::-1] + X.std()", 1)
        lines += [
            "if refit:",
            "    with contextlib.suppress(ValueError):",
            f"        {run}({other})",
        ]
    call, handlers = f"answer = {run}({', '.join(given)})", []
    tables = (each for each in fits if not is_pointwise(each))
    if refuses or any(excused(subject.domain, each.sample, each.task) for each in tables):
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
    options += kept({"counts=None": COUNTS in told})
    lines += [*kept({_DETACH: tensors}), _reading(source, subject, names, like)]
    return function(f"fit_once({', '.join([*names, *options])})", lines)


def _passed(name: str, value: Any, subject: Subject, *, copied: bool) -> str:
    """Return the expression for one positional argument, as the subject gets it."""
    tensors = takes_tensors(subject)
    if callable(value):
        return f"as_sequential({name}())" if tensors else f"{name}()"
    if not isinstance(value, np.ndarray):
        return name
    array = f"{name}.copy()" if copied else name
    cast = ".float()" if subject.precision == "float32" and value.dtype == float else ""
    return f"torch.from_numpy({array}){cast}" if tensors else array


def model_builder(subject: Subject, case: Case) -> list[str]:
    """Return `build_model` and what it needs, if the subject is handed a model."""
    blocks = []
    for maker in (each for each in arguments(case)[0] if isinstance(each, functools.partial)):
        parts = "".join(f"\n{pprint.pformat(each, width=88, compact=True)}," for each in maker.args)
        call = f"return {maker.func.__name__}({textwrap.indent(parts, '    ')}\n)"
        blocks += [function("build_model()", [call]), bare(maker.func)]
        blocks += [bare(as_sequential)] if takes_tensors(subject) else []
    return blocks


def _keywords(subject: Subject, case: Case, *, weighted: bool) -> dict[str, str]:
    named = subject_keywords(subject)
    told = {name: literal(value) for name, value in arguments(case)[1].items() if name in named}
    if "seed" in told:
        told["seed"] = "seed"
    if COUNTS in told:
        told[COUNTS] = "counts"
    is_object, ones = is_estimator(subject.fit), "np.ones(len(X))"
    if told.pop("sample_weight", None) and (weighted or not is_object):
        either = "weights" if is_object else f"{ones} if weights is None else weights"
        names = for_sklearn.weight_names(subject.fit) if is_object else ["sample_weight"]
        told |= dict.fromkeys(names, either if weighted else ones)
    return told


def _estimator(source: Source, subject: Subject) -> str:
    if isinstance(program := subject.fit, Program):
        source.definitions.append(_PROGRAM.replace("TIMEOUT", literal(subject.timeout)))
        where = from_here(Path(program.cwd))
        return f"functools.partial(ask_program, {list(program.command)!r}, {where!r})"
    if isinstance(fit := subject.fit, Federated):
        source.definitions.append(inspect.getsource(aggregate).rstrip())
        return source.or_gap(
            lambda: f"functools.partial(aggregate, {source.expression(fit.rule)})", "the rule"
        )
    kind = for_statsmodels.model_class(subject.fit)
    if kind is None:
        return source.or_gap(lambda: source.expression(subject.fit), "the estimator")

    def adapted() -> str:
        y = "1.0 * (y > 0)" if for_statsmodels.is_binary(subject.fit) else "y"
        X = "X" if subject.intercept is False else "np.insert(X, 0, 1, axis=1)"
        for_model, for_fit = map(source.keywords, for_statsmodels.settings(subject.fit))
        names, data = ("X", ["X"]) if for_statsmodels.is_unlabelled(kind) else ("X, y", [y, X])
        model = f"{source.expression(kind)}({', '.join([*data, *for_model])})"
        return f"lambda {names}: {model}.fit({', '.join(for_fit)})"

    return source.or_gap(adapted, "the estimator")


def _reading(source: Source, subject: Subject, names: Sequence[str], like: object) -> str:
    """Return the lines that make `answer` a model `like` this, as few as the subject allows."""
    fit, task = subject.fit, task_of(subject)
    if calling_claim(subject):
        attack = f"given = [{', '.join(names[:-1])}]\n{_ATTACK}"
        return {"attack": attack, "radius": _RADIUS}.get(calling_of(subject).answer, _NUMBER)
    classes = task.labels == "class"
    even = _EVEN_ODDS if classes else ""
    if for_statsmodels.model_class(fit) and task.labels != "none":
        parts = ", 0.0" if subject.intercept is False else "[1:], answer.params[0]"
        return f"return answer.params{parts}{even}"
    if type(fit).__module__.startswith("sklearn.linear_model."):
        final = "answer.estimator_" if hasattr(fit, "estimator") else "answer"
        return f"return np.ravel({final}.coef_), np.ravel({final}.intercept_).item()"
    if isinstance(like, Fitted):
        lines = _ANY_NETWORK if isinstance(like.form, Network) else _PREDICTS
    elif task._reading:
        lines = task._reading
    elif task._robust:
        lines = (_RESULTS.format(even=even) if "statsmodels" in sys.modules else "") + _ANY_LINEAR
        lines = f"fitted = answer\n{lines}{_THRESHOLD}" if classes else lines
        lines += "return coef, intercept"
    elif not is_foreign(task.name):
        lines = readers.reading(source, subject)
    else:
        read = source.or_gap(lambda: source.expression(task.read_answer), "the task's read_answer")
        settings = ", ".join(source.keywords(vars(job_of(subject).reading)))
        lines = f"read = {read}\nreturn read(answer, X, types.SimpleNamespace({settings}))"
    if is_estimator(fit) and not hasattr(fit, "__sklearn_clone__"):
        return f"answer = estimator if answer is None else answer\n{lines}"
    return lines
