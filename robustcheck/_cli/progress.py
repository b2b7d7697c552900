"""Shows on a terminal which check is running."""

import contextlib
import sys
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def progress_bar() -> Iterator[Callable[[str, int], None]]:
    """Yield a function to call with the running check and its fits. Pipes and logs see nothing."""
    if not sys.stderr.isatty():
        yield lambda check, fits: None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = SpinnerColumn(), TextColumn("{task.description}"), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True) as bar:
        task = bar.add_task("starting the worker")
        yield lambda check, fits: bar.update(task, description=f"{check}: {fits} fits")
