"""From several targets to a system: correlations between responses, and limits on them."""
