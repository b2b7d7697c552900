"""The `[tool.robustcheck]` table of pyproject.toml. Imports no numeric library."""

import secrets
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from robustcheck._arguments import InvalidArgument, flag, integer, number, one_of, show
from robustcheck._files import read_toml

# Each space of cases states its budget of fits under "ci". These multiply it.
PROFILES = {"quick": 0.25, "ci": 1, "thorough": 8}
_PATHS = ("store", "cases", "baseline")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What the command and the pytest plugin share. Flags override it."""

    seed: int = 0
    profile: str = "ci"
    time_limit: float | None = None
    private: bool = False
    store: Path = Path(".robustcheck")  # counterexamples as they are found
    cases: Path = Path("properties/cases")  # counterexamples under version control
    baseline: Path = Path("properties/baseline.toml")
    source: Path | None = None  # the file that was read

    def __post_init__(self) -> None:
        integer("seed", self.seed)
        one_of("profile", self.profile, PROFILES)
        flag("private", self.private)
        if self.time_limit is not None:
            number("time-limit", self.time_limit, above=0, hint="it is in seconds")

    def overridden(self, *, nightly: bool = False, **flags: Any) -> "Settings":
        """Return the settings with the flags that were given. `nightly` draws a default seed."""
        given = {key: value for key, value in flags.items() if value is not None}
        if nightly:
            given.setdefault("seed", secrets.randbelow(10**9))
        return replace(self, **given)


def find_settings(start: Path) -> Settings:
    """Read the nearest pyproject.toml from `start` upward. Paths are relative to that file."""
    candidates = (folder / "pyproject.toml" for folder in (start, *start.parents))
    path = next(filter(Path.is_file, candidates), None)
    tools = {} if path is None else read_toml(path).get("tool", {})
    table = tools.get("robustcheck") if isinstance(tools, dict) else None
    root = start if path is None else path.parent
    try:
        settings = Settings(source=None if table is None else path, **_values(table or {}))
    except InvalidArgument as error:
        raise InvalidArgument(f"In [tool.robustcheck] of {path}: {error}") from None
    paths: dict[str, Any] = {key: root / getattr(settings, key) for key in _PATHS}
    return replace(settings, **paths)


def _values(table: Any) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise InvalidArgument(f"it is {show(table)}, and must be a table.")
    known = [field.name.replace("_", "-") for field in fields(Settings) if field.name != "source"]
    for key, value in table.items():
        one_of("key", key.replace("_", "-"), known)
        if key in _PATHS and not isinstance(value, str):
            raise InvalidArgument(f"{key}={show(value)} must be a path in quotes.")
    values = {key.replace("-", "_"): value for key, value in table.items()}
    if isinstance(profile := values.get("profile"), str):
        values["profile"] = profile.lower()
    return values
