"""Carrying out a plan: runs, the processes that do them, and resuming."""
