"""Fitting one polynomial."""

from collections.abc import Iterable

from numpy import ndarray

from truefit import _core
from truefit._fit import Fit, announced
from truefit._inputs import Data, is_dask
from truefit._options import Degree, Errors, Options, Points


def fit(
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
) -> Fit:
    """The least-squares polynomial through the points, with its uncertainty.

    Parameters
    ----------
    x, y
        Columns of one length: lists, arrays, quantities, or pandas, Polars, xarray or Dask
        columns, whose indexes must agree. `x` may hold dates or durations. Rows with NaN, NaT, NA
        or a mask are skipped and counted.
    degree
        At most 100. ``"auto"`` chooses among degrees up to 10, or takes the highest of `powers`.
    weights
        They multiply the squared residuals, and are relative: errors are scaled by the residuals.
        A rule, ``"1/x"``, ``"1/x^2"``, ``"1/y"`` or ``"1/y^2"``, also weighs new readings.
    sigma
        The known standard deviation of each y, or one for all. Errors are then absolute.
    powers
        The only powers of x to use. The other coefficients are 0.
    through
        ``(x, y)`` pairs through which the curve must pass.
    ridge
        Adds ``ridge * sum(a[k]**2 for k >= 1)`` to the residual sum of squares.
    robust
        Discounts wild y by Tukey's bisquare. See `Fit.outliers`.
    errors
        What standard errors, tests and confidence intervals assume: ``"unequal"`` allows any
        scatter, and ``"correlated"`` also neighbours in x that are alike. `Fit.summary` checks it.
    time_unit
        With dates or durations as x, the unit of time, from ``"nanosecond"`` to ``"week"`` and
        ``"year"``. It is ``"day"`` unless given.

    Raises
    ------
    DataError
        If the lengths or indexes differ, a value is infinite, or there are too few distinct x.
    OptionError
        If an option, or a combination of them, means nothing.

    Examples
    --------
    >>> import truefit as tf
    >>> tf.fit([1, 2, 3, 4, 5, 6], [3, 12, 33, 72, 135, 228], powers=[1, 3]).coefficients
    array([0., 2., 0., 1.])
    """
    plain = type(x) is type(y) is ndarray and weights is sigma is None
    if not plain and is_dask(x, y, weights, sigma):
        from truefit import _dask

        options = Options(degree, powers, through, ridge, robust, errors)
        return _dask.fit(x, y, options, weights, sigma, time_unit)
    core = _core.fit(
        x, y, degree, weights, sigma, powers, through, ridge, robust, errors, time_unit
    )
    return announced(core) if core.alerts else Fit(core)
