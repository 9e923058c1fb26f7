"""Fits of many series at once."""

import math
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from truefit import _core, _keys
from truefit._display import html_table
from truefit._errors import DataError, OptionError
from truefit._inputs import (
    Data,
    Floats,
    as_dates,
    check_column,
    is_dask,
    numbers,
    points,
    refuse_dask,
)
from truefit._series import Shape, abscissae, checked_axis, flattened, memory_axis, moved

if TYPE_CHECKING:
    import pandas
    import polars

#: The series that a notebook shows.
_SHOWN = 10


class Arrangement(NamedTuple):
    """How the series lay in the user's data."""

    #: The shape of the data without the axis along which they ran.
    shape: Shape
    axis: int
    #: The rows that each was given.
    length: int | NDArray[np.uint32]
    time_axis: _core.TimeAxis | None
    keys: NDArray[Any] | None = None
    key_name: str = "key"
    ungrouped: int = 0

    def with_rows(self, rows: int) -> Shape:
        """The shape of an array of these series with `rows` in each."""
        return (*self.shape[: self.axis], rows, *self.shape[self.axis :])


class Fits:
    """A fitted polynomial for each of many series, from `fit_many` or `fit_groups`.

    Each figure is a read-only array of `shape`, and means what it does in a `Fit`. A series that
    could not be fitted has NaN for its figures, and its `status` says why.

    >>> import truefit as tf
    >>> fits = tf.fit_groups(["b", "a", "b", "a", "c"], [0, 0, 1, 1, 0], [5, 1, 4, 3, 9], 1)
    >>> fits
    <truefit.Fits of degree 1 to 3 groups: 2 ok, 1 too few distinct x>
    >>> fits(10)
    array([21., -5., nan])
    """

    __module__ = "truefit"

    def __init__(self, core: _core.Fits, arrangement: Arrangement) -> None:
        self._core = core
        self._arrangement = arrangement

    def __reduce__(self) -> tuple[Any, ...]:
        return Fits, (self._core, self._arrangement)

    def __sizeof__(self) -> int:
        """About the bytes held, from which a Dask worker judges when to spill to disk."""
        return math.prod(self.shape) * (32 * self.degree + 73)

    def _figure(self, name: str, *leading: int) -> NDArray[Any]:
        return _read_only(getattr(self._core, name), leading + self.shape)

    @property
    def degree(self) -> int:
        """The degree of every fit."""
        return self._core.degree

    @property
    def shape(self) -> Shape:
        """The shape of Y without the axis that was fitted along, or the number of groups."""
        return self._arrangement.shape

    @property
    def keys(self) -> NDArray[Any] | None:
        """The sorted keys of the groups, or the labels of a data frame's series."""
        return self._arrangement.keys

    @cached_property
    def coefficients(self) -> Floats:
        """``coefficients[k]`` has `shape` and multiplies ``x**k``. They have `fit`'s bits."""
        return self._figure("coefficients", self.degree + 1)

    @cached_property
    def std_errors(self) -> Floats:
        """The standard error of each coefficient."""
        return self._figure("std_errors", self.degree + 1)

    @cached_property
    def n(self) -> NDArray[np.int64]:
        """The number of rows that have no missing value and some weight."""
        return self._figure("n")

    @property
    def skipped(self) -> NDArray[np.int64]:
        """The number of rows left out for a missing value or zero weight."""
        return self._arrangement.length - self.n

    @property
    def ungrouped(self) -> int:
        """The number of rows that are in no group, because their key is missing."""
        return self._arrangement.ungrouped

    @cached_property
    def rss(self) -> Floats:
        """The weighted residual sum of squares."""
        return self._figure("rss")

    @cached_property
    def residual_sd(self) -> Floats:
        """The residual standard deviation."""
        return self._figure("residual_sd")

    @cached_property
    def r_squared(self) -> Floats:
        """The share of y's variation that the curve accounts for. NaN if y does not vary."""
        return self._figure("r_squared")

    @cached_property
    def status(self) -> NDArray[np.str_]:
        """``"ok"``, or why the series has no fit: ``"no rows"``, ``"too few distinct x"``,
        ``"infinite value"``, ``"bad weight"`` or ``"out of range"``."""
        return _read_only(np.array(_core.STATUSES).take(self._core.codes), self.shape)

    @cached_property
    def ok(self) -> NDArray[np.bool]:
        """Whether the series was fitted."""
        return _read_only(self._core.codes == 0, self.shape)

    @property
    def origin(self) -> np.datetime64 | None:
        """With dates as x, the instant at which x is 0 in every series."""
        axis = self._arrangement.time_axis
        return None if axis is None else as_dates([axis.origin])[0]

    @property
    def unit(self) -> str | None:
        """With dates as x, the time in which x grows by 1, such as ``"day"``."""
        axis = self._arrangement.time_axis
        return None if axis is None else axis.unit

    def __call__(self, x: Data, *, keys: Data | None = None) -> Floats:
        """Every curve at `x`, accurately however far that is from zero.

        One number or date gives an array of `shape`. A column gives an array laid out as Y was,
        and so does an array with each series' own x. With `keys`, each x is a row of the group
        that has its key, and the result is a column, with NaN for an unknown key.
        """
        return self._curves(x, None, keys)

    def residuals(self, x: Data, y: Data, *, keys: Data | None = None) -> Floats:
        """The detrended data: `y` less the curves at `x`, rounded once. Groups need their `keys`.

        >>> import truefit as tf
        >>> x, Y = [0, 1, 2], [[0, 1], [3, 1], [0, 1]]
        >>> tf.fit_many(x, Y, 1).residuals(x, Y)
        array([[-1.,  0.],
               [ 2.,  0.],
               [-1.,  0.]])
        """
        return self._curves(x, y, keys)

    def _curves(self, x: Any, y: Any, keys: Any) -> Floats:
        refuse_dask("evaluating fits that are in memory", x, y, keys)
        at = points(x, self._arrangement.time_axis)
        values = None if y is None else numbers(y, "y")
        if keys is not None:
            if self.keys is None:
                raise OptionError("keys were given, but these series have none")
            rows = _keys.positions(keys, self.keys)
            at = at if at.ndim else np.broadcast_to(at, rows.shape)
            return self._core.evaluate_rows(at, values, rows)
        axis, shape = self._arrangement.axis, self._output_shape(at, values)
        to = axis if values is None else memory_axis(values, axis)
        flat_x = flattened(
            at if at.ndim else np.broadcast_to(at, shape[axis]), shape, axis, to, "x"
        )
        flat_y = None if values is None else moved(values, axis, to).ravel()
        in_memory = self._arrangement._replace(axis=to).with_rows(shape[axis])
        result = moved(self._core.evaluate(flat_x, flat_y, in_memory, to), to, axis)
        return result.squeeze(axis) if values is None and not at.ndim else result

    def _output_shape(self, x: Any, y: Any) -> Shape:
        """The shape of the curves at `x`, which `y` must have if it is given."""
        given, axis = x if y is None else y, self._arrangement.axis
        rows = given.shape[axis] if given.ndim == len(self.shape) + 1 else given.size
        shape = self._arrangement.with_rows(rows)
        if y is not None and y.shape != shape:
            advice = (
                "; give the rows of groups with keys="
                if y.ndim == 1 and self.keys is not None
                else ""
            )
            raise DataError(f"y has shape {y.shape}, where these fits need {shape}{advice}")
        return shape

    def compute(self, **options: Any) -> "Fits":
        """The fits in memory. Those of a Dask array are computed, with Dask's `options`."""
        return self

    def persist(self, **options: Any) -> "Fits":
        """The same fits. Those of a Dask array are computed once and kept on the workers."""
        return self

    def to_dict(self) -> dict[str, NDArray[Any]]:
        """Columns with a row for each series: its key or position, its coefficients ``a0``,
        ``a1``, ..., their standard errors ``se0``, ``se1``, ..., and its other figures."""
        fits, count = self.compute(), math.prod(self.shape)
        columns: dict[str, NDArray[Any]] = {}
        for prefix, figure in ("a", fits.coefficients), ("se", fits.std_errors):
            columns |= {f"{prefix}{k}": each.ravel() for k, each in enumerate(figure)}
        for name in "n", "rss", "residual_sd", "r_squared", "status":
            columns[name] = getattr(fits, name).ravel()
        if self.unit is not None:
            columns |= {"origin": np.full(count, self.origin), "unit": np.full(count, self.unit)}
        if self.keys is not None:
            name = self._arrangement.key_name
            return {"key" if name in columns else name: self.keys} | columns
        places = np.indices(self.shape).reshape(len(self.shape), count)
        names = ["series"] if len(places) == 1 else [f"index{k}" for k in range(len(places))]
        return dict(zip(names, places, strict=True)) | columns

    def to_pandas(self) -> "pandas.DataFrame":
        """The columns of `to_dict` as a pandas data frame, indexed by key or position."""
        import pandas

        columns = self.to_dict()
        frame = pandas.DataFrame(columns)
        return frame.set_index(list(columns)[: len(self.shape)]) if self.shape else frame

    def to_polars(self) -> "polars.DataFrame":
        """The columns of `to_dict` as a Polars data frame."""
        import polars

        def held(column: NDArray[Any]) -> Any:
            """Polars has no unit of time between the day and the millisecond."""
            if column.dtype.kind == "M" and np.datetime_data(column.dtype)[0] not in ("D", "ns"):
                return column.astype("datetime64[us]")
            return column.tolist() if column.dtype == object else column

        return polars.DataFrame({name: held(column) for name, column in self.to_dict().items()})

    def _outcome(self) -> str:
        counts = np.bincount(self._core.codes, minlength=len(_core.STATUSES))
        pairs = zip(counts, _core.STATUSES, strict=True)
        return ", ".join(f"{count} {status}" for count, status in pairs if count) or "none"

    def __repr__(self) -> str:
        arrangement = self._arrangement
        size = " x ".join(map(str, self.shape)) or "1"
        kind = "series" if isinstance(arrangement.length, int) else "groups"
        variable = "" if arrangement.time_axis is None else f", x in {arrangement.time_axis}"
        left = f"; rows without a key: {self.ungrouped}" if self.ungrouped else ""
        return (
            f"<truefit.Fits of degree {self.degree} to {size} {kind}{variable}: "
            f"{self._outcome()}{left}>"
        )

    def _repr_html_(self) -> str | None:
        columns = self.to_dict()
        rows = zip(*(column[:_SHOWN] for column in columns.values()), strict=True)
        return f"<div>{html_table([repr(self)], [])}{html_table(list(columns), rows)}</div>"


def _read_only(flat: NDArray[Any], shape: Shape) -> NDArray[Any]:
    flat.flags.writeable = False
    return flat.reshape(shape)


def fit_many(
    x: Data,
    Y: Data,
    degree: int,
    axis: int = 0,
    *,
    weights: Data | None = None,
    sigma: Data | None = None,
    time_unit: str | None = None,
) -> Fits:
    """The least-squares polynomial of every series that runs along `axis` of `Y`.

    Parameters
    ----------
    x
        Numbers or dates: one column for all the series, or an array that broadcasts to `Y`.
    Y
        An array of any dimensions, or a data frame. A NaN or masked value is skipped in its own
        series only. A Dask array gives lazy fits, whose figures are Dask arrays.
    degree
        At most 100, and the same for every series.
    weights, sigma
        As in `fit`, and shaped as `x` may be, or one number.
    time_unit
        As in `fit`.

    Raises
    ------
    DataError
        If the shapes disagree. A series that cannot be fitted raises nothing: see `Fits.status`.

    Examples
    --------
    >>> import numpy as np, truefit as tf
    >>> fits = tf.fit_many([0, 1, 2], [[1, 5], [3, np.nan], [5, 3]], 1)
    >>> fits.coefficients
    array([[ 1.,  5.],
           [ 2., -1.]])
    >>> fits.n
    array([3, 2])
    """
    if is_dask(x, Y, weights, sigma):
        from truefit import _dask_many

        return _dask_many.fit_many(x, Y, degree, axis, weights, sigma, time_unit)
    values = numbers(Y, "Y")
    shape, axis = values.shape, checked_axis(axis, values.shape)
    to = memory_axis(values, axis)

    def flat(column: Any, name: str) -> Any:
        if column is None:
            return None
        array = numbers(column, name)
        return (
            flattened(array, shape, axis, to, name) if array.ndim or name == "x" else float(array)
        )

    at, time_axis = abscissae(x, time_unit)
    values = moved(values, axis, to)
    columns = flat(at, "x"), values.ravel(), degree, flat(weights, "weights"), flat(sigma, "sigma")
    labels = getattr(Y, "index" if axis else "columns", None) if hasattr(Y, "columns") else None
    keys = None if labels is None else np.fromiter(labels, object, len(labels))
    return Fits(
        _core.fit_many(*columns, values.shape, to),
        Arrangement(shape[:axis] + shape[axis + 1 :], axis, shape[axis], time_axis, keys),
    )


def fit_groups(
    keys: Data,
    x: Data,
    y: Data,
    degree: int,
    *,
    weights: Data | None = None,
    sigma: Data | None = None,
    time_unit: str | None = None,
) -> Fits:
    """The least-squares polynomial of the rows of each key, in the order of the sorted keys.

    Parameters
    ----------
    keys
        A column of integers, strings, categories, dates or tuples, in any order. A row whose key
        is missing is in no group.
    x, y, degree, weights, sigma, time_unit
        As in `fit`, but the degree is a number. With dates, all the groups have one origin.

    Raises
    ------
    DataError
        If the lengths differ. A group that cannot be fitted raises nothing: see `Fits.status`.

    Examples
    --------
    >>> import truefit as tf
    >>> sensor, x, y = [7, 3, 7, 3], [0, 0, 1, 1], [5, 1, 4, 3]
    >>> fits = tf.fit_groups(sensor, x, y, 1)
    >>> fits.keys, fits.coefficients[1]
    (array([3, 7]), array([ 2., -1.]))
    >>> fits(x, keys=sensor)
    array([5., 1., 4., 3.])
    """
    refuse_dask("fit_groups", keys, x, y, weights, sigma)
    at, time_axis = abscissae(x, time_unit)
    check_column(at.shape, "x")
    distinct, groups = _keys.group(keys)
    core = _core.fit_groups(at, y, degree, weights, sigma, groups)
    sizes, name = groups.sizes, getattr(keys, "name", None)
    name = name if isinstance(name, str) and name else "key"
    distinct, ungrouped = _read_only(distinct, sizes.shape), len(at) - int(sizes.sum())
    return Fits(core, Arrangement(sizes.shape, 0, sizes, time_axis, distinct, name, ungrouped))
