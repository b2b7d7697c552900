"""The source of a new gate file."""

import keyword
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from robustcheck._arguments import InvalidArgument
from robustcheck._cli.subjects import Target
from robustcheck._formats.declarations import describe
from robustcheck._subjects.subject import Subject
from robustcheck._subjects.targets import load_target, module_name

_SUGGESTIONS = {
    "mean": 'rc.Breakdown(0.1), rc.Equivariant("shift", "scale")',
    "regression": 'rc.Breakdown(0.1, where="y"), rc.Equivariant("shift", "scale")',
    "classification": 'rc.Invariant("order", "refit")',
    "covariance": 'rc.Breakdown(0.1), rc.Equivariant("affine")',
}


def gate_file(target: Target, task: str | None, claims: Sequence[str], output: Path) -> str:
    """Return a test module that gates `target`. Without claims it gets the usual first ones."""
    subject = target.subject(task, claims, None)
    found = load_target(target.name, Path.cwd())
    module, name = module_name(target.name.rpartition(":")[0]), target.name.rpartition(":")[2]
    if not all(
        w.isidentifier() and not keyword.iskeyword(w) for w in f"{module}.{name}".split(".")
    ):
        raise InvalidArgument(f"No import statement can name {target.name!r}; rename it.")
    imports, lines = [f"import {module}"], []
    if isinstance(found, Subject):
        if claims or target.params:
            raise InvalidArgument(f"{target.name} is a Subject already; put the changes in it.")
        lines.append(f"subject = {module}.{name}")
    else:
        written = ", ".join(f"rc.{describe(claim)}" for claim in subject.claims)
        if "<function" in written:
            raise InvalidArgument("Leave out the claim that names a function, and add it by hand.")
        fit = _fit(f"{module}.{name}", found, target)
        imports += ["import functools"] * fit.startswith("functools.")
        imports += ["from math import inf"] * ("inf" in fit + written)
        imports += ["from fractions import Fraction"] * ("Fraction(" in fit)
        lines += [
            "subject = rc.Subject(",
            f"    {fit},",
            f"    name={target.name!r},",
            f"    task={subject.task!r},",
            *(
                []
                if written
                else ["    # A usual start. `robustcheck audit` with no claims suggests others."]
            ),
            f"    claims=[{written or _SUGGESTIONS[subject.task]}],",
            ")",
        ]
    head = [
        '"""What the estimator promises. Run `pytest` on this folder to hold it to that."""',
        "",
    ]
    body = [
        *sorted(imports, key=lambda line: line.startswith("from")),
        "",
        "import robustcheck as rc",
    ]
    return "\n".join(
        [
            *head,
            *_path_lines(module, output),
            *body,
            "",
            *lines,
            "test_robustness = rc.gate(subject)",
            "",
        ]
    )


def _fit(expression: str, found: object, target: Target) -> str:
    values = target.values()
    if not all(key.isidentifier() and not keyword.iskeyword(key) for key in values):
        raise InvalidArgument(f"--param has a key that is no Python name: {list(values)}.")
    arguments = ", ".join(f"{key}={value!r}" for key, value in values.items())
    if hasattr(found, "get_params"):
        if isinstance(found, type):
            return f"{expression}({arguments})"
        return f"{expression}.set_params({arguments})" if values else expression
    return f"functools.partial({expression}, {arguments})" if values else expression


def _path_lines(module: str, output: Path) -> list[str]:
    """Return lines that put the project on the path, which bare `pytest` does not do."""
    top = sys.modules[module.partition(".")[0]]
    file = Path(top.__file__ or next(iter(top.__path__)))
    root = (file.parent.parent if file.name == "__init__.py" else file.parent).resolve()
    if not root.is_relative_to(Path.cwd().resolve()) or "site-packages" in root.parts:
        return []
    relative = Path(os.path.relpath(root, output.parent.resolve())).as_posix()
    return [
        "import sys",
        "from pathlib import Path",
        "",
        "# Not needed if your package is installed.",
        f"sys.path.insert(0, str((Path(__file__).parent / {relative!r}).resolve()))",
        "",
    ]
