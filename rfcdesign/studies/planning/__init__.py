"""From arguments or a study file to a checked plan."""
