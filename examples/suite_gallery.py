"""Draws instance 1 of every class of the suite in two dimensions, as suite.png."""

import matplotlib.pyplot as plt
import numpy as np

import rfcdesign as rfc

suite = rfc.suite(2)
along = (np.arange(200) + 0.5) / 200
points = np.stack(np.meshgrid(along, along), axis=-1).reshape(-1, 2)

figure, panels = plt.subplots(5, 5, figsize=(8, 8.2), layout="constrained")
for panel, name, problem in zip(panels.flat, suite.classes, suite, strict=True):
    values = problem(points).reshape(len(along), -1)
    levels = np.linspace(-4, 4, 17)
    image = panel.contourf(along, along, values, levels, cmap="RdBu_r", extend="both")
    panel.plot(*problem.optimum().x, "o", mfc="none", mec="black", ms=15, clip_on=False)
    panel.set(xticks=[], yticks=[], xlim=(0, 1), ylim=(0, 1), aspect="equal")
    panel.set_title(name, fontsize=10)
figure.colorbar(image, ax=panels, shrink=0.4, label="value, in standard deviations")
figure.savefig("suite.png", dpi=80)
