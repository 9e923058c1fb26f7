"""The rest of NumPy's contract for `polyfit` and `polyval`, whose common calls stay in Rust.

Real data that determines its polynomial gets the exact solution. A fit that is undetermined, cut
short by `rcond`, past the highest degree or complex in x is solved as NumPy solves it: by least
squares on the Vandermonde matrix with columns of unit length.
"""

from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import NDArray

from truefit import _core
from truefit._errors import (
    ConditioningWarning,
    DataTypeError,
    RankWarning,
    UndeterminedError,
    warn,
)
from truefit._inputs import Floats, as_array, contiguous
from truefit._linear import lstsq

Array: TypeAlias = NDArray[Any]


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
        results = [_Problem(x, series, degree, w, rcond).answer(full, cov)]
        order: Any = slice(None)
    else:
        masks = np.broadcast_to((np.transpose(gaps) | hidden), series.T.shape)
        patterns, which = np.unique(np.packbits(masks, axis=1), axis=0, return_inverse=True)
        order = np.argsort(which.ravel(), kind="stable")
        results = []
        for columns in np.split(order, np.cumsum(np.bincount(which.ravel()))[: len(patterns) - 1]):
            kept = ~masks[columns[0]]
            weights = None if w is None else w[kept]
            problem = _Problem(x[kept], series[np.ix_(kept, columns)], degree, weights, rcond)
            results.append(problem.answer(full, cov))
        order = np.argsort(order)

    def joined(part: int) -> Array:
        parts = [np.asarray(result[part]) for result in results]
        if len(parts) == 1:
            return parts[0]
        # Series with one mask share an unscaled covariance matrix, which this repeats for each.
        spread = [
            np.broadcast_to(figures, (*figures.shape[:-1], result[0].shape[1]))
            for figures, result in zip(parts, results, strict=True)
        ]
        return np.concatenate(spread, axis=-1)[..., order]

    coefficients = joined(0) if y.ndim == 2 else joined(0)[:, 0]
    _, _, rank, singular_values, rcond = min(results, key=lambda result: result[2])
    if full:
        residuals = joined(1) if all(result[1].size for result in results) else np.empty(0)
        return coefficients, residuals, np.int32(rank), singular_values, rcond
    if rank <= degree:
        warn(
            f"Polyfit may be poorly conditioned: the data determines {rank} of the {degree + 1} "
            "coefficients, and this is the shortest of the solutions",
            RankWarning,
        )
    if not cov:
        return coefficients
    return coefficients, joined(1) if y.ndim == 2 else joined(1)[..., 0]


class _Problem:
    """Series in the columns of `y`, with no masked row."""

    def __init__(self, x: Array, y: Array, degree: int, w: Array | None, rcond: Any) -> None:
        self.x = x if degree else np.ones_like(x)
        self.y, self.degree, self.w, self.rcond = y, degree, w, rcond
        self.is_complex = np.iscomplexobj(self.x) or (w is not None and np.iscomplexobj(w))
        for name, values in (("x", self.x), ("w", w)):
            if values is not None and not np.isfinite(values).all():
                row = np.argmin(np.isfinite(values))
                raise LinAlgError(
                    f"{name} is {values[row]} in row {row}; remove or mask the row, "
                    "or use truefit.fit, which skips NaN"
                )

    def answer(self, full: Any, cov: Any) -> tuple[Array, Array, int, Floats | None, Any]:
        """Coefficients, then residuals or covariances, the rank, singular values and `rcond`."""
        rows, terms = len(self.x), self.degree + 1
        exact = self.exact_solution(with_residuals=bool(full or cov))
        coefficients, residuals, rank = exact or self.shortest_solution()
        if full:
            rcond = rows * np.finfo(np.float64).eps if self.rcond is None else self.rcond
            if rank < terms or rows <= terms:
                residuals = np.empty(0)
            return coefficients, residuals, rank, self.spectrum[1], rcond
        if not cov:
            return coefficients, residuals, rank, None, None
        if cov != "unscaled" and rows <= terms:
            raise ValueError(
                "the number of data points must exceed order to scale the covariance matrix"
            )
        if rank < terms:
            raise LinAlgError("the data does not determine the coefficients or their covariance")
        scales = np.ones(1) if cov == "unscaled" else residuals / (rows - terms)
        unscaled = self.exact_covariance() if exact else self.inverse_gram()
        return coefficients, unscaled[..., np.newaxis] * scales, rank, None, None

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
        return combined, np.sum(residuals, axis=0), terms

    def real_solution(self, y: Array, with_residuals: bool) -> tuple[Floats, Floats, bool]:
        """The coefficients, the residual sums of squares, and whether some fit was adjusted."""
        coefficients = np.full((self.degree + 1, y.shape[1]), np.nan)
        residuals, adjusted = np.full(y.shape[1], np.nan), False
        weights = None if self.w is None else np.square(contiguous(self.w))
        for column in np.flatnonzero(np.isfinite(y).all(axis=0)):
            series = y[:, column]
            coefficients[:, column], changed, _ = _core.plain_fit(
                self.x, series, self.degree, self.w
            )
            adjusted |= changed
            if with_residuals:
                fit = _core.fit(
                    self.x, series, self.degree, weights, None, None, None, 0.0, False, None
                )
                residuals[column] = fit.quality.rss
        return coefficients, residuals, adjusted

    def exact_covariance(self) -> Floats:
        """What the covariance would be if `w` were exactly 1/sigma."""
        x = self.x
        sigma: float | Floats = 1.0
        if self.w is not None:
            x, sigma = x[self.w != 0], 1 / np.abs(contiguous(self.w[self.w != 0]))
        y = np.broadcast_to(0.0, x.shape)
        fit = _core.fit(x, y, self.degree, None, sigma, None, None, 0.0, False, None)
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


def polyval(p: Any, x: Any) -> Any:
    """See `truefit.polyval`. What is not a real polynomial at real points is left to NumPy."""
    if isinstance(x, np.poly1d):
        return np.polyval(p, x)
    coefficients, at = np.asarray(p), np.asanyarray(x)
    kinds = {coefficients.dtype.kind, at.dtype.kind}
    wider = max(coefficients.itemsize, at.itemsize) > 8
    ordinary = type(at) is np.ndarray or isinstance(at, np.ma.MaskedArray | np.memmap)
    if coefficients.ndim != 1 or not coefficients.size or wider or not kinds <= set("biuf"):
        return np.polyval(coefficients, at)
    if not ordinary or not np.isfinite(coefficients).all():
        return np.polyval(coefficients, at)
    if "f" not in kinds and _stays_in_int64(coefficients, at):
        return np.polyval(coefficients.astype(np.int64), at.astype(np.int64, copy=False))
    values = _core.Polynomial(coefficients[::-1].astype(np.float64)).evaluate(contiguous(at))
    if isinstance(at, np.ma.MaskedArray):
        return np.ma.array(values, mask=np.ma.getmaskarray(at).copy())[()]
    return values[()]


def _stays_in_int64(coefficients: Array, x: Array) -> bool:
    """Whether Horner's scheme on these integers cannot overflow."""
    x = np.asarray(x)
    reach, bound = max(-int(x.min(initial=0)), int(x.max(initial=1))), 0
    for coefficient in coefficients.tolist():
        bound = bound * reach + abs(coefficient)
        if max(bound, reach) >= 2**63:
            return False
    return True
