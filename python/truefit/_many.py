"""Fitting many series at once."""

from collections.abc import Iterable

from truefit import _batches
from truefit._fits import Fits
from truefit._inputs import Data, is_dask, refuse_dask
from truefit._options import Degree, Errors, Options, Points


def fit_many(
    x: Data,
    Y: Data,
    degree: Degree = "auto",
    axis: int | None = None,
    *,
    weights: Data | None = None,
    sigma: Data | None = None,
    powers: Iterable[int] | None = None,
    through: Points | None = None,
    ridge: float = 0.0,
    robust: bool = False,
    errors: Errors = "classical",
    time_unit: str | None = None,
) -> Fits:
    """The least-squares polynomial of every series that runs along `axis` of `Y`.

    Parameters
    ----------
    x
        Numbers or dates: one column for all the series, or an array that broadcasts to `Y`.
    Y
        An array of any dimensions, or a data frame. A NaN or masked value is skipped in its own
        series only. A Dask array gives lazy fits, whose figures are Dask arrays.
    degree
        At most 100. ``"auto"`` chooses for each series, as `fit` does: see `Fits.degrees`.
    axis
        By default the dimension of an xarray `x`, or else the first. Labelled arguments pair with
        `Y` by the names of their dimensions and the labels of their series.
    weights, sigma
        As in `fit`, and shaped as `x` may be, or one number. `weights` may be a rule.
    powers, through, ridge, robust, errors, time_unit
        As in `fit`.

    Raises
    ------
    DataError
        If shapes or labels disagree. A series that cannot be fitted raises nothing: see
        `Fits.status`.

    Examples
    --------
    >>> import numpy as np, truefit as tf
    >>> fits = tf.fit_many([0, 1, 2], [[1, 5], [3, np.nan], [5, 3]], 1)
    >>> fits.coefficients
    array([[ 1.,  5.],
           [ 2., -1.]])
    >>> fits.n
    array([3, 2])
    """
    options = Options(degree, powers, through, ridge, robust, errors)
    if is_dask(x, Y, weights, sigma):
        from truefit import _dask_many

        return _dask_many.fit_many(x, Y, options, axis, weights, sigma, time_unit)
    return _batches.fit_many(x, Y, options, axis, weights, sigma, time_unit)


def fit_groups(
    keys: Data,
    x: Data,
    y: Data,
    degree: Degree = "auto",
    *,
    weights: Data | None = None,
    sigma: Data | None = None,
    powers: Iterable[int] | None = None,
    through: Points | None = None,
    ridge: float = 0.0,
    robust: bool = False,
    errors: Errors = "classical",
    time_unit: str | None = None,
) -> Fits:
    """The least-squares polynomial of the rows of each key, in the order of the sorted keys.

    Parameters
    ----------
    keys
        A column of integers, strings, categories, dates or tuples, in any order. A row whose key
        is missing is in no group.
    x, y, degree, weights, sigma, powers, through, ridge, robust, errors, time_unit
        As in `fit`. With dates, all the groups have one origin.

    Raises
    ------
    DataError
        If lengths or indexes differ. A group that cannot be fitted raises nothing: see
        `Fits.status`.

    Examples
    --------
    >>> import truefit as tf
    >>> sensor, x, y = [7, 3, 7, 3], [0, 0, 1, 1], [5, 1, 4, 3]
    >>> fits = tf.fit_groups(sensor, x, y, 1)
    >>> fits.keys, fits.coefficients[1]
    (array([3, 7]), array([ 2., -1.]))
    >>> fits(x, keys=sensor)
    array([5., 1., 4., 3.])
    """
    refuse_dask("fit_groups", keys, x, y, weights, sigma)
    options = Options(degree, powers, through, ridge, robust, errors)
    return _batches.fit_groups(keys, x, y, options, weights, sigma, time_unit)
