"""Fits of data that arrives in pieces."""

from typing import Self

import numpy as np

from truefit import _core
from truefit._errors import DataError, OptionError
from truefit._fit import Fit, announced
from truefit._inputs import Data, Dates, Point, abscissa, parsed_date, points, read, refuse_dask


class Accumulator:
    """Running sums that take rows in pieces, merge and pickle, in memory that does not grow.

    Where the sums settle every bit, the coefficients are those of `fit`. Otherwise the fit warns
    and is not `certified`, or is refused if the curve could be visibly wrong. With `exact`, which
    is always on past degree 12, it is slower and settles everything.

    For dates as x give an `origin`, since no piece knows the earliest date of all. `time_unit` is
    then a day unless given.

    >>> import truefit as tf
    >>> first, second = tf.Accumulator(1), tf.Accumulator(1)
    >>> _ = first.update([0, 1], [1, 3.5])
    >>> _ = second.update([2, 3], [5.5, 7])
    >>> first.merge(second).fit().coefficients
    array([1.25, 2.  ])
    """

    __module__ = "truefit"
    __slots__ = ("_axis", "_core")

    def __init__(
        self,
        degree: int,
        *,
        exact: bool = False,
        origin: Point | str | None = None,
        time_unit: str | None = None,
    ) -> None:
        self._core = _core.Accumulator(degree, bool(exact))
        self._axis: _core.TimeAxis | None = None
        if origin is not None:
            date = read(parsed_date(origin, "origin"), "origin")
            if (
                not isinstance(date, Dates)
                or date.ticks.ndim
                or date.ticks == np.iinfo(np.int64).min
            ):
                raise OptionError(f"origin must be one date; it is {origin!r:.60}")
            instant = int(date.ticks) * date.nanoseconds_per_tick
            self._axis = _core.TimeAxis(instant, time_unit or "day", bool(date.zoned))
        elif time_unit is not None:
            raise OptionError("time_unit needs an origin: the date at which x is 0")

    def __getstate__(self) -> tuple[bytes, _core.TimeAxis | None]:
        return self._core.to_bytes(), self._axis

    def __setstate__(self, state: tuple[bytes, _core.TimeAxis | None]) -> None:
        self._core, self._axis = _core.Accumulator.from_bytes(state[0]), state[1]

    @property
    def degree(self) -> int:
        """The degree that it fits."""
        return self._core.degree

    @property
    def exact(self) -> bool:
        """Whether its sums are exact."""
        return self._core.exact

    @property
    def n(self) -> int:
        """The number of rows taken in."""
        return self._core.n

    @property
    def skipped(self) -> int:
        """The number of rows left out for a missing value or zero weight."""
        return self._core.skipped

    def update(
        self, x: Data, y: Data, *, weights: Data | None = None, sigma: Data | None = None
    ) -> Self:
        """Take in rows, or one row, and return this accumulator. On an error it is as it was."""
        refuse_dask("Accumulator.update", x, y, weights, sigma)
        if not hasattr(x, "__iter__") and not hasattr(y, "__iter__"):
            x, y = [x], [y]
        if self._axis is not None:
            x = points(x, self._axis)
        elif isinstance(x := abscissa(x), Dates):
            raise DataError(
                "x holds dates, so the accumulator needs an origin: "
                'Accumulator(degree, origin="2025-01-01")'
            )
        self._core.update(x, y, weights, sigma)
        return self

    def merge(self, other: "Accumulator") -> Self:
        """Take in the rows of `other`, which is left as it is, and return this accumulator."""
        if not isinstance(other, Accumulator):
            raise TypeError(f"merge needs an Accumulator, not {type(other).__name__}")
        if self._axis != other._axis:
            ours, theirs = (axis or "plain numbers" for axis in (self._axis, other._axis))
            raise OptionError(f"merge needs accumulators with one x, not {ours} and {theirs}")
        self._core.merge(other._core)
        return self

    def fit(self) -> Fit:
        """The fit of all the rows so far. More can be taken in afterwards."""
        return announced(self._core.fit(self._axis))

    def __repr__(self) -> str:
        kind = "exact, " if self.exact else ""
        variable = "" if self._axis is None else f", x in {self._axis}"
        return f"<truefit.Accumulator: {kind}degree {self.degree}, {self.n} rows{variable}>"
