"""Sends a subject to a process that imports everything anew, and checks that it arrives whole."""

import importlib
import os
import sys
import types
from dataclasses import dataclass
from typing import Any

import numpy as np
import psutil

from robustcheck._engine.worker.reach import reachable, summary


@dataclass(frozen=True)
class Origin:
    """What the user's process holds that an import does not bring."""

    values: dict[str, str]  # digests, by path
    modules: tuple[str, ...]
    environment: dict[str, str]
    numpy_errors: Any
    sklearn_config: dict[str, Any] | None

    @classmethod
    def of(cls, fit: Any, numpy_errors: Any = None) -> "Origin":
        """Describe this process, as far as `fit` can tell."""
        values = reachable(fit).values()
        texts = {each for each in values if type(each) is str}
        for each in values:
            if type(each) is types.FunctionType:
                texts.update(text for text in each.__code__.co_consts if type(text) is str)
        # Another machine gets only the variables that the fit names, and that were set here.
        at_start = psutil.Process().environ()
        named = {name: os.environ[name] for name in texts & os.environ.keys()}
        sklearn = sys.modules.get("sklearn")
        config = sklearn.get_config() if sklearn else None
        return cls(
            summary(fit),
            tuple(each.__name__ for each in values if type(each) is types.ModuleType),
            {name: value for name, value in named.items() if at_start.get(name) != value},
            numpy_errors or np.geterr(),
            config if config != _default_config() else None,
        )

    def adopt(self) -> None:
        """Take over the settings that can travel."""
        os.environ.update(self.environment)
        np.seterr(**self.numpy_errors)
        if self.sklearn_config:
            importlib.import_module("sklearn").set_config(**self.sklearn_config)

    def differences(self, fit: Any) -> list[str]:
        """Return the paths of the values that `fit` finds to be different in this process."""
        for name in self.modules:
            try:
                importlib.import_module(name)
            except ImportError:  # it travelled by value
                continue
        here = summary(fit)
        return [path for path, digest in self.values.items() if here.get(path, digest) != digest]


def _default_config() -> Any:
    """Return scikit-learn's settings as an import leaves them, to spare a process that import."""
    return getattr(sys.modules.get("sklearn._config"), "_global_config", None)


def pack(job: Any, by_value: list[str]) -> bytes:
    """Pickle `job`, with the whole code of what it uses from the modules `by_value`."""
    import cloudpickle

    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [sys.modules[name] for name in by_value if name not in registered]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(job)
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
