"""One module for each format in which a `Document` is shown."""
