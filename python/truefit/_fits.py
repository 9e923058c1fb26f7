"""The fits of many series: their figures, curves and tables."""

import math
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from truefit import _core, _keys
from truefit._display import html_table
from truefit._errors import DataError, OptionError
from truefit._inputs import Data, Floats, numbers, refuse_dask
from truefit._labels import check_rows
from truefit._scales import Scaled, Scales
from truefit._series import Arrangement, Shape, aligned, flattened, mapped, memory_axis, moved

if TYPE_CHECKING:
    import pandas
    import polars

#: The series that a notebook shows.
_SHOWN = 10


class Fits(Scaled):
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
        figure, far = getattr(self._core, name), self._arrangement.moved
        if leading and far is not None:
            figure = far.figure(name, figure)
        return read_only(figure, leading + self.shape)

    @property
    def degree(self) -> int:
        """The degree of every fit or, if each series' was chosen, the highest of `degrees`."""
        return self._core.degree

    @cached_property
    def degrees(self) -> NDArray[np.int64]:
        """Each series' degree, above which its coefficients are 0; or -1 if it has no fit."""
        return self._figure("degrees")

    @cached_property
    def n_outliers(self) -> NDArray[np.int64]:
        """The number of rows to which a robust fit gave no weight."""
        return self._figure("n_outliers")

    @cached_property
    def converged(self) -> NDArray[np.bool]:
        """Whether the series was fitted and, if robustly, had stopped moving."""
        return self._figure("converged")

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
        return read_only(np.array(_core.STATUSES).take(self._core.codes), self.shape)

    @cached_property
    def ok(self) -> NDArray[np.bool]:
        """Whether the series was fitted."""
        return read_only(self._core.codes == 0, self.shape)

    @cached_property
    def _scales(self) -> Scales:
        return self._arrangement.scales

    def __call__(self, x: Data, *, keys: Data | None = None) -> Floats:
        """Every curve at `x`, accurately however far that is from zero.

        One number or date gives an array of `shape`. A column gives an array laid out as Y was,
        and so does an array with each series' own x. With `keys`, each x is a row of the group
        that has its key, and the result is a column, with NaN for an unknown key.
        """
        return self._curves(x, None, keys)

    def residuals(self, x: Data, y: Data, *, keys: Data | None = None) -> Floats:
        """The detrended data: `y` less the curves at `x`, rounded once. Groups need their `keys`.

        Labelled series are found by their labels, and the result is laid out as `y` is.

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
        scales, far = self._scales, self._arrangement.moved
        exact, values = scales.exact_x(x), None if y is None else numbers(scales.bare_y(y), "y")
        if keys is not None:
            if self.keys is None:
                raise OptionError("keys were given, but these series have none")
            check_rows({"x": x, "y": y, "keys": keys})
            rows = _keys.positions(keys, self.keys)
            at = scales.doubles(exact)
            if far is not None and at.shape in ((), rows.shape):
                at = far.x(exact, rows, scales)
            at = at if at.ndim else np.broadcast_to(at, rows.shape)
            return self._core.evaluate_rows(at, values, rows)
        of_x, of_y = self._arrangement.placements(x, y)
        exact, values = mapped(exact, of_x.apply), None if y is None else of_y.apply(values)
        at = scales.doubles(exact)
        axis, shape = self._arrangement.axis, self._output_shape(at, values)
        is_point = values is None and not at.ndim
        if far is not None:
            exact = mapped(exact, lambda x: aligned(x, shape, axis, "x") if x.ndim else x)
            series = np.arange(len(far.ticks)).reshape(self._arrangement.with_rows(1))
            at = far.x(exact, series, scales)
        to = axis if values is None else memory_axis(values, axis)
        flat_x = flattened(
            at if at.ndim else np.broadcast_to(at, shape[axis]), shape, axis, to, "x"
        )
        flat_y = None if values is None else moved(values, axis, to).ravel()
        in_memory = self._arrangement._replace(axis=to).with_rows(shape[axis])
        result = moved(self._core.evaluate(flat_x, flat_y, in_memory, to), to, axis)
        return result.squeeze(axis) if is_point else of_y.undo(result)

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
        for name in *self._arrangement.extras, "n", "rss", "residual_sd", "r_squared", "status":
            columns["degree" if name == "degrees" else name] = getattr(fits, name).ravel()
        for name in "origin", "unit", "y_unit":
            if (value := getattr(self, name)) is not None:
                columns[name] = np.full(count, value)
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
            """Polars has no unit of time between the day and the millisecond, and one calendar."""
            if column.dtype.kind == "M" and np.datetime_data(column.dtype)[0] not in ("D", "ns"):
                return column.astype("datetime64[us]")
            if column.dtype != object:
                return column
            items = [each.isoformat() if hasattr(each, "calendar") else each for each in column]
            if items and isinstance(items[0], tuple) and len(set(map(type, items[0]))) > 1:
                return [{f"key{k}": part for k, part in enumerate(key)} for key in items]
            return items

        return polars.DataFrame({name: held(column) for name, column in self.to_dict().items()})

    def _outcome(self) -> str:
        counts = np.bincount(self._core.codes, minlength=len(_core.STATUSES))
        pairs = zip(counts, _core.STATUSES, strict=True)
        return ", ".join(f"{count} {status}" for count, status in pairs if count) or "none"

    def __repr__(self) -> str:
        arrangement = self._arrangement
        size = " x ".join(map(str, self.shape)) or "1"
        kind = "series" if isinstance(arrangement.length, int) else "groups"
        degree = "degrees up to" if "degrees" in arrangement.extras else "degree"
        left = f"; rows without a key: {self.ungrouped}" if self.ungrouped else ""
        return (
            f"<truefit.Fits of {degree} {self.degree} to {size} {kind}{self._scales.remark}: "
            f"{self._outcome()}{left}>"
        )

    def _repr_html_(self) -> str | None:
        columns = self.to_dict()
        rows = zip(*(column[:_SHOWN] for column in columns.values()), strict=True)
        return f"<div>{html_table([repr(self)], [])}{html_table(list(columns), rows)}</div>"


def read_only(flat: NDArray[Any], shape: Shape) -> NDArray[Any]:
    flat.flags.writeable = False
    return flat.reshape(shape)
