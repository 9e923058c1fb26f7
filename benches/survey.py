"""Draws truefit's speed over NumPy's for points, degree, series and spacing, and names the worst.

Usage: python benches/survey.py docs/images/speed-map.png
"""

import itertools
import sys
import warnings
from functools import partial

import data
import matplotlib.pyplot as plt
import numpy as np
from engine import numpy_fit
from matplotlib.colors import LogNorm
from timing import seconds

import truefit as tf

POINTS = (30, 100, 1000, 10_000, 1_000_000)
DEGREES = (1, 3, 8, 12, 20, 30, 50, 100)
SERIES = (1, 30, 1000)
SPACINGS = ("even", "random", "log-spaced")

#: Larger arrays, and larger design matrices, are left out for the time that NumPy takes.
MOST_ELEMENTS = 10**7
MOST_ENTRIES = 3 * 10**7

#: A fit is nearly singular if its Chebyshev design matrix has a larger condition number.
MOST_CONDITION = 1e7


def abscissae(spacing: str, points: int) -> data.Array:
    if spacing == "random":
        return data.generator().uniform(0, 10, points)
    return np.linspace(0, 10, points) if spacing == "even" else np.logspace(-2, 1, points)


def is_nearly_singular(x: data.Array, degree: int) -> bool:
    unit = 2 * (x - x.min()) / np.ptp(x) - 1
    sample = unit[:: max(1, len(x) // 10_000)]
    return bool(np.linalg.cond(np.polynomial.chebyshev.chebvander(sample, degree)) > MOST_CONDITION)


def ratio(x: data.Array, degree: int, series: int) -> float:
    y = np.sin(x / 3)[:, None] + 0.1 * data.generator().standard_normal((len(x), series))
    fit, y = (tf.fit, y[:, 0]) if series == 1 else (tf.fit_many, y)
    peer = numpy_fit(x, y, degree)[2]
    return peer / seconds(partial(fit, x, y, degree), settle=True)


def main(picture: str) -> None:
    """Prints each cell that is slower than NumPy, and the worst."""
    warnings.simplefilter("ignore")
    figure, panels = plt.subplots(3, 3, figsize=(13, 8), sharex=True, sharey=True, layout="constrained")
    cells = []
    for (spacing, series), panel in zip(itertools.product(SPACINGS, SERIES), panels.flat, strict=True):
        ratios = np.full((len(POINTS), len(DEGREES)), np.nan)
        for (row, points), (column, degree) in itertools.product(enumerate(POINTS), enumerate(DEGREES)):
            if points < 2 * degree or points * series > MOST_ELEMENTS or points * degree > MOST_ENTRIES:
                continue
            x = abscissae(spacing, points)
            found, is_hard = ratio(x, degree, series), is_nearly_singular(x, degree)
            ratios[row, column] = found
            name = f"{points:,} {spacing} points, degree {degree}, {series:,} series"
            cells.append((is_hard, found, name))
            label = (f"{found:.0f}" if found >= 10 else f"{found:.2g}") + "*" * is_hard
            colour = "black" if 1 / 30 < found < 30 else "white"
            panel.text(column, row, label, ha="center", va="center", fontsize=9, color=colour)
            if found < 1:
                print(f"{label} {name}", flush=True)
        panel.imshow(ratios, cmap="RdBu", norm=LogNorm(1 / 300, 300), aspect="auto", origin="lower")
        panel.set_title(f"{spacing} x, {series:,} series", fontsize=11)
        panel.set_xticks(range(len(DEGREES)), map(str, DEGREES))
        panel.set_yticks(range(len(POINTS)), (f"{points:,}" for points in POINTS))
    figure.suptitle("NumPy's time over truefit's, on noisy data (* nearly singular)")
    figure.supxlabel("degree")
    figure.supylabel("points")
    figure.savefig(picture, dpi=80)
    for is_hard, kind in ((False, "ordinary"), (True, "nearly singular")):
        _, found, name = min(cell for cell in cells if cell[0] == is_hard)
        print(f"The worst {kind} cell is {found:.2g} times NumPy: {name}.")


if __name__ == "__main__":
    main(sys.argv[1])
