"""What all packages share: subsets, indices, random streams, limits and errors."""
