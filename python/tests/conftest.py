import os

import numpy as np
import pytest

os.environ.setdefault("MPLBACKEND", "agg")


@pytest.fixture
def rng():
    return np.random.default_rng(20250301)


@pytest.fixture
def noisy(rng):
    """Forty well-conditioned points around a cubic."""
    x = rng.uniform(-2, 3, 40)
    return x, 1 + 2 * x - 0.5 * x**2 + 0.3 * x**3 + rng.normal(0, 0.4, 40)
