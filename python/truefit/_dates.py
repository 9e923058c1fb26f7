"""Dates and durations as whole ticks, from and to the objects that users hold."""

import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from truefit._core import TimeAxis, ticks_since
from truefit._errors import DataError, DataTypeError

#: The tick that stands for a missing date or duration.
NAT = -(2**63)
#: The calendar of `datetime64`.
GREGORIAN = "Gregorian"
#: In place of a calendar, for durations.
ELAPSED = "elapsed"

#: The nanoseconds in each unit of `datetime64` that has a fixed length, longest first.
_TICKS = {
    "D": 86_400 * 10**9,
    "h": 3_600 * 10**9,
    "m": 60 * 10**9,
    "s": 10**9,
    "ms": 10**6,
    "us": 10**3,
    "ns": 1,
}
#: The Julian day number of 1970-01-01, which cftime's `toordinal` gives.
_EPOCH_DAY = 2_440_588


class Dates(NamedTuple):
    """Ticks in C order: since 1970 in the Gregorian calendar, and since a fixed day in others."""

    ticks: NDArray[np.int64]
    nanoseconds_per_tick: int
    #: Whether they had a zone and are now in UTC. NumPy's own dates do not say.
    zoned: bool | None
    calendar: str = GREGORIAN

    def counted(self) -> NDArray[np.float64]:
        """The ticks since the earliest, which doubles hold exactly, unlike fractions of a day."""
        unit = next(unit for unit, tick in _TICKS.items() if tick == self.nanoseconds_per_tick)
        origin = TimeAxis.covering(self).origin
        return TimeAxis(origin, "min" if unit == "m" else unit, False).x(self)


def described(calendar: str) -> str:
    """What a column of this calendar holds, for a message."""
    return "durations" if calendar == ELAPSED else f"dates of the {calendar} calendar"


def from_array(array: NDArray[Any], zoned: bool | None, name: str) -> Dates:
    """An array of `datetime64` or `timedelta64`."""
    (unit, _), kind = np.datetime_data(array.dtype), array.dtype.kind
    if kind == "m" and unit not in (*_TICKS, "W"):
        raise DataTypeError(
            f"{name} holds {array.dtype}, which is no fixed count of nanoseconds; "
            "divide it by the unit that you want"
        )
    if unit not in _TICKS:
        unit = "ns" if unit in ("ps", "fs", "as") else "D"
    ticks = np.require(array, f"{kind}8[{unit}]", ["C", "A"]).view(np.int64)
    return Dates(ticks, _TICKS[unit], zoned, ELAPSED if kind == "m" else GREGORIAN)


def calendar_of(item: Any) -> str | None:
    """The calendar of a date or duration, and None for anything else."""
    if isinstance(item, datetime.timedelta | np.timedelta64):
        return ELAPSED
    if isinstance(item, datetime.date | np.datetime64) or hasattr(item, "start_time"):
        return GREGORIAN
    if hasattr(item, "calendar") and hasattr(item, "toordinal"):
        return GREGORIAN if item.calendar in ("standard", "proleptic_gregorian") else item.calendar
    return None


def from_standard(items: list[Any]) -> Dates | None:
    """Dates or durations that are all of one of the standard library's own classes, or None."""
    first = next((item for item in items if item is not None), None)
    zero: object
    if type(first) is datetime.datetime:
        zero = datetime.datetime(1970, 1, 1, tzinfo=first.tzinfo and datetime.UTC)
    elif type(first) is datetime.date:
        zero = datetime.date(1970, 1, 1)
    elif type(first) is datetime.timedelta:
        zero = datetime.timedelta()
    else:
        return None
    unit = "D" if type(first) is datetime.date else "us"
    if (ticks := ticks_since(items, zero, unit == "D")) is None:
        return None
    zoned = getattr(first, "tzinfo", None) is not None
    return Dates(ticks, _TICKS[unit], zoned, calendar_of(first) or GREGORIAN)


def from_objects(items: list[Any], calendar: str, name: str) -> Dates:
    """Dates of one calendar, or durations. None of them is missing."""
    zones = {getattr(item, "tzinfo", None) is not None for item in items}
    if len(zones) > 1:
        raise DataError(f"{name} mixes dates with a time zone and dates without one")
    array = np.array([_as_numpy(item) for item in items])
    return from_array(array, zones.pop(), name)._replace(calendar=calendar)


def _as_numpy(item: Any) -> Any:
    item = getattr(item, "start_time", item)  # A pandas period.
    if hasattr(item, "to_numpy"):
        return item.to_numpy()
    if isinstance(item, datetime.timedelta | np.timedelta64):
        return np.timedelta64(item)
    if hasattr(item, "calendar"):
        hours = 24 * (item.toordinal() - _EPOCH_DAY) + item.hour
        seconds = 60 * (60 * hours + item.minute) + item.second
        return np.datetime64(10**6 * seconds + item.microsecond, "us")
    if getattr(item, "tzinfo", None) is not None:
        item = item.astimezone(datetime.UTC).replace(tzinfo=None)
    return np.datetime64(item)


def parsed(value: Any, name: str, calendar: str = GREGORIAN) -> Any:
    """The date that a string spells in a calendar. Anything else comes back as it is."""
    if not isinstance(value, str):
        return value
    try:
        if calendar == GREGORIAN:
            return datetime.datetime.fromisoformat(value)
        import cftime

        # The time of day is parsed apart, since February may have a 30th.
        day, _, clock = value.replace(" ", "T").partition("T")
        time = datetime.time.fromisoformat(clock or "00:00")
        if time.tzinfo is None:
            parts = *map(int, day.rsplit("-", 2)), time.hour, time.minute, time.second
            return cftime.datetime(*parts, time.microsecond, calendar=calendar)
    except (TypeError, ValueError):
        pass
    raise DataError(
        f"{name} is {value!r:.60}, which is not an ISO 8601 date of the {calendar} calendar"
    )


def as_dates(instants: list[int | None], calendar: str = GREGORIAN) -> NDArray[Any]:
    """Nanoseconds as cftime's dates, or as `datetime64` in the longest unit that holds them.

    If no unit holds them, it is the shortest that reaches.
    """
    if calendar != GREGORIAN:
        return np.array([_in_calendar(instant, calendar) for instant in instants], object)
    known = [instant for instant in instants if instant is not None]
    unit = "D"
    for candidate, tick in _TICKS.items():
        if any(abs(instant) // tick >= 2**63 - 1 for instant in known):
            break
        unit = candidate
        if all(instant % tick == 0 for instant in known):
            break
    tick = _TICKS[unit]
    ticks = [NAT if instant is None else (instant + tick // 2) // tick for instant in instants]
    ticks = [each if abs(each) < 2**63 else NAT for each in ticks]
    return np.array(ticks, np.int64).view(f"datetime64[{unit}]")


def _in_calendar(instant: int | None, calendar: str) -> Any:
    import cftime

    if instant is None or abs(instant) >= 1000 * 2**63:
        return None
    start = cftime.datetime(1970, 1, 1, calendar=calendar)
    microseconds = (instant + 500) // 1000 - int(_as_numpy(start).view(np.int64))
    return start + datetime.timedelta(microseconds=microseconds)
