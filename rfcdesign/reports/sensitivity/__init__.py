"""The report of an analysis or a verification: as a document, as JSON and as CSV."""
