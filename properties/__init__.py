"""The gate: binds the checks in the package to the reference estimators, or to --estimator."""
