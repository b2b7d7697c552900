"""`robustcheck replay` and `robustcheck script`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from robustcheck._cli import shared
from robustcheck._settings import find_settings

if TYPE_CHECKING:
    from robustcheck._formats.counterexample import Counterexample
    from robustcheck._subjects.subject import Subject

_CLAIMS = click.option(
    "--claim", "claims", multiple=True, help="The claim, to name a function that FILE cannot hold."
)


def _on_a_counterexample(function: Callable[..., None]) -> Callable[..., None]:
    """Give both commands the same words, so that a replay line also makes a script."""
    places = click.argument("file"), click.argument("target", required=False)
    fits = shared.COMMAND, shared.R, shared.PARAMS
    flags = _CLAIMS, shared.DOMAIN, shared.TIMEOUT, shared.PYTHONPATH
    for add in reversed((*places, *fits, *flags)):
        function = add(function)
    return function


def _load(
    file: str,
    target: str | None,
    command: str | None,
    r: str | None,
    params: tuple[str, ...],
    **declared: Any,
) -> tuple["Counterexample", "Subject"]:
    from robustcheck._cli.subjects import parse_targets
    from robustcheck._formats.counterexample import Counterexample

    (chosen,) = parse_targets([target] if target else [], command, params, r=r, most=1)
    chosen.load()  # which may register what the file names
    example = Counterexample.load(file)
    return example, chosen.subject_for_replay(example, **declared)


@click.command()
@_on_a_counterexample
@shared.PRIVATE
@shared.JSON
def replay(json_path: str | None, private: bool | None, **words: Any) -> None:
    """Run an estimator on a saved counterexample.

    The claim and the task come from FILE. TARGET is as for audit. The status is 0 if the case
    now passes, and 1 if it fails or lies outside the estimator's domain.
    """
    from robustcheck._engine.replay import replay as run
    from robustcheck._report import text
    from robustcheck._report.report import Report

    example, subject = _load(**words)
    example = replace(example, _private=private or find_settings(Path.cwd()).private)
    report = Report(
        subject=str(subject.name),
        task=subject.task,
        seed=example._case.seed,
        profile="replay",
        results=(run(example, subject),),
    )
    if json_path != "-":
        click.echo(text.replay(report))
    shared.finish([report], json_path, {})


@click.command()
@_on_a_counterexample
def script(**words: Any) -> None:
    """Print a counterexample as a script that needs only numpy, or R, and the estimator."""
    from robustcheck._report.script.writer import script_for

    # Python reads source as UTF-8, whatever the terminal's encoding.
    click.echo(script_for(*_load(**words)).encode(errors="backslashreplace"), nl=False)
