"""The smooth shape: the terms of a stationary random field, as sums of plane waves."""
