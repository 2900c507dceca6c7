"""Other programs' layouts of indices. Each module rewrites one as rows under plain headers."""
