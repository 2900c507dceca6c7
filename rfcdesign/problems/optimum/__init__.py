"""The global minimum of a problem, and the proof that nothing lies below it."""
