"""Indices of a black box or a table of runs: estimators, polynomial chaos, verdicts."""
