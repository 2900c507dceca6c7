"""Variables and marginals, subsets, indices, table reading and errors."""
