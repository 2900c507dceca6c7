"""The terms that a problem is a sum of, and the shapes that draw them."""
