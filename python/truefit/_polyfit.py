"""The rest of NumPy's contract for `polyfit`, whose common calls stay in Rust.

Real data that determines its polynomial gets the exact solution. A fit that is undetermined, cut
short by `rcond`, past the highest degree or complex in x is solved as NumPy solves it: by least
squares on the Vandermonde matrix with columns of unit length.
"""

from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import NDArray

from truefit import _core
from truefit._errors import (
    ConditioningWarning,
    DataTypeError,
    OptionError,
    RankWarning,
    UndeterminedError,
    warn,
)
from truefit._inputs import Floats, as_array, contiguous, from_origin, has_large_integers
from truefit._linear import lstsq

Array: TypeAlias = NDArray[Any]

_HIGHEST_DEGREE = 10_000


def warn_adjusted() -> None:
    """Say that the coefficients are not the exact ones. The extension calls this too."""
    warn(
        "plain coefficients cannot carry this curve, because x is far from zero or the degree is "
        "high; these are the ones that polyval evaluates best. Use truefit.fit for the exact curve",
        ConditioningWarning,
    )


def _operand(values: Any, name: str) -> tuple[Array, Any]:
    """An array of numbers, and its mask or False."""
    array, _ = as_array(values, name)
    if array.dtype.kind == "M":
        raise DataTypeError(f"{name} holds dates; truefit.fit takes them, and states their unit")
    return array, np.ma.is_masked(values) and np.ma.getmaskarray(values)


def polyfit(x: Any, y: Any, deg: Any, rcond: Any, full: Any, w: Any, cov: Any) -> Any:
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

    series = y if y.ndim == 2 else y[:, np.newaxis]
    if gaps is False and hidden is False:
        problem = _Problem(x, series, degree, w, rcond)
        answer = _answer_integer_line(problem, full, cov) or problem.answer(full, cov)
    else:
        masks = np.broadcast_to(np.transpose(gaps) | hidden, series.T.shape)
        answer = _answer_masked(x, series, masks, degree, w, rcond, full, cov)

    coefficients, rank = answer.coefficients, answer.rank
    coefficients = coefficients if y.ndim == 2 else coefficients[:, 0]
    if full:
        return coefficients, answer.errors, np.int32(rank), answer.singular_values, answer.rcond
    if rank <= degree:
        warn(
            f"Polyfit may be poorly conditioned: the data determines {rank} of the {degree + 1} "
            "coefficients, and this is the shortest of the solutions",
            RankWarning,
        )
    if not cov:
        return coefficients
    return coefficients, answer.errors if y.ndim == 2 else answer.errors[..., 0]


class _Answer(NamedTuple):
    """The last axis of the first two arrays runs over the series."""

    coefficients: Array
    #: The residual sums of squares with `full`, or the covariances with `cov`.
    errors: Array
    rank: int
    singular_values: Floats | None = None
    rcond: Any = None


def _plain_fits(
    x: Array, y: Array, degree: int, w: Array | None, with_residuals: bool
) -> _core.PlainFits:
    """The fit of each column of `y`, skipping NaN. Neither C nor Fortran order is copied."""
    y, axis = (y.T, 1) if y.flags.f_contiguous else (y, 0)
    return _core.plain_fits(x, y.ravel(), y.shape, axis, degree, w, with_residuals)


def _answer_integer_line(problem: "_Problem", full: Any, cov: Any) -> _Answer | None:
    """A line through integers that doubles cannot hold, fitted to their exact differences.

    So far from zero, plain coefficients could not carry a higher degree anyway.
    """
    x, y, w = problem.x, problem.y, problem.w
    if problem.degree != 1 or problem.rcond is not None or problem.is_complex or np.iscomplexobj(y):
        return None
    left, bottom = (int(each.flat[0]) if has_large_integers(each) else 0 for each in (x, y))
    used = x if w is None else x[w != 0]
    if not (left or bottom) or not used.size or used.min() == used.max():
        return None
    bottoms = y[0].tolist() if bottom else [0] * y.shape[1]
    if bottom:
        y = np.column_stack([from_origin(series, int(series[0])) for series in y.T])
    answer = _Problem(from_origin(x, left), y, 1, w, None).answer(full, cov)
    for line, start in zip(answer.coefficients.T, bottoms, strict=True):
        if np.isfinite(line).all():
            line[1] = start + Fraction(line[1]) - left * Fraction(line[0])
    if full:
        return answer._replace(singular_values=problem.spectrum[1])
    if cov:
        shift = np.array([[1, 0], [-left, 1]], float)
        return answer._replace(errors=np.einsum("ij,jks,lk->ils", shift, answer.errors, shift))
    return answer


def _answer_masked(
    x: Array, y: Array, masks: Array, degree: int, w: Array | None, rcond: Any, full: Any, cov: Any
) -> _Answer:
    """Fit each column of `y` without the rows that its row of `masks` hides. Those hold NaN."""
    pending = np.arange(y.shape[1])
    groups: list[tuple[Array, _Answer]] = []
    real = not any(np.iscomplexobj(values) for values in (x, y, w) if values is not None)
    if real and rcond is None and not (full or cov) and degree <= _core.MAX_DEGREE:
        fits = _plain_fits(x, y, degree, w, with_residuals=False)
        if fits.adjusted:
            warn_adjusted()
        done = (fits.rows > 0) & (fits.rows == len(x) - masks.sum(axis=1))
        groups.append((pending[done], _Answer(fits.coefficients[:, done], np.empty(0), degree + 1)))
        pending = pending[~done]

    by_mask: dict[bytes, list[int]] = {}
    for column in pending.tolist():
        by_mask.setdefault(masks[column].tobytes(), []).append(column)
    for columns in by_mask.values() if y.size else [[]]:
        kept = ~masks[columns[0]] if columns else np.isfinite(x)
        problem = _Problem(x[kept], y[:, columns][kept], degree, w if w is None else w[kept], rcond)
        groups.append((np.array(columns, int), problem.answer(full, cov)))

    order = np.argsort(np.concatenate([columns for columns, _ in groups]))
    weakest = min((answer for _, answer in groups), key=lambda answer: answer.rank)
    coefficients = np.concatenate([answer.coefficients for _, answer in groups], axis=1)[:, order]
    if len(groups) == 1 or not all(answer.errors.size for _, answer in groups):
        errors = weakest.errors if len(groups) == 1 else np.empty(0)
        return weakest._replace(coefficients=coefficients, errors=errors)
    # Series with one mask share an unscaled covariance matrix, which this repeats for each.
    spread = [
        np.broadcast_to(answer.errors, (*answer.errors.shape[:-1], len(columns)))
        for columns, answer in groups
    ]
    return weakest._replace(
        coefficients=coefficients, errors=np.concatenate(spread, -1)[..., order]
    )


class _Problem:
    """Series in the columns of `y`, with no masked row."""

    def __init__(self, x: Array, y: Array, degree: int, w: Array | None, rcond: Any) -> None:
        self.x = x if degree else np.ones_like(x)
        self.y, self.degree, self.w, self.rcond = y, degree, w, rcond
        self.known: _core.Fit | None = None
        self.is_complex = np.iscomplexobj(self.x) or (w is not None and np.iscomplexobj(w))
        for name, values in (("x", self.x), ("w", w)):
            if values is not None and not np.isfinite(values).all():
                row = np.argmin(np.isfinite(values))
                raise LinAlgError(
                    f"{name} is {values[row]} in row {row}; remove or mask the row, "
                    "or use truefit.fit, which skips NaN"
                )

    def answer(self, full: Any, cov: Any) -> _Answer:
        """The coefficients, with what `full` or `cov` asks for."""
        rows, terms = len(self.x), self.degree + 1
        exact = self.exact_solution(with_residuals=bool(full or cov))
        coefficients, residuals, rank = exact or self.shortest_solution()
        if full:
            rcond = rows * np.finfo(np.float64).eps if self.rcond is None else self.rcond
            if rank < terms or rows <= terms:
                residuals = np.empty(0)
            return _Answer(coefficients, residuals, rank, self.spectrum[1], rcond)
        if not cov:
            return _Answer(coefficients, np.empty(0), rank)
        if cov != "unscaled" and rows <= terms:
            raise ValueError(
                "the number of data points must exceed order to scale the covariance matrix"
            )
        if rank < terms:
            raise LinAlgError("the data does not determine the coefficients or their covariance")
        scales = np.ones(1) if cov == "unscaled" else residuals / (rows - terms)
        unscaled = self.exact_covariance() if exact else self.inverse_gram()
        return _Answer(coefficients, unscaled[..., np.newaxis] * scales, rank)

    def exact_solution(self, with_residuals: bool) -> tuple[Array, Floats, int] | None:
        """The coefficients, residual sums of squares and rank, if the exact solver applies."""
        terms = self.degree + 1
        if self.is_complex or self.degree > _core.MAX_DEGREE:
            return None
        if len(self.x) < terms or (self.w is not None and not self.w.any()):
            return None
        if self.rcond is not None and self.spectrum[0] < terms:
            return None
        parts = (self.y.real, self.y.imag) if np.iscomplexobj(self.y) else (self.y,)
        try:
            fits = [self.real_solution(part, with_residuals) for part in parts]
        except UndeterminedError:
            return None
        coefficients, residuals, adjusted = zip(*fits, strict=True)
        if any(adjusted):
            warn_adjusted()
        combined = coefficients[0] if len(parts) == 1 else coefficients[0] + 1j * coefficients[1]
        return combined, sum(residuals[1:], residuals[0]), terms

    def real_solution(self, y: Array, with_residuals: bool) -> tuple[Floats, Floats, bool]:
        """The coefficients, the residual sums of squares, and whether some fit was adjusted."""
        if y.shape[1] == 1 and np.isfinite(y).all():
            coefficients, adjusted = _core.plain_fit(self.x, y[:, 0], self.degree, self.w)
            rss = self.with_known_errors(y[:, 0]).quality.rss if with_residuals else np.nan
            return coefficients[:, np.newaxis], np.array([rss]), adjusted
        fits = _plain_fits(self.x, y, self.degree, self.w, with_residuals)
        short = np.flatnonzero(fits.rows < len(y))
        finite = np.isfinite(y[:, short]).all(axis=0)
        for failed in short[finite & (fits.rows[short] == 0)][:1]:
            _core.plain_fit(self.x, y[:, failed], self.degree, self.w)  # This raises the cause.
        fits.coefficients[:, short[~finite]] = np.nan
        if with_residuals:
            fits.residuals[short[~finite]] = np.nan
        return fits.coefficients, fits.residuals, fits.adjusted

    def with_known_errors(self, y: Array) -> _core.Fit:
        """The fit in which `w` is exactly 1/sigma, so that its covariance is the unscaled one."""
        x = self.x
        sigma: float | Floats = 1.0
        if self.w is not None:
            kept = slice(None) if self.w.all() else self.w != 0
            x, y, sigma = x[kept], y[kept], 1 / np.abs(contiguous(self.w[kept]))
        self.known = _core.fit(x, y, self.degree, None, sigma, None, None, 0.0, False, None)
        return self.known

    def exact_covariance(self) -> Floats:
        """The unscaled covariance, which is the same for any y."""
        fit = self.known or self.with_known_errors(np.broadcast_to(0.0, self.x.shape))
        return fit.covariance[::-1, ::-1]

    @cached_property
    def vandermonde(self) -> tuple[Array, Array, Array]:
        """The weighted matrix with unit columns, and their lengths as fraction and exponent."""
        dtype = np.complex128 if self.is_complex else np.float64
        x = self.x.astype(dtype)
        # Scaling by a power of two is exact, and keeps the powers from overflowing.
        exponent = max(int(np.frexp(np.abs(x).max(initial=0.0))[1]), -1000)
        x *= 2.0**-exponent
        columns = np.empty((self.degree + 1, len(x)), dtype)
        columns[-1] = 1 if self.w is None else self.w
        for row in reversed(range(self.degree)):
            np.multiply(columns[row + 1], x, out=columns[row])
        parts = columns.view(np.float64)
        lengths = np.sqrt(np.einsum("ij,ij->i", parts, parts))
        lengths[lengths == 0] = 1
        if self.is_complex:
            # NumPy squares without conjugating, which serves unless the squares cancel.
            plain = np.sqrt(np.einsum("ij,ij->i", columns, columns))
            lengths = np.where(np.abs(plain) > 1e-3 * lengths, plain, lengths)
        columns /= lengths[:, np.newaxis]
        return columns.T, lengths, exponent * np.arange(self.degree, -1, -1)

    @cached_property
    def spectrum(self) -> tuple[int, Floats]:
        """The rank under `rcond`, and the singular values."""
        _, _, rank, values = lstsq(self.vandermonde[0], np.zeros(len(self.x)), self.rcond)
        return int(rank), values

    def unscaled(self, values: Array) -> Array:
        """`values` with each row divided by the length of the matching column of the matrix."""
        _, lengths, exponents = self.vandermonde
        scaled = np.ascontiguousarray(values / lengths[:, np.newaxis])
        parts = np.ldexp(scaled.view(np.float64), -exponents[:, np.newaxis])
        return np.asarray(parts).view(scaled.dtype)

    def shortest_solution(self) -> tuple[Array, Floats, int]:
        """The least-squares solution of least norm in unit columns, its residuals, and the rank."""
        finite = np.isfinite(self.y).all(axis=0)
        y = np.where(finite, self.y, np.float64(0))
        if self.w is not None:
            y = y * self.w[:, np.newaxis]
        solution, residuals, rank, _ = lstsq(self.vandermonde[0], y, self.rcond)
        solution[:, ~(finite & (len(y) > 0))] = np.nan
        if residuals.size:
            residuals[~finite] = np.nan
        return self.unscaled(solution), residuals, int(rank)

    def inverse_gram(self) -> Array:
        """The unscaled covariance as NumPy defines it, with a plain transpose even if complex."""
        matrix = self.vandermonde[0]
        return self.unscaled(self.unscaled(np.linalg.inv(matrix.T @ matrix)).T)
