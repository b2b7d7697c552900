"""Tasks, claims, checks, attacks and families, by name. Imports no numeric library.

Ours are found by looking through a package, so a new one is a module and nothing else. Those of
other packages have a dot in their names, and come through `robustcheck.extend.register`.
"""

import functools
import importlib
import pkgutil
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from robustcheck._arguments import InvalidArgument, one_of, show

T = TypeVar("T")
REGISTRIES: dict[str, "Registry[Any]"] = {}


class Unregistered(InvalidArgument):
    """A name belongs to a package that has not been imported."""


class Registry(Mapping[str, T]):
    """Whatever the modules of `home` list as `listed`, and then what others have added."""

    def __init__(self, kind: str, home: str, listed: str, *, key: str = "name") -> None:
        self.kind, self._home, self._listed, self._key = kind, home, listed, key
        self.added: dict[str, T] = {}
        REGISTRIES[kind] = self

    @functools.cached_property
    def ours(self) -> dict[str, T]:
        home = importlib.import_module(f"robustcheck.{self._home}")
        inside = pkgutil.iter_modules(getattr(home, "__path__", []), f"{home.__name__}.")
        modules = [home, *(importlib.import_module(each.name) for each in inside)]
        lists = (getattr(module, self._listed, ()) for module in modules)
        # A module may also have imported a registry of that name.
        found = (each for listed in lists if isinstance(listed, tuple) for each in listed)
        return {getattr(each, self._key): each for each in found}

    def __getitem__(self, name: str) -> T:
        return self.ours[name] if name in self.ours else self.added[name]

    def __iter__(self) -> Iterator[str]:
        # Sorted, so that no case depends on the order of imports.
        return iter([*self.ours, *sorted(self.added)])

    def __len__(self) -> int:
        return len(self.ours) + len(self.added)

    def named(self, name: object, argument: str = "") -> T:
        """Return the one of that name, or raise. This never imports what the name points to."""
        if isinstance(name, str) and is_foreign(name) and name not in self:
            raise Unregistered(
                f"The {self.kind} {show(name)} is not registered; install or import the package "
                "that defines it, which must pass it to robustcheck.extend.register."
            )
        return self[one_of(argument or self.kind, name, self)]

    def add(self, value: T) -> None:
        """Add another package's. Adding the same object again does nothing."""
        name = getattr(value, self._key, None)
        parts = name.split(".") if isinstance(name, str) else []
        if len(parts) < 2 or not all(part.replace("-", "_").isidentifier() for part in parts):
            raise InvalidArgument(
                f"The {self.kind}'s {self._key}={show(name)} must read package.name, in letters, "
                "digits, hyphens and underscores, such as 'mylib.scale'."
            )
        if self.added.setdefault(str(name), value) is not value:
            raise InvalidArgument(
                f"A {self.kind} named {name!r} is registered already; register each once, and "
                "give another one another name."
            )


def is_foreign(name: str) -> bool:
    """Return whether a name is another package's."""
    return "." in name


@functools.cache
def load_entry_points() -> None:
    """Import the installed extensions. This is for subjects and commands, and never for files."""
    from importlib.metadata import entry_points

    for entry in entry_points(group="robustcheck"):
        try:
            entry.load()
        except Exception as error:
            raise InvalidArgument(
                f"The extension {entry.value} does not load: {type(error).__name__}: {error}. "
                "Repair or uninstall its package."
            ) from error


def additions() -> dict[str, dict[str, Any]]:
    """Return what other packages have registered, for `adopt` in another process."""
    return {kind: registry.added for kind, registry in REGISTRIES.items()}


def adopt(added: Mapping[str, dict[str, Any]]) -> None:
    """Hold just these additions. A process may be reused for another run."""
    for kind, values in added.items():
        REGISTRIES[kind].added = values
