"""Choosing an optimiser and its settings for a budget: a race, and a check on fresh instances."""
