"""Reading and writing the files that users keep."""

import contextlib
import json
import os
import shutil
import stat
import tomllib
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

from robustcheck._arguments import InvalidArgument, show

MAX_JSON_BYTES = 2**28
MAX_TOML_BYTES = 2**22


def write_text(path: Path, text: str) -> None:
    """Write `path` whole or not at all, even if other processes write it at the same time.

    A link is followed, a file keeps its permissions, and a pipe or a device is written to.
    """
    if _is_stream(path):
        with path.open("a", encoding="utf-8", errors="backslashreplace") as stream:
            stream.write(text)
        return
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.parent / f".{uuid.uuid4().hex}.tmp"
    try:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace")
        with contextlib.suppress(OSError):
            shutil.copymode(path, scratch)
        os.replace(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)


def _is_stream(path: Path) -> bool:
    """Return whether `path` is no plain file, or is the one that our output is redirected to."""
    try:
        found = path.stat()
        plain = stat.S_ISREG(found.st_mode)
        return not plain or any(os.path.samestat(found, os.fstat(each)) for each in (1, 2))
    except OSError:
        return False


def _read(path: Path, parse: Callable[[str], Any], language: str, most_bytes: int) -> Any:
    try:
        if (size := path.stat().st_size) > most_bytes:
            raise InvalidArgument(f"{path} has {size:,} bytes, and the limit is {most_bytes:,}.")
        return parse(path.read_text(encoding="utf-8-sig"))
    except InvalidArgument:
        raise
    except OSError as error:
        raise InvalidArgument(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise InvalidArgument(f"{path} is damaged, or is not UTF-8 {language}: {error}.") from None


def read_toml(path: Path) -> dict[str, Any]:
    """Return the table in a TOML file."""
    return _read(path, tomllib.loads, "TOML", MAX_TOML_BYTES)


def read_versioned(path: Path, kind: str, newest: int) -> dict[str, Any]:
    """Return the object in a JSON file of ours."""
    return require_format(_read(path, json.loads, "JSON", MAX_JSON_BYTES), path, kind, newest)


def require_format(document: Any, path: Path, kind: str, newest: int) -> dict[str, Any]:
    """Return `document` if it is of this kind and of a version that we can read."""
    if not isinstance(document, dict) or document.get("format") != f"robustcheck-{kind}":
        raise InvalidArgument(f"{path} is not a {kind} file: its format is not robustcheck-{kind}.")
    version = document.get("version")
    if type(version) is not int or not 1 <= version <= newest:
        raise InvalidArgument(
            f"{path} has format version {show(version)}, and this robustcheck reads up to "
            f"{newest}; upgrade robustcheck."
        )
    return document
