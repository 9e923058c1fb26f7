"""Every degree side by side."""

import html
import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from truefit import _core
from truefit._display import html_table, text_table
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
    _reason = ""
    #: The degree, the score and the test of the top term, for each degree that was ranked.
    _evidence: Sequence[Sequence[object]] = ()

    def _parts(self, table: Callable[..., str], text: Callable[[str], str]) -> list[str]:
        marked = [[*row, "<- chosen" if row.degree == self.chosen else ""] for row in self]
        parts = [table([*Comparison._fields, ""], marked), text(self._reason)]
        if self._evidence:
            parts.append(table(["degree", "score", "top_term_p"], self._evidence))
        return parts

    def __repr__(self) -> str:
        return "\n\n".join(self._parts(text_table, str)).rstrip()

    def _repr_html_(self) -> str:
        return "".join(self._parts(html_table, lambda text: f"<p>{html.escape(text)}</p>"))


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
    rows, choice = _core.compare(x, y, max_degree, weights, sigma, through, ridge)
    table = _Table(
        Comparison(degree, fit.rss, fit.residual_sd, fit.r_squared, fit.aic, fit.bic, cv_error)
        for degree, fit, cv_error, _, _ in rows
    )
    if choice is not None:
        table.chosen, table._reason = choice[0], f"Degree {choice[0]} is chosen: {choice[1]}"
        table._evidence = [
            (degree, score, "" if math.isnan(p_value) else p_value)
            for degree, _, _, score, p_value in rows
            if not math.isnan(score)
        ]
    return table
