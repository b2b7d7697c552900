"""Reading and writing the files that users keep."""

import json
import os
import uuid
from pathlib import Path
from typing import Any

from robustcheck._arguments import InvalidArgument, show

MAX_BYTES = 2**28


def write_text(path: Path, text: str) -> None:
    """Write `path` whole or not at all, even if other processes write it at the same time."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace")
        os.replace(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)


def read_versioned(path: Path, kind: str, newest: int) -> dict[str, Any]:
    """Return the JSON object in `path`, if it is a file of ours of this kind that we can read."""
    try:
        if (size := path.stat().st_size) > MAX_BYTES:
            raise ValueError(f"it has {size:,} bytes, and the limit is {MAX_BYTES:,}")
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise InvalidArgument(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise InvalidArgument(f"{path} is damaged, or is not a {kind} file: {error}.") from None
    if not isinstance(document, dict) or document.get("format") != f"robustcheck-{kind}":
        raise InvalidArgument(f"{path} is not a {kind} file: its format is not robustcheck-{kind}.")
    version = document.get("version")
    if type(version) is not int or not 1 <= version <= newest:
        raise InvalidArgument(
            f"{path} has format version {show(version)}, and this robustcheck reads up to "
            f"{newest}; upgrade robustcheck."
        )
    return document
