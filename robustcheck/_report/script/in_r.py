"""Writes a counterexample of an R function as a script that needs only R."""

import contextlib
import dataclasses
import functools
import os
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np

from robustcheck._arguments import InvalidArgument, kept
from robustcheck._cases.case import Case, arguments
from robustcheck._claims import breakdown
from robustcheck._claims.check import Comparison
from robustcheck._engine.findings import Examiner, Finding
from robustcheck._engine.worker.child import in_form
from robustcheck._losses.model import Model, Moments
from robustcheck._measures.sample import Sample
from robustcheck._subjects.domain import excused
from robustcheck._subjects.program.r import FITS, is_whole
from robustcheck._tasks import normal, regression

_START_SECONDS = 5  # on top of the subject's timeout


class _NoTwin(Exception):
    """A formula uses a function that formulas.R lacks, such as the user's own."""


@functools.cache
def _library() -> dict[str, str]:
    """Return the source of each name that a script may use."""
    constants = {
        "GROWTH": breakdown._GROWTH,
        "COLLAPSE": breakdown._COLLAPSE,
        "CORRELATION": normal.CORRELATION,
        "CENTRES": normal.true_centres(2),
        "SCALES": normal.true_scales(2),
        "NOISE": regression._NOISE,
    }
    blocks = [f"{name} <- {_numbers(value)}" for name, value in constants.items()]
    for path in (FITS, Path(__file__).with_name("formulas.R")):
        blocks += path.read_text(encoding="utf-8").strip().split("\n\n")
    return {found[1]: block for block in blocks if (found := re.search(r"(?m)^(\w+) <-", block))}


def _used(code: str) -> list[str]:
    """Return the definitions that `code` needs."""
    library, needed, queue = _library(), set[str](), [code]
    while queue:
        names = library.keys() & re.findall(r"\w+", re.sub(r'#.*|"[^"]*"', "", queue.pop()))
        queue += [library[name] for name in names - needed]
        needed |= names
    return [text for name, text in library.items() if name in needed]


def _numbers(values: Any) -> str:
    array = np.asarray(values, dtype=float)
    spelled = {"nan": "NA", "inf": "Inf", "-inf": "-Inf"}
    words = [
        spelled.get(text, text.removesuffix(".0")) for text in map(repr, array.ravel().tolist())
    ]
    if array.ndim == 0:
        return words[0]
    if array.ndim == 2 and array.shape[1] > 1:
        rows = (", ".join(row) for row in np.reshape(words, array.shape))
        return "rbind(\n" + ",\n".join(f"  c({row})" for row in rows) + "\n)"
    text = ", ".join(words)
    if len(text) > 64:
        text = "\n  " + "\n  ".join(textwrap.wrap(text, 92, break_on_hyphens=False)) + "\n"
    return f"cbind(c({text}))" if array.ndim == 2 else f"c({text})"


def _string(text: str) -> str:
    plain = (c if " " <= c <= "~" and c not in '"\\' else f"\\U{{{ord(c):x}}}" for c in text)
    return f'"{"".join(plain)}"'


@dataclass
class _Writer:
    """Turns values into R, and gathers the lines that bind the data and the fits."""

    examiner: Examiner
    case: Case
    manner: str
    reader: str
    fits: dict[int, Case] = field(default_factory=dict)  # by the id of their model
    names: dict[object, str] = field(default_factory=dict)
    data: list[str] = field(default_factory=list)
    calls: list[str] = field(default_factory=list)

    def value(self, value: Any) -> str:
        if id(value) in self.fits:
            return self.fitted(self.fits[id(value)])
        if isinstance(value, Sample):
            return self.sample(value)
        if isinstance(value, functools.partial):
            return f"function(...) {self.call(value, '...')}"
        if callable(value):
            ours = isinstance(value, FunctionType) and value.__module__.startswith("robustcheck.")
            name = (
                f"{value.__module__.rpartition('.')[2]}_{value.__name__.lstrip('_')}"
                if ours
                else ""
            )
            if name not in _library():
                raise _NoTwin
            return name
        if isinstance(value, Model) and self.case.sample.y is None:
            return _numbers(value.coef)
        if isinstance(value, Moments) or dataclasses.is_dataclass(value):
            parts = value._asdict() if isinstance(value, Moments) else vars(value)
            return f"list({', '.join(f'{k} = {self.value(v)}' for k, v in parts.items())})"
        try:
            return "NULL" if value is None else _numbers(value)
        except (TypeError, ValueError):
            raise _NoTwin from None

    def call(self, formula: "functools.partial[Any]", *more: str) -> str:
        given = [*map(self.value, formula.args), *more]
        return f"{self.value(formula.func)}({', '.join(given)})"

    def sample(self, sample: Sample) -> str:
        if sample not in self.names:
            usual = {self.case.sample: "given", self.case.clean: "clean"}
            self.names[sample] = name = usual.get(sample, f"other_{len(self.names)}")
            labels = "" if sample.y is None else f", y = {_numbers(sample.y)}"
            self.data.append(f"{name} <- list(X = {_numbers(sample.X)}{labels})")
        return self.names[sample]

    def arrays(self, fit: Case) -> Iterator[str]:
        for key, array in zip("Xy", arguments(fit)[0], strict=False):
            own = array is getattr(fit.sample, key)
            text = f"{self.sample(fit.sample)}${key}" if own else _numbers(array)
            whole = is_whole(in_form(array, fit.form))
            yield f'`storage.mode<-`({text}, "integer")' if whole else text

    def fit_once(self, fit: Case, arrays: Sequence[str], seed: object) -> str:
        keywords = self.examiner.context.subject.fit._keywords
        told = [f"{k} = {_numbers(v)}" for k, v in arguments(fit)[1].items() if k in keywords]
        refit = kept({".refit = TRUE": fit.form == "refit"})
        return f"fit_once({', '.join([*arrays, *refit, f'.seed = {seed}', *told])})"

    def as_model(self, call: str) -> str:
        name = self.reader.replace("read_", "model_")
        return f"{name}({call})" if name in _library() else call

    def fitted(self, fit: Case) -> str:
        key = self.examiner.worker.key(fit)
        if key not in self.names:
            call = self.fit_once(fit, list(self.arrays(fit)), fit.seed)
            self.names[key] = f"fit_{len(self.calls) + 1}"
            self.calls.append(f"{self.names[key]} <- {self.as_model(call)}")
        return self.names[key]


def r_script(head: str, kind: str, examiner: Examiner, case: Case, fits: Sequence[Case]) -> str:
    """Return the script, under the comment `head`, for a failure of this `kind` on these fits."""
    subject = examiner.context.subject
    chosen = {
        "manner": ["whole" if case.sample.y is None else "with_labels"],
        "reader": ["read_any"],
    }
    with contextlib.suppress(InvalidArgument):  # it hangs or crashes on the trial too
        chosen = subject.fit._introduced(subject.timeout + _START_SECONDS)
    new = functools.partial(_Writer, examiner, case, chosen["manner"][0], chosen["reader"][0])
    tolerated, writer = examiner.check._tolerated(case, examiner.context), new()
    if kind != "violation":
        verdict = _breach(writer, fits, tolerated)
    elif (finding := examiner.examine(case)).comparison is None:
        raise InvalidArgument(
            f"A script repeats the verdict on the estimator's fit, and now {finding.message}."
        )
    else:
        try:
            verdict = _violation(writer, finding, finding.comparison)
        except _NoTwin:
            verdict = _same_answers(writer := new(), fits)
    refuses = tolerated == "refusal" or any(
        excused(subject.domain, each.sample, each.task) for each in fits
    )
    limit = kept({f"setTimeLimit(elapsed = {subject.timeout:g})": kind == "hang"})
    once = _fit_once(writer, refit=any(each.form == "refit" for each in fits), refuses=refuses)
    steps = [*writer.data, "", *limit, *writer.calls, *verdict]
    body = "\n\n".join([*_used("\n".join([once, *steps])), once, "\n".join(steps).lstrip()])
    return f"{head}\n\n{_estimator(subject.fit)}\n\nlocal({{\n{textwrap.indent(body, '  ')}\n}})\n"


def _estimator(fit: Any) -> str:
    code = fit.expression.strip()
    lines = [f"estimator <- {{\n{code}\n}}" if set("\n;#") & set(code) else f"estimator <- {code}"]
    if fit.cwd != os.getcwd():
        lines.insert(0, f"setwd({_string(Path(os.path.relpath(fit.cwd)).as_posix())})")
    return "\n".join(lines)


def _fit_once(writer: _Writer, *, refit: bool, refuses: bool) -> str:
    call = f"call_{writer.manner}(estimator, {writer.reader}, X, y, ...)"
    lines = ["set.seed(.seed %% .Machine$integer.max)"]
    if refit:
        other = call.replace("X,", "3 * X[nrow(X):1, , drop = FALSE] + sd(X),")
        lines.insert(0, f"if (.refit) try({other}, silent = TRUE)")
    if refuses:
        lines += [
            "refused <- function(error) {  # which is no fault on this data",
            '  if (inherits(error, "unreadable")) stop(error)',
            '  message("refused: ", conditionMessage(error))',
            "  quit(status = 0)",
            "}",
        ]
        call = f"tryCatch({call}, error = refused)"
    body = textwrap.indent("\n".join([*lines, call]), "  ")
    options = ", ".join([".seed", *kept({".refit = FALSE": refit})])
    return f"fit_once <- function(X, y = NULL, ..., {options}) {{\n{body}\n}}"


def _violation(writer: _Writer, finding: Finding, sides: Comparison) -> list[str]:
    if sides.formula is not None:
        check, context = writer.examiner.check, writer.examiner.context
        every = [*check._fits(writer.case, context), *check._further(writer.case, context)]
        pairs = zip(finding.models, every, strict=False)
        writer.fits = {id(model): each for model, each in pairs if isinstance(each, Case)}
        observed = writer.call(sides.formula)
    elif sides.rerun is not None:
        call = writer.as_model(writer.fit_once(writer.case, ["sample$X", "sample$y"], "seed"))
        observed = writer.call(sides.rerun, f"function(sample, seed) {call}")
    else:
        raise _NoTwin
    allowed = f"{_numbers(sides.allowed.upper)}  # certified, with room for rounding"
    return [
        f"observed <- {observed}",
        f"allowed <- {writer.call(sides.bound) if sides.bound else allowed}",
        f"writeLines({_string(sides.quantity)})",
        'writeLines(sprintf("observed %.6g, allowed %.6g", observed, allowed))',
        "quit(status = if (isTRUE(observed <= allowed)) 0 else 1)",
    ]


def _same_answers(writer: _Writer, fits: Sequence[Case]) -> list[str]:
    found = [(each, writer.examiner.worker.known(each)) for each in fits]
    return [
        "# This check has no formula in R, so the script compares with the answers that failed it.",
        f"now <- flat(list({', '.join(f'flat({writer.fitted(each)})' for each, _ in found)}))",
        f"then <- flat(list({', '.join(f'flat({writer.value(model)})' for _, model in found)}))",
        "print(rbind(now, then))",
        "quit(status = if (isTRUE(all.equal(now, then, check.attributes = FALSE))) 1 else 0)",
    ]


def _breach(writer: _Writer, fits: Sequence[Case], tolerated: str) -> list[str]:
    """Return lines that only fit: an error, a hang or a crash ends the script by itself."""
    lines, valid = [], writer.reader.replace("read_", "valid_")
    for fit in fits:
        X, *y = writer.arrays(fit)
        lines.append(f"print(answer <- {writer.fit_once(fit, [X, *y], fit.seed)})")
        sound = [
            "all(is.finite(unlist(answer)))",
            *kept({f"{valid}(answer, {X})": valid in _library()}),
        ]
        if not (tolerated == "nan" and fit.details):
            lines.append(f"stopifnot({', '.join(sound)})")
    return lines
