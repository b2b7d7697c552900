"""A gate for each of several released libraries. docs/atlas.md is made from their verdicts.

Each module names its subjects after the estimators. A second subject for the same estimator, with
other settings, has a suffix after two underscores.
"""

from dataclasses import replace

import robustcheck as rc

# What we take "robust" to mean where the docs give no figure.
ROBUST = rc.Breakdown(0.1)
# An S-estimator's breakdown point of 50% is asymptotic. With p parameters, its scale is unbounded
# from (rows - p)/2 outliers, which can be 8 of 20 rows here.
S_ESTIMATOR = rc.Breakdown(0.35)
# What follows from the definition of a location, a scale, a correlation or a regression.
UNITS = rc.Equivariant("shift", "scale")


def promises(fit, task, *claims, timeout=60, success=None, **domain):
    """Return a subject, declared on one line."""
    settings = {"domain": rc.Domain(**domain), "timeout": timeout, "success": success}
    return rc.Subject(fit, task=task, claims=claims, **settings)


def subjects(namespace):
    """Return the subjects of a module, by their names in it."""
    return {name: each for name, each in namespace.items() if isinstance(each, rc.Subject)}


def gate(namespace):
    """Name each subject of a module after its variable, and return a pytest test of them all."""
    namespace.update({name: replace(each, name=name) for name, each in subjects(namespace).items()})
    return rc.gate(*subjects(namespace).values())
