"""Calls of `polyfit` that the extension cannot read: odd arguments, masks and large integers."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from truefit import _integers
from truefit._errors import ConditioningWarning, OptionError, RankWarning, warn
from truefit._inputs import as_array, with_masks

Array: TypeAlias = NDArray[Any]

_HIGHEST_DEGREE = 10_000


class Arguments(NamedTuple):
    """A call as plain arrays."""

    x: Array
    y: Array
    w: Array | None
    degree: int
    #: For each column of a matrix y, the rows that it leaves out. They hold NaN.
    masks: NDArray[np.bool] | None = None
    #: The integers that were subtracted from x, and from each column of y.
    origins: tuple[int, list[int]] | None = None


def warn_undetermined(rank: int, terms: int) -> None:
    """Say that the coefficients are one choice of many. The extension calls this."""
    warn(
        f"Polyfit may be poorly conditioned: the data determines {rank} of the {terms} "
        "coefficients, and this is the shortest of the solutions",
        RankWarning,
    )


def warn_adjusted() -> None:
    """Say that the coefficients are not the exact ones. The extension calls this."""
    warn(
        "plain coefficients cannot carry this curve, because x is far from zero or the degree is "
        "high; these are the ones that polyval evaluates best. Use truefit.fit for the exact curve",
        ConditioningWarning,
    )


def _operand(values: Any, name: str) -> tuple[Array, Any]:
    """An array of numbers, and its mask or False."""
    values = with_masks(values, name)
    mask = np.ma.is_masked(values) and np.ma.getmaskarray(values)
    if isinstance(values, np.ma.MaskedArray) and values.ndim == 1 and values.dtype.kind in "iu":
        # The masked rows are left out before the others are rounded.
        values = values.data
    return as_array(values, name), mask


def arguments(x: Any, y: Any, deg: Any, rcond: Any, w: Any) -> Arguments:
    """Those of `truefit.polyfit`. The checks, their order and their messages are NumPy's."""
    degree = int(deg)
    (x, hidden), (y, gaps) = _operand(x, "x"), _operand(y, "y")
    if deg < 0:
        raise ValueError("expected deg >= 0")
    if degree > _HIGHEST_DEGREE:
        raise OptionError(f"deg is {degree}, past the limit of {_HIGHEST_DEGREE}")
    if x.ndim != 1:
        raise TypeError("expected 1D vector for x")
    if x.size == 0:
        raise TypeError("expected non-empty vector for x")
    if y.ndim not in (1, 2):
        raise TypeError("expected 1D or 2D array for y")
    if len(x) != len(y):
        raise TypeError("expected x and y to have same length")
    if w is not None:
        w, hidden_weights = _operand(w, "w")
        if w.ndim != 1:
            raise TypeError("expected a 1-d array for weights")
        if len(w) != len(y):
            raise TypeError("expected w and y to have the same length")
        hidden = hidden | hidden_weights

    if y.ndim == 1 and not (gaps is False and hidden is False):
        kept = ~(gaps | hidden)
        x, y, w, gaps, hidden = x[kept], y[kept], w if w is None else w[kept], False, False
    unmasked = gaps is False and hidden is False
    if unmasked and degree == 1 and rcond is None and (line := _integer_line(x, y, w)):
        return line
    for name, values in (("x", x), ("y", y))[0 if degree else 1 :]:
        if (found := _integers.rounding(values)) and (complaint := found.complaint(name)):
            warn(complaint)
    if unmasked:
        return Arguments(x, y, w, degree)
    if hidden is not False:
        x = np.where(hidden, np.nan, x)
    masks = np.broadcast_to(np.transpose(gaps) | hidden, y.T.shape)
    return Arguments(x, y, w, degree, np.ascontiguousarray(masks))


def _integer_line(x: Array, y: Array, w: Array | None) -> Arguments | None:
    """A line through integers that doubles cannot hold, as their exact differences.

    So far from zero, plain coefficients could not carry a higher degree anyway.
    """
    left, bottom = (int(each.flat[0]) if _integers.are_large(each) else 0 for each in (x, y))
    if not (left or bottom) or any(it is not None and np.iscomplexobj(it) for it in (x, y, w)):
        return None
    used = x if w is None else x[w != 0]
    if not used.size or used.min() == used.max():
        return None
    series = y.reshape(len(y), -1).T
    bottoms = series[:, 0].tolist() if bottom else [0] * len(series)
    if bottom:
        y = np.column_stack([_integers.less(each, int(each[0])) for each in series]).reshape(
            y.shape
        )
    return Arguments(_integers.less(x, left), y, w, 1, None, (left, bottoms))
