"""Fits of Dask collections."""

from typing import Any

from truefit._fit import Fit


def fit(x: Any, y: Any, degree: Any, **options: Any) -> Fit:
    """`options` holds weights, sigma, powers, through, ridge, robust and time_unit."""
    raise NotImplementedError
