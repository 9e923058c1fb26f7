"""Curves through noisy points, when no formula is wanted."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from truefit import _core, _integers, _units
from truefit._dates import Dates
from truefit._errors import DataError
from truefit._inputs import (
    Data,
    Floats,
    check_column,
    contiguous,
    exact_numbers,
    listed,
    refuse_dask,
)
from truefit._labels import check_rows, labels_of, placement, series_axis
from truefit._rows import positions
from truefit._scales import Scales, read_scaled


def smooth(
    y: Data,
    window: int,
    degree: int = 2,
    *,
    x: Data | None = None,
    derivative: int = 0,
    axis: int | None = None,
    time_unit: str | None = None,
) -> Floats:
    """A least-squares polynomial over a moving window of points (Savitzky-Golay), or a derivative.

    `y` may have any shape, and is smoothed along `axis`: by default the dimension of an xarray `x`,
    down the columns of a data frame, or the last. `x` places the samples, in any order and spacing;
    without it they are 1 apart. Derivatives are per unit of `x`, which for dates and durations is a
    day unless `time_unit` is given. A missing sample stays NaN, and windows reach past it.

    >>> import truefit as tf
    >>> tf.smooth([0, 3, 6, 9, 21, 24, 27], 5, x=[0, 1, 2, 3, 7, 8, 9], derivative=1)
    array([3., 3., 3., 3., 3., 3., 3.])
    """
    refuse_dask("smooth", x, y)
    if x is None:
        at, scales = None, Scales.of(None, time_unit)
        values = exact_numbers(_units.split(listed(y), "y")[0], "y")
    else:
        at, values, scales = read_scaled(x, y, time_unit)
    if not values.ndim:
        raise DataError("y must be an array, not one number")
    labels = labels_of(y)
    axis = series_axis(axis, 0 if hasattr(y, "columns") else -1, x, labels, values.shape)
    placement(x, "x", labels, axis, "y")
    places, stretch = (None, 1.0) if at is None else _places(at, scales)
    if derivative and _integers.are_large(values):
        # A derivative needs only the differences within each series.
        least = (
            np.ma.filled(values, np.asarray(values).max()).min(axis, keepdims=True).astype(object)
        )
        values = _integers.rounded(values.astype(object) - least)
    samples = contiguous(_integers.rounded(values))
    smoothed = _core.smooth(samples, axis, window, degree, places, derivative)
    if derivative and places is not None and isinstance(at, Dates):
        smoothed *= stretch**derivative
        ordered = np.sort(places, kind="stable")
        scales.check_resolved(ordered[: len(ordered) + 1 - window], ordered[window - 1 :])
    return smoothed


def _places(x: NDArray[Any] | Dates, scales: Scales) -> tuple[NDArray[Any], float]:
    """Where the samples lie, and how far that is for one unit of `x`.

    Equal steps of time are not equal as doubles in days, but they are in a power of two of ticks.
    """
    if not isinstance(x, Dates):
        return positions(x, scales)[0], 1.0
    check_column(x.ticks.shape, "x")
    stretch, exponent = math.frexp(scales.nanoseconds_per_unit / x.nanoseconds_per_tick)
    return np.ldexp(x.counted(), -exponent), stretch


def loess(
    x: Data, y: Data, fraction: float = 2 / 3, degree: int = 1, iterations: int = 0
) -> Floats:
    """The fitted value of each row, in the order given, from tricube-weighted local fits.

    Each fit, of `degree` 0 to 2, takes the nearest `fraction` of the points. To resist outliers,
    ask for `iterations`, usually 3, each of which weighs them down and fits the curve again. A row
    with a missing value gives NaN.

    >>> import truefit as tf
    >>> tf.loess([3, 0, 1, 2, 4, 5], [7, 1, 3, 5, 9, 11], fraction=1.0).round(9)
    array([ 7.,  1.,  3.,  5.,  9., 11.])
    """
    refuse_dask("loess", x, y)
    check_rows({"x": x, "y": y})
    at, values, scales = read_scaled(x, y, None)
    return _core.loess(
        positions(at, scales)[0], _integers.rounded(values), fraction, degree, iterations
    )
