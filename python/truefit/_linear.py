"""Least squares in any matrix, and regression on several predictors."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike, NDArray

from truefit import _core, _integers, _units
from truefit._core import Regression as CoreRegression
from truefit._dates import ELAPSED, Dates
from truefit._display import Report, model_html
from truefit._errors import DataError, DataTypeError, OptionError
from truefit._inputs import (
    DOUBLE,
    Data,
    Floats,
    as_array,
    check_column,
    exact_numbers,
    listed,
    read,
    refuse_dask,
)
from truefit._labels import check_rows, column_names, labels_of, name_of
from truefit._rows import weighting
from truefit._scales import Scales
from truefit._statistics import Statistics


def lstsq(
    a: "ArrayLike", b: "ArrayLike", rcond: float | None = None
) -> tuple[NDArray[Any], Floats, np.int32, Floats]:
    """The x that minimises ``|a @ x - b|``, and the shortest if several do, as from NumPy.

    It returns ``(x, residuals, rank, singular_values)``. `b` is a vector, or has one in each
    column. Without `rcond`, a column's units never decide the rank. With it, singular values
    below that share of the largest count as zero.

    >>> import truefit as tf
    >>> a = [[1, 1_750_000_000], [1, 1_750_000_060], [1, 1_750_000_120]]
    >>> x, residuals, rank, singular_values = tf.lstsq(a, [20, 21, 22])
    >>> int(rank), float(x[1]) == 1 / 60
    (2, True)
    """
    matrix, given = as_array(a, "a"), as_array(b, "b")
    for name, array, shapes in (("a", matrix, (2,)), ("b", given, (1, 2))):
        if array.ndim not in shapes:
            raise LinAlgError(f"{name} has {array.ndim} dimensions, and must be two-dimensional")
    if len(matrix) != len(given):
        raise LinAlgError(
            f"Incompatible dimensions: a has {len(matrix)} rows and b has {len(given)}"
        )
    return _core.lstsq(matrix, given, rcond)


def _table(x: Any, y: Any = None, wanted: list[Any] | None = None) -> tuple[Any, list[Any] | None]:
    """`x`, and the names of its columns if it has any. `x[name]` is then a column.

    Of an xarray's two dimensions, the rows are that of `y`, or that which lacks the `wanted` names.
    """
    if isinstance(x, Mapping):
        return x, list(x)
    own, rows = labels_of(x), labels_of(y)
    if len(own) != 2 or own[0].name is None:
        return listed(x), column_names(x)
    is_wanted = wanted and own[0].labels is not None and set(wanted) <= set(own[0].labels)
    if is_wanted or (rows and rows[0].name == own[1].name):
        x, own = x.T, own[::-1]
    if own[1].labels is None:
        return x, None
    names = list(own[1].labels)
    return {name: x[:, place] for place, name in enumerate(names)}, names


def _columns(x: Any, names: list[Any] | None, paired: dict[str, Any]) -> list[tuple[str, Any]]:
    """The named columns of a table, or all those of an array, which keep their units.

    Their rows must pair with those of the `paired` arguments.
    """
    if names is not None:
        columns = [(str(name), listed(x[name])) for name in names]
        check_rows({f"column {name!r}": column for name, column in columns} | paired)
        return columns
    check_rows({"x": x} | paired)
    bare, unit = _units.split(x, "x")
    array = read(bare, "x")
    if isinstance(array, Dates):
        return [("x", x)]
    if array.ndim not in (1, 2):
        raise DataError(f"x must have a column for each predictor; its shape is {array.shape}")
    table = array if unit is None or isinstance(x, list | tuple) else x
    return [("x", table[:, k]) for k in range(array.shape[1])] if array.ndim == 2 else [("x", x)]


def _column(values: NDArray[Any], name: str) -> NDArray[Any]:
    check_column(values.shape, name)
    return _integers.unblurred(values, name)


class Regression(Statistics):
    """A linear model in several predictors, from `regress`.

    Its arrays start with the intercept, if there is one, and go on in the order of the predictors.
    """

    __module__ = "truefit"
    __slots__ = ("_column_scales", "_names", "_predictors", "_response", "_y_unit")
    _core: CoreRegression

    def __init__(
        self,
        core: CoreRegression,
        names: list[Any] | None,
        scales: list[Scales],
        response: str,
        y_unit: str | None,
    ) -> None:
        self._core, self._names, self._column_scales = core, names, scales
        self._response, self._y_unit = response, y_unit
        count = len(scales)
        self._predictors = list(map(str, names or (f"x{index + 1}" for index in range(count))))

    @property
    def _scales(self) -> Scales:
        return Scales(y_unit=self._y_unit)

    @property
    def terms(self) -> list[str]:
        """What each coefficient multiplies."""
        intercept = len(self.coefficients) > len(self._predictors)
        return ["intercept"] * intercept + self._predictors

    @property
    def units(self) -> list[str | None]:
        """The unit of each predictor that was a quantity, and ``"day"`` for one of durations."""
        return [scales.unit for scales in self._column_scales]

    def __call__(self, x: Data) -> Floats:
        """The model's value in each row of `x`. Named columns are found by name.

        Quantities and durations are converted to the `units` of their predictors.
        """
        return self._core.fitted(self._rows(x))

    def confidence_interval(self, x: Data, level: float = 0.95) -> tuple[Floats, Floats]:
        """``(low, high)`` for each row of `x`: where the true mean of y lies."""
        return self._core.interval(self._rows(x), level, None)

    def prediction_interval(
        self,
        x: Data,
        level: float = 0.95,
        *,
        replicates: int = 1,
        weight: Data | None = None,
        sigma: Data | None = None,
    ) -> tuple[Floats, Floats]:
        """``(low, high)`` for each row of `x`: where a new reading, or a mean of several, falls.

        If the fitted rows differed in weight or sigma, the reading needs its own `weight` or
        `sigma`: one number, or one for each row.
        """
        columns = self._rows(x, {"weight": weight, "sigma": sigma})
        new = self._new_reading(columns[0].shape if columns else (0,), weight, sigma, replicates)
        return self._core.interval(columns, level, new)

    def _rows(self, x: Any, paired: dict[str, Any] | None = None) -> list[Floats]:
        """A column of doubles for each predictor."""
        refuse_dask("a regression", *x.values() if isinstance(x, Mapping) else [x])
        x, names = _table(x, wanted=self._names)
        if names is not None and self._names is not None:
            if absent := [name for name in self._names if name not in names]:
                raise DataError(f"x has no column {absent[0]!r}")
            names = self._names
        columns = _columns(x, names, paired or {})
        if len(columns) != len(self._predictors):
            raise DataError(
                f"x needs {len(self._predictors)} columns, one for each predictor; "
                f"it has {len(columns)}"
            )
        pairs = zip(self._column_scales, columns, strict=True)
        # A column of a matrix is read in place.
        return [
            column
            if type(column) is np.ndarray and column.dtype is DOUBLE and column.ndim == 1
            else scales.x(column, name)
            for scales, (name, column) in pairs
        ]

    def summary(self) -> str:
        """The report that the command line prints."""
        return Report(self._core.summary([self._response, *self._predictors]))

    def __repr__(self) -> str:
        return f"<truefit.Regression of {self._title()} in {self.n} rows; {self._r_squared()}>"

    def _title(self) -> str:
        return f"{self._response} on {', '.join(self.terms)}"

    def _repr_html_(self) -> str:
        return model_html(self, self._title(), self.terms, [])


def regress(
    x: Data,
    y: Data,
    *,
    intercept: bool = True,
    weights: Data | None = None,
    sigma: Data | None = None,
) -> Regression:
    """Fit `y` as a linear combination of predictors, with the statistics of `fit`.

    `x` is a data frame, a dictionary of columns, or an array with a column for each predictor.
    Their indexes must agree with that of `y`. Rows with a missing value are skipped and counted.
    `weights` multiply the squared residuals, and are relative. `sigma` is the known standard
    deviation of each y, or one for all, and makes the errors absolute.

    >>> import truefit as tf
    >>> model = tf.regress({"hours": [1, 2, 3, 4], "load": [0, 1, 0, 2]}, [3, 8, 7, 15])
    >>> model.terms, model.coefficients
    (['intercept', 'hours', 'load'], array([1., 2., 3.]))
    """
    refuse_dask("regress", *x.values() if isinstance(x, Mapping) else [x], y, weights, sigma)
    if isinstance(weights, str):
        raise OptionError("weights must be a column of numbers; rules such as 1/x are for fit")
    x, names = _table(x, y)
    columns, scales = [], []
    for name, given in _columns(x, names, {"y": y, "weights": weights, "sigma": sigma}):
        bare, unit = _units.split(given, name)
        values = read(bare, name)
        if isinstance(values, Dates) and values.calendar != ELAPSED:
            raise DataTypeError(f"{name} holds dates; subtract a date, to make them durations")
        scales.append(Scales.of(values, None, unit))
        values = scales[-1].doubles(values) if isinstance(values, Dates) else values
        columns.append(_column(values, name))
    bare, unit = _units.split(listed(y), "y")
    response = _column(exact_numbers(bare, "y"), "y")
    if weights is not None or sigma is not None:
        weights, sigma = weighting(weights, sigma, Scales(y_unit=unit))
    core = _core.regress(columns, response, bool(intercept), weights, sigma, names)
    return Regression(core, names, scales, name_of(y, "y"), unit)
