"""Writes a counterexample as a script that needs only numpy and the estimator."""

import contextlib
import functools
import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from robustcheck._adapters.calling import is_estimator
from robustcheck._arguments import InvalidArgument, kept, printable
from robustcheck._cases.case import Case, arguments, is_weighted, reported_counts
from robustcheck._cases.forgery import HONEST_COUNT
from robustcheck._claims.catalog import stored_job
from robustcheck._engine.confirm import COSTLY
from robustcheck._engine.discretion import undisturbed
from robustcheck._engine.findings import Examiner
from robustcheck._engine.replay import subject_of
from robustcheck._engine.worker.child import in_form
from robustcheck._engine.worker.parent import Worker
from robustcheck._formats.counterexample import Counterexample
from robustcheck._formats.python_source import Source, literal
from robustcheck._losses.model import Model, Moments
from robustcheck._measures.sample import Sample, masses
from robustcheck._report.saving import added_folders
from robustcheck._report.script.calls import MODEL_NAMES, fit_once, model_builder
from robustcheck._report.script.formulas import SHARED, Formulas, function
from robustcheck._report.script.in_r import r_script
from robustcheck._subjects.claim import CHECKS
from robustcheck._subjects.program.program import Program
from robustcheck._subjects.program.r import R
from robustcheck._subjects.subject import Subject, calling_of
from robustcheck._subjects.targets import load_target

_MODULES: tuple[str, ...] = (
    "concurrent.futures",
    "contextlib",
    "faulthandler",
    "functools",
    "itertools",
    "math",
    "random",
)
_MODULES += ("json", "os", "subprocess", "sys", "threading", "time", "types")
_OWN_NAMES: tuple[str, ...] = ("aggregate", "counts")
_OWN_NAMES += ("fit_once", "judge", "main", "X", "y", "seed", "weights", "refit", "answer", "read")
_MEMORY = """\
def over_the_cap():
    import resource  # Linux and macOS

    each = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    unit = 2**30 if sys.platform == "darwin" else 2**20
    gibibytes = sum(usage.ru_maxrss for usage in each) / unit
    if over := gibibytes > {0}:
        print(f"observed {{gibibytes:.3g}} GiB, allowed {0}", flush=True)
    return over


def watch_memory():
    while not over_the_cap():
        time.sleep(0.02)
    os._exit(1)"""


def script(example: Counterexample, target: str, params: Mapping[str, Any]) -> str:
    """Return the script for the estimator that `target` names, with these arguments."""
    return script_for(example, _subject(example, target, params))


def script_for(example: Counterexample, subject: Subject) -> str:
    """Return a script that exits with 1 while `subject` fails on `example`, and else with 0."""
    if example._private:
        raise InvalidArgument("A script holds the data, and this counterexample's is private.")
    if example.kind == "violation" and not CHECKS.named(example.check).claims:
        raise InvalidArgument(
            f"A failure of {example.check} is no fault of an estimator, so no script could show "
            "it; send the JSON file."
        )
    case = example._case
    check, context = stored_job(example.check, example.claim, case, subject)
    case = check._completed(case, context)
    further = check._further(case, context) if example.kind not in COSTLY else []
    fits = [each for each in (*check._fits(case, context), *further) if isinstance(each, Case)]
    names = [*_OWN_NAMES, "estimator", "adapted", *SHARED, *MODEL_NAMES]
    source = Source({"np": np} | dict.fromkeys(names))
    source.folders += added_folders()
    source.taken |= {name.partition(".")[0]: __import__(name) for name in _MODULES}
    tolerated = check._tolerated(case, context)
    with contextlib.closing(Worker(subject)) as worker, undisturbed():
        examiner = Examiner(check, context, worker)
        if len(fits) > 1 and example.kind not in ("violation", *COSTLY):
            fits = next(([each] for each in fits if worker.fit(each).model is None), fits)
        if isinstance(subject.fit, R):
            return r_script(_header(example), example.kind, examiner, case, fits)
        if example.kind == "violation":
            blocks = _violation(source, examiner, case)
        else:
            blocks = [function("main()", _breach(subject, example.kind, fits, tolerated))]
        like = worker.known(fits[0]) if example.kind == "violation" else None
    refuses = tolerated == "refusal"
    blocks.insert(0, fit_once(source, subject, fits, example.kind, like=like, refuses=refuses))
    blocks += model_builder(subject, case)
    if example.kind == "crash" and "memory cap" in example.message:
        blocks = _capped(blocks, subject.memory)
    blocks.append(_entry(example.kind, subject))
    afresh = "\n# It imports afresh, so repeat here any setting that was made after import."
    header = _header(example) + (afresh if source.folders else "")
    head = f"{header}\n\n{_imports(source, ''.join(blocks))}"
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
    return subject_of(
        example, replace(found, fit=fit) if isinstance(found, Subject) else fit, target
    )


def _header(example: Counterexample) -> str:
    paragraphs = [
        f"Estimator: {example.subject}",
        f"Expected: {CHECKS[example.check].statement}.",
        f"Observed: {example.message}",
    ]
    if example.evidence == "statistical" and not CHECKS[example.check]._sequential:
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
    groups = [standard, paths, ["import numpy as np", *source.import_lines()]]
    return "\n\n".join("\n".join(group) for group in groups if group)


def _array(values: Any) -> str:
    if not isinstance(values, np.ndarray):
        return "build_model" if callable(values) else literal(values)
    if values.ndim == 2 and values.shape[1] > 1:
        rows = [f"    {literal(row)}," for row in values.tolist()]
        return "\n".join(["np.array([", *rows, "])"])
    numbers = ", ".join(map(literal, values.ravel().tolist()))
    if len(numbers) > 64:
        lines = textwrap.wrap(numbers, 92, break_on_hyphens=False)
        numbers = "".join(f"\n    {line}" for line in lines) + ",\n"
    return f"np.array([{numbers}]){'[:, None]' if values.ndim == 2 else ''}"


def _sample_lines(name: str, sample: Sample, clean: Sample | None) -> list[str]:
    """Bind a sample to `name`. Where few rows changed, it is the `clean` one edited."""
    parts, edits = [], []
    for key in ("X",) if sample.y is None else ("X", "y"):
        given, before = getattr(sample, key), getattr(clean, key, None)
        if before is not None and before.shape == given.shape:
            rows = np.flatnonzero((before != given).reshape(len(given), -1).any(axis=1))
            if len(rows) <= len(given) / 2 and given[rows].size <= 8:
                parts.append(f"clean.{key}.copy()")
                edit = f"{name}.{key}[{rows.tolist()}] = {literal(given[rows].tolist())}"
                edits += kept({edit: rows.size})
                continue
        parts.append(_array(given))
    parts += kept({f"weights={_array(masses(sample))}": (masses(sample) != 1).any()})
    return [f"{name} = Sample({', '.join(parts)})", *edits]


def _call(fit: Case, arrays: Sequence[str], weights: str) -> str:
    """Return the call of `fit_once` on these arrays, each in the dtype that `fit` asks for."""
    given = [
        f"{name}.astype(np.{fit.form})"
        if fit.form and in_form(array, fit.form).dtype != array.dtype
        else name
        for name, array in zip(arrays, arguments(fit)[0], strict=True)
    ]
    options = kept({f"weights={weights}": is_weighted(fit), "refit=True": fit.form == "refit"})
    if fit.forgery and fit.forgery.count != HONEST_COUNT:
        options.append(f"counts={list(reported_counts(fit))}")
    return f"fit_once({', '.join([*given, f'seed={fit.seed}', *options])})"


def _violation(source: Source, examiner: Examiner, case: Case) -> list[str]:
    """Judge the case again, and return the functions that repeat that judgement."""
    finding = examiner.examine(case)
    if (sides := finding.comparison) is None:
        raise InvalidArgument(
            f"A script repeats the verdict on the estimator's fit, and now {finding.message}."
        )
    if sides.formula is None and sides.rerun is None:
        raise InvalidArgument(
            f"The check {examiner.check.id} has no formula for a script; send the JSON file."
        )
    check, context = examiner.check, examiner.context
    every = enumerate([*check._fits(case, context), *check._further(case, context)])
    fits = {n: each for n, each in every if isinstance(each, Case)} if sides.formula else {}
    samples = {case.sample: "sample", case.clean: "clean"}
    used: dict[str, Any] = {}

    builders = [each.func for each in arguments(case)[0] if callable(each)]

    def name_of(value: Any) -> str | None:
        if getattr(value, "func", None) in builders:
            return "build_model"
        if isinstance(value, Sample):
            name = samples.setdefault(value, f"other_{len(samples)}")
        elif numbers := [n for n, each in enumerate(finding.models) if each is value and n in fits]:
            name, value = f"fit_{numbers[0] + 1}", numbers[0]
        else:
            return None
        used[name] = value
        return name

    formulas = Formulas(source, name_of)
    allowed = f"{literal(sides.allowed.upper)}  # certified, with room for rounding"
    if sides.formula is None:
        assert sides.rerun is not None
        arrays = ["sample.X"] if case.sample.y is None else ["sample.X", "sample.y"]
        call = _as_model(f"fit_once({', '.join(arrays)}, seed)", case, finding.models[0], formulas)
        lines = [f"observed = {formulas.call(sides.rerun, f'lambda sample, seed: {call}')}"]
    else:
        lines = [f"observed = {formulas.call(sides.formula)}"]
    lines += [f"allowed = {formulas.call(sides.bound) if sides.bound else allowed}"]
    parameters = ", ".join(sorted(used))
    calls = [
        f"{name} = {_fit(fits[used[name]], finding.models[used[name]], formulas)}"
        for name in sorted(used)
        if name.startswith("fit_")
    ]
    data = [
        line
        for name in sorted(used.keys() & samples.values())
        for line in _sample_lines(name, used[name], used.get("clean") if name != "clean" else None)
    ]
    formulas.define("Sample", None)
    shared = [formulas.definitions.pop(n) for n in SHARED if n in formulas.definitions]
    source.imports.append(formulas.definitions.pop("SimpleNamespace"))
    helpers = "".join(f"{text}\n\n" for text in formulas.definitions.values())
    verdict = [
        f"observed, allowed = judge({parameters})",
        f"print({sides.quantity!r})",
        'print(f"observed {observed:.6g}, allowed {allowed:.6g}")',
        "return 0 if observed <= allowed else 1",
    ]
    judge = function(
        f"judge({parameters})", [helpers + lines[0], lines[1], "return observed, allowed"]
    )
    return [function("main()", [*data, "", *calls, *verdict]), judge, *shared]


def _fit(fit: Case, like: Any, formulas: Formulas) -> str:
    """Return the expression that fits once, and gives a model of the same kind as `like`."""
    name = formulas.name_of(fit.sample)
    whole = {id(fit.sample.X): f"{name}.X", id(fit.sample.y): f"{name}.y"}
    arrays = [whole.get(id(array)) or _array(array) for array in arguments(fit)[0]]
    return _as_model(_call(fit, arrays, f"{name}.masses"), fit, like, formulas)


def _as_model(call: str, fit: Case, like: Any, formulas: Formulas) -> str:
    if not isinstance(like, Model | Moments):
        return call
    kind = formulas.define(type(like).__name__, None)
    if isinstance(like, Moments) or like.intercept is not None:
        return f"{kind}(*{call})"
    return f"{kind}({call}{'' if fit.sample.y is None else '[0]'})"


def _breach(subject: Subject, kind: str, fits: Sequence[Case], tolerated: str) -> list[str]:
    """Return lines that only fit: an exception, a hang or a crash ends the script by itself."""
    lines, names = [], calling_of(subject).arrays
    for fit in fits:
        given = dict(zip(names, arguments(fit)[0], strict=True))
        given |= {"weights": masses(fit.sample)} if is_weighted(fit) else {}
        lines += [*(f"{name} = {_array(array)}" for name, array in given.items()), ""]
        call = f"answer = {_call(fit, names, 'weights')}"
        arrays = ", ".join(name for name in given if isinstance(given[name], np.ndarray))
        if kind == "changed input":
            lines += [
                f"before = [array.copy() for array in [{arrays}]]",
                call,
                f"if not all(map(np.array_equal, before, [{arrays}])):",
                '    print("observed: it changed its input")',
                "    return 1",
            ]
        elif tolerated and fit.details:
            lines += [call, 'print(f"observed {answer}")', *kept({"return 1": tolerated != "nan"})]
        else:
            lines += [
                call,
                'print(f"observed {answer}, allowed finite numbers")',
                "parts = answer if isinstance(answer, tuple) else [answer]",
                "if not all(np.isfinite(part).all() for part in parts):",
                "    return 1",
            ]
    return [*lines, "return 0"]


def _capped(blocks: list[str], gibibytes: float) -> list[str]:
    """Make `main` fail once it, or a process that it has waited for, has held too much memory."""
    start = "def main():\n    threading.Thread(target=watch_memory, daemon=True).start()\n"
    main = blocks[-1].replace("def main():\n", start).removesuffix("return 0")
    return [*blocks[:-1], main + "return int(over_the_cap())", _MEMORY.format(literal(gibibytes))]


def _entry(kind: str, subject: Subject) -> str:
    lines = ["sys.exit(main())"]
    if kind == "hang" and not isinstance(subject.fit, Program):  # which has its own timer
        lines = [
            f"faulthandler.dump_traceback_later({literal(subject.timeout)}, exit=True)",
            "status = main()",
            "faulthandler.cancel_dump_traceback_later()  # Python's own exit is not the fit's time",
            "sys.exit(status)",
        ]
    elif kind in COSTLY:
        lines = [
            "with concurrent.futures.ProcessPoolExecutor(1) as pool:  # a crash exits with 1",
            "    sys.exit(pool.submit(main).result())",
        ]
    return 'if __name__ == "__main__":\n' + textwrap.indent("\n".join(lines), "    ")
