"""The finished function: evaluation, storage and optimum."""
