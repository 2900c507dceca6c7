"""Sobol indices of a black box by Saltelli sampling: estimators, intervals and verification."""
