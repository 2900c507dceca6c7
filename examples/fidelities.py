"""A cheap fidelity as a correlated response: how much does screening with it help?

Usage: python fidelities.py

The expensive model is rugged. The cheap one is smooth, biased and noisy. Each search spends 10
expensive evaluations, on the best of 1000 points that the cheap model has ranked.
"""

import numpy as np

import rfcdesign as rfc

TARGETS = {
    "cheap": {"x1": 0.5, "x2": 0.3, "x3": 0.2},
    "expensive": {"x1": 0.4, "x2": 0.25, "x3": 0.15, "x1,x2": 0.2},
}
SEARCHES, SCREENED, AFFORDED = 50, 1000, 10

print("correlation  mean gap to the optimum, in standard deviations")
for correlation in (0.0, 0.4, 0.8):
    system = rfc.design_system(
        TARGETS,
        correlation={("cheap", "expensive"): correlation},
        objectives=["expensive"],
        landscape={"cheap": "smooth"},
        mean={"cheap": 0.5},
    )
    cheap, expensive = system["cheap"].noisy(0.2), system["expensive"]
    best = []
    for seed in range(SEARCHES):
        x, _ = system.sample(SCREENED, seed)
        best.append(expensive(x[np.argsort(cheap(x))[:AFFORDED]]).min())
    print(f"{correlation:11.1f}  {np.mean(best) - system.optimum().value:.2f}")
