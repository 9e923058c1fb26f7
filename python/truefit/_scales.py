"""What the numbers of a curve stand for, and later arguments converted to those numbers."""

import re
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from truefit import _dates, _integers, _units
from truefit._core import TimeAxis
from truefit._dates import ELAPSED, GREGORIAN, Dates
from truefit._errors import DataError, OptionError
from truefit._inputs import DOUBLE, Floats, contiguous, exact_numbers, floats, listed, read

#: The stored unit of dates that the library's time axis cannot name.
_CALENDAR_UNIT = re.compile(r"(\w+)s since (\S+) in the (\w+) calendar")
#: Times are refused once doubles move them by this share of their range.
_VISIBLE = 1e-6


class Scales(NamedTuple):
    """The origin and the units of a curve's x and y. Plain numbers are taken to be in them."""

    #: With dates as x, their origin and unit.
    axis: TimeAxis | None = None
    #: Without an axis, the unit of durations or of a physical quantity.
    x_unit: str | None = None
    y_unit: str | None = None
    calendar: str = GREGORIAN

    @classmethod
    def of(
        cls,
        x: NDArray[Any] | Dates | None,
        time_unit: str | None,
        x_unit: str | None = None,
        y_unit: str | None = None,
    ) -> Self:
        """The scales on which to fit this x: from the earliest date, and in days unless told."""
        if not isinstance(x, Dates):
            if time_unit is not None:
                raise OptionError("time_unit needs dates or durations as x; these are numbers")
            return cls(None, x_unit, y_unit)
        if x.calendar == ELAPSED:
            return cls.of_durations(time_unit, y_unit)
        axis = TimeAxis.covering(x)
        return cls(
            TimeAxis(axis.origin, time_unit or axis.unit, axis.utc), None, y_unit, x.calendar
        )

    @classmethod
    def of_durations(cls, time_unit: str | None, y_unit: str | None = None) -> Self:
        """The scales of durations, which count from zero."""
        return cls(None, TimeAxis(0, time_unit or "day", False).unit, y_unit)

    @classmethod
    def restored(cls, axis: TimeAxis | None, x_unit: str | None, y_unit: str | None = None) -> Self:
        """The scales whose `stored` form this is."""
        if x_unit is None or not (parts := _CALENDAR_UNIT.fullmatch(x_unit)):
            return cls(axis, x_unit, y_unit)
        unit, origin, calendar = parts.groups()
        date = read(_dates.parsed(origin, "the origin", calendar), "the origin")
        return cls.of(date, unit, None, y_unit)

    def stored(self) -> tuple[TimeAxis | None, str | None, str | None]:
        """The time axis and the two units, as the library keeps them.

        Dates of another calendar are plain numbers to it, so that nothing reads them as Gregorian.
        """
        if self.calendar == GREGORIAN:
            return self.axis, self.x_unit, self.y_unit
        return None, self.meaning, self.y_unit

    @property
    def origin(self) -> Any:
        """The date at which x is 0, if x is dates."""
        return None if self.axis is None else _dates.as_dates([self.axis.origin], self.calendar)[0]

    @property
    def unit(self) -> str | None:
        """The unit of x."""
        return self.x_unit if self.axis is None else self.axis.unit

    @property
    def nanoseconds_per_unit(self) -> int:
        """The length of `unit`, where x is dates or durations."""
        return TimeAxis(0, self.unit or "day", False).instant(1.0) or 1

    @property
    def meaning(self) -> str | None:
        """What x is counted in, such as ``days since 2025-03-01``."""
        if self.axis is None:
            return self.x_unit
        if self.calendar == GREGORIAN:
            return str(self.axis)
        return f"{self.unit}s since {self.origin.isoformat()} in the {self.calendar} calendar"

    @property
    def remark(self) -> str:
        """The end of a repr, which says what x and y are in."""
        units = ("x", self.meaning), ("y", self.y_unit)
        return "".join(f", {name} in {unit}" for name, unit in units if unit)

    def x(self, values: Any, name: str = "x") -> Floats:
        """Any argument that is an x, as doubles in C order on this scale."""
        if type(values) is np.ndarray and values.dtype is DOUBLE and values.flags.carray:
            return values
        return self.doubles(self.exact_x(values, name), name)

    def y(self, values: Any, name: str = "y") -> Floats:
        """Any argument that is a y, or by the name ``"sigma"`` an error in y, as doubles."""
        return floats(self.bare_y(values, name), name)

    def bare_y(self, values: Any, name: str = "y") -> Any:
        """`y` without the conversion to doubles, so that it may be None or a Dask collection."""
        return _units.converted(listed(values), self.y_unit, name)

    def exact_x(self, values: Any, name: str = "x") -> NDArray[Any] | Dates:
        """`x` before it is rounded."""
        if type(values) is np.ndarray:
            return read(values, name)
        if self.axis is not None:
            values = _dates.parsed(values, name, self.calendar)
        return read(_units.converted(listed(values), self.unit, name), name)

    def doubles(self, x: NDArray[Any] | Dates, name: str = "x") -> Floats:
        """What `exact_x` gave, rounded."""
        if isinstance(x, Dates):
            return self.axis_of(x, name).x(x)
        return contiguous(_integers.rounded(x))

    def axis_of(self, dates: Dates, name: str = "x") -> TimeAxis:
        """The axis that puts dates or durations on this scale. Durations count from its origin."""
        # The library takes a unit of time in any case, and H is the henry.
        if dates.calendar == ELAPSED and self.unit is not None and self.unit.islower():
            try:
                return TimeAxis(0, self.unit, False)
            except OptionError:
                pass
        if self.axis is None or dates.calendar != self.calendar:
            ours = _dates.described(self.calendar) if self.axis else self.x_unit or "numbers"
            raise DataError(
                f"{name} holds {_dates.described(dates.calendar)}, but this curve is a function "
                f"of {ours}; convert it to those"
            )
        if dates.zoned is not None and dates.zoned != self.axis.utc:
            ours, theirs = ("a", "none") if dates.zoned else ("no", "one")
            raise DataError(
                f"{name} has {ours} time zone and the curve's dates have {theirs}; "
                "give both a zone, or neither"
            )
        return self.axis

    def pairs(self, through: Any) -> list[tuple[float, float]] | None:
        """The `through` option as numbers."""
        if through is None:
            return None
        try:
            return [(self.x(x, "through").item(), self.y(y, "through").item()) for x, y in through]
        except DataError:
            raise
        except (TypeError, ValueError):
            raise OptionError("through must be a list of (x, y) pairs, such as [(0, 0)]") from None

    def as_given(self, x: ArrayLike) -> NDArray[Any]:
        """A list of x as dates if there is a time axis, and otherwise as numbers."""
        array = np.asarray(x, np.float64)
        if self.axis is None:
            return array
        return _dates.as_dates(list(map(self.axis.instant, array.tolist())), self.calendar)

    def check_resolved(self, low: Any, high: Any) -> None:
        """Refuse ranges of dates that doubles blur, because they lie far from the origin."""
        if self.axis is None:
            return
        span, reach = high - low, abs(low + high) / 2
        blurred = (span > 0) & (_VISIBLE * span < 2.0**-53 * reach)
        if blurred is not False and np.any(blurred):
            raise DataError(
                f"x has dates too close together for doubles to tell apart in {self.meaning}; "
                "take those rows by themselves, with an origin among them"
            )


class Scaled:
    """A result that says what its x and y stand for."""

    __slots__ = ()

    @property
    def _scales(self) -> Scales:
        raise NotImplementedError

    @property
    def origin(self) -> Any:
        """With dates as x, the instant at which x is 0. It is in UTC if they had a time zone."""
        return self._scales.origin

    @property
    def unit(self) -> str | None:
        """The unit of x, if it held dates, durations or a quantity, such as ``"day"``."""
        return self._scales.unit

    @property
    def y_unit(self) -> str | None:
        """The unit of y, if it was a quantity. Results are plain numbers in it."""
        return self._scales.y_unit


#: Those of numbers with no unit.
PLAIN = Scales()


def read_scaled(
    x: Any, y: Any, time_unit: str | None, y_name: str = "y"
) -> tuple[NDArray[Any] | Dates, NDArray[Any], Scales]:
    """x and y of any shape, not yet rounded, and the scales that they set."""
    if type(x) is type(y) is np.ndarray and x.dtype is y.dtype is DOUBLE and time_unit is None:
        return x, y, PLAIN
    (x, x_unit), (y, y_unit) = _units.split(listed(x), "x"), _units.split(listed(y), y_name)
    x = read(x, "x")
    return x, exact_numbers(y, y_name), Scales.of(x, time_unit, x_unit, y_unit)


def shape_of(x: NDArray[Any] | Dates) -> tuple[int, ...]:
    """The shape of numbers or dates."""
    return x.ticks.shape if isinstance(x, Dates) else x.shape
