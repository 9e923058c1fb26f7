"""The engine at high degrees and on batches, beside the faster of NumPy's two polynomial fits."""

import json
import subprocess
from collections.abc import Callable, Iterator
from functools import partial

import command
import data
import numpy as np
from numpy.polynomial import Chebyshev, chebyshev, polyutils
from timing import Call, Result, Workload, race, seconds

import truefit as tf

Fitting = Callable[..., object]


def numpy_fit(
    x: data.Array, y: data.Array, degree: int, w: data.Array | None = None
) -> tuple[Call, str, float]:
    """Whichever of `polyfit` and `chebfit` is quicker on these data, its name and its time."""
    calls = {
        "numpy.polyfit": lambda: np.polyfit(x, y, degree, w=w),
        "chebfit": lambda: chebyshev.chebfit(
            polyutils.mapdomain(x, [x.min(), x.max()], [-1, 1]), y, degree, w=w
        ),
    }
    times = {}
    for name, call in calls.items():
        try:
            times[name] = seconds(call)
        except np.linalg.LinAlgError:
            continue
    name = min(times, key=times.__getitem__)
    return calls[name], name, times[name]


def against_numpy(ours: Fitting, x: data.Array, y: data.Array, degree: int) -> Result:
    return race(lambda: ours(x, y, degree), *numpy_fit(x, y, degree)[:2])


def one(n: int, degree: int) -> Result:
    return against_numpy(tf.fit, *data.curve(n), degree)


def wavelengths() -> Result:
    x, y = data.curve(1000)
    return against_numpy(tf.polyfit, 400 + 30 * x, y, 30)


def shared(ours: Fitting, length: int, count: int, degree: int, start: float, step: float) -> Result:
    _, y = data.series(length, count)
    return against_numpy(ours, start + step * np.arange(length), y, degree)


def calibrations(degree: int) -> Result:
    x = np.logspace(-3, 3, 40)
    y = 2 * x[:, None] * (1 + 0.03 * data.generator().standard_normal((40, 5000)))
    return race(lambda: tf.fit_many(x, y, degree, weights="1/x^2"), *numpy_fit(x, y, degree, 1 / x)[:2])


def evaluation(degree: int) -> Result:
    x, y = data.curve(100_000)
    ours, peer = tf.fit(x, y, degree), Chebyshev.fit(x, y, degree)
    mapped = polyutils.mapdomain(x, peer.domain, [-1, 1])
    return race(lambda: ours(x), lambda: chebyshev.chebval(mapped, peer.coef), "chebval")


def memory_limit() -> Result:
    program = command.build("benches/peers/Cargo.toml", "truefit-peers")
    row = json.loads(subprocess.check_output([program, "sums"]))
    return Result(row["ours"], row["peer"], row["peer_name"])


def accumulator(degree: int) -> Result:
    def ours(x: data.Array, y: data.Array, degree: int) -> object:
        sums = tf.Accumulator(degree)
        sums.update(x, y)
        return sums.fit()

    return against_numpy(ours, *data.curve(100_000), degree)


def comparison(degree: int) -> Result:
    x, y = data.curve(1000)
    return race(
        lambda: tf.compare(x, y, degree),
        lambda: [np.polyfit(x, y, each) for each in range(degree + 1)],
        "numpy.polyfit at each degree",
    )


def exact_lines(length: int) -> Result:
    x = np.linspace(0, 10, length)
    slopes, levels = data.generator().standard_normal((2, 100_000))
    return against_numpy(tf.fit_many, x, levels + slopes * x[:, None], 1)


def workloads() -> Iterator[Workload]:
    """In the order of the table."""
    yield Workload("Rust, n = 10,000,000, degree 3, inexact peer", memory_limit, 0.6, 0.8)
    sizes = [(10**6, 10, 90, 150), (10**6, 20, 40, 80), (10**6, 50, 40, 80), (100, 15, 1, 3)]
    sizes += [(200, 30, 1, 3), (200, 50, 1, 3), (1000, 30, 1, 3), (1000, 100, 1, 3)]
    for n, degree, must, aim in sizes:
        yield Workload(f"fit, n = {n:,}, degree {degree}", partial(one, n, degree), must, aim)
    yield Workload("polyfit, 1,000 x in 400 to 700, degree 30", wavelengths, 1, 2)
    for degree in (12, 20, 30):
        measure = partial(shared, tf.fit_many, 1000, 1000, degree, 0, 0.01)
        yield Workload(f"fit_many, shared x, 1,000 by 1,000, degree {degree}", measure, 2, 5)
    for name, degree, start, step in (("years", 8, 1985, 1), ("Unix seconds", 3, 1.7e9, 60)):
        measure = partial(shared, tf.polyfit, 40, 10_000, degree, start, step)
        yield Workload(f"polyfit, 40 {name} by 10,000, degree {degree}", measure, 1, 3)
    for degree in (2, 5, 8):
        name = f"fit_many, 40 by 5,000, six decades, 1/x², degree {degree}"
        yield Workload(name, partial(calibrations, degree), 1, 3)
    for length in (2, 100):
        yield Workload(f"fit_many, {length} by 100,000, exact lines", partial(exact_lines, length))
    for degree in (45, 100):
        name = f"fit(x), 100,000 points, degree {degree}"
        yield Workload(name, partial(evaluation, degree), 2, 5)
    for degree in (13, 30):
        yield Workload(f"Accumulator, n = 100,000, degree {degree}", partial(accumulator, degree))
    yield Workload("compare, n = 1,000, up to degree 30", partial(comparison, 30))
