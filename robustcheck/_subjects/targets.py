"""Finds the object that `module:name` or `path/to/file.py:name` refers to."""

import contextlib
import functools
import importlib
import sys
from pathlib import Path
from typing import Any

from robustcheck._arguments import InvalidArgument


def load_target(target: str, *roots: Path) -> Any:
    """Import `target`, with the directories `roots` on the path, as `python -m` would have it."""
    location, _, name = target.rpartition(":")
    if not location or not name:
        raise InvalidArgument(
            f"The target {target!r} must be module:name or file.py:name, "
            "such as sklearn.linear_model:HuberRegressor."
        )
    for root in roots:
        _search(root)
    module = module_name(location)
    try:
        # Standard output may be carrying a JSON report.
        with contextlib.redirect_stdout(sys.stderr):
            loaded = importlib.import_module(module)
            if location.endswith(".py") and not Path(loaded.__file__ or "").samefile(location):
                raise ImportError(f"the name {module!r} is taken by {loaded.__file__}")
            return functools.reduce(getattr, name.split("."), loaded)
    except (Exception, SystemExit) as error:
        raise InvalidArgument(
            f"The target {target!r} does not load: {type(error).__name__}: {error}"
        ) from None


def _search(directory: Path) -> None:
    if str(directory) not in sys.path:
        sys.path.insert(0, str(directory))


def module_name(location: str) -> str:
    """Return the name to import for a module or a file. A file's folder is put on the path."""
    if not location.endswith(".py"):
        return location
    path = Path(location)
    if not path.is_file():
        raise InvalidArgument(f"The target file {str(path)!r} does not exist.")
    path = path.resolve()
    top = next(folder for folder in path.parents if not (folder / "__init__.py").exists())
    _search(top)
    return ".".join(path.relative_to(top).with_suffix("").parts)


def load_conftests(target: str) -> None:
    """Run the conftest.py files that pytest would, if `target` is in a test file."""
    file = Path(target.rpartition(":")[0]).absolute()
    if not (file.match("test_*.py") or file.match("*_test.py")):
        return
    for folder in reversed(file.parents):
        if folder.is_relative_to(Path.cwd()) and (folder / "conftest.py").is_file():
            module = module_name(str(folder / "conftest.py"))
            if getattr(sys.modules.get(module), "__file__", None) != str(folder / "conftest.py"):
                sys.modules.pop(module, None)  # outside packages they all have the same name
            # One that works only inside pytest must not cost the replay.
            with contextlib.suppress(InvalidArgument):
                load_target(f"{folder / 'conftest.py'}:__name__")
