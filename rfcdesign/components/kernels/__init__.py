"""What the compiled kernels of all shapes share."""
