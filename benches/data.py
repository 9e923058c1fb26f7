"""Seeded data for the benchmarks."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def generator() -> np.random.Generator:
    """The same random numbers in every run."""
    return np.random.default_rng(0)


def curve(n: int, noise: float = 0.1) -> tuple[Array, Array]:
    """Shuffled x on [0, 10], and a smooth curve with normal noise."""
    random = generator()
    x = random.uniform(0, 10, n)
    return x, np.sin(x / 3) + noise * random.standard_normal(n)


def signal(n: int) -> tuple[Array, Array]:
    """The same curve with x in order."""
    x, y = curve(n)
    order = np.argsort(x)
    return x[order], y[order]


def series(length: int, count: int, missing: float = 0) -> tuple[Array, Array]:
    """One x, and a noisy curve in each column, with a share of the values NaN."""
    random = generator()
    x = np.linspace(0, 10, length)
    y = np.sin(x / 3)[:, None] + 0.1 * random.standard_normal((length, count))
    if missing:
        y[random.random(y.shape) < missing] = np.nan
    return x, y
