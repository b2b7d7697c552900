"""How to run the checks."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from robustcheck._arguments import flag, integer, one_of
from robustcheck._formats.baseline import Known, read_baseline
from robustcheck._measures.sample import Sample
from robustcheck._settings import PROFILES, Settings


@dataclass(frozen=True, kw_only=True)
class Options:
    """Everything but the subject that a check's result depends on."""

    seed: int = 0
    profile: str = "ci"
    stores: tuple[Path, ...] = ()  # their counterexamples are tried first; runs save to the last
    known: tuple[Known, ...] = ()
    data: Sample | None = None  # the user's own clean sample
    private: bool = False  # whether to keep the values of the data out of every report

    def __post_init__(self) -> None:
        object.__setattr__(self, "seed", integer("seed", self.seed))
        one_of("profile", self.profile, PROFILES)
        flag("private", self.private)

    @classmethod
    def of(cls, settings: Settings, **others: Any) -> Self:
        """Return the options of a project."""
        return cls(
            seed=settings.seed,
            profile=settings.profile,
            stores=(settings.cases, settings.store),
            known=read_baseline(settings.baseline),
            private=settings.private,
            **others,
        )
