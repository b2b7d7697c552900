"""`robustcheck replay` and `robustcheck script`."""

import click

from robustcheck._cli import shared

_CLAIMS = click.option(
    "--claim", "claims", multiple=True, help="The claim, to name a function that FILE cannot hold."
)


@click.command()
@click.argument("file")
@click.argument("target", required=False)
@shared.COMMAND
@shared.PARAMS
@_CLAIMS
@shared.JSON
def replay(
    file: str,
    target: str | None,
    command: str | None,
    params: tuple[str, ...],
    claims: tuple[str, ...],
    json_path: str | None,
) -> None:
    """Run an estimator on a saved counterexample.

    The claim and the task come from FILE. TARGET is as for audit. The status is 0 if the case
    now passes, and 1 if it fails or lies outside the estimator's domain.
    """
    from robustcheck._cli.subjects import parse_targets
    from robustcheck._engine.replay import replay as run
    from robustcheck._formats.counterexample import Counterexample
    from robustcheck._report import text
    from robustcheck._report.report import Report

    (chosen,) = parse_targets([target] if target else [], command, params, most=1)
    chosen.load()  # which may register what the file names
    example = Counterexample.load(file)
    subject = chosen.subject_for_replay(example, claims)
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
@click.argument("file")
@click.argument("target")
@shared.PARAMS
@_CLAIMS
def script(file: str, target: str, params: tuple[str, ...], claims: tuple[str, ...]) -> None:
    """Print a counterexample as a script that needs only numpy and the estimator."""
    from robustcheck._cli.subjects import parse_targets
    from robustcheck._formats.counterexample import Counterexample

    (chosen,) = parse_targets([target], None, params)
    chosen.load()
    click.echo(chosen.script(Counterexample.load(file), claims), nl=False)
