"""The results of an audit."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from robustcheck._engine.results import Result, Verdict
from robustcheck._report import text

if TYPE_CHECKING:
    from robustcheck._survey import Survey


@dataclass(frozen=True, kw_only=True)
class Report:
    """Every check on one subject. Printing it gives what the command prints."""

    subject: str
    task: str
    seed: int
    profile: str
    results: tuple[Result, ...]
    seeds: int = 1
    survey: "Survey | None" = None
    interrupted: bool = False

    @property
    def failures(self) -> tuple[Result, ...]:
        """The results that failed, but for known failures. Each has a counterexample."""
        return tuple(
            result for result in self.results if result.verdict is Verdict.FAILED and not result.ok
        )

    @property
    def ok(self) -> bool:
        """Whether nothing failed, and the contract and every claim were really tested."""
        return (
            bool(self.results)
            and not self.interrupted
            and all(result.ok for result in self.results)
        )

    def __str__(self) -> str:
        return text.report(self)

    def _repr_html_(self) -> str | None:
        from robustcheck._report.html import fragment

        return fragment(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))
