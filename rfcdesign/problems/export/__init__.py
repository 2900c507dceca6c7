"""A problem or system as one source file that runs without this package."""
