from collections.abc import Callable
from typing import Any, Final, Literal, Self, TypeAlias, final, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from truefit._dates import Dates
from truefit._inputs import Data, Floats, Point
from truefit._options import Options

_NewReading: TypeAlias = tuple[Floats | None, Floats | None, int]
_Scales: TypeAlias = tuple[TimeAxis | None, str | None, str | None]

__version__: str
MAX_DEGREE: int
MAX_STORED_BYTES: int
NO_GROUP: int
STATUSES: list[str]

@overload
def polyfit(
    x: ArrayLike,
    y: ArrayLike,
    deg: int,
    rcond: float | None = None,
    full: Literal[False] = False,
    w: ArrayLike | None = None,
    cov: Literal[False] = False,
) -> NDArray[Any]: ...
@overload
def polyfit(
    x: ArrayLike,
    y: ArrayLike,
    deg: int,
    rcond: float | None = None,
    full: Literal[False] = False,
    w: ArrayLike | None = None,
    *,
    cov: Literal[True, "unscaled"],
) -> tuple[NDArray[Any], NDArray[Any]]: ...
@overload
def polyfit(
    x: ArrayLike,
    y: ArrayLike,
    deg: int,
    rcond: float | None = None,
    *,
    full: Literal[True],
    w: ArrayLike | None = None,
    cov: bool | Literal["unscaled"] = False,
) -> tuple[NDArray[Any], Floats, int, Floats, float]: ...
@overload
def polyfit(
    x: ArrayLike,
    y: ArrayLike,
    deg: int,
    rcond: float | None = None,
    full: bool = False,
    w: ArrayLike | None = None,
    cov: bool | Literal["unscaled"] = False,
) -> Any: ...
def polyval(p: ArrayLike, x: ArrayLike) -> Any: ...
def integer_polyval(p: list[int], x: NDArray[np.int64]) -> NDArray[np.int64] | None: ...
def ticks_since(items: list[Any], zero: object, in_days: bool) -> NDArray[np.int64] | None: ...
def command(arguments: list[str]) -> int: ...
def lstsq(
    a: object, b: object, rcond: float | None, /
) -> tuple[NDArray[Any], Floats, np.int32, Floats]: ...
def regress(
    predictors: list[Any],
    y: object,
    intercept: bool,
    weights: object,
    sigma: object,
    names: list[Any] | None,
) -> Regression: ...
def smooth(
    y: Floats, axis: int, window: int, degree: int, x: object, derivative: int, /
) -> Floats: ...
def loess(x: object, y: object, fraction: float, degree: int, iterations: int) -> Floats: ...
def fit(
    x: object,
    y: object,
    degree: int | str,
    weights: object,
    sigma: object,
    powers: object,
    through: object,
    ridge: float,
    robust: bool,
    errors: str,
    time_unit: str | None,
    /,
) -> Fit: ...
def compare(
    x: object,
    y: object,
    max_degree: int | None,
    weights: object,
    sigma: object,
    through: object,
    ridge: float,
    /,
) -> tuple[list[tuple[int, Quality, float, float, float]], tuple[int, str] | None]: ...
def critical_value(freedom: float, level: float) -> float: ...

@final
class TimeAxis:
    def __new__(cls, origin: int, unit: str, utc: bool) -> Self: ...
    @staticmethod
    def covering(dates: Dates) -> TimeAxis: ...
    origin: Final[int]
    unit: Final[str]
    utc: Final[bool]
    def x(self, dates: Dates) -> Floats: ...
    def instant(self, x: float) -> int | None: ...

@final
class Quality:
    n: Final[int]
    degrees_of_freedom: Final[float]
    rss: Final[float]
    residual_sd: Final[float]
    r_squared: Final[float]
    adjusted_r_squared: Final[float]
    is_centred: Final[bool]
    log_likelihood: Final[float]
    aic: Final[float]
    bic: Final[float]
    f_statistic: Final[float]
    f_p_value: Final[float]
    chi_squared: Final[float | None]
    chi_squared_p_value: Final[float | None]

@final
class Polynomial:
    def __new__(cls, coefficients: object) -> Self: ...
    coefficients: Final[Floats]
    def at(self, x: float) -> float: ...
    def evaluate(self, x: Floats) -> Floats: ...
    def derivative(self, order: int) -> Polynomial: ...
    def integral(self, start: float) -> Polynomial: ...
    def keeps_differences(self) -> bool: ...
    def integrate(self, start: float, end: float) -> float: ...
    def roots(self) -> NDArray[np.complex128]: ...
    def equation(self, language: str) -> str: ...

@final
class Fit:
    @staticmethod
    def from_json(bytes: bytes) -> Fit: ...
    def to_json(self) -> str: ...
    degree: Final[int]
    skipped: Final[int]
    coefficients: Final[Floats]
    std_errors: Final[Floats]
    covariance: Final[Floats]
    quality: Final[Quality]
    x_range: Final[list[float]]
    names: Final[list[str]]
    scales: Final[_Scales]
    warnings: Final[list[str]]
    alerts: Final[list[str]]
    coefficient_alert: Final[str | None]
    fails_a_check: Final[bool]
    errors: Final[str]
    error_bounds: Final[Floats | None]
    outliers: Final[list[int]]
    converged: Final[bool]
    scatter: Final[tuple[list[int], Floats]]
    polynomial: Final[Polynomial]
    def estimates(self, level: float) -> list[list[float]]: ...
    def carried(self, ticks: int, ticks_per_unit: int) -> list[list[float]]: ...
    def at(self, x: float) -> float: ...
    def evaluate(self, x: Floats) -> Floats: ...
    def confidence_interval(self, x: Floats, level: float) -> tuple[Floats, Floats]: ...
    def prediction_interval(
        self, x: Floats, level: float, new: _NewReading
    ) -> tuple[Floats, Floats]: ...
    def inverse(self, y: float, extrapolate: bool) -> Floats: ...
    def inverse_interval(
        self, y: float, level: float, new: _NewReading, extrapolate: bool
    ) -> list[list[float]]: ...
    def derivative(self, x: Floats, order: int) -> tuple[Floats, Floats, float]: ...
    def area(self, start: float, end: float) -> tuple[float, float, float]: ...
    def equation(self, language: str) -> str: ...
    def summary(self) -> str: ...

@final
class Accumulator:
    def __new__(cls, degree: int, exact: bool) -> Self: ...
    @staticmethod
    def from_bytes(bytes: bytes) -> Accumulator: ...
    def to_bytes(self) -> bytes: ...
    degree: Final[int]
    exact: Final[bool]
    n: Final[int]
    skipped: Final[int]
    def update(self, x: object, y: object, weights: object, sigma: object, /) -> None: ...
    def merge(self, other: Accumulator) -> None: ...
    def fit(self, options: Options, scales: _Scales, /) -> Fit: ...

@final
class Regression:
    skipped: Final[int]
    coefficients: Final[Floats]
    std_errors: Final[Floats]
    covariance: Final[Floats]
    quality: Final[Quality]
    def estimates(self, level: float) -> list[list[float]]: ...
    def fitted(self, x: list[Any]) -> Floats: ...
    def interval(
        self, x: list[Any], level: float, new: _NewReading | None
    ) -> tuple[Floats, Floats]: ...
    def summary(self, names: list[str]) -> str: ...

@final
class Interpolant:
    method: Final[str]
    skipped: Final[int]
    origin: Final[Any]
    unit: Final[str | None]
    @overload
    def __call__(self, x: Point | str) -> float: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, x: Data) -> Floats: ...
    def derivative(self, order: int = 1) -> Interpolant: ...

def interpolate(
    x: Data,
    y: Data,
    method: Literal["linear", "cubic", "pchip", "polynomial"] = "linear",
    *,
    extrapolate: bool = False,
    time_unit: str | None = None,
) -> Interpolant: ...
def rebuilt_interpolant(x: Floats, y: Floats, method: str, settings: object) -> Interpolant: ...

@final
class Groups:
    def __new__(cls, keys: NDArray[np.int64], missing: NDArray[np.bool] | None) -> Self: ...
    keys: Final[NDArray[np.int64]]
    sizes: Final[NDArray[np.uint32]]
    indices: Final[NDArray[np.uint32]]

@final
class Fits:
    def __new__(cls, bytes: bytes) -> Self: ...
    @staticmethod
    def assemble(pieces: list[tuple[Fits, NDArray[np.uintp]]]) -> Fits: ...
    degree: Final[int]
    coefficients: Final[Floats]
    std_errors: Final[Floats]
    rss: Final[Floats]
    residual_sd: Final[Floats]
    r_squared: Final[Floats]
    n: Final[NDArray[np.int64]]
    degrees: Final[NDArray[np.int64]]
    n_outliers: Final[NDArray[np.int64]]
    converged: Final[NDArray[np.bool]]
    codes: Final[NDArray[np.uint8]]
    def evaluate(self, x: object, y: object, shape: tuple[int, ...], axis: int, /) -> Floats: ...
    def evaluate_rows(self, x: object, y: object, indices: NDArray[np.uint32], /) -> Floats: ...

_TextGroups: TypeAlias = tuple[NDArray[np.uint32], int, Groups]

def group_code_points(text: NDArray[np.uint32]) -> _TextGroups: ...
def group_strings(keys: NDArray[np.object_]) -> _TextGroups: ...
def group_utf8(
    bytes: NDArray[np.uint8], offsets: NDArray[np.int64], missing: NDArray[np.bool] | None
) -> _TextGroups: ...
def fit_many(
    x: object,
    y: object,
    options: Options,
    weights: object,
    sigma: object,
    shape: tuple[int, ...],
    axis: int,
    /,
) -> Fits: ...
def fit_groups(
    x: object, y: object, options: Options, weights: object, sigma: object, groups: Groups, /
) -> Fits: ...
def fit_passes(
    read: Callable[[bytes], bytes],
    options: Options,
    weights: float | None,
    sigma: float | None,
    scales: _Scales,
    names: tuple[str, str],
    /,
) -> Fit: ...
def read_pass(request: bytes, x: object, y: object, weights: object, sigma: object, /) -> bytes: ...
def merge_passes(first: bytes, others: list[bytes]) -> bytes: ...
