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
# For all optimisers of the reference and a few more. Four of the last are from Paul Tol's sets.
LONG_SERIES = (*SERIES, INK, "#882255", "#888888", "#999933", "#332288", "#EE3377")
VERDICTS = {"pass": BLUE, "inconclusive": ORANGE, "fail": VERMILION}
SHARES = "Blues"  # the colour map of shares of variance
VALUES = "viridis"  # the colour map of a function's values
CORRELATIONS = "RdBu_r"
