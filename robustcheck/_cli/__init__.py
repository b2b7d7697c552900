"""The `robustcheck` command. Exit status: 0 for ok, 1 for not ok, and 2 for wrong usage."""

import json
import sys
from pathlib import Path
from typing import Any

import click

from robustcheck._arguments import InvalidArgument
from robustcheck._version import __version__

# The numeric libraries are imported inside the commands, so that --help answers at once.


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InvalidArgument as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(2)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="robustcheck")
def main() -> None:
    """Test whether a robust estimator really is."""


_PARAMS = click.option(
    "--param",
    "params",
    multiple=True,
    metavar="KEY=VALUE",
    help="An argument for the estimator, such as epsilon=1.5. May be repeated.",
)
_JSON = click.option(
    "--json",
    "json_path",
    is_flag=False,
    flag_value="-",
    metavar="[FILE]",
    help="Write the report as JSON to FILE, or with no FILE print it in place of the text.",
)


@main.command()
@click.argument("target")
@click.option(
    "--task",
    metavar="TASK",
    help="mean, regression, classification or covariance. Known for scikit-learn estimators.",
)
@click.option(
    "--claim",
    "claims",
    multiple=True,
    metavar="NAME:KEY=VALUE,...",
    help="A promise to check, such as breakdown:fraction=0.1,where=y. May be repeated.",
)
@_PARAMS
@click.option("--seed", type=int, default=0, show_default=True, help="The seed of the search.")
@click.option("--profile", default="ci", show_default=True, help="quick, ci or thorough.")
@_JSON
def audit(
    target: str,
    task: str | None,
    claims: tuple[str, ...],
    params: tuple[str, ...],
    seed: int,
    profile: str,
    json_path: str | None,
) -> None:
    """Check an estimator's promises.

    TARGET is module:name or file.py:name. It names a function, a scikit-learn estimator or an
    rc.Subject. Counterexamples are saved in .robustcheck/, and tried first in later runs.
    """
    from robustcheck._audit import run
    from robustcheck._cli.progress import progress_bar
    from robustcheck._cli.subjects import subject_from, target_words
    from robustcheck._engine.search import Options
    from robustcheck._report.saving import save_for_replay

    store = Path(".robustcheck")
    options = Options(seed=seed, profile=profile, store=store)
    subject = subject_from(target, task, claims, params)
    with progress_bar() as progress:
        report = run(subject, options, progress)
    extras = {
        index: save_for_replay(result.counterexample, store, target_words(target, params))
        for index, result in enumerate(report.results)
        if result.counterexample is not None
    }
    _finish(report, extras, json_path)


@main.command()
@click.argument("file")
@click.argument("target")
@_PARAMS
@_JSON
def replay(file: str, target: str, params: tuple[str, ...], json_path: str | None) -> None:
    """Run an estimator on a saved counterexample.

    The claim and the task come from FILE. TARGET is as for audit.
    """
    from robustcheck._cases.counterexample import Counterexample
    from robustcheck._cli.subjects import subject_for_replay
    from robustcheck._engine.replay import replay as run
    from robustcheck._report.report import Report

    example = Counterexample.load(file)
    subject = subject_for_replay(target, params, example)
    report = Report(
        subject=str(subject.name),
        task=subject.task,
        seed=example._case.seed,
        profile="replay",
        results=(run(example, subject),),
    )
    _finish(report, {}, json_path)


def _finish(report: Any, extras: dict[int, dict[str, str]], json_path: str | None) -> None:
    from robustcheck._files import write_text
    from robustcheck._report import as_json, text

    if json_path != "-":
        click.echo(text.report(report, extras))
    if json_path is not None:
        document = json.dumps(as_json.report(report), allow_nan=False)
        if json_path == "-":
            click.echo(document)
        else:
            try:
                write_text(Path(json_path), document + "\n")
            except (OSError, ValueError) as error:
                raise InvalidArgument(f"Cannot write --json {json_path}: {error}") from None
    sys.exit(0 if report.ok else 1)
