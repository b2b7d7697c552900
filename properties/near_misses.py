"""Shows that a check can fail: on a wrong algorithm, or when the loss code itself is wrong."""

import contextlib
from dataclasses import replace

import numpy as np

import robustcheck as rc
from robustcheck._claims import model_losses
from robustcheck._claims.catalog import plan
from robustcheck._engine.options import Options
from robustcheck._engine.search import search
from robustcheck._engine.worker.parent import Worker

least_squares = rc.Subject(lambda X, y: np.linalg.lstsq(X, y, rcond=None)[0], task="regression")


def near_miss(test):
    """Mark a test that `--estimator` leaves out."""
    test.is_near_miss = True
    return test


def verdicts(subject, *checks):
    """Return the set of verdicts of these checks. A broken contract must not be the cause."""
    jobs = [job for job in plan(subject) if job[0].id in checks]
    assert {check.id for check, _ in jobs} == set(checks)
    with contextlib.closing(Worker(subject)) as worker:
        results = [search(*job, worker, Options()) for job in jobs]
    assert all(r.counterexample.kind == "violation" for r in results if r.counterexample)
    return {result.verdict for result in results}


def scale_the_reach(monkeypatch, losses, factor):
    """Make a module of losses misjudge how far a move can change a score."""
    right = losses.largest_change
    monkeypatch.setattr(losses, "largest_change", lambda *given: factor * right(*given))


def scale_the_search(monkeypatch, factor):
    """Make the loss of trees, neighbours and networks search a ball of the wrong size."""
    right = model_losses.attack

    def wrong(model, sample, ball):
        return right(model, sample, replace(ball, radius=factor * ball.radius))

    monkeypatch.setattr(model_losses, "attack", wrong)
