"""`--data`, and the flags that say how to read it."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from robustcheck._arguments import InvalidArgument

if TYPE_CHECKING:
    from robustcheck._measures.sample import Sample

_HOW: dict[str, dict[str, Any]] = {
    "--label": {"metavar": "COLUMN", "help": "The column of --data that holds y."},
    "--columns": {
        "metavar": "A,B,...",
        "help": "The features.  [default: all but names, dates and row numbers]",
    },
    "--missing": {
        "type": click.Choice(["refuse", "drop"], case_sensitive=False),
        "help": "What to do with rows that lack a value.  [default: refuse]",
    },
    "--header/--no-header": {"default": None, "help": "Where the file leaves that open."},
    "--decimal": {"type": click.Choice([".", ","]), "help": "Where the file leaves that open."},
    "--sheet": {"metavar": "NAME", "help": "The worksheet, if several hold numbers."},
}


def data_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the flags to a command."""
    for name, how in reversed(_HOW.items()):
        command = click.option(name, **how)(command)
    return click.option(
        "--data",
        type=click.Path(path_type=Path),
        metavar="FILE",
        help="Your clean sample: a table as text, .xlsx, .parquet or .npy.",
    )(command)


def given_data(flags: dict[str, Any], task: str, private: bool) -> "Sample | None":
    """Return the sample that the flags name, if they name one."""
    keys = (name[2:].partition("/")[0] for name in _HOW)
    how = {key: flags[key] for key in keys if flags[key] is not None}
    if flags["data"] is None:
        if how:
            raise InvalidArgument(
                f"--{next(iter(how))} says how to read --data, which is missing; pass both."
            )
        return None
    from robustcheck._formats.tables.read import read_data

    return read_data(flags["data"], task=task, private=private, **how)
