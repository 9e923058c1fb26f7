"""Integers past 2**53, such as nanosecond clocks, which are more finely spaced than doubles.

They are kept whole until their differences have been taken, or are found to lose too little to
matter. Beside a missing value they are a masked array.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from truefit._errors import DataError

#: Rounding to doubles does harm once it moves a value by this share of its series' range.
HARMFUL = 1e-9
_LARGE = 2**52


def recovered(values: Any, doubles: NDArray[Any]) -> NDArray[Any]:
    """The large integers of `values`, if NumPy made `doubles` of them, and otherwise those."""
    dtypes = {values.dtype} if hasattr(values, "dtype") else set(getattr(values, "dtypes", "O"))
    if not doubles.size or all("float" in str(dtype).lower() for dtype in dtypes):
        return doubles
    if not _LARGE <= np.fmax.reduce(abs(doubles), None) < np.inf:
        return doubles
    if hasattr(values, "isna"):
        values = values.astype(object)
    for method in "to_pylist", "rows", "to_list":
        if hasattr(values, "null_count") and hasattr(values, method):
            values = getattr(values, method)()
    gaps, objects = np.isnan(doubles), np.array(values, object)
    present = objects[~gaps].tolist()
    if all(isinstance(item, float) for item in present):
        return doubles
    whole = list(map(int, present))
    if whole != present:
        return doubles
    integers = np.full(doubles.shape, whole[0], object)
    integers[~gaps] = whole
    fits = max(map(abs, whole)) < 2**63
    return np.ma.array(integers.astype(np.int64) if fits else integers, mask=gaps)


def rounded(array: NDArray[Any]) -> NDArray[Any]:
    """The result of `recovered` as a plain array, with NaN in its gaps."""
    if isinstance(array, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(array), np.nan, np.asarray(array, np.float64))
    return array


def are_large(array: NDArray[Any], *, anywhere: bool = False) -> bool:
    """Whether doubles may hold these numbers less well than they hold the differences.

    In one series the first tells: if it is small, the others move by under an ulp of the range.
    """
    if array.dtype.kind not in "iuO" or array.itemsize < 8 or not array.size:
        return False
    integers = np.asarray(array)
    ends = (integers.min(), integers.max()) if anywhere else (integers.flat[0],)
    return any(abs(int(end)) >= _LARGE for end in ends)


def less(array: NDArray[Any], origin: int) -> NDArray[np.float64]:
    """Numbers less a large integer, subtracted before they are rounded to doubles."""
    x = np.asarray(array)
    if x.dtype.kind in "iu":
        x = x if x.itemsize == 8 else x.astype(np.int64)
        high, low = divmod(origin, 2**32)
        x = ((x >> 32) - float(high)) * 2.0**32 + ((x & 2**32 - 1) - float(low))
    elif x.dtype.kind == "O":
        x = x - origin
    else:
        x = x.astype(np.float64) - float(origin) - (origin - int(float(origin)))
    if np.ma.is_masked(array):
        x = np.where(np.ma.getmaskarray(array), np.nan, x)
    return np.asarray(x, np.float64, order="C")


class Rounding(NamedTuple):
    """The extremes of some large integers, and the most that one moves as a double."""

    low: int
    high: int
    move: int

    def complaint(self, name: str) -> str | None:
        """What to tell the user, if doubles blur the differences."""
        if not 0 < HARMFUL * (self.high - self.low) < self.move:
            return None
        return (
            f"{name} holds integers past 2**53, which move by up to {self.move} as doubles while "
            f"their range is {self.high - self.low}; subtract {self.low} first, or give times as "
            "datetime64"
        )


def rounding(array: NDArray[Any]) -> Rounding | None:
    """What converting these numbers to doubles does, if they are large integers."""
    if not are_large(array):
        return None
    integers = np.asarray(array)
    low, high = int(integers.min()), int(integers.max())
    spacing = max(1, int(np.spacing(float(max(-low, high)))))
    return Rounding(low, high, spacing // 2 if (integers % spacing).any() else 0)


def joined(pieces: Iterable[Rounding | None]) -> Rounding | None:
    """The `rounding` of a column, from those of its pieces."""
    if not (known := [piece for piece in pieces if piece is not None]):
        return None
    lows, highs, moves = zip(*known, strict=True)
    return Rounding(min(lows), max(highs), max(moves))


def refuse_blur(found: Rounding | None, name: str) -> None:
    """Stop a fit whose column has lost its differences."""
    if found is not None and (complaint := found.complaint(name)):
        raise DataError(complaint)


def unblurred(array: NDArray[Any], name: str) -> NDArray[Any]:
    """One series as a plain array, unless doubles would blur it."""
    refuse_blur(rounding(array), name)
    return rounded(array)
