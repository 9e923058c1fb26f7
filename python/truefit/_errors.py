"""What the package raises and warns of."""

import sys
import warnings
from types import FrameType
from typing import Self

from numpy.exceptions import RankWarning as RankWarning
from numpy.linalg import LinAlgError


class Error(ValueError):
    """The base of truefit's exceptions."""

    __module__ = "truefit"


class OptionError(Error):
    """An option, or a combination of options, means nothing whatever the data.

    `options` holds the names of those at fault, where they are known.
    """

    __module__ = "truefit"
    options: tuple[str, ...] = ()


class DataError(Error):
    """The data cannot give the result. `row` is the index of the row at fault, if there is one."""

    __module__ = "truefit"
    row: int | None = None
    _wording: tuple[str, ...]

    @classmethod
    def _in_row(cls, row: int, template: str, *details: str) -> Self:
        """The error whose message is `template`, filled with the `row` and the `details`."""
        error = cls(template.format(*details, row=row))
        error.row, error._wording = row, (template, *details)
        return error

    def _after(self, rows: int) -> Self:
        """The same fault, with so many more `rows` before it."""
        return self if self.row is None else self._in_row(self.row + rows, *self._wording)


class NonFiniteError(DataError, LinAlgError):
    """NaN or infinity, for which code written for NumPy expects its class."""


class DataTypeError(DataError, TypeError):
    """The data is of a kind that cannot be used, such as text."""

    __module__ = "truefit"


class UndeterminedError(DataError):
    """The data does not determine the coefficients, as with too few distinct x.

    `column` is the index of a predictor that depends on the others, if that is the cause.
    """

    __module__ = "truefit"
    column: int | None = None


class UncertifiedError(DataError):
    """An accumulator's sums are too coarse to give a trustworthy curve."""

    __module__ = "truefit"


class FitWarning(UserWarning):
    """Something to know before relying on a result."""

    __module__ = "truefit"


class ConditioningWarning(FitWarning, RankWarning):
    """Plain coefficients cannot carry the curve that was found."""

    __module__ = "truefit"


def warn(message: str, category: type[Warning] = FitWarning) -> None:
    """Issue a warning at the nearest line of the user's own code."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_globals.get("__package__") == "truefit":
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)
