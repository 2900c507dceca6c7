"""Sparse polynomial chaos expansions: bases, the selection of terms, and indices."""
