"""A Subject as Python source, for a new gate file and for the survey's declaration."""

import dataclasses
import re
from typing import Any

from robustcheck._formats.declarations import describe
from robustcheck._formats.python_source import Source, Unwritable
from robustcheck._registry import is_foreign
from robustcheck._subjects.claim import Claim
from robustcheck._subjects.domain import Domain
from robustcheck._subjects.subject import Subject

PLACEHOLDER = "your_estimator"


def subject_lines(source: Source, subject: Subject, fit: str, *, suggested: str = "") -> list[str]:
    """Return the lines that bind `subject` to that name. `suggested` stands in for no claims."""
    arguments = [fit, f"task={subject.task!r}", f"name={subject.name!r}"]
    arguments += _changed(source, subject, ("fit", "task", "name", "claims", "domain"))
    if subject.domain != Domain():
        arguments.append(f"domain=rc.Domain({', '.join(_changed(source, subject.domain, ()))})")
    lines = ["subject = rc.Subject(", *(f"    {argument}," for argument in arguments)]
    claims = [_claim(source, claim) for claim in subject.claims]
    if suggested and not claims:
        lines.append("    # A usual start. `robustcheck audit` with no claims suggests others.")
    if len(claims) > 1:
        return [*lines, "    claims=[", *(f"        {claim}," for claim in claims), "    ],", ")"]
    return [*lines, f"    claims=[{''.join(claims) or suggested}],", ")"]


def declaration(subject: Subject, comment: str) -> str:
    """Return source that can be pasted, with its imports."""
    source = Source({}, dotted=True)
    try:
        fit = source.expression(subject.fit)
    except Unwritable:
        fit, source = PLACEHOLDER, Source({}, dotted=True)
    lines = [f"# {comment}", *subject_lines(source, subject, fit)]
    return "\n".join([*source.import_lines(), "import robustcheck as rc", "", *lines])


def _claim(source: Source, claim: Claim) -> str:
    name, bracket, arguments = describe(claim).partition("(")
    if re.search(r"\binf\b", arguments):
        source.imports.append("from math import inf")
    kind = source.expression(type(claim)) if is_foreign(claim.name) else f"rc.{name}"
    return kind + bracket + arguments


def _changed(source: Source, instance: Any, left_out: tuple[str, ...]) -> list[str]:
    """Return key=value for each field that differs from its default."""
    fields = [field for field in dataclasses.fields(instance) if field.name not in left_out]
    values = {field.name: getattr(instance, field.name) for field in fields}
    return source.keywords({f.name: values[f.name] for f in fields if values[f.name] != f.default})
