"""Many series on one x scale, some of which doubles cannot resolve.

All the series count from one origin. One that lasts a millisecond, five years after it, has few
digits left for its own differences. Its dates are therefore moved back to the origin, exactly, and
its coefficients and their errors are carried forward again after the fit. Large integers that
would be blurred are refused, as `fit` refuses them.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from truefit import _core, _integers
from truefit._dates import NAT, Dates
from truefit._errors import DataError
from truefit._inputs import Floats
from truefit._options import Options
from truefit._scales import Scales

#: The highest that is chosen for a curve without `through` points.
_AUTOMATIC_DEGREE = 10


def is_in_doubt(x: NDArray[Any] | Dates, y: NDArray[Any], scales: Scales, is_shared: bool) -> bool:
    """Whether the series need a closer look. `is_shared` says that they all have this x."""
    if _integers.are_large(y):
        return True
    if not isinstance(x, Dates):
        return _integers.are_large(x, anywhere=True)
    if not is_shared:
        ticks, step = x.ticks, 1
    else:
        ticks = np.sort(x.ticks[x.ticks != NAT], kind="stable")
        steps = np.diff(ticks)
        step = int(steps[steps > 0].min(initial=2**62))
    origin = scales.axis_of(x).origin // x.nanoseconds_per_tick
    reach = int(ticks.max(initial=origin)) - origin
    if scales.axis is None:
        # Durations may be negative.
        reach = max(reach, -int(ticks.min(initial=0, where=ticks != NAT)))
    return bool(_is_blurred(step, reach))


def _is_blurred(span: Any, reach: Any) -> Any:
    return (span > 0) & (_integers.HARMFUL * span < 2.0**-53 * reach)


class Moved(NamedTuple):
    """The series that were fitted nearer to the origin than they lie."""

    #: How far each of all the series was moved, in ticks.
    ticks: NDArray[np.int64]
    nanoseconds_per_tick: int
    #: Those of the moved series, a column for each, about the origin that all share.
    coefficients: Floats
    std_errors: Floats

    def figure(self, name: str, fitted: Floats) -> Floats:
        """The flat `coefficients` or `std_errors` of every series, from those that were fitted."""
        whole = fitted.reshape(-1, len(self.ticks))
        whole[:, self.ticks != 0] = getattr(self, name)[: len(whole)]
        return fitted

    def x(self, x: NDArray[Any] | Dates, series: NDArray[Any], scales: Scales) -> Floats:
        """`x` as its `series` were fitted. The two broadcast together."""
        own, ticks = self.nanoseconds_per_tick, self.ticks.take(series, mode="clip")
        unit = scales.nanoseconds_per_unit
        if not isinstance(x, Dates):
            return np.asarray(scales.doubles(x) - ticks * (own / unit))
        theirs = x.nanoseconds_per_tick
        whole, rest = np.divmod(ticks * max(1, own // theirs), max(1, theirs // own))
        earlier = np.asarray(np.where(x.ticks == NAT, NAT, x.ticks - whole), order="C")
        return np.asarray(scales.doubles(x._replace(ticks=earlier)) - rest * (own / unit))


class Table(NamedTuple):
    """Flat columns, with the series of each row. One that is `count` or more is in none."""

    series: NDArray[Any]
    count: int  # type: ignore[assignment]
    x: NDArray[Any] | Dates
    y: NDArray[Any]
    weights: NDArray[Any] | None
    sigma: NDArray[Any] | None

    def resolved(self, options: Options, scales: Scales) -> Moved | None:
        """Move the series whose dates need it, and refuse any whose integers would be blurred."""
        x, used = self.x, (self.series < self.count) & ~np.isnan(_integers.rounded(self.y))
        used &= x.ticks != NAT if isinstance(x, Dates) else ~np.isnan(_integers.rounded(x))
        for weights in self.weights, self.sigma:
            used &= True if weights is None else weights > 0
        for name, values in ("x", x), ("y", self.y):
            if not isinstance(values, Dates) and _integers.are_large(values, anywhere=True):
                self._refuse_blur(np.asarray(values), used, name)
        if not isinstance(x, Dates) or not used.any():
            return None
        low, high = self._extremes(x.ticks, used)
        origin = scales.axis_of(x).origin // x.nanoseconds_per_tick
        reach = np.maximum(abs(low - float(origin)), abs(high - float(origin)))
        is_moved = (low <= high) & _is_blurred((high - low).view(np.uint64), reach)
        if not is_moved.any():
            return None
        if options.depend_on_origin:
            raise DataError(
                f"some series has dates too close together for doubles to tell apart in "
                f"{scales.meaning}; with powers, through, ridge or weights by x, fit it by itself"
            )
        degree = _AUTOMATIC_DEGREE if options.degree == "auto" else options.degree
        figures = np.full((2, degree + 1, is_moved.sum()), np.nan)
        moved = Moved(np.where(is_moved, low - origin, 0), x.nanoseconds_per_tick, *figures)
        rows = np.flatnonzero(used & is_moved.take(self.series, mode="clip"))
        rows = rows[np.argsort(self.series[rows], kind="stable")]
        near = moved.x(x._replace(ticks=x.ticks[rows]), self.series[rows], scales)
        columns = near, *(c if c is None else _integers.rounded(c[rows]) for c in self[3:])
        ends = np.cumsum(np.bincount(self.series[rows])[np.flatnonzero(is_moved)]).tolist()
        for place, ticks in enumerate(moved.ticks[is_moved].tolist()):
            own = slice(ends[place - 1] if place else 0, ends[place])
            pieces = (each if each is None else each[own] for each in columns)
            distance = ticks * x.nanoseconds_per_tick, scales.nanoseconds_per_unit
            figures[..., place] = _carried(options, degree, distance, *pieces)
        return moved

    def _extremes(self, values: NDArray[Any], used: NDArray[np.bool]) -> NDArray[Any]:
        """The lowest and highest value of each series. They are crossed if it has none."""
        series, values = (self.series, values) if used.all() else (self.series[used], values[used])
        ends = np.repeat(np.array([[values.max()], [values.min()]], values.dtype), self.count, 1)
        np.minimum.at(ends[0], series, values)
        np.maximum.at(ends[1], series, values)
        return ends

    def _refuse_blur(self, integers: NDArray[Any], used: NDArray[np.bool], name: str) -> None:
        if not used.any():
            return
        low, high = self._extremes(integers, used)
        reach = np.maximum(abs(low.astype(float)), abs(high.astype(float)))
        span = np.where(low < high, high - low, 0).astype(float)
        for series in np.flatnonzero(_is_blurred(span, reach) & (reach > 2**53)):
            _integers.unblurred(integers[used & (self.series == series)], name)


def _carried(options: Options, degree: int, distance: tuple[int, int], *columns: Any) -> Any:
    """The coefficients and their errors, of a series that lies a fraction further along x."""
    x, y, weights, sigma = columns
    try:
        weights = options.weight_rule or weights
        rest = None, None, 0.0, options.robust, options.errors, None
        fit = _core.fit(x, y, options.degree, weights, sigma, *rest)
        return np.pad(fit.carried(*distance), [(0, 0), (0, degree - fit.degree)])
    except ValueError:
        # The status of the series says why it has no fit.
        return np.nan
