"""Replays the known failures of one check, and recognises them when the search meets them again."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from robustcheck._cases.case import Case
from robustcheck._claims.check import Check, Context
from robustcheck._engine.confirm import COSTLY, Confirmer
from robustcheck._engine.findings import Finding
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

    def replay(self, entries: Iterable[Known], confirmer: Confirmer) -> None:
        """Sort the entries into those that still fail in the same way, and the rest."""
        examiner = confirmer.examiner
        for entry in entries:
            if not is_about(entry, examiner.check, examiner.context):
                continue
            example = entry.example
            if examiner.admits(example._case) and confirmer.replay(example).kind == example.kind:
                self.failing.append(entry)
                self.keys.add((entry.input, entry.kind))
            else:
                self.fixed.append(entry)

    def covers(self, finding: Finding) -> bool:
        """Return whether `finding` is a failure of a known kind on a known family of input."""
        return (
            bool(self.keys and finding.kind)
            and failure_key(finding.case, finding.kind) in self.keys
        )

    def rules_out(self, case: Case) -> bool:
        """Return whether such input is known to hang or crash, which is too slow to meet again."""
        families = {family for family, kind in self.keys if kind.startswith(COSTLY)}
        return bool(families) and input_family(case) in families
