"""Replays the known failures of one check, and recognises them when the search meets them again."""

import contextlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from robustcheck._arguments import count
from robustcheck._cases.case import Case
from robustcheck._claims.check import Check, Context
from robustcheck._engine.confirm import COSTLY, Confirmer
from robustcheck._engine.findings import Examiner, Finding
from robustcheck._engine.worker.runner import Late
from robustcheck._formats.baseline import Known, failure_key, input_family
from robustcheck._formats.declarations import describe
from robustcheck._subjects.names import full_name


def is_about(entry: Known, check: Check, context: Context) -> bool:
    """Return whether a baseline's entry belongs to this check of this subject."""
    subject, claim = context.subject, context.claim
    if entry.check != check.id or not entry.subject.startswith(str(subject.name)):
        return False
    # The second of each pair is how the first release wrote it.
    claims = [""] if claim is None else [describe(claim), describe(claim, by_name=True)]
    return entry.claim in claims and entry.subject in (full_name(subject), subject.name)


@dataclass
class KnownFailures:
    """The baseline's entries for one check."""

    failing: list[Known] = field(default_factory=list)
    fixed: list[Known] = field(default_factory=list)
    keys: set[tuple[str, str]] = field(default_factory=set)
    left_out: int = 0
    _streaks: Counter[tuple[str, int]] = field(default_factory=Counter)  # since the last answer

    def replay(self, entries: Iterable[Known], confirmer: Confirmer) -> None:
        """Sort the entries into those that still fail in the same way, and the rest."""
        examiner = confirmer.examiner
        for entry in entries:
            if not is_about(entry, examiner.check, examiner.context):
                continue
            example = entry.example
            if examiner.admits(example._case) and confirmer.replay(example).kind == example.kind:
                self.failing.append(entry)
                # An older release may have put the case in another family than we do.
                self.keys |= {(entry.input, entry.kind), (input_family(example._case), entry.kind)}
            elif examiner.context.data is not None or not example._data:  # or it cannot tell
                self.fixed.append(entry)

    def covers(self, finding: Finding) -> bool:
        """Return whether `finding` is a failure of a known kind on a known family of input."""
        return (
            bool(self.keys and finding.kind)
            and failure_key(finding.case, finding.kind) in self.keys
        )

    def examine(self, case: Case, examiner: Examiner) -> Finding | None:
        """Return what `case` shows, or None if it is a known failure or is left out for one.

        Input that is known to hang or crash is still tried, since it may fail in other ways too.
        But a hang is not waited out, and a width that fails time after time is tried ever less.
        """
        costly = {(family, kind) for family, kind in self.keys if kind.startswith(COSTLY)}
        kinds = [kind for family, kind in costly if family == input_family(case)]
        if not kinds:
            finding = examiner.examine(case)
            return None if self.covers(finding) else finding
        place = input_family(case), case.sample.dim
        self._streaks[place] += 1
        streak, hangs = self._streaks[place], any(kind.startswith("hang") for kind in kinds)
        if streak.bit_count() == 1:  # a power of two
            hurry = examiner.worker.in_a_hurry() if hangs else contextlib.nullcontext()
            with contextlib.suppress(Late), hurry:
                finding = examiner.examine(case)
                if not self.covers(finding):
                    del self._streaks[place]
                    return finding
        self.left_out += 1
        return None

    def notes(self) -> list[str]:
        """Return what the report must say of the cases that a known failure kept from a verdict."""
        cases = count(self.left_out, "case")
        return [f"not judged: {cases} like its known hang or crash"] if self.left_out else []
