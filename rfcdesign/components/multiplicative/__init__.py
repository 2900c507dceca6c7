"""The multiplicative shape: products of one monotone curve per variable."""
