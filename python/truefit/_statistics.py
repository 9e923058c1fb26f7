"""The statistics that a polynomial fit and a regression share."""

from typing import Protocol

import numpy as np

from truefit._core import Quality
from truefit._errors import DataError, OptionError
from truefit._inputs import Data, Floats, contiguous, floats
from truefit._scales import Scales


class _Estimated(Protocol):
    @property
    def coefficients(self) -> Floats: ...
    @property
    def std_errors(self) -> Floats: ...
    @property
    def covariance(self) -> Floats: ...
    @property
    def skipped(self) -> int: ...
    @property
    def quality(self) -> Quality: ...
    def estimates(self, level: float) -> list[list[float]]: ...


class Statistics:
    """A fitted linear model. A figure that needs residual degrees of freedom is NaN without any."""

    __slots__ = ("__weakref__", "_core")
    _core: _Estimated

    @property
    def n(self) -> int:
        """The number of rows used."""
        return self._core.quality.n

    @property
    def skipped(self) -> int:
        """The number of rows left out for a missing value or zero weight."""
        return self._core.skipped

    @property
    def coefficients(self) -> Floats:
        """The coefficients, constant term first."""
        return self._core.coefficients

    @property
    def std_errors(self) -> Floats:
        """The standard error of each coefficient."""
        return self._core.std_errors

    @property
    def covariance(self) -> Floats:
        """The covariance matrix of the coefficients. Far from zero, propagating it loses digits."""
        return self._core.covariance

    @property
    def t_statistics(self) -> Floats:
        """Each coefficient in standard errors. NaN for one that is fixed."""
        return np.array(self._core.estimates(0.95)[0])

    @property
    def p_values(self) -> Floats:
        """The two-sided probability of each t statistic, if the true coefficient is 0."""
        return np.array(self._core.estimates(0.95)[1])

    def coefficient_interval(self, level: float = 0.95) -> tuple[Floats, Floats]:
        """The lower ends and the upper ends of the coefficients' confidence intervals."""
        _, _, low, high = self._core.estimates(level)
        return np.array(low), np.array(high)

    @property
    def degrees_of_freedom(self) -> float:
        """Rows less free parameters. With ridge it is fractional."""
        return self._core.quality.degrees_of_freedom

    @property
    def rss(self) -> float:
        """The weighted residual sum of squares."""
        return self._core.quality.rss

    @property
    def residual_sd(self) -> float:
        """The residual standard deviation, ``sqrt(rss / degrees_of_freedom)``."""
        return self._core.quality.residual_sd

    @property
    def r_squared(self) -> float:
        """The share of y's variation that the model accounts for. See `centred`."""
        return self._core.quality.r_squared

    @property
    def adjusted_r_squared(self) -> float:
        """R² with a penalty for each parameter."""
        return self._core.quality.adjusted_r_squared

    @property
    def centred(self) -> bool:
        """Whether R² measures y from its mean. Without a constant term it measures y from zero."""
        return self._core.quality.is_centred

    @property
    def log_likelihood(self) -> float:
        """The normal log-likelihood, as statsmodels defines it."""
        return self._core.quality.log_likelihood

    @property
    def aic(self) -> float:
        """Akaike's information criterion. Lower is better."""
        return self._core.quality.aic

    @property
    def bic(self) -> float:
        """The Bayesian information criterion. Lower is better."""
        return self._core.quality.bic

    @property
    def f_statistic(self) -> float:
        """The F statistic against the mean, or against zero without a constant term."""
        return self._core.quality.f_statistic

    @property
    def f_p_value(self) -> float:
        """The probability of an F statistic this large if the simpler model is true."""
        return self._core.quality.f_p_value

    @property
    def chi_squared(self) -> float | None:
        """χ², if the fit was given `sigma`."""
        return self._core.quality.chi_squared

    @property
    def chi_squared_p_value(self) -> float | None:
        """The probability of a χ² this large if the model and `sigma` are right."""
        return self._core.quality.chi_squared_p_value

    @property
    def _scales(self) -> Scales:
        """What converts a y or a sigma for this model."""
        raise NotImplementedError

    def _new_reading(
        self, shape: tuple[int, ...], weight: Data | None, sigma: Data | None, replicates: int
    ) -> tuple[Floats | None, Floats | None, int]:
        if weight is not None and self.chi_squared is not None:
            raise OptionError("a new observation of this fit has a sigma, not a weight")
        return (
            None if weight is None else _for_each(floats(weight, "weight"), shape, "weight"),
            None if sigma is None else _for_each(self._scales.y(sigma, "sigma"), shape, "sigma"),
            replicates,
        )

    def _r_squared(self) -> str:
        return f"{'' if self.centred else 'uncentred '}R² = {self.r_squared:.6g}"


def _for_each(values: Floats, shape: tuple[int, ...], name: str) -> Floats:
    """One number as it is, or one for each place in `shape`."""
    try:
        return values if values.size == 1 else contiguous(np.broadcast_to(values, shape))
    except ValueError:
        raise DataError(
            f"{name} has shape {values.shape}; give one number, or one for each x"
        ) from None
