"""Writes a counterexample as a script that needs only numpy and the estimator."""

import contextlib
import functools
import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import NoneType
from typing import Any

import numpy as np

from robustcheck._adapters import is_estimator
from robustcheck._arguments import InvalidArgument, one_of
from robustcheck._cases.case import Case, is_weighted
from robustcheck._cases.questions import require_askable
from robustcheck._claims.catalog import CHECKS
from robustcheck._claims.check import Terms
from robustcheck._engine.confirm import COSTLY
from robustcheck._engine.replay import _claim
from robustcheck._engine.worker.parent import Worker
from robustcheck._formats.counterexample import Counterexample
from robustcheck._measures.arithmetic import Array
from robustcheck._measures.sample import masses
from robustcheck._report.script import computes as script_computes
from robustcheck._report.script import formulas as script_formulas
from robustcheck._report.script.calls import fit_once, function
from robustcheck._report.script.formulas import Failure, in_form
from robustcheck._report.source import Source, literal, printable
from robustcheck._subjects.claims.behaviour import Minimizes
from robustcheck._subjects.claims.computes import Computes
from robustcheck._subjects.subject import Subject
from robustcheck._subjects.targets import load_target

_MODULES = ("concurrent.futures", "contextlib", "faulthandler", "math", "random", "sys", "types")
_OWN_NAMES = (
    "fit_once",
    "main",
    "rms",
    "X",
    "y",
    "seed",
    "weights",
    "refit",
    "answer",
    "estimator",
)
_RMS = """\
def rms(values):
    return math.hypot(*np.ravel(values)) / np.size(values) ** 0.5"""
FORMULAS = script_formulas.FORMULAS | script_computes.FORMULAS


def script(example: Counterexample, target: str, params: Mapping[str, Any]) -> str:
    """Return a script that exits with 1 while `target` fails on `example`, and else with 0."""
    if example._private:
        raise InvalidArgument("A script holds the data, and this counterexample's is private.")
    check, case = CHECKS[one_of("check", example.check, CHECKS)], example._case
    if example.kind == "violation" and check.id not in FORMULAS:
        raise InvalidArgument(
            f"A failure of {check.id} is no fault of an estimator, so no script could show it; "
            "send the JSON file."
        )
    subject = _subject(example, target, params)
    require_askable(case, subject)
    terms = Terms(subject, _claim(example, subject))
    suits = case.task in check.tasks and isinstance(example.claim, check.claims or NoneType)
    if not suits or (check.claims and not check.premise(case, terms)):
        raise InvalidArgument(
            f"The counterexample is damaged: {check.id} takes no such claim or data."
        )
    fits = check.fits(case)
    with contextlib.closing(Worker(subject)) as worker:
        failure = Failure(example, terms, lambda each: worker.fit(each).model)
        if example.kind == "violation":
            body = _violation(failure)
        else:
            if len(fits) > 1 and example.kind not in COSTLY:
                fits = next(([each] for each in fits if failure.model(each) is None), fits)
            body = _breach(failure, fits)
    source = Source({"np": np} | dict.fromkeys(_OWN_NAMES))
    source.taken |= {name.partition(".")[0]: __import__(name) for name in _MODULES}
    if isinstance(terms.claim, Minimizes) and example.kind == "violation":
        objective = source.or_gap(lambda: source.expression(terms.claim.objective), "the objective")
        body.insert(0, f"objective = {objective}")
    main = function("main()", body)
    blocks = [fit_once(source, subject, fits, example.kind), *[_RMS] * ("rms(" in main), main]
    blocks.append(_entry(example.kind, subject.timeout))
    head = f"{_header(example)}\n\n{_imports(source, ''.join(blocks))}"
    return "\n\n\n".join([head, *source.definitions, *blocks]) + "\n"


def _subject(example: Counterexample, target: str, params: Mapping[str, Any]) -> Subject:
    found = load_target(target, Path.cwd())
    fit = found.fit if isinstance(found, Subject) else found
    if isinstance(fit, type) and hasattr(fit, "get_params"):
        fit = fit(**params)
    elif params and is_estimator(fit) and not isinstance(fit, type):
        fit = fit.__sklearn_clone__().set_params(**params)
    elif params:
        fit = functools.partial(fit, **params)
    task = example._case.task
    if not isinstance(found, Subject):
        claims = [example.claim] if isinstance(example.claim, Computes) else []
        return Subject(fit, task=task, claims=claims, name=target, **example._settings)
    if found.task != task:
        raise InvalidArgument(f"The counterexample is for task={task!r}, and {target} is not.")
    return replace(found, fit=fit)


def _header(example: Counterexample) -> str:
    paragraphs = [
        f"Estimator: {example.subject}",
        f"Expected: {CHECKS[example.check].statement}.",
        f"Observed: {example.message}",
    ]
    if example.evidence == "statistical":
        paragraphs.append(
            "The evidence is statistical. This is one failing run of many, and a correct "
            "estimator may fail one run by chance: try other seeds before and after a fix."
        )
    wrap = functools.partial(textwrap.wrap, width=98, subsequent_indent="  ")
    # Python reads an encoding from the first two lines, so no user's text goes there.
    lines = ["Found by robustcheck. Exits with 1 while the fault is there, and 0 once fixed.", ""]
    lines += [line for paragraph in paragraphs for line in wrap(printable(paragraph))]
    return "\n".join(f"# {line}".rstrip() for line in lines)


def _imports(source: Source, code: str) -> str:
    code += "".join(source.definitions)
    standard = [f"import {name}" for name in _MODULES if re.search(rf"\b{name}\.", code)]
    paths = [f"sys.path.insert(0, {folder!r})" for folder in dict.fromkeys(source.folders)]
    others = sorted(set(source.imports), key=lambda line: (line.startswith("from"), line))
    groups = [standard, paths, ["import numpy as np", *others]]
    return "\n\n".join("\n".join(group) for group in groups if group)


def _array(name: str, values: Array) -> str:
    if values.ndim == 2 and values.shape[1] > 1:
        rows = [f"    {literal(row)}," for row in values.tolist()]
        return "\n".join([f"{name} = np.array([", *rows, "])"])
    numbers = ", ".join(map(literal, values.ravel().tolist()))
    if len(numbers) > 64:
        lines = textwrap.wrap(numbers, 92, break_on_hyphens=False)
        numbers = "".join(f"\n    {line}" for line in lines) + ",\n"
    return f"{name} = np.array([{numbers}]){'[:, None]' * (values.ndim - 1)}"


def _with_data(case: Case, lines: list[str]) -> list[str]:
    """Put the arrays before `lines`. Where few rows changed, the sample is the clean one edited."""
    code, data = "\n".join(lines), []
    for name in ("X",) if case.sample.y is None else ("X", "y"):
        clean, given = getattr(case.clean, name), getattr(case.sample, name)
        rows = np.flatnonzero((clean != given).reshape(len(given), -1).any(axis=1))
        if not rows.size:
            code = re.sub(rf"\bclean_{name}\b", name, code)
        if f"clean_{name}" not in code:
            data.append(_array(name, given))
        elif len(rows) <= len(given) / 2 and given[rows].size <= 8:
            edit = f"{name}[{rows.tolist()}] = {literal(given[rows].tolist())}"
            data += [_array(f"clean_{name}", clean), f"{name} = clean_{name}.copy()", edit]
        else:
            data += [_array(f"clean_{name}", clean), _array(name, given)]
    if is_weighted(case) or case.details.get("change") == "weights":
        data.append(_array("weights", masses(case.sample)))
    return [*data, "", code]


def _violation(failure: Failure) -> list[str]:
    example = failure.example
    lines = FORMULAS[example.check](failure)
    if not any(line.startswith("allowed = ") for line in lines):
        lines.append(f"allowed = {literal(example.allowed)}  # certified, with room for rounding")
    return [
        *_with_data(failure.case, lines),
        f"print({example.message.partition(' >= ')[0]!r})",
        'print(f"observed {observed:.6g}, allowed {allowed:.6g}")',
        "return 0 if observed <= allowed else 1",
    ]


def _breach(failure: Failure, fits: Sequence[Case]) -> list[str]:
    """Return lines that only fit: an exception, a hang or a crash ends the script by itself."""
    lines = []
    for fit in fits:
        names = failure.arrays
        arguments = [in_form(name, getattr(fit.sample, name, None), fit) for name in names]
        arguments += [f"seed={fit.seed}", *["weights=weights"] * is_weighted(fit)]
        arguments += ["refit=True"] * (fit.details.get("form") == "refit")
        call = f"answer = fit_once({', '.join(arguments)})"
        steps = [
            call,
            'print(f"observed {answer}, allowed finite numbers")',
            "parts = answer if isinstance(answer, tuple) else [answer]",
            "if not all(np.isfinite(part).all() for part in parts):",
            "    return 1",
        ]
        if failure.example.kind == "changed input":
            arrays = ", ".join([*names, *["weights"] * is_weighted(fit)])
            steps = [
                f"before = [array.copy() for array in [{arrays}]]",
                call,
                f"if not all(map(np.array_equal, before, [{arrays}])):",
                '    print("observed: it changed its input")',
                "    return 1",
            ]
        steps = script_computes.question(fit) + steps
        lines += _with_data(replace(fit, clean=fit.sample, details={}), steps)
    return [*lines, "return 0"]


def _entry(kind: str, timeout: float) -> str:
    lines = ["sys.exit(main())"]
    if kind == "hang":
        lines.insert(0, f"faulthandler.dump_traceback_later({literal(timeout)}, exit=True)")
    elif kind in COSTLY:
        lines = [
            "with concurrent.futures.ProcessPoolExecutor(1) as pool:  # a crash exits with 1",
            "    sys.exit(pool.submit(main).result())",
        ]
    return 'if __name__ == "__main__":\n' + textwrap.indent("\n".join(lines), "    ")
