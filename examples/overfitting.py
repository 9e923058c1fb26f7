"""Show degree 9 hitting ten noisy points and missing the curve: overfitting.py [PICTURE]."""

import sys

import numpy as np
from matplotlib import pyplot

import truefit as tf

truth = tf.Polynomial([2, 0, -5, 6])
even = np.linspace(0, 1, 10)
x, y = np.random.default_rng(1).uniform(0.9, 1.1, (2, 10)) * [even, truth(even)]

grid = np.linspace(x.min(), x.max(), 200)
pyplot.plot(grid, truth(grid), "k--", label="true curve")
for degree in (3, 9):
    fit = tf.fit(x, y, degree)
    fit.plot(level=None)
    miss = np.abs(fit(grid) - truth(grid)).max()
    print(f"degree {degree}: RSS {fit.rss:.3g}, furthest from the true curve {miss:.3g}")
pyplot.savefig(sys.argv[1] if len(sys.argv) > 1 else "overfitting.png")
