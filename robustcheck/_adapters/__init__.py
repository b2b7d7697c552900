"""How to call an estimator, and how to read its answer as a model.

scikit-learn, statsmodels and torch are recognised by their objects, and never required.
"""
