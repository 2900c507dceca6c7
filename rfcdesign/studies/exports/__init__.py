"""Problems and results in the forms of other libraries."""
