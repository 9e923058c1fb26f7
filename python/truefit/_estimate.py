"""A figure derived from a fit, with its standard error."""

import math
from typing import Any, NamedTuple, Self

from truefit import _core


class _Pair(NamedTuple):
    value: Any
    std_error: Any


class Estimate(_Pair):
    """``(value, std_error)``, from `Fit.derivative` or `Fit.area`: floats, or arrays shaped like x.

    >>> import truefit as tf
    >>> slope = tf.fit([1, 2, 3, 4, 5], [2.1, 3.9, 6.2, 7.6, 11], 1).derivative(3)
    >>> round(slope.value, 2), round(slope.std_error, 2)
    (2.15, 0.17)
    >>> [round(end, 2) for end in slope.interval(0.95)]
    [1.61, 2.69]
    """

    __module__ = "truefit"
    #: The degrees of freedom of the error.
    _freedom = math.nan

    @classmethod
    def _of(cls, value: Any, std_error: Any, freedom: float) -> Self:
        self = cls(value, std_error)
        self._freedom = freedom
        return self

    def interval(self, level: float = 0.95) -> tuple[Any, Any]:
        """``(low, high)``: where the true figure lies."""
        margin = _core.critical_value(self._freedom, level) * self.std_error
        return self.value - margin, self.value + margin
