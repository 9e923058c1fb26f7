"""Curves through noisy points, when no formula is wanted."""

import math

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from truefit import _core
from truefit._errors import DataError
from truefit._inputs import Data, Floats, floats, positions, refuse_dask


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

    `y` may have any shape, and is smoothed along `axis`: by default the last, or down the columns
    of a data frame. `x` places the samples, in any order and spacing; without it they are 1 apart.
    Derivatives are per unit of `x`, which for dates is `time_unit`, chosen as in `fit`. A missing
    sample stays NaN, and windows reach past it.

    >>> import truefit as tf
    >>> tf.smooth([0, 3, 6, 9, 21, 24, 27], 5, x=[0, 1, 2, 3, 7, 8, 9], derivative=1)
    array([3., 3., 3., 3., 3., 3., 3.])
    """
    refuse_dask("smooth", x, y)
    samples = floats(y, "y")
    if not samples.ndim:
        raise DataError("y must be an array, not one number")
    if axis is None:
        axis = 0 if hasattr(y, "columns") else -1
    axis = normalize_axis_index(axis, samples.ndim)
    before, length, after = samples.shape[:axis], samples.shape[axis], samples.shape[axis + 1 :]
    places = positions(x, time_unit)[0] if x is not None or time_unit is not None else None
    shape = [math.prod(before), length, math.prod(after)]
    try:
        return _core.smooth(samples, shape, window, degree, places, derivative)
    except DataError as error:
        if samples.ndim > 1 and error.row is not None and str(error).startswith("y "):
            index = tuple(map(int, np.unravel_index(error.row, samples.shape)))
            error.args = (str(error).replace(f"in row {error.row}", f"at {index}"),)
            error.row = index[axis]
        raise


def loess(
    x: Data, y: Data, fraction: float = 2 / 3, degree: int = 1, iterations: int = 3
) -> Floats:
    """The fitted value of each row, in the order given, from tricube-weighted local fits.

    Each fit, of `degree` 0 to 2, takes the nearest `fraction` of the points. Outliers are weighed
    down and the curve fitted again `iterations` times. A row with a missing value gives NaN.

    >>> import truefit as tf
    >>> tf.loess([3, 0, 1, 2, 4, 5], [7, 1, 3, 5, 9, 11], fraction=1.0).round(9)
    array([ 7.,  1.,  3.,  5.,  9., 11.])
    """
    refuse_dask("loess", x, y)
    return _core.loess(positions(x, None)[0], y, fraction, degree, iterations)
