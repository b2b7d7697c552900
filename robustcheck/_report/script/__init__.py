"""A counterexample as a script that needs only NumPy and the estimator."""
