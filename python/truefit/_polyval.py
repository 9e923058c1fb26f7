"""The rest of NumPy's contract for `polyval`, whose common calls stay in Rust."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from truefit import _core
from truefit._inputs import contiguous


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


def _stays_in_int64(coefficients: NDArray[Any], x: NDArray[Any]) -> bool:
    """Whether Horner's scheme on these integers cannot overflow."""
    x = np.asarray(x)
    reach, bound = max(-int(x.min(initial=0)), int(x.max(initial=1))), 0
    for coefficient in coefficients.tolist():
        bound = bound * reach + abs(coefficient)
        if max(bound, reach) >= 2**63:
            return False
    return True
