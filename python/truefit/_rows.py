"""The columns of one curve, paired and put on one scale.

The extension reads arrays and lists of plain numbers itself, and calls these for anything else.
"""

import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from truefit import _integers, _units
from truefit._core import TimeAxis
from truefit._dates import Dates
from truefit._inputs import DOUBLE, Floats, check_column, exact_numbers, listed, refuse_dask
from truefit._labels import check_rows, name_of
from truefit._scales import PLAIN, Scales, read_scaled, shape_of


class Rows(NamedTuple):
    """The arguments of a fit as plain numbers."""

    #: Times come with their axis, and are converted a block at a time.
    x: NDArray[Any] | tuple[Dates, TimeAxis]
    y: NDArray[Any]
    weights: Any
    sigma: Any
    through: list[tuple[float, float]] | None
    scales: Scales
    names: tuple[str, str]


def rows(x: Any, y: Any, weights: Any, sigma: Any, through: Any, time_unit: str | None) -> Rows:
    """The arguments of `fit` or `compare`."""
    check_rows({"x": x, "y": y, "weights": weights, "sigma": sigma})
    if weights is sigma is through is time_unit is None and _are_plain_series(x, y):
        return Rows(x.values, y.values, None, None, None, PLAIN, (name_of(x, "x"), name_of(y, "y")))
    at, values, scales = read_scaled(x, y, time_unit)
    check_column(shape_of(at), "x")
    check_column(values.shape, "y")
    return Rows(
        (at, scales.axis_of(at)) if isinstance(at, Dates) else _integers.unblurred(at, "x"),
        _integers.unblurred(values, "y"),
        *weighting(weights, sigma, scales),
        scales.pairs(through),
        scales,
        (name_of(x, "x"), name_of(y, "y")),
    )


def _are_plain_series(x: Any, y: Any) -> bool:
    """Whether both are pandas columns of doubles, which have nothing to convert."""
    series = getattr(sys.modules.get("pandas"), "Series", None)
    return type(x) is type(y) is series and x.dtype is y.dtype is DOUBLE


def weighting(weights: Any, sigma: Any, scales: Scales) -> tuple[Any, Any]:
    """`weights`, which are relative and so need no unit, and `sigma` in the unit of y."""
    return _units.split(listed(weights), "weights")[0], scales.bare_y(sigma, "sigma")


def positions(x: NDArray[Any] | Dates, scales: Scales) -> tuple[NDArray[Any], int]:
    """A column of x for a curve that a shift leaves alone, and the integer that was taken off."""
    check_column(shape_of(x), "x")
    if isinstance(x, Dates):
        return scales.doubles(x), 0
    if not _integers.are_large(x):
        return x, 0
    offset = int(np.asarray(x).min())
    return _integers.less(x, offset), offset


def knots(x: Any, y: Any, time_unit: str | None) -> tuple[Any, Any, Any, str | None, int]:
    """The x and y of `interpolate`; the stored axis and unit of x; the integer taken off it."""
    refuse_dask("interpolate", x, y)
    check_rows({"x": x, "y": y})
    at, values, scales = read_scaled(x, y, time_unit)
    at, offset = positions(at, scales)
    return at, _integers.unblurred(values, "y"), *scales.stored()[:2], offset


def among_knots(x: Any, scales: Scales, offset: int) -> Floats:
    """Where to evaluate a curve through those `knots`."""
    if not offset:
        return scales.x(x)
    return _integers.less(exact_numbers(_units.converted(listed(x), scales.unit, "x"), "x"), offset)
