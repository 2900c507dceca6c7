"""Targets from estimated indices: reading them, and projecting them on what a function can have."""
