"""Searches one check for a failure: saved cases, then the sweep, then Hypothesis."""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

import hypothesis
from threadpoolctl import threadpool_limits

from robustcheck._arguments import InvalidArgument, integer, one_of
from robustcheck._cases.case import Case
from robustcheck._cases.counterexample import Counterexample
from robustcheck._cases.recipes import Recipe, Setting, Space, sweep
from robustcheck._checks.base import Check, Terms
from robustcheck._engine.confirm import Confirmer
from robustcheck._engine.findings import Examiner, Finding, Status
from robustcheck._engine.results import Result
from robustcheck._engine.tally import Tally
from robustcheck._engine.worker import Worker
from robustcheck._subjects.adapters import is_estimator
from robustcheck.strategies import _recipes

# Each space states its budget of fits under "ci". These multiply it.
PROFILES = {"quick": 0.25, "ci": 1, "thorough": 8}
_SWEPT = 0.8  # the share of a claim's budget that goes to the sweep
_PATIENCE = 150


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to run the checks."""

    seed: int = 0
    profile: str = "ci"
    store: Path | None = None  # a directory whose counterexamples are tried first

    def __post_init__(self) -> None:
        object.__setattr__(self, "seed", integer("seed", self.seed))
        one_of("profile", self.profile, PROFILES)


class _Done(BaseException):
    """Ends a search. Hypothesis lets it through, where it would rerun and shrink an Exception."""


@dataclass
class _Search:
    examiner: Examiner
    confirmer: Confirmer
    tally: Tally
    progress: Callable[[int], None]
    broken: Finding | None = None  # the first fit of a claim to break the contract
    patience: float = math.inf  # the fits at which to settle for that
    unbudgeted: int = 0  # fits spent on reducing and confirming
    ratios: dict[str, float] = field(default_factory=dict)  # by family and by attack

    @property
    def spent(self) -> int:
        return self.examiner.fits - self.unbudgeted

    def try_cases(self, cases: Iterable[Case]) -> float:
        """Try each case that counts, and return how near any came to the bound."""
        return max(map(self._try, filter(self.examiner.admits, cases)), default=0)

    def _try(self, case: Case) -> float:
        kind = self.examiner.check.kind
        if self.spent >= self.patience:
            raise _Done
        finding = self.examiner.examine(case)
        self.progress(self.examiner.fits)
        costly = finding.kind in ("hang", "crash")
        if finding.status is Status.BROKEN and kind in ("theorem", "measurement"):
            self.tally.add(finding)  # the contract reports it
            if costly:
                raise _Done
        elif finding.status is Status.BROKEN and kind == "claim" and not costly:
            # This fails the claim, but a broken bound would say more. Look a little further.
            self.broken = self.broken or finding
            self.patience = min(self.patience, self.spent + _PATIENCE)
        elif finding.kind and kind != "measurement":
            before = self.examiner.fits
            finding = self.confirmer.screen(finding)
            # Charged in full, a few borderline cases would use up the budget and hide a gross one.
            self.unbudgeted += (self.examiner.fits - before) * 3 // 4
            return self.pursue(finding)
        else:
            self.tally.add(finding)
        return finding.comparison.ratio if finding.comparison else 0

    def pursue(self, suspect: Finding) -> float:
        """End the search if `suspect` is confirmed as a failure, and otherwise count it."""
        before = self.examiner.fits
        finding = self.confirmer.settle(suspect) if suspect.kind else suspect
        self.unbudgeted += self.examiner.fits - before
        if finding.kind:
            self.tally.fail(finding, (suspect.case.sample.rows, suspect.case.sample.dim))
            raise _Done
        self.tally.add(finding)
        return finding.comparison.ratio if finding.comparison else 0

    def try_space(self, space: Space, budget: int, seed: int) -> None:
        explores = self.examiner.check.kind == "claim"
        start, swept = self.spent, 0
        # Recipes outside the domain cost no fits, so their number needs a limit of its own.
        for recipe in itertools.islice(sweep(space, seed), 4 * budget):
            if self.spent - start >= budget * (_SWEPT if explores else 1):
                break
            ratio = self.try_cases(space.build(recipe))
            for key in (recipe.family, recipe.attack):
                self.ratios[key] = max(self.ratios.get(key, 0), ratio)
            swept += 1
        used = self.spent - start
        if explores and 0 < used < budget:
            self._explore(space, math.ceil((budget - used) * swept / used), start + budget, seed)

    def _explore(self, space: Space, examples: int, limit: int, seed: int) -> None:
        """Let Hypothesis climb towards the bound, among the families and attacks nearest to it."""

        def nearest(names: Iterable[str]) -> list[str]:
            ranked = sorted(names, key=lambda name: -self.ratios.get(name, 0))
            return ranked[: max(3, len(ranked) // 2)]

        # Starting from the default profile keeps the user's, and CI's, out of our verdicts.
        @hypothesis.seed(seed)
        @hypothesis.settings(
            hypothesis.settings.get_profile("default"),
            max_examples=examples,
            phases=[hypothesis.Phase.generate, hypothesis.Phase.target],
            suppress_health_check=list(hypothesis.HealthCheck),
            verbosity=hypothesis.Verbosity.quiet,
            derandomize=False,
            database=None,
            deadline=None,
        )
        @hypothesis.given(_recipes(nearest(space.families), nearest(space.attacks)))
        def climb(recipe: Recipe) -> None:
            if self.spent < limit:
                hypothesis.target(min(self.try_cases(space.build(recipe)), 1e6))

        climb()


def search(
    check: Check,
    terms: Terms,
    worker: Worker,
    options: Options,
    *,
    progress: Callable[[int], None] = lambda fits: None,
) -> Result:
    """Return the result of `check`, stopping at the first confirmed failure."""
    subject = terms.subject
    setting = Setting(
        task=subject.task,
        domain=subject.domain,
        precision=subject.precision,
        weighted="sample_weight" in worker.keywords and not is_estimator(subject.fit),
        seed=options.seed,
    )
    examiner = Examiner(check, terms, worker)
    state = _Search(examiner, Confirmer(examiner, options.seed), Tally(examiner), progress)
    # Threads only slow arrays this small, and their number could change a rounding.
    with threadpool_limits(1), contextlib.suppress(_Done):
        state.try_cases(_saved_cases(options.store, examiner, state.tally.notes))
        for space in check.spaces(terms, setting):
            state.try_space(space, math.ceil(space.fits * PROFILES[options.profile]), options.seed)
    if state.broken is not None and state.tally.counterexample is None:
        with contextlib.suppress(_Done):
            state.pursue(state.broken)
    return state.tally.result(statistical=state.confirmer.statistical)


def _saved_cases(store: Path | None, examiner: Examiner, notes: list[str]) -> Iterable[Case]:
    name = examiner.check.id
    for path in sorted(store.glob(f"{name}-????????.json")) if store else ():
        try:
            example = Counterexample.load(path)
        except InvalidArgument as error:
            notes.append(f"skipped a saved case: {error}")
            continue
        if (example.check, example.subject) == (name, examiner.terms.subject.name):
            yield example._case
