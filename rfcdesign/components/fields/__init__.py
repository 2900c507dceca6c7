"""The rugged shape: the paper's random fields."""
