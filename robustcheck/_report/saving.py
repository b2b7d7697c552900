"""Saves the counterexample of a failure, and says how to replay it."""

import os
import shlex
import subprocess
import sys
import sysconfig
from collections.abc import Collection, Sequence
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
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return {"replay": join(["robustcheck", "replay", from_here(path), *target])}


def from_here(path: Path) -> str:
    """Return `path` as a command that runs in the working directory would name it."""
    return (path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path).as_posix()


def added_folders(but: Collection[Path] = ()) -> list[str]:
    """Return the folders that this process imports from, and that a new one might not."""
    usual = {Path.cwd(), Path(__file__).parents[2], Path(sys.argv[0]).absolute().parent, *but}
    usual.add(Path(sysconfig.get_path("scripts")))  # pytest-xdist hands it to its workers
    return [
        from_here(folder)
        for folder in dict.fromkeys(Path(entry).absolute() for entry in sys.path)
        if folder.is_dir() and folder not in usual
        if not {"site-packages", "dist-packages", "lib-dynload"} & set(folder.parts)
        if not (folder / "os.py").exists()
    ]


def path_words(but: Collection[Path] = ()) -> list[str]:
    """Return the flags that give a new command those folders."""
    return [word for folder in added_folders(but) for word in ("--pythonpath", folder)]
