"""Options and output that several commands share."""

import json
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

from robustcheck._arguments import InvalidArgument

if TYPE_CHECKING:
    from robustcheck._report.report import Report

PARAMS = click.option(
    "--param",
    "params",
    multiple=True,
    metavar="KEY=VALUE",
    help="An argument for the estimator, such as epsilon=1.5. May be repeated.",
)
COMMAND = click.option(
    "--command", metavar="COMMAND", help="A program to test in place of a TARGET, in any language."
)
R = click.option(
    "--r", metavar="EXPRESSION", help="An R function to test in place of a TARGET, such as mad."
)
CLAIMS = click.option(
    "--claim",
    "claims",
    multiple=True,
    metavar="NAME:KEY=VALUE,...",
    help="A promise to check, such as breakdown:fraction=0.1,where=y. May be repeated.",
)
TASK = click.option(
    "--task",
    metavar="TASK",
    help="The kind of answer, such as mean, regression or scale. Known for library estimators.",
)
DOMAIN = click.option(
    "--domain",
    metavar="KEY=VALUE,...",
    multiple=True,
    callback=lambda context, option, values: ",".join(values) if values else None,
    help="The data on which it is promised, such as min_rows=10,degenerate=false.",
)
TIMEOUT = click.option(
    "--timeout", type=float, metavar="SECONDS", help="After which one fit is a hang.  [default: 10]"
)
PRIVATE = click.option(
    "--private", is_flag=True, default=None, help="Keep data values out of all output."
)


def _import_from(context: click.Context, option: click.Parameter, folders: Sequence[Path]) -> None:
    sys.path[:0] = [str(folder.absolute()) for folder in folders]


PYTHONPATH = click.option(
    "--pythonpath",
    type=click.Path(path_type=Path),
    multiple=True,
    expose_value=False,
    callback=_import_from,
    metavar="DIR",
    help="A folder to import from, such as src. May be repeated.",
)


def _not_a_target(context: click.Context, option: click.Parameter, path: str | None) -> str | None:
    if path is not None and re.search(r"\w\w:[\w.]+$", path):
        raise InvalidArgument(f"{path!r} looks like an estimator; put --json after it.")
    return path


JSON = click.option(
    "--json",
    "json_path",
    callback=_not_a_target,
    is_flag=False,
    flag_value="-",
    metavar="[FILE]",
    help="Write the report as JSON to FILE, or with no FILE print it in place of the text.",
)
INTERRUPTED = 130


def finish(
    reports: Sequence["Report"], json_path: str | None, files: Mapping[Path, str]
) -> NoReturn:
    """Write the JSON and other files, and exit. A file that cannot be written hides no verdict."""
    from robustcheck._files import write_text
    from robustcheck._report import as_json

    files = dict(files)
    if json_path is not None:
        documents = [as_json.report(report) for report in reports]
        document = json.dumps(documents[0] if len(reports) == 1 else documents, allow_nan=False)
        if json_path == "-":
            click.echo(document)
        else:
            files[Path(json_path)] = document + "\n"
    status = 0 if all(report.ok for report in reports) else 1
    for path, content in files.items():
        try:
            write_text(path, content)
        except OSError as error:
            click.echo(f"Error: Cannot write {path}: {error.strerror}.", err=True)
            status = status or 2
    sys.exit(INTERRUPTED if any(report.interrupted for report in reports) else status)
