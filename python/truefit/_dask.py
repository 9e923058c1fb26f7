"""One fit of Dask collections, whose rows stay where they are.

The library asks for a reading of the rows with an empty request of a few hundred bytes. Each
partition fills in its own copy, and the copies are merged in a tree. It asks again, for other sums,
until the answer is certain. Every task is a pure function, so Dask can repeat any that it loses.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import dask
import numpy as np

from truefit import _core, _integers, _units
from truefit._dates import NAT, Dates, described
from truefit._errors import DataError, OptionError
from truefit._fit import Fit, announced
from truefit._inputs import check_column, exact_numbers, is_dask, listed, read, with_masks
from truefit._integers import Rounding
from truefit._labels import check_rows, name_of
from truefit._options import Options
from truefit._partitions import Partitions, bare, check_partition, together
from truefit._rows import weighting
from truefit._scales import Scales

#: The readings that one task merges.
_FAN_IN = 16


class _Reading(NamedTuple):
    """What consecutive rows gave."""

    rows: int
    #: The request filled in; or the first fault; or None if the columns were not cut alike.
    outcome: bytes | DataError | None
    #: Of x and of y.
    roundings: tuple[Rounding | None, ...] = (None, None)


def _read_all(
    table: Partitions, request: bytes, constants: dict[str, Any], scales: Scales
) -> bytes:
    """The request with every row read."""
    names, read_one, merge = tuple(table.columns), dask.delayed(_read), dask.delayed(_merge)
    fixed = dask.delayed((names, constants, scales), traverse=False)
    readings = [read_one(request, each, fixed) for each in table.delayed]
    while len(readings) > 1:
        starts = range(0, len(readings), _FAN_IN)
        readings = [merge(*readings[start : start + _FAN_IN]) for start in starts]
    whole: _Reading = readings[0].compute()
    if whole.outcome is None:
        table.align()
        return _read_all(table, request, constants, scales)
    if isinstance(whole.outcome, DataError):
        raise whole.outcome
    for name, rounding in zip("xy", whole.roundings, strict=True):
        _integers.refuse_blur(rounding, name)
    return whole.outcome


def fit(x: Any, y: Any, options: Options, weights: Any, sigma: Any, time_unit: str | None) -> Fit:
    """`truefit.fit`, where some argument is a Dask collection."""
    if options.robust:
        raise OptionError(
            "robust cannot run on Dask collections, because it needs all the rows in memory at "
            "once; call .compute() on them if they fit"
        )
    options, weights = options.with_rule(weights)
    check_rows({"x": x, "y": y, "weights": weights, "sigma": sigma})
    names = name_of(x, "x"), name_of(y, "y")
    (x, x_unit), (y, y_unit) = _units.split(listed(x), "x"), _units.split(listed(y), "y")
    weights, sigma = weighting(weights, sigma, Scales(y_unit=y_unit))
    columns, constants = {"x": _column(x, "x"), "y": _column(y, "y")}, {}
    for name, given in ("weights", weights), ("sigma", sigma):
        if given is None or getattr(given, "ndim", 1) == 0 or np.isscalar(given):
            (constants[name],) = dask.compute(given)
        else:
            columns[name] = _column(given, name)
    table = Partitions(together(columns, in_one_task=True))
    ends = None if holds_numbers(columns["x"]) else date_range(each[0] for each in table.delayed)
    scales = Scales.of(ends, time_unit, x_unit, y_unit)
    core = _core.fit_passes(
        lambda request: _read_all(table, request, constants, scales),
        options._replace(through=scales.pairs(options.through)),
        None if weights is None else 1.0,
        None if sigma is None else 1.0,
        scales.stored(),
        names,
    )
    scales.check_resolved(*core.x_range)
    return announced(core)


def holds_numbers(values: Any) -> bool:
    """Whether the type of the elements rules out dates."""
    return getattr(getattr(values, "dtype", None), "kind", "O") in "biufc"


def date_range(pieces: Iterable[Any]) -> Dates | None:
    """The ends of each delayed piece of x, if they hold dates or durations."""
    computed = dask.compute(*map(dask.delayed(_ends), pieces))
    found: list[Dates] = [ends for ends in computed if ends is not None]
    if not found:
        return None
    if len({ends.zoned is True for ends in found}) > 1:
        raise DataError("x mixes dates with a time zone and dates without one")
    if len(calendars := {ends.calendar for ends in found}) > 1:
        raise DataError(f"x mixes {' and '.join(map(described, sorted(calendars)))}")
    tick = min(ends.nanoseconds_per_tick for ends in found)
    ticks = np.concatenate([ends.ticks * (ends.nanoseconds_per_tick // tick) for ends in found])
    return found[0]._replace(ticks=ticks, nanoseconds_per_tick=tick)


def _column(values: Any, name: str) -> Any:
    values = bare(values)
    if not is_dask(values):
        values = with_masks(values, name)
        values = values if hasattr(values, "shape") else np.array(list(values), object)
    elif not hasattr(values, "to_delayed") or not hasattr(values, "ndim"):
        raise DataError(f"{name} must be a Dask array or series; it is {type(values).__name__}")
    if values.ndim != 1 if is_dask(values) else len(values.shape) != 1:
        check_column(values.shape, name)
    return values


def _ends(piece: Any) -> Dates | None:
    """The earliest and the latest date, if there is one."""
    dates = read(piece, "x")
    if not isinstance(dates, Dates):
        return None
    ticks = dates.ticks[dates.ticks != NAT]
    return dates._replace(ticks=np.array([ticks.min(), ticks.max()])) if ticks.size else None


def _read(
    request: bytes, pieces: tuple[Any, ...], fixed: tuple[tuple[str, ...], dict[str, Any], Scales]
) -> _Reading:
    names, constants, scales = fixed
    rows, columns = len(pieces[0]), dict(zip(names, pieces, strict=True))
    if any(len(piece) != rows for piece in pieces):
        return _Reading(rows, None)
    given = constants | columns
    try:
        check_partition(columns)
        x, y = read(given["x"], "x"), exact_numbers(given["y"], "y")
        if isinstance(x, Dates):
            # Without a unit, no partition has a date that is not NaT.
            x = np.full(rows, np.nan) if scales.unit is None else scales.doubles(x)
        at, values = _integers.rounded(x), _integers.rounded(y)
        outcome = _core.read_pass(request, at, values, given["weights"], given["sigma"])
    except DataError as error:
        return _Reading(rows, error)
    return _Reading(rows, outcome, (_integers.rounding(x), _integers.rounding(y)))


def _merge(*readings: _Reading) -> _Reading:
    rows, sums = 0, []
    if any(reading.outcome is None for reading in readings):
        return _Reading(rows, None)
    for count, outcome, _ in readings:
        if not isinstance(outcome, bytes):
            return _Reading(rows, outcome and outcome._after(rows))
        rows += count
        sums.append(outcome)
    roundings = map(_integers.joined, zip(*(each.roundings for each in readings), strict=True))
    return _Reading(rows, _core.merge_passes(sums[0], sums[1:]), tuple(roundings))
