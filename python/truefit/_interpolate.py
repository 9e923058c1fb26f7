"""Curves through points that are exact."""

from typing import Any, Literal, Self, TypeAlias, overload

import numpy as np

from truefit import _core
from truefit._inputs import (
    DOUBLE,
    Data,
    Floats,
    Point,
    as_dates,
    from_origin,
    points,
    positions,
    refuse_dask,
    unwrapped,
)
from truefit._polynomial import Recipe

Method: TypeAlias = Literal["linear", "cubic", "pchip", "polynomial"]


class Interpolant:
    """A curve through knots, or a derivative of one, from `interpolate`. Call it."""

    __module__ = "truefit"
    __slots__ = ("_axis", "_core", "_extrapolate", "_offset", "_order")

    def __init__(
        self,
        core: _core.Interpolant,
        axis: _core.TimeAxis | None,
        offset: int,
        extrapolate: bool,
        order: int,
    ) -> None:
        self._core, self._axis, self._offset = core, axis, offset
        self._extrapolate, self._order = extrapolate, order

    def __reduce__(self) -> Recipe:
        settings = self._axis, self._offset, self._extrapolate, self._order
        return _rebuilt, (*self._core.knots, self.method, *settings)

    @property
    def method(self) -> str:
        """The kind of curve."""
        return self._core.method

    @property
    def skipped(self) -> int:
        """The number of rows left out for a missing value."""
        return self._core.skipped

    @property
    def origin(self) -> np.datetime64 | None:
        """With dates as x, the instant from which plain numbers count."""
        return None if self._axis is None else as_dates([self._axis.origin])[0]

    @property
    def unit(self) -> str | None:
        """With dates as x, the unit of time of plain numbers and of derivatives."""
        return None if self._axis is None else self._axis.unit

    @overload
    def __call__(self, x: Point | str) -> float: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, x: Data) -> Floats: ...
    def __call__(self, x: Data) -> Any:
        """The value at a number or date, or at each of an array of any shape."""
        if self._offset:
            return unwrapped(self._core.evaluate(from_origin(x, self._offset)))
        if isinstance(x, (float, int)):
            return self._core.at(x)
        return unwrapped(self._core.evaluate(points(x, self._axis)))

    def derivative(self, order: int = 1) -> Self:
        """The derivative of the given order. Where it jumps at a knot, that on the right."""
        core = self._core.derivative(order)
        return type(self)(core, self._axis, self._offset, self._extrapolate, self._order + order)

    def __repr__(self) -> str:
        derived = f"derivative {self._order} of " if self._order else ""
        variable = "" if self._axis is None else f", x in {self._axis}"
        knots = len(self._core.knots[0])
        return f"<truefit.Interpolant: {derived}{self.method} through {knots} knots{variable}>"


def _rebuilt(
    x: Floats,
    y: Floats,
    method: str,
    axis: _core.TimeAxis | None,
    offset: int,
    extrapolate: bool,
    order: int,
) -> Interpolant:
    core = _core.Interpolant(x, y, method, extrapolate).derivative(order)
    return Interpolant(core, axis, offset, extrapolate, order)


def interpolate(
    x: Data,
    y: Data,
    method: Method = "linear",
    *,
    extrapolate: bool = False,
    time_unit: str | None = None,
) -> Interpolant:
    """The curve through the knots ``(x, y)``, which may come in any order.

    ``"cubic"`` is the not-a-knot spline, ``"pchip"`` keeps monotone data monotone, and
    ``"polynomial"`` is the one polynomial through all the knots. Outside them the curve is NaN
    unless `extrapolate` is true. `time_unit` is as in `fit`.

    >>> import truefit as tf
    >>> curve = tf.interpolate([2, 0, 1], [4, 0, 1], "cubic")
    >>> curve([1.5, 3]), curve.derivative()(1.5)
    (array([2.25,  nan]), 3.0)
    """
    extrapolate = bool(extrapolate)
    if type(x) is type(y) is np.ndarray and x.dtype is DOUBLE and time_unit is None:
        return Interpolant(_core.Interpolant(x, y, method, extrapolate), None, 0, extrapolate, 0)
    refuse_dask("interpolate", x, y)
    knots, axis, offset = positions(x, time_unit)
    core = _core.Interpolant(knots, y, method, extrapolate)
    return Interpolant(core, axis, offset, extrapolate, 0)
