"""Audits statsmodels' robust linear model against bad labels."""

import statsmodels.api as sm

import robustcheck as rc


def fit_rlm(X, y):
    params = sm.RLM(y, sm.add_constant(X, has_constant="add")).fit().params
    return params[1:], params[0]


rlm = rc.Subject(fit_rlm, task="regression", claims=[rc.Breakdown(0.1, where="y")])

if __name__ == "__main__":
    print(rc.audit(rlm))
