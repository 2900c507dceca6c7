"""The model of one output, fitted to its runs."""
