"""The shape of ripples: oblique waves that are all least at one point."""
