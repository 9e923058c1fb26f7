"""Calls of `polyfit` that the extension cannot read: odd arguments, masks and large integers."""

from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from truefit import _core, _integers
from truefit._errors import ConditioningWarning, OptionError, RankWarning, warn
from truefit._inputs import Floats, as_array, with_masks

Array: TypeAlias = NDArray[Any]

_HIGHEST_DEGREE = 10_000


class _Answer(NamedTuple):
    """What the extension makes its result of. A matrix y adds a last axis to the first two."""

    coefficients: Array
    #: The residual sums of squares with `full`, the covariances with `cov`, or else None.
    errors: Any
    rank: int
    singular_values: Floats | None
    rows: int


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


def polyfit(x: Any, y: Any, deg: Any, rcond: Any, full: Any, w: Any, cov: Any) -> _Answer:
    """See `truefit.polyfit`. The checks, their order and their messages are NumPy's."""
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
    if unmasked and degree == 1 and rcond is None and (line := _integer_line(x, y, full, w, cov)):
        return line
    for name, values in (("x", x), ("y", y))[0 if degree else 1 :]:
        if (found := _integers.rounding(values)) and (complaint := found.complaint(name)):
            warn(complaint)
    if unmasked:
        return _Answer(*_core.answer(x, y, degree, rcond, full, w, cov))
    if hidden is not False:
        x = np.where(hidden, np.nan, x)
    masks = np.broadcast_to(np.transpose(gaps) | hidden, y.T.shape)
    return _masked_columns(x, y, masks, degree, rcond, full, w, cov)


def _are_real(*arrays: Array | None) -> bool:
    return all(array is None or array.dtype.kind != "c" for array in arrays)


def _integer_line(x: Array, y: Array, full: Any, w: Array | None, cov: Any) -> _Answer | None:
    """A line through integers that doubles cannot hold, fitted to their exact differences.

    So far from zero, plain coefficients could not carry a higher degree anyway.
    """
    left, bottom = (int(each.flat[0]) if _integers.are_large(each) else 0 for each in (x, y))
    if not (left or bottom) or not _are_real(x, y, w):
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
    answer = _Answer(*_core.answer(_integers.less(x, left), y, 1, None, full, w, cov))
    for line, start in zip(answer.coefficients.reshape(2, -1).T, bottoms, strict=True):
        if np.isfinite(line).all():
            line[1] = start + Fraction(line[1]) - left * Fraction(line[0])
    if full:
        unshifted = _Answer(*_core.answer(x, np.empty((len(x), 0)), 1, None, full, w, cov))
        return answer._replace(singular_values=unshifted.singular_values)
    if cov:
        shift = np.array([[1, 0], [-left, 1]], float)
        return answer._replace(errors=np.einsum("ij,jk...,lk->il...", shift, answer.errors, shift))
    return answer


def _masked_columns(
    x: Array, y: Array, masks: Array, degree: int, rcond: Any, full: Any, w: Array | None, cov: Any
) -> _Answer:
    """Fit each column of `y` without the rows that its row of `masks` hides. Those hold NaN."""
    pending = np.arange(y.shape[1])
    groups: list[tuple[Array, _Answer]] = []
    if _are_real(x, y, w) and rcond is None and not (full or cov) and degree <= _core.MAX_DEGREE:
        coefficients, rows = _core.skipping_nan(x, y, degree, w)
        answer = _Answer(coefficients, None, degree + 1, None, len(x))
        done = (rows > 0) & (rows == len(x) - masks.sum(axis=1))
        if done.all():
            return answer
        groups.append((pending[done], answer._replace(coefficients=coefficients[:, done])))
        pending = pending[~done]

    by_mask: dict[bytes, list[int]] = {}
    for column in pending.tolist():
        by_mask.setdefault(masks[column].tobytes(), []).append(column)
    for columns in by_mask.values() if y.size else [[]]:
        kept = ~masks[columns[0]] if columns else np.isfinite(x)
        weights = w if w is None else w[kept]
        found = _core.answer(x[kept], y[:, columns][kept], degree, rcond, full, weights, cov)
        groups.append((np.array(columns, int), _Answer(*found)))
    if len(groups) == 1:
        return groups[0][1]

    order = np.argsort(np.concatenate([columns for columns, _ in groups]))
    weakest = min((answer for _, answer in groups), key=lambda answer: answer.rank)
    coefficients = np.concatenate([answer.coefficients for _, answer in groups], axis=1)[:, order]
    if not (full or cov):
        return weakest._replace(coefficients=coefficients)
    if not all(answer.errors.size for _, answer in groups):
        return weakest._replace(coefficients=coefficients, errors=np.empty(0))
    # Series with one mask share an unscaled covariance matrix, which this repeats for each.
    spread = [
        np.broadcast_to(answer.errors, (*answer.errors.shape[:-1], len(columns)))
        for columns, answer in groups
    ]
    return weakest._replace(
        coefficients=coefficients, errors=np.concatenate(spread, -1)[..., order]
    )
