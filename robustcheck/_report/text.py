"""Reports as plain text. Every front end prints failures through this module."""

import math
import textwrap
from collections.abc import Mapping
from dataclasses import replace

from robustcheck._arguments import count, kept, printable
from robustcheck._cases.case import Case, Question, nonfinite_cells
from robustcheck._cases.forgery import HONEST_COUNT
from robustcheck._cases.own_data import Reading
from robustcheck._engine.coverage import merged, refused_kinds
from robustcheck._engine.results import Result, Verdict
from robustcheck._formats.counterexample import Counterexample
from robustcheck._formats.declarations import describe
from robustcheck._report.audit import Audit
from robustcheck._report.survey_text import survey_text
from robustcheck._report.table import data_lines
from robustcheck._subjects.claim import CHECKS

HEADINGS = {
    "contract": "Contract",
    "claim": "Claims",
    "measurement": "Measured, not claimed",
    "theorem": "Theorems (true of any output, so no evidence of robustness)",
}
_MOST_CHARACTERS = 600  # of a message, which may quote a wide model


def coverage(result: Result) -> str:
    """Say in one line how much a result rests on."""
    baseline = [f"known: {entry}" for entry in result.known]
    baseline += [f"FIXED: {entry}; `robustcheck baseline` will drop it" for entry in result.fixed]
    if result.counterexample is not None:
        new = [] if result.expected else [result.counterexample.message.partition("; ")[0]]
        return printable("; ".join(filter(None, [*map(_brief, new), result.note, *baseline])))
    cases = count(result.decided, "case")
    counts = f"({result.undecided} undecided, {result.refused} refused)"
    if result.verdict is Verdict.PASSED and CHECKS[result.check]._sequential:
        assert result.covered is not None
        shape = count(result.covered.rows[1], "row"), count(result.covered.columns[1], "column")
        line = f"not refuted by a sequential test on {' and '.join(shape)}"
    elif result.verdict is Verdict.MEASURED:
        value = "unbounded" if result.closest == math.inf else f"{result.closest:.4g}"
        line = f"{CHECKS[result.check].statement}: {value} at worst in {cases}"
    elif result.verdict is Verdict.PASSED:
        failed, runs = result.failed_runs
        line = f"no {'confirmed ' if failed else ''}violation in {cases} {counts}"
        if result.closest is not None and result.kind == "claim":
            line += f", closest {result.closest:.3g} of the bound"
        if result.evidence == "statistical":
            line += "; a case counts as held if it fails no more often than the subject may"
        if failed:
            line += f"; on suspect cases it failed {failed:,} of {count(runs, 'run')}"
        if result.covered and result.kind != "theorem":
            line += f"; covered {result.covered}"
    else:
        line = ""
    parts = [line, result.note, *_refusals(result), *baseline]
    return printable("; ".join(filter(None, parts)))


def _refusals(result: Result) -> list[str]:
    """List the refusals under the few kinds that explain them."""
    if result.kind not in ("contract", "claim"):
        return []
    kinds = refused_kinds(result.refusals)
    grouped = merged(
        replace(each, kinds=tuple(kind for kind in kinds if kind in each.kinds)[:1])
        for each in sorted(result.refusals, key=lambda each: len(each.kinds))
    )
    return [f"refused {count(r.cases, 'case')} of {r.kinds[0]}: {r.message}" for r in grouped]


def title(result: Result) -> str:
    """Name the check, and its claim if it has one."""
    return result.check if result.claim is None else f"{result.check}  {describe(result.claim)}"


def case_summary(example: Counterexample) -> str:
    """Say in words what the estimator was given."""
    case, found_at = example._case, example._found_at
    rows, dim = case.sample.X.shape
    parts = [count(rows, "row"), count(dim, "column")]
    if case.replaced:
        parts.append(f"{case.outliers} replaced{' in a column' if case.cells else ''}")
    if case.forgery and case.forgery.value:
        parts.append(f"{count(int(nonfinite_cells(case).sum()), 'cell')} not finite")
    if case.forgery and case.forgery.count != HONEST_COUNT:
        parts.append(f"each reporting a count of {case.forgery.count:,} against {HONEST_COUNT}")
    if isinstance(case.details, Question):
        parts += [] if example._private else [case.details.describe(case)]
    elif case.averaged:
        parts.append(f"moved by at most {case.train_radius:g} on average")
    elif case.radius and example.kind == "violation":  # any other failure owes nothing to radii
        moves = f", {case.moves} moves" if case.task.labels == "real" else ""
        radii = f"train radius {case.train_radius:g}, test radius {case.test_radius:g}"
        parts.append(f"judged at {radii}, norm {case.norm:g}{moves}")
    origin = f"{case.family} data" + (f", {case.attack} attack" if case.attack else "")
    if found_at != (rows, dim):
        origin += f", reduced from {found_at[0]} x {found_at[1]}"
    return f"{', '.join(parts)} ({origin})"


def circumstances(example: Counterexample) -> dict[str, str]:
    """Return the keywords that the fit was given and the versions that ran, as far as known."""
    facts = {"keywords": ", ".join(example._keywords), "versions": example._versions}
    return {label: fact for label, fact in facts.items() if fact}


def model_lines(case: Case) -> list[str]:
    """Return the model that the subject was handed, if there is one and it is short."""
    lines = case.details.lines() if case.details else []
    return lines if sum(map(len, lines)) <= 1200 else ["too long to print, and saved with the case"]


def _brief(message: str) -> str:
    half = _MOST_CHARACTERS // 2
    return message if len(message) <= 2 * half else f"{message[:half]} ... {message[-half:]}"


def failure(
    result: Result, subject: str, extra: Mapping[str, str] | None = None, same: str = ""
) -> str:
    """Describe a result that is not ok: the claim, the input, both sides, and how sure we are.

    `same` names a check under which this very exception has been shown already.
    """
    check, example = CHECKS[result.check], result.counterexample
    claim = f"{describe(result.claim)}: " if result.claim else ""
    source = f" ({check._source})" if check._source else ""
    fields: dict[str, str | list[str]] = {check._kind: f"{claim}{check.statement}{source}"}
    if example is None:
        fields["why"] = result.note
    elif same:
        fields["observed"] = f"the same {example.kind} as under {same}"
    else:
        facts = circumstances(example)
        fields["case"] = case_summary(example)
        fields["keywords"] = facts.get("keywords", [])
        fields["data"] = "hidden" if example._private else data_lines(example._case)
        fields["model"] = model_lines(example._case)
        fields["observed"] = _brief(example.message)
        if example.observed is not None:
            exact = example.evidence == "exact"
            fields["evidence"] = check._recheck + (
                "" if exact else ", and by a test whose false-alarm rate is below 1e-9"
            )
        fields["warnings"] = list(example.warnings) or "none"
        fields["versions"] = facts.get("versions", [])
    if example is not None and result.note:
        fields["note"] = result.note
    lines = [f"{result.verdict.upper()}  {result.check}  {printable(subject)}"]
    # Commands and tables are not wrapped.
    for label, value in (fields | {key: [line] for key, line in (extra or {}).items()}).items():
        parts = textwrap.wrap(printable(value), 88) if isinstance(value, str) else value
        lines += [f"  {'' if n else label:<10}{printable(part)}" for n, part in enumerate(parts)]
    return "\n".join(lines)


def conclusion(report: Audit) -> str:
    """Sum a report up in one sentence."""
    failed = len(report.failures)
    untested = sum(not result.ok for result in report.results) - failed
    claims = sum(result.kind == "claim" for result in report.results)
    if report.interrupted:
        return f"Interrupted. Until then, {count(failed, 'check')} failed."
    if failed or untested:
        parts = kept(
            {
                f"{count(failed, 'check')} failed": failed,
                f"{count(untested, 'check')} went untested": untested,
            }
        )
        sentence = f"Not ok: {' and '.join(parts)}."
        if any(result.kind == "claim" for result in report.failures):
            sentence += " A false claim is a bug only if the estimator's authors made it."
        return sentence
    if known := sum(result.expected for result in report.results):
        return f"Ok: nothing new. {count(known, 'check')} failed as the baseline expects."
    if not claims:
        return "The contract holds. No claim was checked, so this says nothing about robustness."
    return "Ok: no violation was found. A pass is evidence, not proof."


def verdict(result: Result) -> str:
    """Return the verdict in one word."""
    return "known" if result.expected else str(result.verdict)


def seeds(audit: Audit) -> str:
    """Name the seeds of a report."""
    last = audit.seed + audit.seeds - 1
    return f"seed {last}" if audit.seeds == 1 else f"seeds {audit.seed} to {last}"


def reading(of: Reading) -> list[str]:
    """Say what was read of the user's data."""
    return [
        f"  {'' if n else label:<10}{part}"
        for label, fact in of.facts().items()
        for n, part in enumerate(textwrap.wrap(printable(fact), 88, break_long_words=False))
    ]


def report(audit: Audit, extras: Mapping[int, Mapping[str, str]] | None = None) -> str:
    """Render a whole report. `extras` adds lines to the failure of the result at each index."""
    lines = [f"{printable(audit.subject)}: {audit.task}, profile {audit.profile}, {seeds(audit)}"]
    lines += reading(audit.data) if audit.data else []
    for kind, heading in HEADINGS.items():
        results = [result for result in audit.results if result.kind == kind]
        lines += ["", heading] if results else []
        for result in results:
            lines.append(f"  {verdict(result):<9} {printable(title(result))}")
            lines += [f"{'':12}{line}" for line in textwrap.wrap(coverage(result), 88)]
    raised: dict[str, str] = {}  # the first check to show each message
    for index, result in enumerate(audit.results):
        if not result.ok and (result.counterexample or not audit.interrupted):
            example, same = result.counterexample, ""
            if example and example.kind.endswith("Error") and not example._private:
                same = raised.get(example.message, "")
                raised.setdefault(example.message, result.check)
            lines += ["", failure(result, audit.subject, (extras or {}).get(index), same)]
    lines += ["", conclusion(audit)]
    if audit.survey is not None:
        lines += ["", survey_text(audit.survey)]
    return "\n".join(lines)


def replay(audit: Audit) -> str:
    """Render the one result of a replay."""
    (result,) = audit.results
    if not result.ok:
        return failure(result, audit.subject)
    return f"PASSED  {result.check}  {printable(audit.subject)}\n  it does not fail on this case"
