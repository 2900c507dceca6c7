"""The built-in methods, and `Optimiser`, which runs one of them or a user's function."""
