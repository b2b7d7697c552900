"""The `robustcheck` command. Its status is 0 for ok, 1 for not ok, and 2 for wrong usage.

The commands import the numeric libraries inside their bodies, so that --help answers at once.
"""

import io
import sys
from typing import Any

import click

from robustcheck._arguments import InvalidArgument
from robustcheck._cli import audit, project, replay, shared, vectors
from robustcheck._interrupts import terminating_gently
from robustcheck._registry import load_entry_points
from robustcheck._version import __version__


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            # A name that the terminal cannot show must not cost the report.
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            with terminating_gently():
                return super().invoke(ctx)
        except InvalidArgument as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(2)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(shared.INTERRUPTED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="robustcheck")
def main() -> None:
    """Test whether a robust estimator really is."""


@main.command()
@click.option("--markdown", is_flag=True, help="Print the page docs/statements.md.")
def checks(markdown: bool) -> None:
    """List the checks, and the statement that each one tests."""
    from robustcheck._report import statements

    load_entry_points()
    click.echo(statements.as_markdown() if markdown else statements.as_text(), nl=False)


for _command in (
    audit.audit,
    replay.replay,
    replay.script,
    project.init,
    project.baseline,
    vectors.vectors,
):
    main.add_command(_command)
