"""The results of an audit."""

from dataclasses import dataclass

from robustcheck._engine.results import Result, Verdict
from robustcheck._report import text


@dataclass(frozen=True, kw_only=True)
class Report:
    """Every check on one subject. Printing it gives what the command prints."""

    subject: str
    task: str
    seed: int
    profile: str
    results: tuple[Result, ...]

    @property
    def failures(self) -> tuple[Result, ...]:
        """The results that failed. Each has a counterexample."""
        return tuple(result for result in self.results if result.verdict is Verdict.FAILED)

    @property
    def ok(self) -> bool:
        """Whether nothing failed, and the contract and every claim were really tested."""
        return bool(self.results) and all(result.ok for result in self.results)

    def __str__(self) -> str:
        return text.report(self)
