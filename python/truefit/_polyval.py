"""The rest of NumPy's contract for `polyval`, whose common calls stay in Rust."""

import math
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
    terms = coefficients.tolist()
    if not ordinary or not all(map(math.isfinite, terms)):
        return np.polyval(coefficients, at)
    values: NDArray[Any] | None = None
    if "f" not in kinds and _are_int64(coefficients) and _are_int64(at):
        integers = np.array(at, np.int64, copy=None if at.flags.aligned else True)
        values = _core.integer_polyval(terms, integers.ravel())
    if values is None:
        values = _core.Polynomial(coefficients[::-1].astype(np.float64)).evaluate(contiguous(at))
    values = values.reshape(at.shape)
    if isinstance(at, np.ma.MaskedArray):
        return np.ma.array(values, mask=np.ma.getmaskarray(at).copy())[()]
    return values[()]


def _are_int64(integers: NDArray[Any]) -> bool:
    return integers.dtype.kind != "u" or int(np.asarray(integers).max(initial=0)) < 2**63
