"""Counts what the cases of one check showed, and draws the verdict."""

import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from robustcheck._adapters.calling import COUNTS, is_estimator, overridden_defaults
from robustcheck._arguments import count
from robustcheck._cases.case import Case, arguments, is_weighted, keywords
from robustcheck._cases.own_data import FAMILY, fingerprint
from robustcheck._engine.coverage import Coverage, Refusal, coverage_of, joined, merged
from robustcheck._engine.findings import Examiner, Finding, Status
from robustcheck._engine.results import Result, Verdict
from robustcheck._engine.sequential import most_trials, trials_needed
from robustcheck._formats.baseline import Known
from robustcheck._formats.counterexample import SETTINGS, Counterexample
from robustcheck._subjects.names import versions
from robustcheck._subjects.subject import calling_claim, task_of


@dataclass
class Tally:
    """The findings of one check so far."""

    examiner: Examiner
    private: bool = False
    out_of_time: bool = False
    unconfirmed: bool = False  # whether a suspected failure was left open
    counts: Counter[Status] = field(default_factory=Counter)
    reasons: dict[Status, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    closest: float | None = None
    counterexample: Counterexample | None = None
    covered: Coverage | None = None
    refusals: list[Refusal] = field(default_factory=list)
    remark: tuple[float, str] | None = None
    measures: dict[str, list[float]] = field(default_factory=dict)
    capped: tuple[int, int, int] | None = None  # the most rows on which it was, asked, and allowed

    def add(self, finding: Finding) -> None:
        """Count a finding that fails nothing."""
        self.counts[finding.status] += 1
        hidden = self.private and finding.status is Status.REFUSED
        # What follows a colon is an estimator's own message, which can quote the data.
        reason = finding.message.partition(": ")[0] if self.private else finding.message
        self.reasons.setdefault(finding.status, "a ValueError" if hidden else reason)
        if finding.comparison is not None:
            self.closest = max(self.closest or 0, finding.comparison.ratio)
            self.remark = max(filter(None, [self.remark, finding.comparison.remark]), default=None)
            if measure := finding.comparison.measure:
                self.measures.setdefault(measure[1], []).append(measure[0])
        if finding.status is Status.REFUSED:
            self.refusals.append(
                Refusal(finding.refused, 1, "a ValueError" if hidden else finding.message)
            )
        elif finding.status in (Status.HELD, Status.VIOLATED):
            self._cover(finding.case)

    def _cover(self, case: Case) -> None:
        self.covered = joined(self.covered, coverage_of(case))
        claim, shape = self.examiner.context.claim, case.sample.X.shape
        if claim and (asked := claim._asked(*shape)) > (
            most := max(case.task.most_outliers(*shape), 0)
        ):
            self.capped = max(self.capped or (0, 0, 0), (shape[0], asked, most))

    def _limits(self) -> Iterator[str]:
        """Yield what qualifies a pass."""
        check, context = self.examiner.check, self.examiner.context
        if self.remark:
            yield self.remark[1]
        if self.capped:
            rows, asked, most = self.capped
            yield (
                f"capped where no estimator could tell outliers from the rest, as at {most} of "
                f"{count(rows, 'row')} in place of {asked}"
            )
        if getattr(context.claim, "fraction", 0) and self.covered and not self.covered.share:
            yield "not tried: outliers, since the claim allowed none on these shapes"
        if self.covered and self.covered.share and not check._forges(task_of(context.subject)):
            if context.subject.domain.nonfinite:
                yield "not tried: NaN and infinities in the replaced rows"
            if COUNTS in self.examiner.worker.keywords:
                yield "not tried: false counts"
        success = context.subject.success or 1
        if success < 1 and trials_needed(success) > 2 * most_trials(success):
            yield f"a failure rate just twice the promised {1 - success:.2g} is too rare to confirm"
        yield from check._not_tried(context)

    def fail(self, finding: Finding, found_at: tuple[int, int]) -> None:
        """Count a confirmed failure, which was first seen on a sample of shape `found_at`."""
        self.add(finding)
        self.counts[Status.BROKEN] -= finding.status is Status.BROKEN
        self.counts[Status.VIOLATED] += finding.status is Status.BROKEN
        context, case, sides = self.examiner.context, finding.case, finding.comparison
        parts = [finding.message]
        if sides is not None:
            observed, allowed = _apart(sides.observed.lower, sides.allowed.upper)
            parts = [f"{sides.quantity} >= {observed}, allowed <= {allowed}", sides.note, *parts]
        told = keywords(case)
        parts += [
            f"it was told {name}={told[name]:g}, in place of its default {default:g}"
            for name, default in self._overridden().items()
        ]
        warnings = finding.warnings
        if self.private:  # models, exceptions and warnings can all quote the data
            parts = [finding.kind] if sides is None else parts[:1]
            warnings = tuple(warning.partition(":")[0] for warning in warnings)
        self.counterexample = Counterexample(
            check=self.examiner.check.id,
            subject=str(context.subject.name),
            claim=context.claim and context.claim._evaluated(case),
            kind=finding.kind,
            message="; ".join(filter(None, parts)),
            observed=None if sides is None else sides.observed.lower,
            allowed=None if sides is None else sides.allowed.upper,
            evidence=finding.evidence,
            warnings=warnings,
            _private=self.private,
            _keywords=self._told(case),
            _versions=versions(context.subject.fit),
            _data=fingerprint(context.data) if case.family == FAMILY else "",
            _case=case,
            _found_at=found_at,
            _settings={key: getattr(context.subject, key) for key in SETTINGS},
        )

    def result(
        self, *, statistical: bool, failing: Sequence[Known] = (), fixed: Sequence[Known] = ()
    ) -> Result:
        """Return the result. Without a decided case it is never a pass."""
        check, counts, example = self.examiner.check, self.counts, self.counterexample
        decided = counts[Status.HELD] + counts[Status.VIOLATED]
        undecided = counts[Status.UNDECIDED] + counts[Status.BROKEN]
        notes = list(self.notes)
        if check._kind == "claim" and example is None:
            notes += [
                f"each case sets {name}; to test its default, bind {name}={default:g} with "
                "--param or functools.partial"
                for name, default in self._overridden().items()
            ]
            notes += self._limits()
        if check._kind == "contract" and example is None:
            notes += check._not_tried(self.examiner.context)
        if self.examiner.worker.stateful and check._kind == "contract":
            notes.append("it keeps state from fit to fit, so each fit had a fresh process")
        if check._kind == "claim" and example and example.observed is None and counts[Status.HELD]:
            notes.append(
                f"the claim held on the {count(counts[Status.HELD], 'case')} with an answer"
            )
        for text, values in self.measures.items() if example is None else ():
            median, mean = statistics.median(values), statistics.fmean(values)
            notes.append(text.format(median=median, mean=mean, least=min(values)))
        statistical |= check._redraw is not None or check._sequential
        if self.out_of_time and example is None:
            fits = self.examiner.fits
            notes.append(
                f"stopped at the time limit after {count(fits, 'fit')}"
                if fits
                else "not reached within the time limit"
            )
        expected = bool(failing) and example is None and not self.unconfirmed
        if expected:
            example = failing[0].example
        if example is not None:
            verdict = Verdict.FAILED
        elif self.unconfirmed:
            verdict = Verdict.UNDECIDED
            notes.append(
                "a suspected failure was not yet confirmed on other seeds; allow more time, or "
                "declare success=1 if the estimator is deterministic"
            )
        elif check._kind == "measurement" and self.closest is not None:
            verdict, decided = Verdict.MEASURED, decided + counts[Status.UNDECIDED]
            undecided = counts[Status.BROKEN]
        elif decided:
            verdict = Verdict.PASSED
        elif counts[Status.INAPPLICABLE] and not undecided:
            verdict = Verdict.NOT_APPLICABLE
        else:
            verdict = Verdict.UNDECIDED
            notes += [] if self.out_of_time else [self._why_undecided()]
        if counts[Status.INAPPLICABLE] and example is None:
            skipped = count(counts[Status.INAPPLICABLE], "case")
            notes.append(f"not applicable to {skipped}: {self.reasons[Status.INAPPLICABLE]}")
        return Result(
            check=check.id,
            kind=check._kind,
            claim=self.examiner.context.claim,
            verdict=verdict,
            fits=self.examiner.fits,
            counterexample=example,
            decided=decided,
            undecided=undecided,
            refused=counts[Status.REFUSED],
            closest=self.closest,
            evidence=example.evidence if example else "statistical" if statistical else "exact",
            note="; ".join(notes),
            known=tuple(map(str, failing)),
            fixed=tuple(map(str, fixed)),
            expected=expected,
            covered=self.covered,
            refusals=merged(self.refusals),
            failed_runs=(self.examiner.repeats[False], self.examiner.repeats.total()),
        )

    def _told(self, case: Case) -> tuple[str, ...]:
        """Return the keywords that the fit was given, each as it would stand in a call."""
        told = {k: v for k, v in arguments(case)[1].items() if k in self.examiner.worker.keywords}
        told.pop(COUNTS, None)  # the case's summary has them
        if "sample_weight" in told:
            told["sample_weight"] = "the weights" if is_weighted(case) else "ones"
            if is_estimator(self.examiner.context.subject.fit) and not is_weighted(case):
                del told["sample_weight"]
        return tuple(f"{name}={value}" for name, value in told.items())

    def _overridden(self) -> dict[str, float]:
        subject = self.examiner.context.subject
        if calling_claim(subject):
            return {}
        return overridden_defaults(subject.fit, self.examiner.worker.keywords)

    def _why_undecided(self) -> str:
        if self.counts[Status.BROKEN]:
            return "the fits broke the contract"
        if self.counts[Status.UNDECIDED]:
            return "no case was proved or refuted"
        if self.counts[Status.REFUSED]:
            return f"every case was refused: {self.reasons[Status.REFUSED]}"
        return "no case was tried; does the domain, or your data, have rows enough for the claim?"


def _apart(observed: float, allowed: float) -> tuple[str, str]:
    """Format two numbers with digits enough to tell them apart."""
    digits = next(
        (n for n in range(4, 18) if f"{observed:.{n - 1}g}" != f"{allowed:.{n - 1}g}"), 17
    )
    return f"{observed:.{digits}g}", f"{allowed:.{digits}g}"
