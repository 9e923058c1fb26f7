"""Every degree side by side."""

from collections.abc import Iterable
from typing import NamedTuple

from truefit import _core
from truefit._display import Report
from truefit._inputs import Data, Point, refuse_dask


class Comparison(NamedTuple):
    """How well one degree does."""

    degree: int
    rss: float
    residual_sd: float
    r_squared: float
    aic: float
    bic: float
    #: The root mean square error in predicting each row from all the others.
    cv_error: float


class _Table(list[Comparison]):
    #: The degree that `fit` chooses for these rows; None with `ridge`.
    chosen: int | None = None
    _report: Report | None = None

    def __repr__(self) -> str:
        return super().__repr__() if self._report is None else repr(self._report)

    def _repr_html_(self) -> str:
        return Report(repr(self))._repr_html_()


def compare(
    x: Data,
    y: Data,
    max_degree: int | None = None,
    *,
    weights: Data | None = None,
    sigma: Data | None = None,
    through: Iterable[tuple[Point, float]] | None = None,
    ridge: float = 0.0,
) -> _Table:
    """A row for each degree up to `max_degree`, or up to the highest that `fit` could choose.

    The other arguments are those of `fit`. The list prints as a table that shows what decides the
    automatic degree, which is also its `chosen`. ``pandas.DataFrame`` takes it.

    >>> import truefit as tf
    >>> rows = tf.compare(range(7), [0.1, 0.9, 4.2, 8.8, 16.1, 25.2, 35.8])
    >>> rows.chosen, min(rows, key=lambda row: row.cv_error).degree
    (2, 2)
    """
    refuse_dask("compare", x, y, weights, sigma)
    rows, chosen, text = _core.compare(x, y, max_degree, weights, sigma, through, ridge)
    table = _Table(
        Comparison(degree, fit.rss, fit.residual_sd, fit.r_squared, fit.aic, fit.bic, cv_error)
        for degree, fit, cv_error in rows
    )
    table.chosen, table._report = chosen, Report(text)
    return table
