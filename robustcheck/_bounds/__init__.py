"""Resilience, moduli, friendly perturbations, and the strong and weak oracles."""
