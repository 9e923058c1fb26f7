"""The public names, which `truefit` exports."""

from truefit._accumulator import Accumulator
from truefit._compare import Comparison, compare
from truefit._core import Interpolant, __version__, interpolate, polyfit, polyval
from truefit._errors import (
    ConditioningWarning,
    DataError,
    DataTypeError,
    Error,
    FitWarning,
    OptionError,
    RankWarning,
    UncertifiedError,
    UndeterminedError,
)
from truefit._estimate import Estimate
from truefit._fit import Fit, load
from truefit._fits import Fits
from truefit._fitting import fit
from truefit._linear import Regression, lstsq, regress
from truefit._many import fit_groups, fit_many
from truefit._polynomial import Polynomial
from truefit._smooth import loess, smooth

__all__ = [
    "Accumulator",
    "Comparison",
    "ConditioningWarning",
    "DataError",
    "DataTypeError",
    "Error",
    "Estimate",
    "Fit",
    "FitWarning",
    "Fits",
    "Interpolant",
    "OptionError",
    "Polynomial",
    "RankWarning",
    "Regression",
    "UncertifiedError",
    "UndeterminedError",
    "__version__",
    "compare",
    "fit",
    "fit_groups",
    "fit_many",
    "interpolate",
    "load",
    "loess",
    "lstsq",
    "polyfit",
    "polyval",
    "regress",
    "smooth",
]
