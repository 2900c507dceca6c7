"""From a spec, a target or data to a problem."""
