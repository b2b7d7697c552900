"""Estimators to try the gate on: faulty ones that it should fail, and correct ones.

None of them calls robustcheck's own estimators or oracles. Most faults are a correct core with one
thing changed, so that a failure points at that change.
"""

from benchmarks.zoo import (
    aggregators,
    bad_cells,
    classifiers,
    correlations,
    covariances,
    detectors,
    from_docs,
    locations,
    nan_policies,
    normal_theory,
    ports,
    regressions,
    scales,
    subspaces,
    summaries,
    symmetries,
    winf_means,
    winf_regressions,
)

_MODULES = (
    winf_means,
    winf_regressions,
    classifiers,
    locations,
    aggregators,
    regressions,
    covariances,
    symmetries,
    ports,
    nan_policies,
    normal_theory,
    scales,
    correlations,
    subspaces,
    detectors,
    summaries,
    bad_cells,
    from_docs,
)
FAULTY = tuple(fault for module in _MODULES for fault in module.FAULTY)
CORRECT = tuple(subject for module in _MODULES for subject in module.CORRECT)
