"""Data as users hold it, turned into plain arrays with NaN or NaT for what is missing.

pandas, Polars, Arrow and xarray are recognised by what their objects offer, and never imported.
"""

import datetime
import functools
import numbers as abstract
import operator
import sys
from collections.abc import Iterable, Iterator, MappingView
from decimal import Decimal
from itertools import chain
from typing import TYPE_CHECKING, Any, NewType, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from truefit import _dates, _integers, _units
from truefit._dates import Dates
from truefit._errors import DataError, DataTypeError, OptionError

Floats: TypeAlias = NDArray[np.float64]
if TYPE_CHECKING:
    #: One number, date or duration.
    Point: TypeAlias = float | np.number[Any] | np.datetime64 | datetime.date | datetime.timedelta
    #: Numbers, dates or durations, some of which may be missing.
    Data: TypeAlias = ArrayLike | Point | Iterable[Any]
else:
    # `help` would spell each union out in full, wherever it stands in a signature.
    Point, Data = NewType("Point", object), NewType("Data", object)
    Point.__module__ = Data.__module__ = "truefit"

DOUBLE = np.dtype(np.float64)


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


def listed(values: Any) -> Any:
    """Values that are cheap to look at twice: an iterator's items, or a list's plain numbers."""
    if type(values) is np.ndarray or values is None:
        return values
    if isinstance(values, (Iterator, MappingView)) and not hasattr(values, "dtype"):
        values = list(cast(Iterable[Any], values))
    kind = type(values[0]) if type(values) is list and values else None
    if kind in (int, float) and operator.countOf(map(type, values), kind) == len(values):
        array = np.array(values)
        return array if kind is float or array.dtype.kind == "i" else values
    return values


def read(values: Any, name: str) -> NDArray[Any] | Dates:
    """Dates, or an array of real numbers in the machine's byte order. It is a view if it can be.

    Large integers beside a gap are a masked array, for `_integers`. A unit is refused: a caller
    that can honour one has taken it off.
    """
    if type(values) is np.ndarray and values.dtype is DOUBLE:
        return values
    values = _units.converted(listed(values), None, name)
    array = _held(values, name)
    if isinstance(array, Dates):
        return array
    if array.dtype.kind == "c":
        raise DataTypeError(f"{name} is complex; take its real and imaginary parts one at a time")
    if array.dtype.kind == "f" and array.dtype.itemsize not in (4, 8):
        return array.astype(np.float64)
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    if array.dtype != DOUBLE or getattr(values, "dtype", None) is DOUBLE:
        return array
    return _integers.recovered(values, array)


def as_array(values: Any, name: str) -> NDArray[Any]:
    """An array of numbers, complex ones too, as NumPy's functions take them."""
    array = _held(listed(values), name)
    if isinstance(array, Dates):
        raise _not_numbers(array, name)
    return array


def _not_numbers(dates: Dates, name: str) -> DataTypeError:
    if dates.calendar != _dates.ELAPSED:
        return DataTypeError(f"{name} holds dates where numbers are needed; fit takes them as x")
    return DataTypeError(
        f"{name} holds durations; divide it by the unit that you want, "
        'such as numpy.timedelta64(1, "s")'
    )


def with_masks(values: Any, name: str) -> Any:
    """A list that holds masked arrays as one masked array. NumPy would drop their masks."""
    if not isinstance(values, list | tuple) or not _holds_masks(values):
        return values
    try:
        return np.ma.stack([with_masks(each, name) for each in values])
    except ValueError as error:
        raise DataError(f"{name} is not a regular array: {error}") from None


def _holds_masks(items: Iterable[Any]) -> bool:
    kinds = set(map(type, items))
    if any(hasattr(kind, "filled") for kind in kinds):
        return True
    nested = (each for each in items if isinstance(each, list | tuple))
    return bool(kinds & {list, tuple}) and _holds_masks(list(chain.from_iterable(nested)))


def _held(values: Any, name: str) -> NDArray[Any] | Dates:
    dtype = getattr(values, "dtype", None)
    if isinstance(dtype, np.dtype):
        if type(values) is np.ndarray and dtype.kind in "biufc":
            return values
        if dtype.kind in "biufc" and not isinstance(values, np.ndarray | np.generic):
            # Several times quicker on a pandas column than `asarray`, which probes for attributes.
            array = values.__array__() if hasattr(values, "__array__") else values
            if type(array) is np.ndarray or not np.ma.is_masked(array):
                return np.asarray(array)
            values = array
    elif hasattr(type(values), "dims") and getattr(values, "ndim", 0) == 1:
        # xarray holds one of pandas' own types.
        values = values.to_index()
    elif isinstance(values, list | tuple) and (dates := _dates.from_standard(list(values))):
        return dates
    values = with_masks(values, name)
    arrow_type = getattr(dtype, "pyarrow_dtype", None) or getattr(values, "type", None)
    zones = getattr(dtype, "tz", None), getattr(dtype, "time_zone", None)
    zoned: bool | None = any(zone is not None for zone in (*zones, getattr(arrow_type, "tz", None)))
    if isinstance(values, np.ndarray | np.generic | list | tuple):
        zoned = None
    elif zoned and hasattr(dtype, "na_value") and not hasattr(type(values), "dims"):
        # Left to itself, pandas would make an object of each date.
        unit = getattr(dtype, "unit", None) or getattr(arrow_type, "unit", "ns")
        values = values.to_numpy(dtype=f"datetime64[{unit}]")
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise DataError(f"{name} is not a regular array: {error}") from None
    is_masked = type(values) is not np.ndarray and np.ma.is_masked(values)
    if is_masked and array.dtype.kind in "biufcmMO":
        gap: Any = None if array.dtype.kind == "O" else np.float64(np.nan)
        gap = np.array("NaT", array.dtype) if array.dtype.kind in "mM" else gap
        array = np.where(np.ma.getmaskarray(values), gap, array)
    if array.dtype.kind == "O":
        return _from_objects(array, name)
    if array.dtype.kind in "mM":
        return _dates.from_array(array, zoned, name)
    if array.dtype.kind not in "biufc":
        kind = "text" if array.dtype.kind in "SUT" else f"values of type {array.dtype}"
        raise DataTypeError(f"{name} holds {kind}; convert it to numbers or dates")
    return array


def is_missing(item: object) -> bool:
    """Whether an object stands for a missing value."""
    if item is None or item is np.ma.masked or type(item).__name__ in ("NAType", "NaTType"):
        return True
    can_be = float | np.floating | np.datetime64 | np.timedelta64
    return isinstance(item, can_be) and bool(item != item)


def _from_objects(objects: NDArray[Any], name: str) -> NDArray[Any] | Dates:
    if dates := _dates.from_standard(objects.ravel().tolist()):
        return dates._replace(ticks=dates.ticks.reshape(objects.shape))
    present = {row: item for row, item in enumerate(objects.flat) if not is_missing(item)}
    items = list(present.values())
    calendar = _dates.calendar_of(items[0]) if items else None
    for row, item in present.items():
        if calendar is None:
            if isinstance(item, abstract.Complex | Decimal | np.bool):
                continue
        elif _dates.calendar_of(item) == calendar:
            continue
        kind = "numbers" if calendar is None else _dates.described(calendar)
        template = "{} has {} in row {row}, where {} are needed; convert it or remove the row"
        raise DataTypeError._in_row(row, template, name, f"{item!r:.60}", kind)
    if calendar is not None:
        dates, ticks = _dates.from_objects(items, calendar, name), np.full(objects.size, _dates.NAT)
        ticks[list(present)] = dates.ticks
        return dates._replace(ticks=ticks.reshape(objects.shape))
    is_complex = any(isinstance(item, complex) for item in items)
    array = np.full(objects.size, np.nan, complex if is_complex else float)
    try:
        array[list(present)] = np.array(items, array.dtype)
    except OverflowError:
        raise DataError(f"{name} has a number too large for a double; rescale it") from None
    return array.reshape(objects.shape)


def exact_numbers(values: Any, name: str) -> NDArray[Any]:
    """What `read` gives, unless that is dates."""
    array = read(values, name)
    if isinstance(array, Dates):
        raise _not_numbers(array, name)
    return array


def numbers(values: Any, name: str) -> NDArray[Any]:
    """A plain array of real numbers, of any shape and in their own type."""
    return _integers.rounded(exact_numbers(values, name))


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
    return array


def unwrapped(values: Floats) -> Any:
    """An array, or a Python float if it has no dimensions."""
    return values if values.ndim else float(values)
