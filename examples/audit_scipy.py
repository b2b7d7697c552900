"""Audits robust estimators from scipy and numpy. All of them keep these promises."""

import numpy as np
from scipy import stats

import robustcheck as rc

# It is told the fraction of outliers. With a fixed cut it would meet only Breakdown.
trimmed = rc.Subject(
    lambda X, fraction: stats.trim_mean(X, fraction),
    task="mean",
    claims=[rc.Resilient(0.25, per_coordinate=True)],
)
median = rc.Subject(lambda X: np.median(X, axis=0), task="mean", claims=[rc.Breakdown(0.49)])
siegel = rc.Subject(
    lambda X, y: tuple(stats.siegelslopes(y, X[:, 0])),
    task="regression",
    claims=[rc.Breakdown(0.25), rc.Equivariant("shift", "scale")],
    domain=rc.Domain(max_dim=1, min_rows=8, degenerate=False),
)

if __name__ == "__main__":
    for subject in (trimmed, median, siegel):
        print(rc.audit(subject))
