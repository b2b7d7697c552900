"""How the zoo declares its estimators, and the arithmetic that they share."""

import math
from dataclasses import dataclass, replace

import numpy as np

import robustcheck as rc

DUAL = {1: math.inf, 2: 2, math.inf: 1}
NORMS = (1, 2, math.inf)
EXTREME = rc.Domain(extreme=True)


@dataclass(frozen=True)
class Fault:
    """A subject with the claim that its author believed, and why that claim is false."""

    subject: rc.Subject
    why: str


def declarers(task):
    """Return the functions that declare a correct and a faulty estimator for `task`."""

    def correct(name, fit, *claims, **options):
        return rc.Subject(fit, task=task, claims=claims, name=name, **options)

    def faulty(name, why, fit, *claims, domain=EXTREME, **options):
        domain = replace(domain, extreme=True)
        return Fault(correct(name, fit, *claims, domain=domain, **options), why)

    return correct, faulty


def lengths(X):
    """Return the l2 norms along the last axis, without overflow."""
    return np.hypot.reduce(X, axis=-1, initial=0)


def standardised(X):
    """Return Z, centre and unit, where X = centre + unit * Z and Z lies in [-1, 1]."""
    centre = np.median(X, axis=0)
    unit = np.abs(X - centre).max() or 1.0
    return (X - centre) / unit, centre, unit


def mad(X):
    """Return the median absolute deviation of each column, scaled for the normal law."""
    return 1.4826 * np.median(np.abs(X - np.median(X, axis=0)), axis=0)
