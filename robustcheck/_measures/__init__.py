"""Samples, populations, balls, couplings and distances."""
