"""Planning the runs of an external program, and carrying them out."""
