"""The source of a new gate file."""

import functools
import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from robustcheck._arguments import InvalidArgument
from robustcheck._audit import with_seen_refusals
from robustcheck._cli.subjects import Target
from robustcheck._formats.python_source import Source, Unwritable, is_name
from robustcheck._formats.subject_source import subject_lines
from robustcheck._subjects.subject import Subject, task_of
from robustcheck._subjects.targets import load_target, module_name


def gate_file(target: Target, task: str | None, claims: Sequence[str], output: Path) -> str:
    """Return a test module that gates `target`. Without claims it gets the usual first ones."""
    subject = target.subject(task, claims, None)
    if target.r is None:
        module, name = module_name(target.name.rpartition(":")[0]), target.name.rpartition(":")[2]
        found, expression = load_target(target.name, Path.cwd()), f"{module}.{name}"
        if not all(map(is_name, expression.split("."))):
            raise InvalidArgument(f"No import statement can name {target.name!r}; rename it.")
        source = Source({}, dotted=True, imports=[f"import {module}"])
        path_lines = _path_lines(module, output)
    else:
        found, source, path_lines = target.r, Source({}, dotted=True), []
        expression = _in_r(source, target.r.expression, output)
    if isinstance(found, Subject):
        if claims or target.params:
            raise InvalidArgument(f"{target.name} is a Subject already; put the changes in it.")
        lines = [f"subject = {expression}"]
    elif any(callable(getattr(c, key)) for c in subject.claims for key in c._functions):
        raise InvalidArgument("Leave out the claim that names a function, and add it by hand.")
    else:
        fit = _fit(source, expression, found, target)
        if not subject.claims and task_of(subject).labels == "real":
            # On other designs, even an exact M-estimator fails the usual claim about labels.
            subject = replace(subject, domain=replace(subject.domain, leverage=False))
        lines = subject_lines(
            source, with_seen_refusals(subject), fit, suggested=task_of(subject)._first_claims
        )
    return "\n".join(
        [
            '"""What the estimator promises. Run `pytest` on this folder to hold it to that."""',
            "",
            *path_lines,
            *source.import_lines(),
            "",
            "import robustcheck as rc",
            "",
            *lines,
            "test_robustness = rc.gate(subject)",
            "",
        ]
    )


def _fit(source: Source, expression: str, found: object, target: Target) -> str:
    try:
        arguments = ", ".join(source.keywords(target.values()))
    except Unwritable as error:
        raise InvalidArgument(f"--param cannot be written as Python: {error}.") from None
    if hasattr(found, "get_params") and isinstance(found, type):
        return f"{expression}({arguments})"
    if not arguments:
        return expression
    if hasattr(found, "get_params"):
        return f"{expression}.set_params({arguments})"
    return f"{source.expression(functools.partial)}({expression}, {arguments})"


def _in_r(source: Source, code: str, output: Path) -> str:
    if "source(" not in code:
        return f"rc.R({code!r})"
    source.imports.append("from pathlib import Path")  # so that pytest may start anywhere
    return f"rc.R({code!r}, cwd=Path(__file__).parent / {_relative(Path.cwd(), output)!r})"


def _relative(folder: Path, output: Path) -> str:
    return Path(os.path.relpath(folder.resolve(), output.parent.resolve())).as_posix()


def _path_lines(module: str, output: Path) -> list[str]:
    """Return lines that put the project on the path, which bare `pytest` does not do."""
    top = sys.modules[module.partition(".")[0]]
    file = Path(top.__file__ or next(iter(top.__path__)))
    root = (file.parent.parent if file.name == "__init__.py" else file.parent).resolve()
    if not root.is_relative_to(Path.cwd().resolve()) or "site-packages" in root.parts:
        return []
    return [
        "import sys",
        "from pathlib import Path",
        "",
        "# Not needed if your package is installed.",
        f"sys.path.insert(0, str((Path(__file__).parent / {_relative(root, output)!r}).resolve()))",
        "",
    ]
