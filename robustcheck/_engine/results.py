"""The result of one check."""

import enum
import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from robustcheck._engine.coverage import Coverage, Refusal, joined, merged
from robustcheck._formats.counterexample import Counterexample
from robustcheck._subjects.claim import Claim


class Verdict(enum.StrEnum):
    """What a check came to."""

    PASSED = "passed"
    FAILED = "failed"
    UNDECIDED = "undecided"
    MEASURED = "measured"
    NOT_APPLICABLE = "not-applicable"


@dataclass(frozen=True, kw_only=True)
class Result:
    """One check on one subject.

    Attributes
    ----------
    check
        The id of the check.
    kind
        "contract", "claim", "theorem" or "measurement".
    claim
        The claim that was checked, or None for the other kinds.
    fits
        The number of distinct fits that the check looked at, confirmation included.
    decided, undecided, refused
        How many cases were proved or refuted, were neither, and were refused as degenerate.
    closest
        The largest share of the bound that any case used. For a measurement, its value.
    evidence
        "exact", or "statistical" if the verdict rests on counting successes over seeds.
    note
        Why it is undecided or not applicable, or anything else that qualifies the verdict.
    known, fixed
        The baseline's entries for this check that still fail, and that no longer do.
    expected
        Whether it failed only in ways that the baseline lists.
    covered
        The `rows`, `columns` and `outliers` of the decided cases, each as the fewest and the most;
        the largest `share` of outliers; and the names of the kinds of `data` and the `attacks`.
    refusals
        For each set of `kinds` of degenerate data that was refused, the `cases` and a `message`.
    failed_runs
        How many runs failed, and of how many, where a suspected failure was run on other seeds.
    """

    check: str
    kind: str
    claim: Claim | None
    verdict: Verdict
    fits: int = 0
    counterexample: Counterexample | None = None
    decided: int = 0
    undecided: int = 0
    refused: int = 0
    closest: float | None = None
    evidence: str = "exact"
    note: str = ""
    known: tuple[str, ...] = ()
    fixed: tuple[str, ...] = ()
    expected: bool = False
    covered: Coverage | None = None
    refusals: tuple[Refusal, ...] = ()
    failed_runs: tuple[int, int] = (0, 0)

    @property
    def ok(self) -> bool:
        """Whether this keeps a gate green. A promise that went untested does not."""
        if self.expected:
            return True
        if self.kind in ("contract", "claim"):
            return self.verdict is Verdict.PASSED
        return self.verdict is not Verdict.FAILED


def combine(results: Sequence[Result]) -> Result:
    """Return the gravest result of one check on several seeds, with all their counts."""
    gravest = max(
        results, key=lambda each: (not each.ok, each.verdict is Verdict.FAILED, each.decided > 0)
    )
    ratios = [each.closest for each in results if each.closest is not None]
    return replace(
        gravest,
        fits=sum(each.fits for each in results),
        decided=sum(each.decided for each in results),
        undecided=sum(each.undecided for each in results),
        refused=sum(each.refused for each in results),
        closest=max(ratios, default=None),
        covered=functools.reduce(joined, (each.covered for each in results)),
        refusals=merged(refusal for each in results for refusal in each.refusals),
        failed_runs=(
            sum(each.failed_runs[0] for each in results),
            sum(each.failed_runs[1] for each in results),
        ),
    )
