"""Sobol indices from tables of runs: cleaning them, recognising their design, and the report."""
