"""The results of an audit, as the renderers take them."""

from dataclasses import dataclass

from robustcheck._cases.own_data import Reading
from robustcheck._engine.results import Result, Verdict
from robustcheck._survey.results import Survey


@dataclass(frozen=True, kw_only=True)
class Audit:
    """Every check on one subject."""

    subject: str
    task: str
    seed: int
    profile: str
    results: tuple[Result, ...]
    seeds: int = 1
    survey: Survey | None = None
    interrupted: bool = False
    data: Reading | None = None  # what was read of the user's own data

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
