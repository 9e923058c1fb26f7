"""Data as users hold it, turned into plain arrays with NaN or NaT for what is missing.

pandas, Polars, Arrow and xarray are recognised by what their objects offer, and never imported.
"""

import datetime
import functools
import numbers as abstract
import sys
from collections.abc import Iterable, Iterator, MappingView
from decimal import Decimal
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from truefit._core import TimeAxis
from truefit._errors import DataError, DataTypeError, OptionError, warn

Floats: TypeAlias = NDArray[np.float64]
#: One number or date.
Point: TypeAlias = float | np.number[Any] | np.datetime64 | datetime.date
#: Numbers or dates, some of which may be missing.
Data: TypeAlias = ArrayLike | Point | Iterable[Any]

DOUBLE = np.dtype(np.float64)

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

#: Rounding integers to doubles is reported once it moves one by this share of their range.
_HARMFUL_ROUNDING = 1e-9


class Dates(NamedTuple):
    """Dates as ticks since 1970, in C order, with the least int64 for NaT."""

    ticks: NDArray[np.int64]
    nanoseconds_per_tick: int
    #: Whether they had a zone and are now in UTC. NumPy's own dates do not say.
    zoned: bool | None


@functools.lru_cache
def _may_be_dask(kind: type) -> bool:
    return hasattr(kind, "__dask_graph__")


def is_dask(*inputs: Any) -> bool:
    """Whether some input is a Dask collection. If one is, its maker has imported Dask."""
    dask = sys.modules.get("dask")
    if dask is not None:
        for values in inputs:
            kind: type = type(values)
            if _may_be_dask(kind) and dask.is_dask_collection(values):
                return True
    return False


def refuse_dask(task: str, *inputs: object) -> None:
    """Stop `task` from pulling a Dask collection onto this machine."""
    if is_dask(*inputs):
        raise OptionError(
            f"{task} cannot run on Dask collections; call .compute() on them if they fit in memory"
        )


def read(values: Any, name: str) -> NDArray[Any] | Dates:
    """Dates, or an array of real numbers in the machine's byte order. It is a view if it can be."""
    if type(values) is np.ndarray and values.dtype is DOUBLE:
        return values
    array, zoned = as_array(values, name)
    if array.dtype.kind == "M":
        return _dates(array, zoned)
    if array.dtype.kind == "c":
        raise DataTypeError(f"{name} is complex; take its real and imaginary parts one at a time")
    if array.dtype.kind == "f" and array.dtype.itemsize not in (4, 8):
        return array.astype(np.float64)
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def as_array(values: Any, name: str) -> tuple[NDArray[Any], bool | None]:
    """An array of numbers, complex ones too, or of `datetime64`; and whether those had a zone."""
    dtype = getattr(values, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "biufc":
        if type(values) is np.ndarray:
            return values, None
        if not isinstance(values, np.ndarray) and hasattr(values, "__array__"):
            # Several times quicker on a pandas column than `asarray`, which probes for attributes.
            return np.asarray(values.__array__()), None
    if dtype is None and isinstance(values, (Iterator, MappingView)):
        values = list(cast(Iterable[Any], values))
    arrow_type = getattr(dtype, "pyarrow_dtype", None) or getattr(values, "type", None)
    zones = getattr(dtype, "tz", None), getattr(dtype, "time_zone", None)
    zoned: bool | None = any(zone is not None for zone in (*zones, getattr(arrow_type, "tz", None)))
    if isinstance(values, np.ndarray | np.generic):
        zoned = None
    elif zoned and hasattr(dtype, "na_value"):
        # Left to itself, pandas would make an object of each date.
        unit = getattr(dtype, "unit", None) or getattr(arrow_type, "unit", "ns")
        values = values.to_numpy(dtype=f"datetime64[{unit}]")
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise DataError(f"{name} is not a regular array: {error}") from None
    if isinstance(values, list | tuple) and array.dtype.kind == "M":
        zoned = None
    if type(values) is not np.ndarray and np.ma.is_masked(values):
        gaps = {"M": np.datetime64("NaT"), "O": None}
        if array.dtype.kind in "biufcMO":
            gap: Any = gaps.get(array.dtype.kind, np.float64(np.nan))
            array = np.where(np.ma.getmaskarray(values), gap, array)
    if array.dtype.kind == "O":
        array, zoned = _from_objects(array, name)
    if array.dtype.kind == "m":
        raise DataTypeError(
            f"{name} holds durations; divide it by the unit that you want, "
            'such as numpy.timedelta64(1, "s")'
        )
    if array.dtype.kind not in "biufcM":
        kind = "text" if array.dtype.kind in "SUT" else f"values of type {array.dtype}"
        raise DataTypeError(f"{name} holds {kind}; convert it to numbers or dates")
    return array, zoned


def is_missing(item: object) -> bool:
    """Whether an object stands for a missing value."""
    if item is None or item is np.ma.masked or type(item).__name__ in ("NAType", "NaTType"):
        return True
    return isinstance(item, float | np.floating | np.datetime64) and bool(item != item)


def _from_objects(objects: NDArray[Any], name: str) -> tuple[NDArray[Any], bool | None]:
    present = {row: item for row, item in enumerate(objects.flat) if not is_missing(item)}
    first = next(iter(present.values()), 0.0)
    if isinstance(first, datetime.timedelta | np.timedelta64):
        return np.empty(0, "timedelta64[s]"), None
    dated = _is_date(first)
    for row, item in present.items():
        if not (
            _is_date(item) if dated else isinstance(item, abstract.Complex | Decimal | np.bool)
        ):
            error = DataTypeError(
                f"{name} has {item!r:.60} in row {row}, which is not a "
                f"{'date' if dated else 'number'}; convert it or remove the row"
            )
            error.row = row
            raise error
    if dated:
        zones = {getattr(item, "tzinfo", None) is not None for item in present.values()}
        if len(zones) > 1:
            raise DataError(f"{name} mixes dates with a time zone and dates without one")
        known = np.array([_as_datetime64(item) for item in present.values()])
        array = np.full(objects.size, np.datetime64("NaT"), known.dtype)
    else:
        zones = {False}
        is_complex = any(isinstance(item, complex) for item in present.values())
        try:
            known = np.array(list(present.values()), complex if is_complex else float)
        except OverflowError:
            raise DataError(f"{name} has a number too large for a double; rescale it") from None
        array = np.full(objects.size, np.nan, known.dtype)
    array[list(present)] = known
    return array.reshape(objects.shape), zones.pop()


def _is_date(item: object) -> bool:
    return isinstance(item, datetime.date | np.datetime64) or hasattr(item, "start_time")


def _as_datetime64(item: Any) -> Any:
    item = getattr(item, "start_time", item)  # A pandas period.
    if hasattr(item, "to_datetime64"):
        return item.to_datetime64()
    if getattr(item, "tzinfo", None) is not None:
        item = item.astimezone(datetime.UTC).replace(tzinfo=None)
    return np.datetime64(item)


def _dates(array: NDArray[Any], zoned: bool | None) -> Dates:
    unit, _ = np.datetime_data(array.dtype)
    if unit not in _TICKS:
        unit = "ns" if unit in ("ps", "fs", "as") else "D"
    ticks = np.require(array, f"datetime64[{unit}]", ["C", "A"]).view(np.int64)
    return Dates(ticks, _TICKS[unit], zoned)


def numbers(values: Any, name: str) -> NDArray[Any]:
    """An array of real numbers, of any shape and in their own type."""
    array = read(values, name)
    if isinstance(array, Dates):
        raise DataTypeError(f"{name} holds dates where numbers are needed")
    return array


def floats(values: Any, name: str) -> Floats:
    """An array of doubles in C order, of any shape."""
    return contiguous(numbers(values, name))


def contiguous(array: NDArray[Any]) -> Floats:
    """Real numbers as aligned doubles in C order."""
    doubles = np.asarray(array, np.float64, order="C")
    return doubles if doubles.flags.aligned else doubles.copy()


def packed(array: NDArray[Any]) -> NDArray[Any]:
    """Doubles, real or complex, in C or Fortran order. The extension calls this."""
    return np.array(array, complex if array.dtype.kind == "c" else float)


def check_column(shape: tuple[int, ...], name: str) -> None:
    """Refuse what is not one column."""
    if len(shape) != 1:
        advice = "; fit_many takes many series" if name == "y" and len(shape) > 1 else ""
        raise DataError(f"{name} must be one-dimensional; its shape is {shape}{advice}")


def column(values: Any, name: str) -> NDArray[Any]:
    """One column of numbers. The extension calls this for what it cannot read itself."""
    array = numbers(values, name)
    check_column(array.shape, name)
    report_rounding(array, name)
    return array


def abscissa(values: Any) -> NDArray[Any] | Dates:
    """One column of numbers or dates. The extension calls this as it does `column`."""
    x = read(values, "x")
    if isinstance(x, Dates):
        check_column(x.ticks.shape, "x")
        return x
    return column(x, "x")


def has_large_integers(array: NDArray[Any]) -> bool:
    """Whether doubles may hold these integers less well than they hold the differences."""
    return array.dtype.kind in "iu" and array.size > 0 and abs(int(array.flat[0])) >= 2**52


def report_rounding(array: NDArray[Any], name: str) -> None:
    """Warn if converting these numbers to doubles blurs the differences between them."""
    if not has_large_integers(array):
        return
    low, high = int(array.min()), int(array.max())
    spacing = int(np.spacing(float(max(-low, high))))
    if spacing > max(1, 2 * _HARMFUL_ROUNDING * (high - low)) and (array % spacing).any():
        warn(
            f"{name} holds integers past 2**53, which move by up to {spacing // 2} as doubles "
            f"while their range is {high - low}; subtract {low} first, or give times as datetime64"
        )


def positions(values: Any, time_unit: str | None) -> tuple[NDArray[Any], TimeAxis | None, int]:
    """A column of x for a curve that a shift leaves alone; its time axis; the integer taken off."""
    x = None if values is None else read(values, "x")
    if isinstance(x, Dates):
        check_column(x.ticks.shape, "x")
        axis = TimeAxis.covering(x)
        axis = TimeAxis(axis.origin, time_unit or axis.unit, axis.utc)
        return axis.x(x), axis, 0
    if time_unit is not None:
        raise OptionError("time_unit needs dates as x")
    if x is None:
        raise DataTypeError("x is None where numbers or dates are needed")
    check_column(x.shape, "x")
    offset = int(x.min()) if has_large_integers(x) else 0
    return from_origin(x, offset) if offset else x, None, offset


def from_origin(values: Any, origin: int) -> Floats:
    """Numbers less a large integer, subtracted before they are rounded to doubles."""
    x = numbers(values, "x")
    if x.dtype.kind in "iu":
        x = x if x.itemsize == 8 else x.astype(np.int64)
        high, low = divmod(origin, 2**32)
        return contiguous(((x >> 32) - float(high)) * 2.0**32 + ((x & 2**32 - 1) - float(low)))
    return contiguous(contiguous(x) - float(origin) - (origin - int(float(origin))))


def parsed_date(value: Any, name: str) -> Any:
    """The date that a string spells. Anything else comes back as it is."""
    if not isinstance(value, str):
        return value
    try:
        return datetime.datetime.fromisoformat(value)
    except ValueError:
        raise DataError(f"{name} is {value!r:.60}, which is not an ISO 8601 date") from None


def points(values: Any, axis: TimeAxis | None, name: str = "x") -> Floats:
    """Where to evaluate a curve, as doubles in C order. Numbers on a time axis are in its unit."""
    if type(values) is np.ndarray and values.dtype is DOUBLE and values.flags.carray:
        return values
    x = read(values if axis is None else parsed_date(values, name), name)
    if not isinstance(x, Dates):
        return contiguous(x)
    if axis is None:
        raise DataError(f"{name} holds dates, but this curve is a function of numbers")
    if x.zoned is not None and x.zoned != axis.utc:
        ours, theirs = ("a", "none") if x.zoned else ("no", "one")
        raise DataError(
            f"{name} has {ours} time zone and the curve's dates have {theirs}; "
            "give both a zone, or neither"
        )
    return axis.x(x)


def pairs(through: Any, axis: TimeAxis | None) -> list[tuple[float, float]]:
    """The `through` option as numbers. The extension calls this."""
    try:
        given = [(x, y) for x, y in through]
        return [(points(x, axis, "through").item(), floats(y, "through").item()) for x, y in given]
    except DataError:
        raise
    except (TypeError, ValueError):
        raise OptionError("through must be a list of (x, y) pairs, such as [(0, 0)]") from None


def as_dates(instants: list[int | None]) -> NDArray[np.datetime64]:
    """Nanoseconds since 1970 in the longest unit that holds them, or the shortest that reaches."""
    known = [instant for instant in instants if instant is not None]
    unit = "D"
    for candidate, tick in _TICKS.items():
        if any(abs(instant) // tick >= 2**63 - 1 for instant in known):
            break
        unit = candidate
        if all(instant % tick == 0 for instant in known):
            break
    tick, missing = _TICKS[unit], -(2**63)
    ticks = [missing if instant is None else (instant + tick // 2) // tick for instant in instants]
    ticks = [each if abs(each) < 2**63 else missing for each in ticks]
    return np.array(ticks, np.int64).view(f"datetime64[{unit}]")


def as_given(x: ArrayLike, axis: TimeAxis | None) -> NDArray[Any]:
    """A list of x as the user gave them: numbers, or dates if there is a time axis."""
    array = np.asarray(x, np.float64)
    return array if axis is None else as_dates([axis.instant(each) for each in array.tolist()])


def unwrapped(values: Floats) -> Any:
    """An array, or a Python float if it has no dimensions."""
    return values if values.ndim else float(values)
