"""Polynomials that stay accurate far from zero."""

from collections.abc import Callable
from typing import Any, Literal, Self, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from truefit import _core
from truefit._errors import warn
from truefit._inputs import Data, Floats, Point, unwrapped
from truefit._scales import Scales

Language: TypeAlias = Literal["python", "excel", "c", "rust", "latex"]
#: A function and the arguments with which it makes an object again.
Recipe: TypeAlias = tuple[Callable[..., Any], tuple[Any, ...]]


class Polynomial:
    """An immutable polynomial, in which ``coefficients[k]`` multiplies ``x**k``.

    One that comes from a fit keeps more digits than its coefficients show, so call it and do not
    evaluate those. It takes the dates or quantities that the fit takes; its roots and derivatives
    are in the fit's `unit`, since its `origin`. A `numpy.poly1d` gives the same polynomial.

    >>> import truefit as tf
    >>> parabola = tf.Polynomial([-4, 0, 1])
    >>> parabola(3)
    5.0
    >>> parabola.roots()
    array([-2.,  2.])
    >>> parabola.derivative().coefficients
    array([0., 2.])
    """

    __module__ = "truefit"
    __slots__ = ("_core", "_recipe", "_scales")

    def __init__(self, coefficients: Data) -> None:
        if isinstance(coefficients, np.poly1d):
            coefficients = coefficients.coefficients[::-1]
        self._core, self._scales = _core.Polynomial(coefficients), Scales()
        self._recipe: Recipe = (type(self), (self._core.coefficients,))

    @classmethod
    def _derived(cls, core: _core.Polynomial, scales: Scales, recipe: Recipe) -> Self:
        self = cls.__new__(cls)
        self._core, self._scales, self._recipe = core, scales, recipe
        return self

    def __reduce__(self) -> Recipe:
        # The coefficients alone would lose the extra digits.
        return self._recipe

    @property
    def coefficients(self) -> Floats:
        """The coefficients, lowest power first."""
        return self._core.coefficients

    @property
    def degree(self) -> int:
        """One less than the number of coefficients. The last of them may be zero."""
        return len(self._core.coefficients) - 1

    @overload
    def __call__(self, x: Point | str) -> float: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, x: Data) -> Floats: ...
    def __call__(self, x: Data) -> Any:
        """The value at a point, or at each of an array of any shape."""
        if isinstance(x, (float, int)):
            return self._core.at(x)
        return unwrapped(self._core.evaluate(self._scales.x(x)))

    def derivative(self, order: int = 1) -> Self:
        """The derivative of the given order."""
        recipe = (type(self).derivative, (self, order))
        return self._derived(self._core.derivative(order), self._scales, recipe)

    def integral(self, start: Point | str | None = None) -> Self:
        """The antiderivative that is zero at `start`, or at x = 0 without one.

        For data far from zero, start within it: the values are otherwise too large to subtract.
        """
        core = self._core.integral(0.0 if start is None else self._scales.x(start, "start").item())
        if start is None and not core.keeps_differences():
            warn(
                "this antiderivative is 0 far from the data, so its values there are too large to "
                "subtract; give integral a start within the data, or use integrate"
            )
        recipe = (type(self).integral, (self, 0.0 if start is None else start))
        return self._derived(core, self._scales, recipe)

    def integrate(self, start: Point, end: Point) -> float:
        """The signed area under the curve between two x."""
        return self._core.integrate(*(self._scales.x(x).item() for x in (start, end)))

    def roots(self) -> Floats | NDArray[np.complex128]:
        """Every root, in ascending order. The array is complex if some root is."""
        roots = self._core.roots()
        return roots if roots.imag.any() else roots.real.copy()

    def equation(self, language: Language = "python") -> str:
        """A formula in ``x`` that reproduces the curve when it is evaluated in doubles."""
        return self._core.equation(language)

    def __str__(self) -> str:
        return f"{self._core}{self._scales._replace(y_unit=None).remark}"

    def __repr__(self) -> str:
        return f"<truefit.Polynomial: {self}>"
