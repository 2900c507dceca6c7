"""Targets from a structure: families, graphs, and interactions that meet given total indices."""
