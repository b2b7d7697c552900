"""The `robustcheck vectors` command."""

from pathlib import Path

import click

from robustcheck._arguments import InvalidArgument


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--seed", type=int, default=0, show_default=True, help="The seed of the inputs.")
@click.option("--count", type=int, default=54, show_default=True, help="Vectors per function.")
def vectors(file: Path, seed: int, count: int) -> None:
    """Write test vectors for a port to another language.

    FILE gets JSON: seeded inputs with certified values of the robust losses, their optima,
    resilience and the distances.
    """
    from robustcheck._files import write_text
    from robustcheck._formats.vectors import vectors_text

    text = vectors_text(seed=seed, count=count)
    try:
        write_text(file, text)
    except (OSError, ValueError) as error:
        raise InvalidArgument(f"Cannot write {file}: {error}") from None
    click.echo(f"Wrote {count} vectors for each function to {file}.")
