"""Smooth terms of the inputs' normal scores, with closed forms under a Gaussian copula."""
