"""Reports as versioned JSON."""

from typing import Any

from robustcheck._engine.results import Result
from robustcheck._formats import counterexample, declarations
from robustcheck._report.audit import Audit
from robustcheck._survey import results as survey
from robustcheck._version import __version__

VERSION = 1


def result(of: Result) -> dict[str, Any]:
    """Return one result as JSON values, with its counterexample in full."""
    example = None
    if of.counterexample is not None:
        hidden = ("case", "clean", "sample") if of.counterexample._private else ()
        example = {
            k: v for k, v in counterexample.to_json(of.counterexample).items() if k not in hidden
        }
    return vars(of) | {
        "claim": of.claim and declarations.to_json(of.claim),
        "verdict": str(of.verdict),
        "closest": counterexample.json_number(of.closest),
        "counterexample": example,
        "covered": of.covered and vars(of.covered),
        "refusals": list(map(vars, of.refusals)),
    }


def report(of: Audit) -> dict[str, Any]:
    """Return a report as JSON values."""
    return {
        "format": "robustcheck-report",
        "version": VERSION,
        "robustcheck": __version__,
        "subject": of.subject,
        "task": of.task,
        "seed": of.seed,
        "seeds": of.seeds,
        "profile": of.profile,
        "interrupted": of.interrupted,
        "ok": of.ok,
        "data": of.data and vars(of.data),
        "results": [result(each) for each in of.results],
        "survey": of.survey and survey.to_json(of.survey),
    }
