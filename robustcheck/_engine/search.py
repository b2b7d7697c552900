"""Searches one check for a failure: saved cases, then the sweep, then the climb."""

import contextlib
import functools
import itertools
import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

from robustcheck._adapters.calling import COUNTS, is_estimator
from robustcheck._arguments import InvalidArgument
from robustcheck._attacks.attack import Feedback
from robustcheck._cases.attacking import each_in_turn
from robustcheck._cases.case import Case
from robustcheck._cases.clean import USUAL_COLUMNS
from robustcheck._cases.forging import counted_space, nonfinite_space
from robustcheck._cases.own_data import EARLIER, FAMILY, SEARCH_CELLS, fingerprint
from robustcheck._cases.recipes import Recipe, Setting, Space, by_origin, sweep
from robustcheck._cases.spaces import rounding_spaces
from robustcheck._claims.check import Check, Context
from robustcheck._engine.climb import Climber, Starts
from robustcheck._engine.confirm import COSTLY, Confirmer
from robustcheck._engine.findings import Examiner, Finding, OutOfTime, Status
from robustcheck._engine.known_failures import KnownFailures
from robustcheck._engine.options import Options
from robustcheck._engine.results import Result
from robustcheck._engine.small_search import small_domain, smaller_failure
from robustcheck._engine.tally import Tally
from robustcheck._engine.worker.parent import Worker
from robustcheck._engine.worker.threads import plain_arithmetic
from robustcheck._formats.baseline import failure_key
from robustcheck._formats.counterexample import Counterexample
from robustcheck._registry import is_foreign
from robustcheck._settings import PROFILES
from robustcheck._subjects.domain import at_any_scale
from robustcheck._subjects.subject import task_of

# Shares of a claim's budget. A climb seldom needs all of its own.
_SWEPT, _CLIMBED = 0.7, 0.45
_SWEPT_ALONE = 0.3  # of the user's own data, which is one family; the climb gets the difference
_AFRESH = 2**32  # added to the seed, for a second sweep that repeats no case
_WHOLE_DATA_FITS = 6


class _Done(Exception):
    """Ends a search."""


class _TooSlow(Exception):
    """Ends a space of large cases."""


@dataclass
class _Search:
    examiner: Examiner
    confirmer: Confirmer
    tally: Tally
    progress: Callable[[int], None]
    deadline: float
    small_spaces: Iterable[Space]
    stateful: bool  # whether the subject was known to keep state when the search began
    known: KnownFailures = field(default_factory=KnownFailures)
    broken: Finding | None = None  # the first fit of a claim to break the contract
    unbudgeted: int = 0  # fits spent on reducing and confirming
    ratios: dict[str, float] = field(default_factory=dict)  # by family and by attack
    starts: Starts = field(default_factory=Starts)
    climbing_fits: float = 0
    large: bool = False  # whether the space in hand is

    @property
    def spent(self) -> int:
        return self.examiner.fits - self.unbudgeted

    def try_space(self, space: Space, budget: int, seed: int) -> None:
        self.large = space.large
        with contextlib.suppress(_TooSlow):
            self._spend(space, budget, seed)
        self.large = False

    def _spend(self, space: Space, budget: int, seed: int) -> None:
        check = self.examiner.check
        if check._kind != "claim":
            self._sweep(space, self.spent + budget, seed)
            return
        last = self.spent + budget
        alone = check._climbs and [*space.families] == [FAMILY]
        swept = _SWEPT_ALONE if alone else _SWEPT
        self._sweep(space, self.spent + swept * budget, seed)
        if not check._climbs:
            families, attacks = map(self._nearest, (space.families, space.attacks))
            self._sweep(replace(space, families=families, attacks=attacks), last, seed + _AFRESH)
        elif not any(map(is_foreign, (*space.families, *space.attacks))):
            self.climbing_fits += (_SWEPT + _CLIMBED - swept) * budget

    def _sweep(self, space: Space, last: float, seed: int) -> None:
        # Recipes outside the domain cost no fits, so their number needs a limit of its own.
        most = 6 * max(0, math.ceil(last - self.spent))
        for recipe in itertools.islice(sweep(space, seed), most):
            if self.spent >= last:
                break
            each_in_turn(space.build(recipe), functools.partial(self._swept, recipe))

    def _swept(self, recipe: Recipe, case: Case) -> Feedback:
        feedback, names = self.attempt(case), (recipe.family, recipe.attack)
        for name in names:
            self.ratios[name] = max(self.ratios.get(name, 0), feedback.ratio)
        if not any(map(is_foreign, names)):
            self.starts.offer(case, feedback.ratio)
        return feedback

    def _nearest(self, names: Iterable[str]) -> list[str]:
        """Return the half of these families or attacks that came nearest to the bound."""
        ranked = sorted(names, key=lambda name: -self.ratios.get(name, 0))
        return ranked[: max(3, len(ranked) // 2)]

    def attempt(self, case: Case) -> Feedback:
        """Try a case if it counts, and return what an attack may know of it."""
        finding = self._try(case) if self.examiner.admits(case) else None
        return self.examiner.feedback(finding) if finding else Feedback()

    def _try(self, case: Case) -> Finding | None:
        kind = self.examiner.check._kind
        if self.examiner.worker.stateful != self.stateful:
            raise _Done
        if time.monotonic() >= self.deadline:
            raise OutOfTime
        finding = self.known.examine(case, self.examiner)
        self.progress(self.examiner.fits)
        if finding is None:
            return None
        if self.large and finding.kind == "hang":
            rows, dim = case.sample.X.shape
            self.tally.notes.append(
                f"not tried: the largest tables, since a fit to {rows:,} x {dim:,} passed the "
                "timeout; raise that to try them"
            )
            raise _TooSlow
        if finding.status is Status.BROKEN and kind in ("theorem", "measurement"):
            self.tally.add(finding)  # the contract reports it
            if finding.kind in COSTLY:
                raise _Done
        elif finding.status is Status.BROKEN and kind == "claim" and finding.kind not in COSTLY:
            # This fails the claim, but a broken bound would say more. Search on.
            self.broken = self.broken or finding
        elif finding.kind and kind != "measurement":
            return self.pursue(finding)
        else:
            self.tally.add(finding)
        return finding

    def pursue(self, suspect: Finding) -> Finding | None:
        """End the search if `suspect` is confirmed as a new failure, and otherwise count it."""
        self.tally.unconfirmed = True
        start = self.examiner.fits
        finding = self.confirmer.screen(suspect)
        screened = self.examiner.fits
        if finding.kind:
            finding = self.confirmer.settle(finding, self.deadline)
        self.tally.unconfirmed = False
        # Were screening charged in full, a few borderline cases could hide a gross one.
        self.unbudgeted += self.examiner.fits - start - (screened - start) // 4
        if self.known.covers(finding):
            # It reduces to a known failure, so others like it need no reducing.
            self.known.keys.add(failure_key(suspect.case, suspect.kind))
            return None
        if finding.kind:
            smaller = smaller_failure(finding, self.small_spaces, self.confirmer, self.deadline)
            first, finding = smaller or (suspect.case, finding)
            self.tally.fail(finding, (first.sample.rows, first.sample.dim))
            raise _Done
        self.tally.add(finding)
        return finding


def search(
    check: Check,
    context: Context,
    worker: Worker,
    options: Options,
    *,
    progress: Callable[[int], None] = lambda fits: None,
    deadline: float | None = None,
    last_call: float | None = None,
) -> Result:
    """Return the result of `check`, stopping at the first confirmed failure that is not known.

    No new case starts after `deadline`, and no fit at all after `last_call`, which defaults to it.
    Both are values of `time.monotonic()`.
    """
    deadline = math.inf if deadline is None else deadline
    context = _with_data(context, options)
    examiner = Examiner(check, _admitting(context), worker, last_call or deadline)
    confirmer, tally = Confirmer(examiner, options.seed), Tally(examiner, private=options.private)
    small_spaces = _small_spaces(check, context, worker, options)
    state = _Search(examiner, confirmer, tally, progress, deadline, small_spaces, worker.stateful)
    with plain_arithmetic():
        try:
            with contextlib.suppress(_Done):
                state.known.replay(options.known, confirmer)
                each_in_turn(_saved_cases(options, examiner, tally.notes), state.attempt)
                for space, budget in _spaces(check, context, worker, options):
                    state.try_space(space, budget, options.seed)
                setting = _setting(context, worker, options)
                climber = Climber(state.attempt, setting, int(state.climbing_fits))
                climber.climb(state.starts.chosen())
        except OutOfTime:
            tally.out_of_time = True
        if state.broken is not None and tally.counterexample is None:
            with contextlib.suppress(_Done):
                state.pursue(state.broken)
    if worker.stateful != state.stateful:  # what was judged until then may bear traces of that
        return search(
            check,
            context,
            worker,
            options,
            progress=progress,
            deadline=deadline,
            last_call=last_call,
        )
    known = state.known
    tally.notes += known.notes()
    return tally.result(statistical=confirmer.statistical, failing=known.failing, fixed=known.fixed)


def planned_fits(check: Check, context: Context, worker: Worker, options: Options) -> int:
    """Return about how many new fits a check makes if it passes."""
    if check._kind in ("theorem", "measurement"):  # they judge the fits that the contract made
        return 0
    return sum(fits for _, fits in _spaces(check, _with_data(context, options), worker, options))


def _with_data(context: Context, options: Options) -> Context:
    """Give a check the run's data, unless its gate has some of its own."""
    return context if context.data is not None else replace(context, data=options.data)


def _admitting(context: Context) -> Context:
    """Widen the domain to the user's own data, which is ordinary whatever its scale."""
    if context.data is None:
        return context
    domain = at_any_scale(context.subject.domain)
    return replace(context, subject=replace(context.subject, domain=domain))


def _setting(context: Context, worker: Worker, options: Options) -> Setting:
    subject = context.subject
    return Setting(
        task=task_of(subject),
        domain=subject.domain,
        precision=subject.precision,
        weighted="sample_weight" in worker.keywords and not is_estimator(subject.fit),
        seed=options.seed,
        data=context.data,
    )


def _spaces(
    check: Check, context: Context, worker: Worker, options: Options
) -> Iterator[tuple[Space, int]]:
    setting, effort = _setting(context, worker, options), PROFILES[options.profile]
    spaces = list(check._spaces(context, setting))
    if check._forges(setting.task) and spaces:
        spaces += [nonfinite_space(spaces[0])] if setting.domain.nonfinite else []
        spaces += [counted_space(spaces[0])] if COUNTS in worker.keywords else []
    if check._kind == "claim" and spaces:
        fraction = getattr(context.claim, "fraction", None)
        spaces += rounding_spaces(setting, fraction, functools.partial(check._spaces, context))
    for whole in spaces:
        for space in by_origin(whole):
            yield space, _budget(space, effort, setting.domain.min_dim)
    large = context.data is not None and context.data.X.size > SEARCH_CELLS
    if large and check._kind in ("contract", "claim"):
        for space in check._spaces(context, replace(setting, whole=True))[:1]:
            yield space, math.ceil(_WHOLE_DATA_FITS * effort)


def _budget(space: Space, effort: float, fewest_columns: int) -> int:
    """Return the fits for a space. Very wide cases are fewer, but each kind has its turn."""
    usual = math.ceil(space.fits * effort)
    # A case can take three fits or more, and the sweep gets only its share of them.
    turns = max(6 * len(space.attacks), len(space.families))
    return min(usual, max(usual * USUAL_COLUMNS // fewest_columns, turns))


def _small_spaces(
    check: Check, context: Context, worker: Worker, options: Options
) -> Iterator[Space]:
    """Yield the spaces of the smallest cases. Nothing is built unless a large failure asks."""
    subject = replace(context.subject, domain=small_domain(context.subject.domain))
    for space, _ in _spaces(check, replace(context, subject=subject), worker, options):
        yield space


def _saved_cases(options: Options, examiner: Examiner, notes: list[str]) -> Iterator[Case]:
    name, data = examiner.check.id, fingerprint(examiner.context.data)
    for store in options.stores:
        for path in sorted(store.glob(f"{name}-*.json")):
            try:
                example = Counterexample.load(path)
            except InvalidArgument as error:
                notes.append(f"skipped a saved case: {error}")
                continue
            if (example.check, example.subject) != (name, examiner.context.subject.name):
                continue
            if example._case.family != FAMILY or (data and example._data == data):
                yield example._case
            elif store in options.stores[:-1]:  # kept on purpose, and not just by the last run
                yield replace(example._case, family=EARLIER)
