"""Fitting one polynomial, and what a fit can tell."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
from numpy import ndarray
from numpy.typing import NDArray

from truefit import _core
from truefit._core import Fit as CoreFit
from truefit._display import Report, model_html
from truefit._errors import DataError, OptionError, warn
from truefit._files import write_whole
from truefit._inputs import Data, Floats, Point, floats, is_dask, unwrapped
from truefit._polynomial import Language, Polynomial, Recipe
from truefit._scales import Scaled, Scales
from truefit._statistics import Statistics

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Fit(Statistics, Scaled):
    """A fitted polynomial with its uncertainty, from `fit`, `load` or an `Accumulator`.

    ``coefficients[k]`` multiplies ``x**k``, and is the exact solution rounded once. Call the fit
    to evaluate it: far from zero that keeps digits that the rounded coefficients have lost.

    >>> import truefit as tf
    >>> fit = tf.fit([1, 2, 3, 4, 5], [2.1, 3.9, 6.2, 7.6, 11], 1)
    >>> fit.std_errors.round(3)
    array([0.564, 0.17 ])
    >>> [round(end, 2) for end in fit.confidence_interval(3)]
    [5.39, 6.93]
    """

    __module__ = "truefit"
    __slots__ = ("_known_scales",)
    _core: CoreFit

    def __init__(self, core: CoreFit) -> None:
        self._core = core

    def __reduce__(self) -> Recipe:
        return _from_json, (self._core.to_json().encode(),)

    @property
    def _scales(self) -> Scales:
        """What converts arguments for this fit: its `x`, and its `y` for a y or a sigma."""
        try:
            return self._known_scales
        except AttributeError:
            self._known_scales: Scales = Scales.restored(*self._core.scales)
            return self._known_scales

    @property
    def degree(self) -> int:
        """The degree that was asked for or chosen."""
        return self._core.degree

    @property
    def chi_squared(self) -> float | None:
        """χ², if the fit was given `sigma`."""
        return self._core.quality.chi_squared

    @property
    def chi_squared_p_value(self) -> float | None:
        """The probability of a χ² this large if the model and `sigma` are right."""
        return self._core.quality.chi_squared_p_value

    @property
    def warnings(self) -> list[str]:
        """What to know before relying on this fit."""
        return self._core.warnings

    @property
    def outliers(self) -> NDArray[np.intp]:
        """The indices of the rows to which a robust fit gave no weight."""
        return np.array(self._core.outliers, np.intp)

    @property
    def converged(self) -> bool:
        """False if a robust fit was still moving at its last iteration."""
        return self._core.converged

    @property
    def certified(self) -> bool:
        """Whether the coefficients are proved exact. Only an `Accumulator` can fail to prove it."""
        return self._core.error_bounds is None

    @property
    def error_bounds(self) -> Floats | None:
        """If the fit is not certified, how far each coefficient can be from the exact one."""
        return self._core.error_bounds

    @property
    def x_range(self) -> NDArray[Any]:
        """The lowest and highest x that were used, as numbers or dates."""
        return self._scales.as_given(self._core.x_range)

    @property
    def polynomial(self) -> Polynomial:
        """The curve, for its derivatives, integral and roots."""
        recipe = (getattr, (self, "polynomial"))
        return Polynomial._derived(self._core.polynomial, self._scales, recipe)

    @overload
    def __call__(self, x: Point | str) -> float: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, x: Data) -> Floats: ...
    def __call__(self, x: Data) -> Any:
        """The curve's value at a number or date, or at each of an array of any shape."""
        if isinstance(x, (float, int)):
            return self._core.at(x)
        return unwrapped(self._core.evaluate(self._scales.x(x)))

    def confidence_interval(self, x: Data, level: float = 0.95) -> tuple[Any, Any]:
        """``(low, high)``, shaped like `x`: where the true curve lies."""
        low, high = self._core.confidence_interval(self._scales.x(x), level)
        return unwrapped(low), unwrapped(high)

    def prediction_interval(
        self,
        x: Data,
        level: float = 0.95,
        *,
        weight: float | None = None,
        sigma: float | None = None,
    ) -> tuple[Any, Any]:
        """``(low, high)``, shaped like `x`: where a new observation will fall.

        It has the data's mean weight, unless given its own `weight` or `sigma`, whichever kind the
        fit was given.
        """
        has_sigma = self.chi_squared is not None
        if (weight if has_sigma else sigma) is not None:
            wanted, wrong = ("sigma", "weight") if has_sigma else ("weight", "sigma")
            raise OptionError(f"a new observation of this fit has a {wanted}, not a {wrong}")
        weight = None if weight is None else floats(weight, "weight").item()
        if sigma is not None:
            sigma = self._scales.y(sigma, "sigma").item()
            if not 0 < sigma < np.inf:
                raise OptionError(f"sigma must be a positive number; it is {sigma}")
            weight = 1 / sigma / sigma
        low, high = self._core.prediction_interval(self._scales.x(x), level, weight)
        return unwrapped(low), unwrapped(high)

    def inverse(self, y: float) -> NDArray[Any]:
        """Every x in the data's range at which the curve is `y`, ascending, as numbers or dates.

        >>> import truefit as tf
        >>> tf.fit([-2, -1, 0, 1, 2], [4, 1, 0, 1, 4], 2).inverse(2.25)
        array([-1.5,  1.5])
        """
        return self._scales.as_given(self._core.inverse(self._one_reading(y)))

    def inverse_interval(self, y: float, level: float = 0.95) -> tuple[NDArray[Any], NDArray[Any]]:
        """``(low, high)`` for each x of `inverse`: where the x of a new reading `y` lies."""
        readings = self._core.inverse_interval(self._one_reading(y), level)
        _, low, high = np.reshape(readings, (-1, 3)).T
        return self._scales.as_given(low), self._scales.as_given(high)

    def _one_reading(self, y: float) -> float:
        reading = self._scales.y(y)
        if reading.ndim:
            raise DataError("y must be one number, since each y has its own number of solutions")
        return float(reading)

    def equation(self, language: Language = "python") -> str:
        """A formula that, evaluated in doubles, is within 1e-10 of y's range of the fit.

        >>> import truefit as tf
        >>> tf.fit([0, 1, 2], [1, 3, 5], 1).equation("excel")
        '=2*A2+1'
        """
        return self._core.equation(language)

    def summary(self) -> str:
        """The report that the command line prints: equation, coefficients, quality and warnings."""
        return Report(self._core.summary())

    def plot(self, ax: "Axes | None" = None, *, level: float | None = 0.95) -> "Axes":
        """Draw the points, the curve and, unless `level` is None, its confidence band.

        It needs Matplotlib, and returns the axes. Points with a `sigma` have error bars. Of more
        than 1000 rows a fit keeps a sample, with its spikes and all its `outliers`. It keeps none
        once it has been saved or pickled.
        """
        from truefit._plot import plot

        return plot(self, ax, level)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, whole or not at all, for `load` and ``truefit predict``."""
        write_whole(Path(path), self._core.to_json().encode())

    def __repr__(self) -> str:
        return (
            f"<truefit.Fit of degree {self.degree} to {self.n} rows: "
            f"y = {self._core}{self._scales.remark}; {self._r_squared()}>"
        )

    def _repr_html_(self) -> str:
        (x, y), meaning = self._core.names, self._scales.meaning
        notes = [f"Warning: {warning}" for warning in self.warnings]
        if self.y_unit:
            notes.insert(0, f"{y} is in {self.y_unit}")
        if meaning or x != "x":
            notes.insert(0, f"x is in {meaning}" if meaning else f"x is {x}")
        terms = ["1", "x", *(f"x^{power}" for power in range(2, self.degree + 1))]
        return model_html(self, f"{y} = {self._core}", terms[: self.degree + 1], notes)


def announced(core: CoreFit) -> Fit:
    """Wrap a new fit, and issue its warnings."""
    for alert in core.alerts:
        warn(alert)
    return Fit(core)


def fit(
    x: Data,
    y: Data,
    degree: int | Literal["auto"] = "auto",
    *,
    weights: Data | None = None,
    sigma: Data | None = None,
    powers: Iterable[int] | None = None,
    through: Iterable[tuple[Point, float]] | None = None,
    ridge: float = 0.0,
    robust: bool = False,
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

        return _dask.fit(
            x,
            y,
            degree,
            weights=weights,
            sigma=sigma,
            powers=powers,
            through=through,
            ridge=ridge,
            robust=robust,
            time_unit=time_unit,
        )
    core = _core.fit(x, y, degree, weights, sigma, powers, through, ridge, robust, time_unit)
    return announced(core) if core.alerts else Fit(core)


def load(path: str | os.PathLike[str]) -> Fit:
    """Read a model that `Fit.save` or ``truefit fit --save`` wrote."""
    with Path(path).open("rb") as file:
        stored = file.read(_core.MAX_STORED_BYTES + 1)
    try:
        return _from_json(stored)
    except DataError as error:
        raise DataError(f"{os.fspath(path)}: {error}") from None


def _from_json(stored: bytes) -> Fit:
    return Fit(_core.Fit.from_json(stored))
