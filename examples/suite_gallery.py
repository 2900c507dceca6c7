"""Draws instance 1 of every default class of the suite in two dimensions, as suite.png."""

import math

import matplotlib.pyplot as plt
import numpy as np

import rfcdesign as rfc

COLUMNS = 8

suite = rfc.suite(2)
along = np.linspace(0, 1, 201)
points = np.stack(np.meshgrid(along, along), axis=-1).reshape(-1, 2)

rows = math.ceil(len(suite) / COLUMNS)
figure = plt.figure(figsize=(1.5 * COLUMNS + 0.8, 1.7 * rows), layout="constrained")
for place, (name, problem) in enumerate(zip(suite.classes, suite, strict=True), 1):
    panel, optimum = figure.add_subplot(rows, COLUMNS, place), problem.optimum()
    # The square root shows the floor of a valley as well as its walls.
    heights = np.sqrt(np.maximum(problem(points) - optimum.value, 0)).reshape(len(along), -1)
    levels = np.linspace(0, 1, 15)
    image = panel.contourf(along, along, heights / heights.max(), levels, cmap="viridis")
    panel.plot(*optimum.x, "o", mfc="none", mec="red", ms=11, clip_on=False)
    panel.set(xticks=[], yticks=[], xlim=(0, 1), ylim=(0, 1), aspect="equal")
    panel.set_title(name, fontsize=10)
bar = figure.colorbar(image, ax=figure.axes, shrink=0.4, label="value, on a square-root scale")
bar.set_ticks([0, 1], labels=["least", "most"])
figure.savefig("suite.png", dpi=90)
