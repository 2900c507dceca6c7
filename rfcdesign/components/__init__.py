"""Fields and other terms, their kernels and exact integrals."""
