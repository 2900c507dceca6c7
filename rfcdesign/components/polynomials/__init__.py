"""Polynomials, and the funnels that are made of them."""
