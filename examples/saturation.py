"""Fit a saturation curve at degrees 2, 3 and 4, and plot them: saturation.py [PICTURE]."""

import sys

from matplotlib import pyplot

import truefit as tf

x = range(1, 17)
y = [4.00, 6.40, 8.00, 8.80, 9.22, 9.50, 9.70, 9.86]
y += [10.00, 10.20, 10.32, 10.42, 10.50, 10.55, 10.58, 10.60]

print(tf.fit(x, y, 3).summary())
print(tf.compare(x, y, 4))

for degree in (2, 3, 4):
    tf.fit(x, y, degree).plot(level=None)
pyplot.savefig(sys.argv[1] if len(sys.argv) > 1 else "saturation.png")
