"""Add a task, a claim, an attack or a family of data from your own package.

docs/extending.md has an example. Names read `package.name`, and are registered when your module
is imported, or through an entry point in the group "robustcheck".
"""

from typing import Any

from robustcheck._arguments import InvalidArgument, show, signature_of
from robustcheck._attacks.attack import OUTLIER_ATTACKS, Attack
from robustcheck._cases.families import FAMILIES, Family
from robustcheck._claims.check import Check
from robustcheck._registry import Registry
from robustcheck._subjects.claim import CHECKS, CLAIMS, Claim
from robustcheck._tasks.base import TASKS, Task

__all__ = ["Attack", "Check", "Claim", "Family", "Task", "register"]


def register(*parts: Task | type[Claim] | Check | Attack | Family) -> None:
    """Make each part known by its name, to audits, gates, the command and stored files."""
    registries: dict[type, Registry[Any]] = {
        Task: TASKS,
        Check: CHECKS,
        Attack: OUTLIER_ATTACKS,
        Family: FAMILIES,
    }
    for part in parts:
        if isinstance(part, type) and issubclass(part, Claim):
            if "__dataclass_fields__" not in vars(part):
                raise InvalidArgument(f"Declare {part.__name__} with @dataclass(frozen=True).")
            CLAIMS.add(part)
            continue
        if type(part) not in registries:
            raise InvalidArgument(
                f"register() got {show(part)}; pass a Task, a subclass of Claim, a Check, an "
                "Attack or a Family."
            )
        if isinstance(part, Check) and not (
            isinstance(part.claims, tuple) and part.claims and callable(part.judge)
        ):
            raise InvalidArgument(
                f"The check {show(part.id)} needs a function as its judge and a tuple of the "
                "claims that it tests, as in claims=(MyClaim,)."
            )
        if (
            isinstance(part, Task)
            and part.move
            and "lift" not in signature_of(part.move).parameters
        ):
            raise InvalidArgument(
                f"The move of the task {show(part.name)} has no parameter `lift`; write it as "
                "move(clean, start, end, lift)."
            )
        registries[type(part)].add(part)
