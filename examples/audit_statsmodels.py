"""Audits statsmodels' robust linear model against bad labels."""

from dataclasses import replace
from functools import partial

import statsmodels.api as sm

import robustcheck as rc


def fit_rlm(X, y, **settings):
    params = sm.RLM(y, sm.add_constant(X, has_constant="add")).fit(**settings).params
    return params[1:], params[0]


# No M-estimator withstands a bad label on a row that is far out in X, so those are left out.
rlm = rc.Subject(
    fit_rlm,
    task="regression",
    claims=[rc.Breakdown(0.1, where="y")],
    domain=rc.Domain(leverage=False),
)
converged = replace(rlm, fit=partial(fit_rlm, conv="coefs", maxiter=1000), name="converged")

if __name__ == "__main__":
    for subject in (rlm, converged):
        print(rc.audit(subject))
