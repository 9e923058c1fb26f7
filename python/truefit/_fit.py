"""What a fit can tell."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import NDArray

from truefit import _core
from truefit._core import Fit as CoreFit
from truefit._display import Report, model_html
from truefit._errors import ConditioningWarning, DataError, warn
from truefit._estimate import Estimate
from truefit._files import write_whole
from truefit._inputs import Data, Floats, Point, unwrapped
from truefit._labels import check_rows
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
    def coefficients(self) -> Floats:
        """The coefficients, constant term first. It warns if they cannot carry the curve."""
        if alert := self._core.coefficient_alert:
            warn(alert, ConditioningWarning)
        return self._core.coefficients

    @property
    def errors(self) -> str:
        """What the standard errors, tests and confidence intervals assume."""
        return self._core.errors

    @property
    def warnings(self) -> list[str]:
        """What to know before relying on this fit. `summary` adds its checks of the residuals."""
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
        replicates: int = 1,
        weight: Data | None = None,
        sigma: Data | None = None,
    ) -> tuple[Any, Any]:
        """``(low, high)``, shaped like `x`: where a new reading, or a mean of several, falls.

        If the fit's rows differed in weight or sigma, the reading needs its own `weight` or
        `sigma`: one number, or one for each x. A weight rule gives it one.
        """
        check_rows({"x": x, "weight": weight, "sigma": sigma})
        at = self._scales.x(x)
        new = self._new_reading(at.shape, weight, sigma, replicates)
        low, high = self._core.prediction_interval(at, level, new)
        return unwrapped(low), unwrapped(high)

    def derivative(self, x: Data, order: int = 1) -> Estimate:
        """The slope, or a higher derivative, with its standard error. Both are shaped like `x`."""
        value, std_error, freedom = self._core.derivative(self._scales.x(x), order)
        return Estimate._of(unwrapped(value), unwrapped(std_error), freedom)

    def area(self, start: Point | str, end: Point | str) -> Estimate:
        """The signed area under the curve between two x, with its standard error."""
        return Estimate._of(*self._core.area(*(self._scales.x(x).item() for x in (start, end))))

    def inverse(self, y: float, extrapolate: bool = False) -> NDArray[Any]:
        """Every x in the data's range at which the curve is `y`, ascending, as numbers or dates.

        `extrapolate` also follows the curve beyond each end, until it turns back.

        >>> import truefit as tf
        >>> parabola = tf.fit([-2, -1, 0, 1, 2], [4, 1, 0, 1, 4], 2)
        >>> parabola.inverse(2.25), parabola.inverse(9, extrapolate=True)
        (array([-1.5,  1.5]), array([-3.,  3.]))
        """
        reading = self._one_reading(y)
        found = self._core.inverse(reading, bool(extrapolate))
        if not len(found):
            self._point_beyond(reading)
        return self._scales.as_given(found)

    def inverse_interval(
        self,
        y: float,
        level: float = 0.95,
        *,
        replicates: int = 1,
        weight: float | None = None,
        sigma: float | None = None,
        extrapolate: bool = False,
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """``(low, high)`` for each x of `inverse`: where the x of a new reading `y` lies.

        `replicates`, `weight` and `sigma` describe that reading, as in `prediction_interval`.
        """
        reading, new = self._one_reading(y), self._new_reading((), weight, sigma, replicates)
        readings = self._core.inverse_interval(reading, level, new, bool(extrapolate))
        if not readings:
            self._point_beyond(reading)
        _, low, high = np.reshape(readings, (-1, 3)).T
        return self._scales.as_given(low), self._scales.as_given(high)

    def _point_beyond(self, y: float) -> None:
        if len(self._core.inverse(y, True)):
            warn(f"the curve reaches y = {y} only outside the data; extrapolate=True finds that x")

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
        """The report that the command line prints: equation, coefficients, quality and warnings.

        If the residuals rule out the fit's `errors`, its table has those that hold.
        """
        return Report(self._core.summary())

    def plot(self, ax: "Axes | None" = None, *, level: float | None = 0.95) -> "Axes":
        """Draw the points, the curve and, unless `level` is None, its confidence band.

        It needs Matplotlib, and returns the axes. Points with a `sigma` have error bars. Of more
        than 1000 rows a fit keeps a sample, with its spikes and all its `outliers`. It keeps none
        once it has been saved or pickled.
        """
        from truefit._plot import plot

        return plot(self._core, self._scales, ax, level)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, whole or not at all, for `load` and ``truefit predict``."""
        write_whole(Path(path), self._core.to_json().encode())

    def __repr__(self) -> str:
        return (
            f"<truefit.Fit of degree {self.degree} to {self.n} rows: "
            f"y = {self._core}{self._scales.remark}; {self._r_squared()}>"
        )

    def _repr_html_(self) -> str:
        if self._core.fails_a_check:
            return Report(self._core.summary())._repr_html_()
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
