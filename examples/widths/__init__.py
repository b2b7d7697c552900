"""An extension of robustcheck. Importing it registers a task, a claim, an attack and a family."""

from widths import attack, family, task
from widths.claim import WithinRange

__all__ = ["WithinRange", "attack", "family", "task"]
