"""Finds a domain and claims that hold, by running the checks that a later audit will run."""

import itertools
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from robustcheck._arguments import count
from robustcheck._claims.breakdown import Breakdown
from robustcheck._claims.catalog import plan
from robustcheck._claims.missing import Missing
from robustcheck._claims.symmetry import Equivariant, Invariant, SymmetryClaim
from robustcheck._engine.confirm import COSTLY
from robustcheck._engine.coverage import Refusal, refused_kinds
from robustcheck._engine.options import Options
from robustcheck._engine.results import Result, Verdict
from robustcheck._engine.search import search
from robustcheck._engine.worker.parent import Worker
from robustcheck._measures.sample import Sample
from robustcheck._subjects.claim import Claim
from robustcheck._subjects.domain import Domain, within_columns
from robustcheck._subjects.subject import Subject, task_of
from robustcheck._survey.fitting import MOST_COSTLY
from robustcheck._survey.results import Trial

UNFINISHED = ("cut short", "not reached")
_ROUND_FRACTIONS = (0.4, 0.3, 0.25, 0.2, 0.1, 0.05)
_ATTEMPTS = 3


@dataclass
class Prover:
    """Tries claims for one subject. Those that hold gather in `subject`."""

    subject: Subject
    worker: Worker
    options: Options
    progress: Callable[[int], None]
    trials: dict[Claim, Trial] = field(default_factory=dict)
    _costly: int = 0
    _refusals: tuple[Refusal, ...] = ()  # of the last trial

    @property
    def gave_up(self) -> bool:
        return self._costly >= MOST_COSTLY

    def find_domain(self, deadline: float) -> str:
        """Narrow the domain until the contract holds, and return the outcome of the last try."""
        for domain in dict.fromkeys(_narrower(self.subject.domain, self.options.data)):
            narrowed = replace(self.subject, domain=domain)
            outcome, _ = self._run(narrowed, None, deadline)
            if outcome == "holds" and domain != self.subject.domain:
                self.subject = replace(narrowed, claims=())
                self.trials.clear()  # another domain means other cases
            if outcome == "holds" or outcome in UNFINISHED:
                break
        if outcome == "holds" and self._refusals and self.subject.domain.refuses is None:
            # Other refusals will then be seen for what they are.
            domain = replace(self.subject.domain, refuses=refused_kinds(self._refusals))
            self.subject = replace(self.subject, domain=domain, claims=())
            self.trials.clear()
        return outcome

    def try_claim(self, claim: Claim, deadline: float) -> Trial:
        """Check `claim`, unless it is settled, and adopt it if it holds."""
        earlier = self.trials.get(claim)
        if earlier is not None and earlier.outcome not in UNFINISHED:
            return earlier
        claimant = replace(self.subject, claims=[*self.subject.claims, claim])
        outcome, detail = self._run(claimant, claim, deadline)
        if outcome == "holds":
            self.subject = claimant
        if earlier is None or outcome != "not reached":
            self.trials[claim] = Trial(claim, outcome, detail)
        return self.trials[claim]

    def try_symmetry(self, claim: Claim, deadline: float) -> None:
        """Check a symmetry, but not "affine" once a simpler one has failed.

        Its check shifts and stretches less than theirs, so it could pass and mislead.
        """
        simpler = [self.trials.get(Equivariant(name)) for name in ("shift", "scale", "rotation")]
        if claim == Equivariant("affine") and any(t and t.outcome == "fails" for t in simpler):
            self.subject = replace(
                self.subject, claims=[each for each in self.subject.claims if each != claim]
            )
            self.trials[claim] = Trial(claim, "not tried", "a simpler equivariance fails")
        else:
            self.try_claim(claim, deadline)

    def try_breakdown(self, survived: float, where: str, deadline: float) -> None:
        """Try the fraction that the measurements suggest, and then rounder and smaller ones."""
        first = math.floor(round(survived * 100, 6)) / 100
        lower = [each for each in _ROUND_FRACTIONS if each < first]
        # The last attempt goes to the smallest, so that a weak claim is found if any holds.
        for fraction in dict.fromkeys([first, *lower[: _ATTEMPTS - 1], *lower[-1:]]):
            if not fraction:
                return
            if self.try_claim(Breakdown(fraction, where=where), deadline).outcome != "fails":
                return

    def try_missing(self, deadline: float) -> None:
        """Find what it does with a NaN. No estimator has two policies."""
        for policy in ("raise", "propagate", "omit"):
            if self.try_claim(Missing(policy), deadline).outcome != "fails":
                return

    def _run(self, subject: Subject, claim: Claim | None, deadline: float) -> tuple[str, str]:
        """Run the checks of `claim`, and the contract if there is none or it brings outliers."""
        if self.gave_up or time.monotonic() >= deadline:
            return "not reached", ""
        checks = plan(subject)
        chosen = [each for each in checks if claim is not None and each[1].claim == claim]
        if claim is None or hasattr(claim, "fraction"):
            chosen += [each for each in checks if each[0]._kind == "contract"]
        cases, self._refusals = 0, ()
        # A declaration names no data, so it must hold without the user's as well.
        settings = [self.options]
        if self.options.data is not None:
            settings.append(replace(self.options, data=None))
        for (check, context), options in itertools.product(chosen, settings):
            if check._sequential and options is not self.options:
                continue  # it draws its own samples either way
            # Nobody sees these counterexamples, and reducing one takes most of a failure's fits.
            # But a reduced case can fail where luck saved the original, so then run it in full.
            for each in (replace(check, _reducible=False), check):
                result = search(
                    each,
                    context,
                    self.worker,
                    options,
                    progress=self.progress,
                    deadline=deadline,
                )
                if not result.ok or result.evidence == "exact":
                    break
            self._refusals += result.refusals
            cases += result.decided * (check._kind == "claim")
            if result.counterexample is not None:
                self._costly += result.counterexample.kind in COSTLY
                return "fails", _why(result) + ("" if options.data is None else " of your data")
            if time.monotonic() >= deadline:
                detail = _coverage(cases) if result.verdict is Verdict.PASSED else result.note
                return ("cut short", detail) if cases or result.fits else ("not reached", "")
            if result.verdict is not Verdict.PASSED:
                return "undecided", result.note
        return "holds", "on fresh normal samples" if chosen[0][0]._sequential else _coverage(cases)


def symmetries(subject: Subject, keywords: frozenset[str], data: Sample | None) -> Sequence[Claim]:
    """Return each symmetry that `subject` could have, as a claim of its own."""
    turns = subject.domain.max_dim != 1 and (data is None or data.dim > 1)
    weighs = "sample_weight" in keywords
    claims = [
        *(Equivariant(name) for name in Equivariant._known if turns or name != "rotation"),
        *(Invariant(name) for name in Invariant._known if weighs or name != "weights"),
    ]
    return [claim for claim in claims if not claim._lacking(task_of(subject))]


def _narrower(domain: Domain, data: Sample | None) -> Iterator[Domain]:
    """Yield `domain`, and then ever smaller parts of it, which keep the columns of `data`."""
    yield domain
    yield (domain := replace(domain, degenerate=False, extreme=False))
    least = data.dim if data is not None and within_columns(domain, data.dim) else domain.min_dim
    widths = (domain.max_dim, max(min(domain.max_dim or 4, 4), least), least)
    for min_dim, max_dim in (*((domain.min_dim, width) for width in widths), (least, least)):
        for rows in (domain.min_rows, 8, 30):
            if domain.min_rows <= rows <= (domain.max_rows or rows):
                yield replace(domain, min_rows=rows, min_dim=min_dim, max_dim=max_dim)


def _coverage(cases: int) -> str:
    return f"no violation in {count(cases, 'case')}"


def _why(result: Result) -> str:
    """Say where it failed, without a value from the data or a word from the estimator."""
    example = result.counterexample
    assert example is not None
    place = f"on {count(example.sample.rows, 'row')} and {count(example.sample.dim, 'column')}"
    if isinstance(result.claim, SymmetryClaim) and example.observed is not None:
        return f"off by {example.observed:.2g} standard deviations {place}"
    if replaced := len(example._case.replaced):
        place = f"with {replaced} replaced, {place}"
    return place if example.kind == "violation" else f"{example.kind} {place}"
