"""`robustcheck init` and `robustcheck baseline`, which set up the gate of a project."""

import contextlib
import io
import sys
import tempfile
from pathlib import Path
from typing import Any

import click

from robustcheck._arguments import InvalidArgument, count
from robustcheck._cli import shared
from robustcheck._settings import Settings


@click.command()
@click.argument("target", required=False)
@shared.R
@shared.TASK
@shared.CLAIMS
@shared.PARAMS
@click.option(
    "--output",
    type=click.Path(path_type=Path, dir_okay=False),
    default="properties/test_robustness.py",
    show_default=True,
    help="The file to write. It must not exist.",
)
def init(
    target: str | None,
    r: str | None,
    task: str | None,
    claims: tuple[str, ...],
    params: tuple[str, ...],
    output: Path,
) -> None:
    """Write a gate for an estimator, to run with `pytest properties`.

    TARGET is module:name or file.py:name, as for audit.
    """
    from robustcheck._cli.gate_file import gate_file
    from robustcheck._cli.subjects import parse_targets

    exists = InvalidArgument(f"{output} exists, and is left as it is; pass another --output.")
    if output.exists():
        raise exists
    (chosen,) = parse_targets([target] if target else [], None, params, r=r, most=1)
    source = gate_file(chosen, task, claims, output)
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        with output.open("x", encoding="utf-8") as file:
            file.write(source)
    except FileExistsError:
        raise exists from None
    except OSError as error:
        raise InvalidArgument(f"Cannot write {output}: {error.strerror}.") from None
    click.echo(f"Wrote {output}. Check its claims, then run: pytest {output.parent}")


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option("--reason", metavar="TEXT", help="Why the new failures are tolerated.")
def baseline(paths: tuple[str, ...], reason: str | None) -> None:
    """Record the gate's failures as known, so that only new ones turn it red.

    PATH is what you give to pytest, by default properties. Fixed failures are dropped. Their
    counterexamples stay in properties/cases/ as regression tests.
    """
    from robustcheck._arguments import printable
    from robustcheck._engine.options import Options
    from robustcheck._engine.record import record
    from robustcheck._formats.baseline import write_baseline

    jobs, settings = _collect(paths or ("properties",))
    options, path = Options.of(settings), settings.baseline
    try:
        known = record(
            jobs,
            options,
            settings.cases,
            reason and reason.strip(),
            lambda now: write_baseline(path, now),
        )
    except OSError as error:
        raise InvalidArgument(f"Cannot write {error.filename or path}: {error.strerror}.") from None
    for word, these, those in (("added", known, options.known), ("fixed", options.known, known)):
        for entry in (entry for entry in these if entry not in those):
            click.echo(printable(f"{word}  {entry.subject}  {entry.check}: {entry}"))
    if not path.exists():
        click.echo("Nothing fails, so there is nothing to record.")
    else:
        click.echo(
            f"{path} lists {count(len(known), 'known failure')}. Commit it with {settings.cases}."
        )


def _collect(paths: tuple[str, ...]) -> tuple[list[Any], Settings]:
    """Return the checks that pytest would run, found as it would find them, and its settings."""
    import pytest

    from robustcheck.pytest_plugin import jobs_of, settings_of

    seen: dict[str, Any] = {}

    class Collector:
        def pytest_collection_finish(self, session: pytest.Session) -> None:
            seen.update(jobs=jobs_of(session.items), config=session.config, path=list(sys.path))

        def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
            seen["interrupted"] = excinfo.type is KeyboardInterrupt

        def pytest_exception_interact(self, call: pytest.CallInfo[Any]) -> None:
            # pytest 8.0 takes a Ctrl-C during an import for an error of that file, and goes on.
            if call.excinfo and call.excinfo.type is KeyboardInterrupt:
                raise KeyboardInterrupt

    with (
        contextlib.redirect_stdout(io.StringIO()) as output,
        tempfile.TemporaryDirectory() as cache,
    ):
        # pytest would warn that it is too late to rewrite our asserts, and that may be an error.
        flags = ["--collect-only", "-q", "--assert=plain", "-o", f"cache_dir={cache}"]
        status = pytest.main([*flags, "--", *paths], plugins=[Collector()])
    if seen.get("interrupted"):
        raise KeyboardInterrupt
    if status != 0 or not seen.get("jobs"):
        sys.stderr.write(output.getvalue())
        raise InvalidArgument(
            f"pytest collected no rc.gate from {', '.join(paths)}; `robustcheck init` writes one."
        )
    sys.path[:] = seen["path"]  # pytest takes its `pythonpath` away again
    return seen["jobs"], settings_of(seen["config"])
