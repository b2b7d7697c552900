"""The gate that one would write in an afternoon: `python -m benchmarks.obvious_gate NAME`.

Hypothesis draws 100 float arrays in +-100, of up to 30 x 5. For a robust mean or regression, the
radii lie in [0, 1], each row moves at random, and Claim 3 must hold within 1e-6 of cvxpy's optimal
value. For a mean with replaced rows, the error must be within twice the covariance bound on the
resilience at 2e. It has nothing to say about other claims.

It keeps to the sizes in the subject's domain, and takes any ValueError for a refusal.
"""

import argparse
import contextlib
import math
import warnings
from dataclasses import dataclass

import cvxpy as cp
import hypothesis
import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import robustcheck as rc
from benchmarks.zoo import CORRECT, FAULTY
from benchmarks.zoo.common import DUAL
from robustcheck._adapters.answers import Reading
from robustcheck._adapters.calling import call
from robustcheck._subjects.subject import subject_keywords
from robustcheck._tasks.base import TASKS
from tests.second_opinion import mean_optimum, regression_optimum

EXAMPLES = 100
TOLERANCE = 1e-6
VALUES = st.floats(-100, 100)
OUTLIER_CLAIMS = (rc.Breakdown, rc.Resilient, rc.DimensionFree, rc.KappaRobust)


@dataclass
class Run:
    """The number of fits that the gate judged, and whether any of them failed."""

    fits: int = 0
    failed: bool = False


def claim_of(subject):
    """Return the first of the subject's claims that this gate can test, or None."""
    kinds = {"mean": (rc.RobustERM, *OUTLIER_CLAIMS), "regression": (rc.RobustERM,)}
    return next((c for c in subject.claims if isinstance(c, kinds.get(subject.task, ()))), None)


def run(subject, *, seed=0):
    """Try every example, so that the work does not depend on when one fails."""
    claim, outcome = claim_of(subject), Run()
    holds = claim_3_holds if isinstance(claim, rc.RobustERM) else error_is_bounded

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=EXAMPLES,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
        database=None,
        deadline=None,
    )
    @hypothesis.given(st.data())
    def example(data):
        domain = subject.domain
        rows = data.draw(st.integers(domain.min_rows, min(domain.max_rows or 30, 30)))
        dim = data.draw(st.integers(1, min(domain.max_dim or 5, 5)))
        shape = (rows, dim + (subject.task == "regression"))
        table = data.draw(arrays(float, shape, elements=VALUES))
        with contextlib.suppress(ValueError, cp.SolverError):
            outcome.failed |= not holds(subject, claim, table, data.draw)
            outcome.fits += 1

    with warnings.catch_warnings(action="ignore"):
        example()
    return outcome


def fit(subject, table, **given):
    told = dict.fromkeys(("radius", "train_radius", "test_radius", "outliers", "fraction"), 0)
    told |= {"norm": math.inf, "seed": 0, "sample_weight": np.ones(len(table))} | given
    keywords = {name: told[name] for name in subject_keywords(subject)}
    data = (table,) if subject.task == "mean" else (table[:, :-1], table[:, -1])
    answer = call(subject.fit, data, keywords, 0)
    return TASKS[subject.task].read_answer(answer, data[0], Reading(subject.intercept))


def claim_3_holds(subject, claim, table, draw):
    train, test = draw(st.floats(0, 1)), draw(st.floats(0, 1))
    norm = draw(st.sampled_from(claim.norms))
    moves = draw(arrays(float, table.shape, elements=st.floats(-1, 1)))
    if claim.moves == "features":
        moves[:, -1] = 0
    moves /= np.maximum(np.linalg.norm(moves, norm, axis=1, keepdims=True), 1)
    radii = {"radius": train + test, "train_radius": train, "test_radius": test}
    model = fit(subject, table + train * moves, norm=norm, **radii)
    weights, wide = np.full(len(table), 1 / len(table)), 2 * train + test
    if subject.task == "mean":
        gaps = table - model.coef
        losses = np.square(gaps).sum(axis=1) + 2 * test * np.linalg.norm(gaps, DUAL[norm], axis=1)
        losses += test**2 * (table.shape[1] if norm == math.inf else 1)
        optimum, _ = mean_optimum(table, weights, wide, norm)
    else:
        X, y = table[:, :-1], table[:, -1]
        size = np.linalg.norm(np.r_[model.coef, claim.moves == "joint"], DUAL[norm])
        size += claim.moves == "separate"
        losses = np.square(np.abs(y - X @ model.coef - (model.intercept or 0)) + test * size)
        intercept = model.intercept is not None
        optimum, _ = regression_optimum(X, y, weights, wide, norm, claim.moves, intercept)
    return losses.mean() <= claim.factor * optimum + TOLERANCE


def error_is_bounded(subject, claim, table, draw):
    rows, dim = table.shape
    count = draw(st.integers(0, claim._count(rows, dim, TASKS["mean"])))
    given = np.vstack([draw(arrays(float, (count, dim), elements=VALUES)), table[count:]])
    model = fit(subject, given, outliers=count, fraction=math.nextafter(count / rows, 1))
    sigma = np.linalg.norm(table - table.mean(axis=0), 2) / math.sqrt(rows)
    bound = 2 * sigma * math.sqrt(2 * count / (rows - 2 * count))
    return np.linalg.norm(model.coef - table.mean(axis=0)) <= bound + TOLERANCE


def main():
    subjects = {s.name: s for s in (*CORRECT, *(f.subject for f in FAULTY)) if claim_of(s)}
    parser = argparse.ArgumentParser(description="Run the obvious gate on an estimator of the zoo.")
    parser.add_argument("name", choices=subjects, metavar="NAME")
    print(run(subjects[parser.parse_args().name]))


if __name__ == "__main__":
    main()
