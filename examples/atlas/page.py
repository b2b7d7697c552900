"""Writes docs/atlas.md from notes/ and verdicts/. It imports none of the libraries."""

import dataclasses
import json
import tomllib
from collections import Counter
from pathlib import Path

HERE = Path(__file__).parent
PAGE = HERE.parents[1] / "docs" / "atlas.md"
PROFILE = "quick"
KINDS = {"broken": "**broken promise**", "limit": "limit"}


def libraries():
    return sorted(path.stem for path in (HERE / "notes").glob("*.toml"))


def notes(library):
    text = (HERE / "notes" / f"{library}.toml").read_text("utf-8")
    return {"findings": [], "left-out": {}} | tomllib.loads(text)


def verdicts_file(library):
    return HERE / "verdicts" / f"{library}.json"


def stored(library):
    path = verdicts_file(library)
    return json.loads(path.read_text("utf-8")) if path.exists() else {}


def promise(result):
    """Return a result's claim with the arguments that it was given, and functions by name."""
    if (claim := result.claim) is None:
        return result.check
    shown = []
    for field in sorted(dataclasses.fields(claim), key=lambda each: each.kw_only):
        if (value := getattr(claim, field.name)) != field.default:
            text = getattr(value, "__name__", None) or str(value).strip("(,)").replace("'", "")
            shown.append(f"{field.name}={text}" if shown else text)
    return type(claim).__name__ + (f"({', '.join(shown)})" if shown else "")


def _explained(library):
    """Return the number and the finding for each `subject:check` that is known to fail."""
    findings = enumerate(notes(library)["findings"], 1)
    return {key: (number, each) for number, each in findings for key in each["fails"]}


def discrepancies():
    """Yield each check that is not passed and has no finding, and each finding that is gone."""
    for library in libraries():
        failed = {
            f"{name}:{row['check']}"
            for name, entry in stored(library).items()
            for row in entry["checks"]
            if row["verdict"] != "passed"
        }
        for key in sorted(failed ^ set(_explained(library))):
            state = "does not pass, but has no" if key in failed else "does not fail, but has a"
            yield f"{key} {state} finding in notes/{library}.toml."


def _estimators(library):
    return {name.partition("__")[0] for name in stored(library)}


def _summary(library):
    own = notes(library)
    kinds = Counter(each["kind"] for each in own["findings"])
    link = f"[{own['title']}](#{own['title'].lower().replace(' ', '-')})"
    return link, len(_estimators(library)), kinds["broken"], kinds["limit"], len(own["left-out"])


def _rows(library):
    explained = _explained(library)
    for name, entry in stored(library).items():
        groups = {}
        for row in entry["checks"]:
            verdict = "holds" if row["verdict"] == "passed" else row["verdict"]
            if verdict != "holds" and (known := explained.get(f"{name}:{row['check']}")):
                verdict = f"{KINDS[known[1]['kind']]} ({known[0]})"
            if "cases" in row:
                verdict += f" on {row['cases']} cases, cut short"
            groups.setdefault(verdict, {})[row["promise"]] = None
        estimator, _, variant = name.partition("__")
        title = f"`{estimator}`" + (f", {variant.replace('_', ' ')}" if variant else "")
        command = f"`robustcheck audit examples/atlas/{library}.py:{name} --profile {PROFILE}`"
        for verdict, claims in groups.items():
            yield title, entry["version"], ", ".join(claims), verdict, command


def _table(head, rows):
    lines = [f"| {' | '.join(map(str, row))} |" for row in (head, *rows)]
    return "\n".join([lines[0], "|---" * len(head) + "|", *lines[1:]])


def _section(library):
    own = notes(library)
    findings = [
        f"{number}. {KINDS[each['kind']].replace('broken', 'Broken').replace('limit', 'Limit')}. "
        + " ".join(each["text"].split())
        + f" [Confirmed](../tests/field/test_{library}.py) by `test_{each['name']}`."
        for number, each in enumerate(own["findings"], 1)
    ]
    left_out = [f"`{name}` is left out: {why}" for name, why in own["left-out"].items()]
    table = _table(("Estimator", "Version", "Promise", "Verdict", "Command"), _rows(library))
    parts = [f"## {own['title']}", own.get("about", "").strip(), "\n".join(findings), table]
    return "\n\n".join(filter(None, [*parts, *left_out]))


def markdown():
    """Return the whole page."""
    head = ("Library", "Estimators", "Broken promises", "Limits", "Left out")
    summary = _table(head, map(_summary, libraries()))
    opening = (HERE / "notes" / "opening.md").read_text("utf-8").replace("SUMMARY", summary)
    return "\n\n".join([opening.strip(), *map(_section, libraries())]) + "\n"
