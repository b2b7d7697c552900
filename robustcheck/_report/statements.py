"""The map from the papers' statements to the checks, for `robustcheck checks` and the docs."""

import textwrap
import tomllib
from importlib import resources
from typing import Any

from robustcheck._claims.catalog import all_checks
from robustcheck._claims.check import Check

_INTRODUCTION = """\
# Checks and statements

This page is the output of `robustcheck checks --markdown`.

A **contract** binds every subject, and a **claim** only those that declare it. A **measurement**
cannot fail. A **theorem** holds for any output, so it tests the loss code and is no evidence of
robustness. Statements marked * are used in a corrected form, which [the errata](errata.md) give.
"""


def sources() -> list[dict[str, Any]]:
    """Return each source with its statements."""
    text = resources.files(__package__).joinpath("statements.toml").read_text(encoding="utf-8")
    return tomllib.loads(text)["source"]


def _binds(check: Check) -> str:
    claims = ", ".join(claim.__name__ for claim in check.claims if claim.__name__[0] != "_")
    return f"{check._kind}: {claims}" if claims else check._kind


def _name(statement: dict[str, Any]) -> str:
    return statement["name"] + ("*" if statement.get("erratum") else "")


def as_markdown() -> str:
    """Return the docs page."""

    def table(*rows: tuple[str, ...]) -> list[str]:
        lines = [f"| {' | '.join(row)} |" for row in rows]
        return [lines[0], "|---" * len(rows[0]) + "|", *lines[1:], ""]

    def code(names: list[str]) -> str:
        return ", ".join(f"`{name}`" for name in names)

    lines = [_INTRODUCTION, "## The checks", ""]
    lines += table(
        ("Id", "Kind", "It checks that, or measures", "A failure means"),
        *((f"`{c.id}`", _binds(c), c.statement, c._failure) for c in all_checks()),
    )
    for source in sources():
        lines += [f"## {source['title']}", "", f"{source['credit']}.", ""]
        lines += table(
            ("Statement", "About", "Checks", "Functions", "Tests, or why there is none"),
            *(
                (
                    _name(each).replace("*", r"\*"),
                    each["says"],
                    code(each.get("checks", [])),
                    code(each.get("functions", [])),
                    each.get("reason") or code(each.get("tests", [])),
                )
                for each in source["statements"]
            ),
        )
    return "\n".join(lines)


def as_text() -> str:
    """Return the same for a terminal."""

    def indented(text: str) -> list[str]:
        return textwrap.wrap(text, 100, initial_indent="    ", subsequent_indent="    ")

    lines = []
    for check in all_checks():
        lines += [f"{check.id}  ({_binds(check)})", *indented(check.statement)]
        lines += indented(f"If it fails: {check._failure}")
    for source in sources():
        lines += ["", f"{source['title']}  (* used in a corrected form)"]
        for each in source["statements"]:
            lines.append(f"  {_name(each)}: {each['says']}")
            for key in ("checks", "functions", "tests"):
                lines += indented(f"{key}: {', '.join(each[key])}") if key in each else []
            lines += indented(f"not checked: {each['reason']}") if "reason" in each else []
    return "\n".join([*lines, ""])
