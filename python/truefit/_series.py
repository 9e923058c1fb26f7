"""Arrays of series, and the x and weights that go with them, as the extension's flat columns."""

import operator
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from truefit._core import TimeAxis
from truefit._errors import DataError, OptionError
from truefit._inputs import Dates, read

Shape = tuple[int, ...]


def checked_axis(axis: SupportsIndex, shape: Shape) -> int:
    """`axis` counted from the first."""
    if not shape:
        raise DataError("Y must be an array of series; it is one number")
    if not hasattr(axis, "__index__") or not -len(shape) <= operator.index(axis) < len(shape):
        raise OptionError(f"axis is {axis!r}, but Y has shape {shape}")
    return operator.index(axis) % len(shape)


def aligned(values: Any, shape: Shape, axis: int, name: str) -> Any:
    """A NumPy or Dask array with as many axes as `shape`, to which it broadcasts."""
    if values.shape == (shape[axis],):
        return values.reshape([side if each == axis else 1 for each, side in enumerate(shape)])
    if values.ndim == len(shape) and all(
        side in (1, whole) for side, whole in zip(values.shape, shape, strict=True)
    ):
        return values
    advice = ""
    if values.ndim == 1 and values.size in shape:
        advice = f"; if the series run along axis {shape.index(values.size)}, say so with axis="
    raise DataError(
        f"{name} has shape {values.shape}, where series of shape {shape} along axis {axis} need "
        f"({shape[axis]},) or their own shape{advice}"
    )


def memory_axis(array: NDArray[Any], axis: int) -> int:
    """Where to move `axis` so that the array is in C order, as a transposed data frame is."""
    if array.flags.c_contiguous:
        return axis
    places = (to for to in range(array.ndim) if np.moveaxis(array, axis, to).flags.c_contiguous)
    return next(places, axis)


def moved(array: NDArray[Any], axis: int, to: int) -> NDArray[Any]:
    """`numpy.moveaxis`, which takes microseconds even to move nothing."""
    return array if axis == to else np.moveaxis(array, axis, to)


def flattened(values: NDArray[Any], shape: Shape, axis: int, to: int, name: str) -> NDArray[Any]:
    """A value for each row if the series share them, and otherwise one for each element."""
    if values.shape == (shape[axis],):
        return values
    values = aligned(values, shape, axis, name)
    if values.size == values.shape[axis]:
        return np.broadcast_to(values.ravel(), shape[axis])
    return moved(np.broadcast_to(values, shape), axis, to).ravel()


def in_unit(axis: TimeAxis | None, time_unit: str | None) -> TimeAxis | None:
    """The time axis in the unit that the user asked for, if any."""
    if time_unit is None:
        return axis
    if axis is None:
        raise OptionError("time_unit needs dates as x; these are numbers")
    return TimeAxis(axis.origin, time_unit, axis.utc)


def abscissae(x: Any, time_unit: str | None) -> tuple[NDArray[Any], TimeAxis | None]:
    """x of any shape as numbers, and its time axis if it holds dates."""
    values = read(x, "x")
    if not isinstance(values, Dates):
        return values, in_unit(None, time_unit)
    axis = in_unit(TimeAxis.covering(values), time_unit)
    assert axis is not None
    return axis.x(values), axis
