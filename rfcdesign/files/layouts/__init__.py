"""Other programs' layouts of indices, rewritten as rows under plain headers."""
