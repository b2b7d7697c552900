"""Robust-ERM: a minimiser of each task's robust loss, with bounds on the minimum.

Solvers only suggest. The upper bound is the loss of the model that they return, and the lower
bound comes from a dual point that is made feasible and evaluated here.
"""
