"""Workloads around the headline ones, to show that speed does not fall off a cliff."""

import datetime
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import command
import data
import numpy as np
import targets
from timing import Result, Workload, race

import truefit as tf

Change = Callable[[data.Array, data.Array], tuple[Any, Any]]

CHANGES: dict[str, Change] = {
    "plain": lambda x, y: (x, y),
    "sorted": lambda x, y: (np.sort(x), y),
    "timestamps": lambda x, y: (1.75e9 + 10.0 * np.arange(len(x)), y),
    "strided": lambda x, y: tuple(np.column_stack([x, y]).T),
    "noise-free": lambda x, _: (x, np.polyval([0.3, -2, 1, 5], x)),
    "exact integers": lambda x, _: (np.arange(len(x)), 3 * np.arange(len(x)) + 1),
    "float32": lambda x, y: (x.astype(np.float32), y.astype(np.float32)),
    "five distinct x": lambda x, y: (np.sort(x // 2), y),
    "lists": lambda x, y: (x.tolist(), y.tolist()),
}


def changed(ours: Callable[..., object], change: str, n: int, degree: int) -> Result:
    x, y = CHANGES[change](*data.curve(n))
    return race(lambda: ours(x, y, degree), lambda: np.polyfit(x, y, degree), "numpy.polyfit")


def weighted(option: str) -> Result:
    x, y = data.curve(1_000_003)
    w = 0.5 + data.generator().permutation(x)
    ours = partial(tf.polyfit if option == "w" else tf.fit, x, y, 3, **{option: w})
    return race(ours, lambda: np.polyfit(x, y, 3, w=w), "numpy.polyfit")


def with_gaps() -> Result:
    x, y = data.curve(1_000_003)
    y[::19] = np.nan

    def peer() -> object:
        kept = ~np.isnan(y)
        return np.polyfit(x[kept], y[kept], 3)

    return race(lambda: tf.fit(x, y, 3), peer, "numpy.polyfit")


def automatic(n: int) -> Result:
    x, y = data.curve(n)
    return race(lambda: tf.fit(x, y), lambda: tf.fit(x, y, 10), "fit at degree 10")


def with_errors(n: int) -> Result:
    x, y = data.curve(n)
    return race(
        lambda: tf.fit(x, y, 3).covariance, lambda: np.polyfit(x, y, 3, cov=True), "numpy.polyfit"
    )


def through_origin(n: int) -> Result:
    x, y = data.curve(n)
    return race(
        lambda: tf.fit(x, y, 3, through=[(0, 0)]),
        lambda: np.linalg.lstsq(np.vander(x, 4)[:, :3], y),
        "numpy.linalg.lstsq",
    )


def with_ridge(n: int) -> Result:
    from sklearn.linear_model import Ridge

    x, y = data.curve(n)
    return race(
        lambda: tf.fit(x, y, 5, ridge=0.1),
        lambda: Ridge(0.1).fit(np.vander(x, 6)[:, :5], y),
        "scikit-learn",
    )


def evaluation(n: int, degree: int) -> Result:
    fit = tf.fit(*data.curve(max(n, 1000)), degree)
    x, plain = data.curve(n)[0], fit.coefficients[::-1].copy()
    return race(lambda: fit(x), lambda: np.polyval(plain, x), "numpy.polyval")


def intervals(n: int) -> Result:
    import statsmodels.api as sm

    x, y = data.curve(n)

    def peer() -> object:
        powers = np.vander(x, 4)
        return sm.OLS(y, powers).fit().get_prediction(powers).conf_int()

    return race(lambda: tf.fit(x, y, 3).confidence_interval(x), peer, "statsmodels")


def with_options(n: int, columns: int, **options: Any) -> Result:
    x, y = data.series(n, columns)
    ours, peer = (partial(fit, x, y.squeeze(), 3, **options) for fit in (tf.polyfit, np.polyfit))
    return race(ours, peer, "numpy.polyfit")


def unusual(kind: str, n: int) -> Result:
    x, y = data.curve(n)
    points = {
        "complex x": (x + 1j * y, y),
        "complex y": (x, y + 1j * x),
        "undetermined": (x // 5, y),
    }[kind]
    return race(lambda: tf.polyfit(*points, 3), lambda: np.polyfit(*points, 3), "numpy.polyfit")


def complex_least_squares(rows: int, columns: int) -> Result:
    real, imaginary = data.generator().standard_normal((2, rows, columns + 1))
    both = real + 1j * imaginary
    a, b = both[:, 1:].copy(), both[:, 0].copy()
    return race(lambda: tf.lstsq(a, b), lambda: np.linalg.lstsq(a, b), "numpy.linalg.lstsq")


def regression(rows: int, columns: int, kind: str) -> Result:
    """The peer gives the coefficients alone."""
    random = data.generator()
    x = random.standard_normal((rows, columns))
    if kind == "nearly collinear":
        x[:, 1] = x[:, 0] + 1e-5 * x[:, 1]
    y = x @ random.standard_normal(columns) + (kind != "noise-free") * random.standard_normal(rows)
    weights = random.uniform(0.5, 2, rows) if kind == "weighted" else None

    def peer() -> object:
        design = np.column_stack([np.ones(rows), x])
        if weights is None:
            return np.linalg.lstsq(design, y)
        roots = np.sqrt(weights)
        return np.linalg.lstsq(design * roots[:, None], y * roots)

    return race(lambda: tf.regress(x, y, weights=weights), peer, "numpy.linalg.lstsq")


def smoothing_on(spacing: str, window: int, degree: int) -> Result:
    """The peer takes the samples to be exactly even."""
    from scipy.signal import savgol_filter

    _, y = data.curve(1_000_003)
    x = np.linspace(0, 7, len(y)) if spacing == "linspace" else np.arange(len(y)) // 10 * 1.0
    return race(
        lambda: tf.smooth(y, window, degree, x=x),
        lambda: savgol_filter(y, window, degree),
        "savgol_filter",
    )


def listed_dates(n: int) -> Result:
    """A whole fit, beside the peer's conversion alone."""
    import pandas as pd

    start, (_, y) = datetime.datetime(2020, 1, 1), data.curve(n)
    x = [start + datetime.timedelta(seconds=61 * row) for row in range(n)]
    return race(lambda: tf.fit(x, y, 1), lambda: pd.DatetimeIndex(x), "pandas.DatetimeIndex")


def few_queries(knots: int, kept: bool) -> Result:
    """SciPy checks the knots, as truefit does. NumPy takes them on trust, as a kept curve can."""
    from scipy.interpolate import make_interp_spline

    x, y = data.signal(knots)
    at, curve = np.linspace(x[0], x[-1], 10), tf.interpolate(x, y)
    if kept:
        return race(lambda: curve(at), lambda: np.interp(at, x, y), "numpy.interp")
    return race(
        lambda: tf.interpolate(x, y)(at),
        lambda: make_interp_spline(x, y, 1)(at),
        "make_interp_spline",
    )


def roots(degree: int) -> Result:
    p = data.generator().standard_normal(degree + 1)
    return race(lambda: tf.Polynomial(p[::-1]).roots(), lambda: np.roots(p), "numpy.roots")


def roots_of_a_fit(degree: int, inverse: bool) -> Result:
    """Both sides fit anew, since a fit keeps the turning points that its first inverse finds."""
    x = np.linspace(0, 10, 1000)
    y = np.sin(4 * x) + 0.1 * data.generator().standard_normal(len(x))

    def ours() -> object:
        fit = tf.fit(x, y, degree)
        return fit.inverse(0.3) if inverse else fit.polynomial.roots()

    return race(ours, lambda: np.polynomial.Chebyshev.fit(x, y, degree).roots(), "Chebyshev.roots")


def many(length: int, count: int, noise_free: bool = False) -> Result:
    x, y = data.series(length, count)
    if noise_free:
        y = np.outer(x * x, y[0]) + y[1]
    return race(lambda: tf.fit_many(x, y, 2), lambda: np.polyfit(x, y, 2), "numpy.polyfit")


def workloads() -> Iterator[Workload]:
    """In the order of the table."""
    million = 1_000_003
    floors = {
        "plain": 30,
        "sorted": 30,
        "timestamps": 30,
        "strided": 20,
        "noise-free": 20,
        "exact integers": 20,
        "float32": 15,
        "five distinct x": 20,
    }
    shapes = [(change, million, 3, floor) for change, floor in floors.items()]
    shapes += [
        ("plain", million, degree, 5 if 11 <= degree <= 16 else 1)
        for degree in (0, 2, 5, 8, 11, 13, 16, 30, 40)
    ]
    shapes += [("plain", n, degree, 15) for n, degree in ((10_007, 1), (30_011, 3), (70_001, 6))]
    shapes += [("plain", 101, degree, 1) for degree in (1, 6, 10)]
    shapes += [
        ("lists", 13, 2, 4),
        ("lists", 10_007, 2, 1),
        ("noise-free", 101, 3, 1),
        ("exact integers", 101, 3, 1),
        ("timestamps", 101, 2, 1),
        ("timestamps", 101, 4, 1),
    ]
    for change, n, degree, floor in shapes:
        for ours in (tf.polyfit, tf.fit):
            yield Workload(
                f"{ours.__name__}, {change}, n = {n:,}, degree {degree}",
                partial(changed, ours, change, n, degree),
                floor,
            )
    yield Workload("fit, n = 100, degree 40", partial(changed, tf.fit, "plain", 100, 40))
    for option in ("w", "weights", "sigma"):
        yield Workload(f"with {option}, n = {million:,}, degree 3", partial(weighted, option), 30)
    yield Workload(f"fit, 5% NaN, n = {million:,}, degree 3", with_gaps, 30)
    for n in (30, 101, 1009, million):
        yield Workload(f"automatic degree, n = {n:,}", partial(automatic, n), 1 / 1.5)
        yield Workload(f"covariance, n = {n:,}", partial(with_errors, n))
        yield Workload(f"confidence band, n = {n:,}", partial(intervals, n))
        yield Workload(f"through the origin, n = {n:,}", partial(through_origin, n))
        yield Workload(f"ridge, n = {n:,}", partial(with_ridge, n))
        for columns, option, value in ((1, "rcond", 1e-12), (1, "full", True), (3, "full", True)):
            yield Workload(
                f"polyfit, {option}, y of {n:,} by {columns}",
                partial(with_options, n, columns, **{option: value}),
            )
        for kind in ("complex x", "complex y", "undetermined"):
            yield Workload(f"polyfit, {kind}, n = {n:,}", partial(unusual, kind, n))
        for degree in (2, 30):
            yield Workload(f"fit(x), {n:,} points, degree {degree}", partial(evaluation, n, degree))
    for length, count in ((7, 300_007), (3001, 3001), (300_007, 7), (10_007, 9), (20, 5)):
        yield Workload(f"fit_many, {length:,} by {count:,}", partial(many, length, count))
    yield Workload("fit_many, noise-free, 50 by 50,021", partial(many, 50, 50_021, True))
    for n in (31, 10_007):
        yield Workload(f"robust, n = {n:,}", partial(targets.robust, n))
        yield Workload(f"lstsq, {n:,} by 5", partial(targets.least_squares, n, 5))
        yield Workload(f"smooth, {n:,} points, window 11", partial(targets.smoothing, n, 11))
        yield Workload(f"loess, n = {n:,}", partial(targets.loess, n))
        for method in ("linear", "cubic", "pchip"):
            yield Workload(
                f"interpolate, {method}, {n:,} knots, shuffled x",
                partial(targets.interpolation, method, n, 10 * n, True),
            )
    yield Workload(
        "interpolate, linear, 200,003 knots, 10 x",
        partial(targets.interpolation, "linear", 200_003, 10),
    )
    for kept, name in ((True, "a kept linear curve"), (False, "interpolate, linear, checked")):
        yield Workload(f"{name}, 200,003 knots, 10 x", partial(few_queries, 200_003, kept))
    yield Workload("robust, n = 211, degree 10", partial(targets.robust, 211, 10))
    for fraction in (0.01, 0.1):
        yield Workload(
            f"loess, n = 200,003, fraction {fraction}", partial(targets.loess, 200_003, fraction)
        )
    # The peer's default step is too long for this curve; at 0.01 it is off by 1.3% of the noise.
    for name, options in (("default", {}), ("delta 0.01", {"delta": 0.01})):
        yield Workload(
            f"loess, n = 100,000, fraction 0.01, peer's {name}",
            partial(targets.loess, 100_000, 0.01, **options),
        )
    for degree in (5, 40):
        yield Workload(f"roots, degree {degree}", partial(roots, degree))
    for name in ("roots", "inverse"):
        yield Workload(
            f"fit and {name}, degree 100", partial(roots_of_a_fit, 100, name == "inverse")
        )
    for rows, columns in ((300, 100), (500, 500), (100, 1000)):
        yield Workload(
            f"lstsq, {rows:,} by {columns:,}", partial(targets.least_squares, rows, columns)
        )
    for kind in ("plain", "weighted", "noise-free", "nearly collinear"):
        for rows, columns in ((million, 10), (20_011, 100)):
            yield Workload(
                f"regress, {kind}, {rows:,} by {columns}", partial(regression, rows, columns, kind)
            )
    for spacing, window, degree in (
        ("linspace", 31, 2),
        ("linspace", 31, 6),
        ("linspace", 501, 6),
        ("tied", 31, 3),
    ):
        yield Workload(
            f"smooth, {spacing} x, window {window}, degree {degree}",
            partial(smoothing_on, spacing, window, degree),
        )
    yield Workload("fit, a list of 50,021 datetimes", partial(listed_dates, 50_021))
    for rows, columns in ((31, 5), (10_007, 30), (500, 500)):
        yield Workload(
            f"lstsq, complex, {rows:,} by {columns:,}",
            partial(complex_least_squares, rows, columns),
        )
    for kind, rows in (
        ("quoted", 2_000_003),
        ("wide", 300_007),
        ("dated", 2_000_003),
        ("parquet", 5_000_011),
        ("xlsx", 100_003),
    ):
        yield Workload(
            f"truefit fit, {kind} file of {rows:,} rows", partial(command.fit_file, kind, rows)
        )
    yield Workload(
        "truefit fit --residuals, 2,000,003 rows", partial(command.write_residuals, 2_000_003)
    )
