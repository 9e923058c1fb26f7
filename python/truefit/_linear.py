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
from truefit._errors import DataError, DataTypeError, UndeterminedError
from truefit._inputs import (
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
from truefit._scales import Scales
from truefit._statistics import Statistics


class _NonFiniteError(DataError, LinAlgError):
    """NaN or infinity, for which code written for NumPy expects its class."""


def lstsq(
    a: ArrayLike, b: ArrayLike, rcond: float | None = None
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
    try:
        return _core.lstsq(matrix, given, rcond)
    except DataError as error:
        if error.row is None:
            raise
        failure = _NonFiniteError(str(error))
        failure.row = error.row
        raise failure from None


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


def _columns(x: Any, names: list[Any] | None, y: Any = None) -> list[tuple[str, Any]]:
    """The named columns of a table, or all those of an array, which keep their units."""
    if names is not None:
        columns = [(str(name), listed(x[name])) for name in names]
        check_rows({f"column {name!r}": column for name, column in columns} | {"y": y})
        return columns
    check_rows({"x": x, "y": y})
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
    __slots__ = ("_names", "_predictors", "_response", "_scales")
    _core: CoreRegression

    def __init__(
        self, core: CoreRegression, names: list[Any] | None, scales: list[Scales], response: str
    ) -> None:
        self._core, self._names, self._scales, self._response = core, names, scales, response
        count = len(scales)
        self._predictors = list(map(str, names or (f"x{index + 1}" for index in range(count))))

    @property
    def terms(self) -> list[str]:
        """What each coefficient multiplies."""
        intercept = len(self.coefficients) > len(self._predictors)
        return ["intercept"] * intercept + self._predictors

    @property
    def units(self) -> list[str | None]:
        """The unit of each predictor that was a quantity, and ``"day"`` for one of durations."""
        return [scales.unit for scales in self._scales]

    def __call__(self, x: Data) -> Floats:
        """The model's value in each row of `x`. Named columns are found by name.

        Quantities and durations are converted to the `units` of their predictors.
        """
        refuse_dask("a regression", *x.values() if isinstance(x, Mapping) else [x])
        x, names = _table(x, wanted=self._names)
        if names is not None and self._names is not None:
            if absent := [name for name in self._names if name not in names]:
                raise DataError(f"x has no column {absent[0]!r}")
            names = self._names
        columns = _columns(x, names)
        if len(columns) != len(self._predictors):
            raise DataError(
                f"x needs {len(self._predictors)} columns, one for each predictor; "
                f"it has {len(columns)}"
            )
        pairs = zip(self._scales, columns, strict=True)
        return self._core.fitted([scales.x(column, name) for scales, (name, column) in pairs])

    def summary(self) -> str:
        """The report that the command line prints."""
        return Report(self._core.summary([self._response, *self._predictors]))

    def __repr__(self) -> str:
        return f"<truefit.Regression of {self._title()} in {self.n} rows; {self._r_squared()}>"

    def _title(self) -> str:
        return f"{self._response} on {', '.join(self.terms)}"

    def _repr_html_(self) -> str:
        return model_html(self, self._title(), self.terms, [])


def regress(x: Data, y: Data, *, intercept: bool = True) -> Regression:
    """Fit `y` as a linear combination of predictors, with the statistics of `fit`.

    `x` is a data frame, a dictionary of columns, or an array with a column for each predictor.
    Their indexes must agree with that of `y`. Rows with a missing value are skipped and counted.

    >>> import truefit as tf
    >>> model = tf.regress({"hours": [1, 2, 3, 4], "load": [0, 1, 0, 2]}, [3, 8, 7, 15])
    >>> model.terms, model.coefficients
    (['intercept', 'hours', 'load'], array([1., 2., 3.]))
    """
    refuse_dask("regress", *x.values() if isinstance(x, Mapping) else [x], y)
    x, names = _table(x, y)
    columns, scales = [], []
    for name, given in _columns(x, names, y):
        bare, unit = _units.split(given, name)
        values = read(bare, name)
        if isinstance(values, Dates) and values.calendar != ELAPSED:
            raise DataTypeError(f"{name} holds dates; subtract a date, to make them durations")
        scales.append(Scales.of(values, None, unit))
        values = scales[-1].doubles(values) if isinstance(values, Dates) else values
        columns.append(_column(values, name))
    response = _column(exact_numbers(_units.split(listed(y), "y")[0], "y"), "y")
    try:
        core = _core.regress(columns, response, bool(intercept))
    except UndeterminedError as error:
        if names is not None and error.column is not None:
            named = f"predictor {names[error.column]!r}"
            error.args = (str(error).replace(f"predictor {error.column}", named),)
        raise
    return Regression(core, names, scales, name_of(y, "y"))
