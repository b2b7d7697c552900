"""Saves the counterexample of a failure, and says how to replay it."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from robustcheck._formats.counterexample import Counterexample, file_name


def save_for_replay(example: Counterexample, store: Path, target: Sequence[str]) -> dict[str, str]:
    """Return the lines to add to a failure. A file that cannot be written costs no verdict."""
    if example._private:
        return {"replay": "the counterexample was not saved, since its data is private"}
    path = store / file_name(example)
    try:
        example.save(path)
    except OSError as error:
        return {"replay": f"the counterexample could not be saved in {store}: {error.strerror}"}
    shown = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    return {"replay": shlex.join(["robustcheck", "replay", str(shown), *target])}
