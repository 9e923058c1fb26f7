"""Least squares in any matrix, and regression on several predictors."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike, NDArray

from truefit import _core
from truefit._core import Regression as CoreRegression
from truefit._display import Report, model_html
from truefit._errors import DataError, DataTypeError, UndeterminedError
from truefit._inputs import Data, Floats, as_array, column, numbers, refuse_dask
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
    (matrix, _), (given, _) = as_array(a, "a"), as_array(b, "b")
    for name, array, shapes in (("a", matrix, (2,)), ("b", given, (1, 2))):
        if array.ndim not in shapes:
            raise LinAlgError(f"{name} has {array.ndim} dimensions, and must be two-dimensional")
        if array.dtype.kind == "M":
            raise DataTypeError(f"{name} holds dates where numbers are needed")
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


def _column_names(x: Any) -> list[Any] | None:
    """The names of the columns, if `x` is a table."""
    if isinstance(x, Mapping):
        return list(x)
    return list(getattr(x, "column_names", x.columns)) if hasattr(x, "columns") else None


def _columns(x: Any, names: list[Any] | None) -> list[NDArray[Any]]:
    """The named columns of a table, or all those of an array."""
    if names is not None:
        return [column(x[name], str(name)) for name in names]
    array = numbers(x, "x")
    if array.ndim not in (1, 2):
        raise DataError(f"x must have a column for each predictor; its shape is {array.shape}")
    return [column(values, "x") for values in np.atleast_2d(array.T)]


class Regression(Statistics):
    """A linear model in several predictors, from `regress`.

    Its arrays start with the intercept, if there is one, and go on in the order of the predictors.
    """

    __module__ = "truefit"
    __slots__ = ("_names", "_predictors", "_response")
    _core: CoreRegression

    def __init__(
        self, core: CoreRegression, names: list[Any] | None, count: int, response: str
    ) -> None:
        self._core, self._names, self._response = core, names, response
        self._predictors = list(map(str, names or (f"x{index + 1}" for index in range(count))))

    @property
    def terms(self) -> list[str]:
        """What each coefficient multiplies."""
        intercept = len(self.coefficients) > len(self._predictors)
        return ["intercept"] * intercept + self._predictors

    def __call__(self, x: Data) -> Floats:
        """The model's value in each row of `x`. Named columns are found by name."""
        names = _column_names(x)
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
        return self._core.fitted(columns)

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
    Rows with a missing value are skipped and counted.

    >>> import truefit as tf
    >>> model = tf.regress({"hours": [1, 2, 3, 4], "load": [0, 1, 0, 2]}, [3, 8, 7, 15])
    >>> model.terms, model.coefficients
    (['intercept', 'hours', 'load'], array([1., 2., 3.]))
    """
    refuse_dask("regress", x, y)
    names = _column_names(x)
    columns = _columns(x, names)
    try:
        core = _core.regress(columns, y, bool(intercept))
    except UndeterminedError as error:
        if names is not None and error.column is not None:
            named = f"predictor {names[error.column]!r}"
            error.args = (str(error).replace(f"predictor {error.column}", named),)
        raise
    return Regression(core, names, len(columns), str(getattr(y, "name", None) or "y"))
