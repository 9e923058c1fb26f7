"""The options that every kind of fit takes."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, Literal, NamedTuple

from truefit import _core
from truefit._inputs import Point

Degree = int | Literal["auto"]
Errors = Literal["classical", "unequal", "correlated"]
Points = Iterable[tuple[Point, float]]


class Options(NamedTuple):
    """What the extension makes a specification of, once `through` holds plain numbers."""

    degree: Degree
    powers: Iterable[int] | None = None
    through: Any = None
    ridge: float = 0.0
    robust: bool = False
    errors: str = "classical"
    weight_rule: str | None = None

    def with_rule(self, weights: Any) -> tuple["Options", Any]:
        """These options, fit for repeated use, and `weights` unless it is their rule."""
        options = self
        if isinstance(self.powers, Iterator):
            options = self._replace(powers=list(islice(self.powers, _core.MAX_DEGREE + 2)))
        if isinstance(weights, str):
            return options._replace(weight_rule=weights), None
        return options, weights

    @property
    def depend_on_origin(self) -> bool:
        """Whether the curve changes if x is counted from elsewhere."""
        by_x = self.weight_rule is not None and "x" in self.weight_rule.lower()
        return by_x or self.powers is not None or bool(self.through or self.ridge)
