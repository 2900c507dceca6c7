"""The standard suite: its classes of problems, and their instances."""
