"""One fit of Dask collections, whose rows stay where they are.

The library asks for a reading of the rows with an empty request of a few hundred bytes. Each
partition fills in its own copy, and the copies are merged in a tree. It asks again, for other sums,
until the answer is certain. Every task is a pure function, so Dask can repeat any that it loses.
"""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import dask
import numpy as np

from truefit import _core
from truefit._errors import DataError, OptionError
from truefit._fit import Fit, announced
from truefit._inputs import Dates, check_column, is_dask, read
from truefit._series import in_unit

#: The readings that one task merges.
_FAN_IN = 16


class _Reading(NamedTuple):
    """What consecutive rows gave."""

    rows: int
    #: The request filled in; or the first fault; or None if the columns were not cut alike.
    outcome: bytes | DataError | None


class _Table:
    """Columns as delayed partitions, each of which is a tuple with a piece of every column."""

    def __init__(self, columns: dict[str, Any]) -> None:
        self.columns = columns
        self.realigned = False
        every = list(columns.values())
        if not all(map(is_dask, every)) or len({each.npartitions for each in every}) > 1:
            self.realign()
        elif all(hasattr(each, "divisions") for each in every):
            # One expression, so that columns of one frame read their source once.
            options = {"meta": (None, object), "enforce_metadata": False}
            self.partitions = every[0].map_partitions(_bundle, *every[1:], **options).to_delayed()
        else:
            pieces = zip(*map(_pieces, every), strict=True)
            self.partitions = [dask.delayed(_bundle)(*each) for each in pieces]

    def realign(self) -> None:
        """Cut every column at every row where one is cut. Rows pair by position, as in memory."""
        if self.realigned:
            raise DataError("the data changed while it was being read")
        self.realigned = True
        pieces = {name: _pieces(each) for name, each in self.columns.items()}
        (lengths,) = dask.compute({name: _lengths(self.columns[name]) for name in pieces})
        starts = {name: [0, *accumulate(each)] for name, each in lengths.items()}
        for name, (*_, total) in starts.items():
            if total != starts["x"][-1]:
                raise DataError(
                    f"lengths differ: {name} has {total} values where {starts['x'][-1]} are needed"
                )

        def cut(name: str, start: int, end: int) -> Any:
            index = min(bisect_right(starts[name], start), len(pieces[name])) - 1
            piece, first = pieces[name][index], starts[name][index]
            take = dask.delayed(_slice) if is_dask(piece) else _slice
            return take(piece, start - first, end - first)

        edges = sorted(set().union(*starts.values()))
        self.partitions = [
            dask.delayed(_bundle)(*(cut(name, *span) for name in pieces))
            for span in list(pairwise(edges)) or [(0, 0)]
        ]

    def read(self, request: bytes, constants: dict[str, Any], axis: _core.TimeAxis | None) -> bytes:
        """The request with every row read."""
        names, read_one, merge = tuple(self.columns), dask.delayed(_read), dask.delayed(_merge)
        readings = [read_one(request, each, names, constants, axis) for each in self.partitions]
        while len(readings) > 1:
            starts = range(0, len(readings), _FAN_IN)
            readings = [merge(*readings[start : start + _FAN_IN]) for start in starts]
        outcome: bytes | DataError | None = readings[0].compute().outcome
        if outcome is None:
            self.realign()
            return self.read(request, constants, axis)
        if isinstance(outcome, DataError):
            raise outcome
        return outcome


def fit(x: Any, y: Any, degree: Any, **options: Any) -> Fit:
    """`options` holds weights, sigma, powers, through, ridge, robust and time_unit."""
    if options["robust"]:
        raise OptionError(
            "robust cannot run on Dask collections, because it needs all the rows in memory at "
            "once; call .compute() on them if they fit"
        )
    columns, constants = {"x": _column(x, "x"), "y": _column(y, "y")}, {}
    for name in "weights", "sigma":
        if (
            options[name] is None
            or getattr(options[name], "ndim", 1) == 0
            or np.isscalar(options[name])
        ):
            (constants[name],) = dask.compute(options[name])
        else:
            columns[name] = _column(options[name], name)
    table, axis = _Table(columns), None
    if not holds_numbers(columns["x"]):
        axis = covering_axis(partition[0] for partition in table.partitions)
    axis = in_unit(axis, options["time_unit"])
    weights, sigma = (None if options[name] is None else 1.0 for name in ("weights", "sigma"))
    constraints = options["powers"], options["through"], options["ridge"]

    def read_all(request: bytes) -> bytes:
        return table.read(request, constants, axis)

    names = _name(x, "x"), _name(y, "y")
    return announced(_core.fit_passes(read_all, degree, weights, sigma, *constraints, axis, names))


def holds_numbers(values: Any) -> bool:
    """Whether the type of the elements rules out dates."""
    return getattr(getattr(values, "dtype", None), "kind", "O") in "biufc"


def covering_axis(pieces: Iterable[Any]) -> _core.TimeAxis | None:
    """The time axis of delayed pieces of x, if they hold dates."""
    found = [ends for ends in dask.compute(*map(dask.delayed(_ends), pieces)) if ends is not None]
    if not found:
        return None
    if len({ends.zoned is True for ends in found}) > 1:
        raise DataError("x mixes dates with a time zone and dates without one")
    tick = min(ends.nanoseconds_per_tick for ends in found)
    ticks = np.concatenate([ends.ticks * (ends.nanoseconds_per_tick // tick) for ends in found])
    return _core.TimeAxis.covering(Dates(ticks, tick, found[0].zoned))


def bare(values: Any) -> Any:
    """The Dask array inside an xarray object. Anything else comes back as it is."""
    return values.data if is_dask(values) and hasattr(values, "dims") else values


def _name(values: Any, default: str) -> str:
    """The name of a column. That of a Dask array is only a token."""
    name = None if hasattr(values, "numblocks") else getattr(values, "name", None)
    return name if isinstance(name, str) and name else default


def _column(values: Any, name: str) -> Any:
    values = bare(values)
    if not is_dask(values):
        values = values if hasattr(values, "shape") else np.array(list(values), object)
    elif not hasattr(values, "to_delayed") or not hasattr(values, "ndim"):
        raise DataError(f"{name} must be a Dask array or series; it is {type(values).__name__}")
    if values.ndim != 1 if is_dask(values) else len(values.shape) != 1:
        check_column(values.shape, name)
    return values


def _pieces(column: Any) -> list[Any]:
    if not is_dask(column):
        return [column]
    # Arrays that are left as they are share the tasks that they have in common.
    return list(column.to_delayed(optimize_graph=hasattr(column, "divisions")))


def _lengths(column: Any) -> list[Any]:
    """The length of each of the `_pieces`, delayed unless it is known."""
    if not is_dask(column):
        return [len(column)]
    if hasattr(column, "chunks") and not np.isnan(column.size):
        return list(column.chunks[0])
    return list(map(dask.delayed(len), _pieces(column)))


def _slice(piece: Any, start: int, end: int) -> Any:
    return getattr(piece, "iloc", piece)[start:end]


def _bundle(*pieces: Any) -> tuple[Any, ...]:
    return pieces


def _ends(piece: Any) -> Dates | None:
    """The earliest and the latest date, if there is one."""
    dates = read(piece, "x")
    if not isinstance(dates, Dates):
        return None
    ticks = dates.ticks[dates.ticks != np.iinfo(np.int64).min]
    return dates._replace(ticks=np.array([ticks.min(), ticks.max()])) if ticks.size else None


def _read(
    request: bytes,
    pieces: tuple[Any, ...],
    names: tuple[str, ...],
    constants: dict[str, Any],
    axis: _core.TimeAxis | None,
) -> _Reading:
    rows, given = len(pieces[0]), constants | dict(zip(names, pieces, strict=True))
    if any(len(piece) != rows for piece in pieces):
        return _Reading(rows, None)
    try:
        x = read(given["x"], "x")
        if isinstance(x, Dates):
            # Without an axis, no partition has a date that is not NaT.
            x = np.full(rows, np.nan) if axis is None else axis.x(x)
        outcome = _core.read_pass(request, x, given["y"], given["weights"], given["sigma"])
    except DataError as error:
        return _Reading(rows, error)
    return _Reading(rows, outcome)


def _merge(*readings: _Reading) -> _Reading:
    rows, sums = 0, []
    if any(reading.outcome is None for reading in readings):
        return _Reading(rows, None)
    for count, outcome in readings:
        if not isinstance(outcome, bytes):
            return _Reading(rows, outcome and _shifted(outcome, rows))
        rows += count
        sums.append(outcome)
    return _Reading(rows, _core.merge_passes(sums[0], sums[1:]))


def _shifted(error: DataError, rows: int) -> DataError:
    """The same fault, with `rows` more rows before it."""
    if error.row is None:
        return error
    before, _, after = str(error).rpartition(f"row {error.row}")
    shifted = type(error)(f"{before}row {error.row + rows}{after}")
    shifted.row = error.row + rows
    return shifted
