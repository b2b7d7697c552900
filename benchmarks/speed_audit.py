"""Time a whole regression audit against the obvious gate: `python -m benchmarks.speed_audit`.

Both judge the same estimator on up to 30 x 5, on one thread. Times are CPU seconds, best of three.
The audit's include its worker process, from start to end. A fit that several checks look at
counts once.
"""

import contextlib
import os

from threadpoolctl import threadpool_limits

import robustcheck as rc
from benchmarks import obvious_gate
from benchmarks.zoo.winf_regressions import by_cvxpy
from robustcheck._cases import memo
from robustcheck._claims import rivals
from robustcheck._claims.catalog import plan
from robustcheck._engine.options import Options
from robustcheck._engine.search import search
from robustcheck._engine.worker.parent import Worker

TARGET = 3
DOMAIN = rc.Domain(max_rows=30, max_dim=5)
ESTIMATORS = {
    "robust_erm": lambda X, y, radius: (
        rc.robust_erm(rc.Sample(X, y), rc.WInf(radius), task="regression").coef
    ),
    "cvxpy": by_cvxpy,
}


def audited_fits(subject):
    """Do what `audit` does, and return the number of distinct fits, which a report omits."""
    with contextlib.closing(Worker(subject)) as worker:
        for check, context in plan(subject):
            if not search(check, context, worker, Options()).ok:
                raise SystemExit(f"{subject.name} did not pass {check.id}, so the audit was short.")
        return len(worker._outcomes)


def obvious_fits(subject):
    return obvious_gate.run(subject).fits


def rate(gate, subject):
    """Return the fits that `gate` judges per CPU second, its child processes included."""
    # Or later runs would find the cases and optima of the first one waiting.
    memo.forget()
    rivals._optimum.cache_clear()
    start = sum(os.times()[:4])
    fits = gate(subject)
    return fits / (sum(os.times()[:4]) - start)


def main():
    print(f"{'estimator':<12}{'audit, fits/s':>15}{'obvious, fits/s':>17}{'ratio':>7}{'target':>8}")
    for name, fit in ESTIMATORS.items():
        subject = rc.Subject(fit, task="regression", claims=[rc.RobustERM()], domain=DOMAIN)
        with threadpool_limits(1):
            ours, theirs = (
                max(rate(gate, subject) for _ in range(3)) for gate in (audited_fits, obvious_fits)
            )
        print(f"{name:<12}{ours:>15.0f}{theirs:>17.0f}{ours / theirs:>7.1f}{TARGET:>8}")


if __name__ == "__main__":
    main()
