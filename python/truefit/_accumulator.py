"""Fits of data that arrives in pieces."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np

from truefit import _core, _dates, _integers, _units
from truefit._dates import Dates
from truefit._errors import DataError, OptionError
from truefit._fit import Fit, announced
from truefit._inputs import DOUBLE, Data, Point, exact_numbers, listed, read, refuse_dask
from truefit._integers import Rounding
from truefit._labels import check_rows
from truefit._options import Degree, Errors, Options, Points
from truefit._scales import Scales


class _Units(NamedTuple):
    """What the first piece, or the constructor, settled for all."""

    scales: Scales
    weights: str | None = None

    def __str__(self) -> str:
        weights = f", weights in {self.weights}" if self.weights else ""
        return (self.scales.remark + weights).removeprefix(", ") or "plain numbers"


def _is_plain(values: Any) -> bool:
    """Whether there is nothing to check or convert."""
    is_array = type(values) is np.ndarray
    return values.dtype is DOUBLE and values.ndim == 1 if is_array else values is None


class Accumulator:
    """Running sums that take rows in pieces, merge and pickle, in memory that does not grow.

    Where the sums settle every bit, the coefficients are those of `fit`. Otherwise the fit warns
    and is not `certified`, or is refused if the curve could be visibly wrong. With `exact`, which
    is always on past degree 12, it is slower and settles everything.

    For dates as x give an `origin`, since no piece knows the earliest date of all. For dates or
    durations `time_unit` is a day unless given. Quantities take the first piece's units.

    >>> import truefit as tf
    >>> first, second = tf.Accumulator(1), tf.Accumulator(1)
    >>> _ = first.update([0, 1], [1, 3.5])
    >>> _ = second.update([2, 3], [5.5, 7])
    >>> first.merge(second).fit().coefficients
    array([1.25, 2.  ])
    """

    __module__ = "truefit"
    __slots__ = ("_core", "_roundings", "_units")

    def __init__(
        self,
        degree: int,
        *,
        exact: bool = False,
        origin: Point | str | None = None,
        time_unit: str | None = None,
    ) -> None:
        self._core = _core.Accumulator(degree, bool(exact))
        self._units = _Units(Scales())
        #: Of the large integers in x and y. Only their whole range tells if doubles blur them.
        self._roundings: dict[str, Rounding | None] = {}
        if origin is not None:
            date = read(_dates.parsed(origin, "origin"), "origin")
            if (
                not isinstance(date, Dates)
                or date.calendar == _dates.ELAPSED
                or date.ticks.ndim
                or date.ticks == _dates.NAT
            ):
                raise OptionError(f"origin must be one date; it is {origin!r:.60}")
            self._units = _Units(Scales.of(date, time_unit))
        elif time_unit is not None:
            self._units = _Units(Scales.of_durations(time_unit))

    def __getstate__(self) -> tuple[Any, ...]:
        (scales, weights), roundings = self._units, dict(self._roundings)
        axis, *units = scales.stored()
        return self._core.to_bytes(), axis, units, weights, roundings

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        defaults: tuple[Any, ...] = [None], None, {}
        sums, axis, units, weights, self._roundings = (*state, *defaults)[:5]
        self._core = _core.Accumulator.from_bytes(sums)
        self._units = _Units(Scales.restored(axis, *units), weights)

    @property
    def degree(self) -> int:
        """The highest degree that it can fit."""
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
        """Take in rows, or one row, and return this accumulator. On an error it is as it was.

        `weights` may be a rule, as in `truefit.fit`. Every piece must then have the same one.
        """
        if type(x) is type(y) is float:
            x, y = np.array([x]), np.array([y])
        rule, weights = (weights, None) if isinstance(weights, str) else (None, weights)
        if all(map(_is_plain, (x, y, weights, sigma))):
            self._core.update(x, y, weights if rule is None else rule, sigma)
            return self
        refuse_dask("Accumulator.update", x, y, weights, sigma)
        check_rows({"x": x, "y": y, "weights": weights, "sigma": sigma})
        x, y, weights = map(listed, (x, y, weights))
        is_first = self.n == 0
        scales, weights_unit = self._units
        if is_first:
            x_unit, y_unit = _units.split(x, "x")[1], _units.split(y, "y")[1]
            scales = scales._replace(y_unit=y_unit) if scales.unit else Scales(None, x_unit, y_unit)
            weights_unit = _units.split(weights, "weights")[1]
        at, values = scales.exact_x(x), exact_numbers(scales.bare_y(y), "y")
        if isinstance(at, Dates) and scales.axis is None:
            if at.calendar != _dates.ELAPSED:
                raise DataError(
                    "x holds dates, so the accumulator needs an origin: "
                    'Accumulator(degree, origin="2025-01-01")'
                )
            if is_first and scales.unit is None:
                scales = scales._replace(x_unit="day")
        found = {"y": _integers.rounding(values)}
        if isinstance(at, Dates):
            at = scales.doubles(at)
        else:
            found["x"] = _integers.rounding(at)
        if not at.ndim and not values.ndim:
            at, values = at.reshape(1), values.reshape(1)
        self._core.update(
            _integers.rounded(at),
            _integers.rounded(values),
            _units.converted(weights, weights_unit, "weights") if rule is None else rule,
            scales.bare_y(sigma, "sigma"),
        )
        self._note(_Units(scales, weights_unit), found)
        return self

    def _note(self, units: _Units, roundings: dict[str, Rounding | None]) -> None:
        self._units = units
        for name, rounding in roundings.items():
            if rounding is not None:
                self._roundings[name] = _integers.joined([self._roundings.get(name), rounding])

    def merge(self, other: "Accumulator") -> Self:
        """Take in the rows of `other`, which is left as it is, and return this accumulator."""
        if not isinstance(other, Accumulator):
            raise TypeError(f"merge needs an Accumulator, not {type(other).__name__}")
        units = self._units if self.n else other._units
        for each in self, other:
            # One that has no rows has only what its constructor settled.
            settled = each._units == units or (
                not each.n and each._units.scales.meaning in (None, units.scales.meaning)
            )
            if not settled:
                raise OptionError(
                    f"merge needs accumulators on one scale, not {self._units} and {other._units}"
                )
        self._core.merge(other._core)
        self._note(units, other._roundings)
        return self

    def fit(
        self,
        degree: Degree | None = None,
        *,
        powers: Iterable[int] | None = None,
        through: Points | None = None,
        ridge: float = 0.0,
        robust: bool = False,
        errors: Errors = "classical",
    ) -> Fit:
        """The fit of all the rows so far. More can be taken in afterwards.

        The options are those of `truefit.fit`. `degree` is at most the accumulator's own, and by
        default is that, or the highest of `powers`. ``"auto"`` takes the best BIC, or χ² with
        `sigma`. `robust`, and `errors` that are not classical, need the rows and are refused.
        """
        if degree is None:
            degree = self.degree if powers is None else "auto"
        scales = self._units.scales
        options = Options(degree, powers, scales.pairs(through), ridge, robust, errors)
        for name, rounding in self._roundings.items():
            _integers.refuse_blur(rounding, name)
        core = self._core.fit(options, scales.stored())
        scales.check_resolved(*core.x_range)
        return announced(core)

    def __repr__(self) -> str:
        kind, remark = "exact, " if self.exact else "", self._units.scales.remark
        return f"<truefit.Accumulator: {kind}degree {self.degree}, {self.n} rows{remark}>"
