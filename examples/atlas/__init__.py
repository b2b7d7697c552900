"""A gate for each of several released libraries. docs/atlas.md is made from their verdicts.

Each module names its subjects after the estimators. A second subject for the same estimator, with
other settings, has a suffix after two underscores.
"""

from dataclasses import replace

import robustcheck as rc

# What we take "robust" to mean where the docs give no figure.
ROBUST = rc.Breakdown(0.1)
# What follows from the definition of a location, a scale, a correlation or a regression.
UNITS = rc.Equivariant("shift", "scale")


def promises(fit, task, *claims, **domain):
    """Return a subject, declared on one line."""
    return rc.Subject(fit, task=task, claims=claims, domain=rc.Domain(**domain), timeout=60)


def subjects(namespace):
    """Return the subjects of a module, by their names in it."""
    return {name: each for name, each in namespace.items() if isinstance(each, rc.Subject)}


def gate(namespace):
    """Name each subject of a module after its variable, and return a pytest test of them all."""
    namespace.update({name: replace(each, name=name) for name, each in subjects(namespace).items()})
    return rc.gate(*subjects(namespace).values())
