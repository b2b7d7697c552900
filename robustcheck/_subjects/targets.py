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


def find_target(value: object) -> str | None:
    """Return a target that loads `value` in a new process, if some module holds it."""
    for title, module in list(sys.modules.items()):
        attributes = getattr(module, "__dict__", {})
        name = next((key for key, item in list(attributes.items()) if item is value), None)
        if name is None or name.startswith(("_", "@")) or title == "__main__":
            continue
        file = Path(attributes.get("__file__") or "")
        if file.is_relative_to(Path.cwd()) and "site-packages" not in file.parts:
            return f"{file.relative_to(Path.cwd()).as_posix()}:{name}"
        return f"{title}:{name}"
    return None
