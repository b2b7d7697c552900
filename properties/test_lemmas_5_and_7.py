"""Lemmas 5 and 7: the plain error and the mass of a band pin down the robust 0/1 loss."""

import robustcheck as rc

from .references import REFERENCES

test_lemmas_5_and_7 = rc.gate(*REFERENCES, checks=["loss-sandwich"])
