"""The colours of plots and pages: Okabe and Ito's set, which colour-blind readers tell apart."""

BLUE = "#0072B2"
SKY = "#56B4E9"
ORANGE = "#E69F00"
VERMILION = "#D55E00"
GREEN = "#009E73"
PURPLE = "#CC79A7"
INK = "#222222"
FAINT = "#DDD9D2"  # tolerance bands, and what was not estimated

SERIES = (BLUE, ORANGE, GREEN, PURPLE, SKY, VERMILION)
VERDICTS = {"pass": BLUE, "inconclusive": ORANGE, "fail": VERMILION}
SHARES = "Blues"  # the colour map of shares of variance
VALUES = "viridis"  # the colour map of a function's values
CORRELATIONS = "RdBu_r"
