"""The headline workloads, each with the ratio that it must reach and the ratio aimed at."""

import json
import subprocess
from collections.abc import Callable, Iterator
from functools import partial

import command
import data
import numpy as np
from timing import Result, Workload, race

import truefit as tf

Fitting = Callable[[data.Array, data.Array, int], object]


def against_polyfit(ours: Fitting, n: int, degree: int, far: float | None = None) -> Result:
    x, y = data.curve(n)
    if far is not None:
        x[n // 2] = far
    return race(lambda: ours(x, y, degree), lambda: np.polyfit(x, y, degree), "numpy.polyfit")


def in_rust(n: int, degree: int) -> Result:
    program = command.build("benches/peers/Cargo.toml", "truefit-peers")
    row = json.loads(subprocess.check_output([program, f"{n}:{degree}"]))
    return Result(row["ours"], row["peer"], row["peer_name"])


def shared_x(ours: Fitting) -> Result:
    x, y = data.series(100, 100_000)
    return race(lambda: ours(x, y, 3), lambda: np.polyfit(x, y, 3), "numpy.polyfit")


def with_gaps() -> Result:
    import xarray

    x, y = data.series(100, 20_000, missing=0.05)
    cube = xarray.DataArray(y, dims=["x", "series"], coords={"x": x})
    return race(lambda: tf.fit_many(x, y, 3), lambda: cube.polyfit("x", 3), "xarray")


def groups() -> Result:
    import polars as pl
    import polars_ols  # noqa: F401 (adds the `least_squares` namespace)

    x, y = data.curve(5_000_000)
    keys = data.generator().permutation(len(x)) % 100_000
    frame = pl.DataFrame({"key": keys, "x": x, "y": y})
    terms = pl.col("x"), (pl.col("x") ** 2).alias("x2")
    model = pl.col("y").least_squares.ols(*terms, add_intercept=True, mode="coefficients")
    return race(
        lambda: tf.fit_groups(keys, x, y, 2), lambda: frame.group_by("key").agg(model), "polars-ols"
    )


def evaluation(as_fit: bool) -> Result:
    x, y = data.curve(10_000_000)
    fit = tf.fit(x, y, 5)
    plain = fit.coefficients[::-1].copy()
    ours = partial(fit, x) if as_fit else partial(tf.polyval, plain, x)
    return race(ours, lambda: np.polyval(plain, x), "numpy.polyval")


def robust(n: int, degree: int = 3) -> Result:
    import statsmodels.api as sm

    x, y = data.curve(n)
    y[::10] += 5
    bisquare = sm.robust.norms.TukeyBiweight()
    return race(
        lambda: tf.fit(x, y, degree, robust=True),
        lambda: sm.RLM(y, np.vander(x / 5 - 1, degree + 1), bisquare).fit(),
        "statsmodels RLM",
    )


def least_squares(rows: int, columns: int) -> Result:
    random = data.generator()
    a, b = random.standard_normal((rows, columns)), random.standard_normal(rows)
    return race(lambda: tf.lstsq(a, b), lambda: np.linalg.lstsq(a, b), "numpy.linalg.lstsq")


def smoothing(n: int, window: int) -> Result:
    from scipy.signal import savgol_filter

    _, y = data.curve(n)
    return race(
        lambda: tf.smooth(y, window, 3), lambda: savgol_filter(y, window, 3), "savgol_filter"
    )


def loess(n: int, fraction: float = 0.3, **peer_options: float) -> Result:
    import fastlowess

    x, y = data.signal(n)
    return race(
        lambda: tf.loess(x, y, fraction, iterations=3),
        lambda: fastlowess.Lowess(fraction=fraction, iterations=3, **peer_options).fit(x, y),
        "fastlowess",
    )


def interpolation(method: str, knots: int, queries: int, shuffled: bool = False) -> Result:
    from scipy.interpolate import CubicSpline, PchipInterpolator

    x, y = data.signal(knots)
    at = np.linspace(x[0], x[-1], queries)
    if shuffled:
        data.generator().shuffle(at)
    peer_name, peer = {
        "cubic": ("CubicSpline", lambda: CubicSpline(x, y)(at)),
        "pchip": ("PchipInterpolator", lambda: PchipInterpolator(x, y)(at)),
        "linear": ("numpy.interp", lambda: np.interp(at, x, y)),
    }[method]
    return race(lambda: tf.interpolate(x, y, method)(at), peer, peer_name)


def workloads() -> Iterator[Workload]:
    """In the order of the table."""
    large = [(10_000_000, 1), (10_000_000, 3), (1_000_000, 10)]
    for ours in (tf.polyfit, tf.fit):
        for n, degree in large:
            yield Workload(
                f"{ours.__name__}, n = {n:,}, degree {degree}",
                partial(against_polyfit, ours, n, degree),
                50,
                100,
            )
    for n, degree in large:
        yield Workload(f"Rust, n = {n:,}, degree {degree}", partial(in_rust, n, degree), 25, 50)
    for n in (16, 1000):
        yield Workload(
            f"polyfit, n = {n:,}, degree 3", partial(against_polyfit, tf.polyfit, n, 3), 10, 20
        )
    yield Workload("Rust, n = 100, degree 3", partial(in_rust, 100, 3), 2, 3)
    yield Workload("Rust, n = 1,000, degree 3", partial(in_rust, 1000, 3), 6, 9)
    for ours in (tf.polyfit, tf.fit):
        yield Workload(
            f"{ours.__name__}, n = 1,000,000, degree 6, one far x",
            partial(against_polyfit, ours, 1_000_000, 6, 1000),
            2,
            10,
        )
    for ours in (tf.polyfit, tf.fit_many):
        yield Workload(
            f"{ours.__name__}, shared x, 100 by 100,000", partial(shared_x, ours), 20, 30
        )
    yield Workload("fit_many, 100 by 20,000 with 5% NaN", with_gaps, 50, 150)
    yield Workload("fit_groups, 5,000,000 rows in 100,000 groups", groups, 70, 160)
    yield Workload("polyval, 10,000,000 points, degree 5", partial(evaluation, False), 4, 8)
    yield Workload("fit(x), 10,000,000 points, degree 5", partial(evaluation, True), 4, 8)
    yield Workload("robust, n = 1,000,000, degree 3", partial(robust, 1_000_000), 15, 40)
    for degree in (15, 30):
        yield Workload(f"robust, n = 4,000, degree {degree}", partial(robust, 4000, degree), 5, 20)
    yield Workload("lstsq, 1,000,000 by 10", partial(least_squares, 1_000_000, 10), 4, 20)
    yield Workload("lstsq, 2,000 by 500", partial(least_squares, 2000, 500), 1, 2)
    yield Workload("smooth, 10,000,000 points, window 31", partial(smoothing, 10_000_000, 31), 4, 8)
    yield Workload(
        "smooth, 10,000,000 points, window 501", partial(smoothing, 10_000_000, 501), 10, 50
    )
    yield Workload("loess, n = 100,000, fraction 0.3", partial(loess, 100_000), 2, 5)
    for method, must, aim in (("cubic", 3, 8), ("linear", 2, 4)):
        yield Workload(
            f"interpolate, {method}, 1,000,000 knots, 10,000,000 x",
            partial(interpolation, method, 1_000_000, 10_000_000),
            must,
            aim,
        )
    yield Workload(
        "truefit fit, CSV of 5,000,000 rows", partial(command.fit_file, "plain", 5_000_000), 3, 6
    )
