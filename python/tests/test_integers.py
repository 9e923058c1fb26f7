"""Integers and dates with more digits than a double keep them, or are refused."""

import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import truefit as tf

NANOSECONDS = 1_750_000_000_000_000_001 + 100 * np.arange(9)
GAPPED = [None if row == 0 else each for row, each in enumerate(NANOSECONDS.tolist())]
Y = 2.0 * np.arange(9) + 1
HOLDERS = {
    "array": NANOSECONDS,
    "unsigned": NANOSECONDS.astype("u8"),
    "list": NANOSECONDS.tolist(),
    "None": GAPPED,
    "NaN": [np.nan, *GAPPED[1:]],
    "past 64 bits": [None, *(each + 2**70 for each in GAPPED[1:])],
    "masked": np.ma.masked_equal([0, *GAPPED[1:]], 0),
    "pandas": pd.Series(GAPPED, dtype="Int64"),
    "pandas arrow": pd.Series(GAPPED, dtype="int64[pyarrow]"),
    "pandas categorical": pd.Series(GAPPED, dtype="Int64").astype("category"),
    "polars": pl.Series(GAPPED),
    "arrow": pa.array(GAPPED),
}
each_holder = pytest.mark.parametrize("large", HOLDERS.values(), ids=HOLDERS)


@each_holder
def test_local_curves_keep_the_differences(large):
    assert_allclose(tf.smooth(Y, 5, x=large, derivative=1)[1:], 0.02, rtol=1e-12)
    assert_allclose(tf.smooth(large, 5, derivative=1)[1:], 100, rtol=1e-12)
    assert_allclose(tf.loess(large, Y)[1:], Y[1:], rtol=1e-12)
    line = pickle.loads(pickle.dumps(tf.interpolate(large, Y)))
    assert_array_equal(line(large)[1:], Y[1:])
    assert line.derivative()(large)[4] == 0.02


@each_holder
def test_fits_refuse_what_doubles_would_blur(large):
    for call in (
        lambda x, y: tf.fit(x, y, 1),
        lambda x, y: tf.compare(x, y, 1),
        lambda x, y: tf.Accumulator(1).update(x, y).fit(),
        lambda x, y: tf.fit_many(x, y, 1),
        lambda x, y: tf.fit_groups([0] * 9, x, y, 1),
        lambda x, y: tf.regress({"t": x}, y),
    ):
        for pair in (large, Y), (Y, large):
            with pytest.raises(tf.DataError, match=r"past 2\*\*53.*subtract"):
                call(*pair)


def test_rounding_is_judged_by_the_range_of_each_series():
    hourly = NANOSECONDS[0] + 3600 * 10**9 * np.arange(9)
    sums = tf.Accumulator(1)
    for row in zip(hourly, Y, strict=True):
        sums.update(*row)
    for fit in tf.fit(hourly, Y, 1, weights=NANOSECONDS), sums.fit(), tf.fit_many(hourly, Y, 1):
        assert_allclose(fit.coefficients[1], 2 / 3600e9, rtol=1e-11)
    assert tf.fit(2**60 + 256 * np.arange(9), Y, 1).derivative(2.0**60).value == 2 / 256
    with pytest.raises(tf.DataError, match=f"subtract {NANOSECONDS[0]}"):
        tf.fit_groups([0] * 9 + [1] * 9, np.r_[np.arange(9), NANOSECONDS], np.r_[Y, Y], 1)


KEYS = [2**60, 2**60 + 1, None, 2**60, 2**60 + 1]


@pytest.mark.parametrize(
    "keys",
    [
        KEYS,
        pd.Series(KEYS, dtype="Int64"),
        pl.Series(KEYS),
        pa.array(KEYS),
        pa.chunked_array([KEYS[:2], KEYS[2:]]),
        pd.MultiIndex.from_arrays([["a"] * 5, pd.array(KEYS, "Int64")]),
        [("a", key) for key in KEYS],
    ],
)
def test_keys_keep_their_digits_beside_a_gap(keys):
    x, y = [0, 0, 0, 1, 1], [0, 0, 9, 1, 2]
    fits = tf.fit_groups(keys, x, y, 1)
    assert (fits.coefficients[1].tolist(), fits.ungrouped) == ([1, 2], 1)
    assert_array_equal(fits.residuals(x, y, keys=keys), [0, 0, np.nan, 0, 0])
    found = fits.to_polars()["key"].to_list()
    assert found in (KEYS[:2], [{"key0": "a", "key1": key} for key in KEYS[:2]])


BURSTS = (
    np.array(["2020-01-01", "2025-01-01"], "M8[ns]") + 137 * np.arange(9).astype("m8[ns]")[:, None]
)


@pytest.mark.parametrize("kind", ["groups", "own x", "shared x"])
def test_series_years_apart_keep_their_nanoseconds(rng, kind):
    y, sigma = Y[:, None] + rng.normal(0, 0.1, (9, 2)), rng.uniform(1, 2, (9, 2))
    keys, x, given, errors = None, BURSTS, y, sigma
    if kind == "groups":
        keys, x, given = [0, 1] * 9, x.ravel(), y.ravel()
        fits = tf.fit_groups(keys, x, given, 1, sigma=sigma.ravel(), time_unit="ns")
    else:
        if kind == "shared x":
            x, errors = x.T.ravel(), np.r_[sigma, sigma]
            given = np.r_[y * [1, np.nan], y * [np.nan, 1]]
        fits = tf.fit_many(x, given, 1, sigma=errors, time_unit="ns")
    fits = pickle.loads(pickle.dumps(fits))
    assert fits.origin == BURSTS[0, 0]
    for series in 0, 1:
        t = [Fraction(int(each)) for each in (BURSTS[:, series] - BURSTS[0, 0]).astype(int)]
        t, v = np.array(t), np.array(list(map(Fraction, y[:, series])))
        w = np.array([1 / Fraction(each) ** 2 for each in sigma[:, series]])
        total = w.sum()
        mean_t, mean_v = w @ t / total, w @ v / total
        spread = w @ (t - mean_t) ** 2
        slope = w @ ((t - mean_t) * v) / spread
        line = np.array([mean_v - slope * mean_t, slope], float)
        variances = np.array([1 / total + mean_t**2 / spread, 1 / spread], float)
        assert_allclose(fits.coefficients[:, series], line, rtol=1e-15)
        assert_allclose(fits.std_errors[:, series] ** 2, variances, rtol=1e-12)
        residuals = fits.residuals(x, given, keys=keys).reshape(-1, 2)[:, series]
        expected = (v - mean_v - slope * (t - mean_t)).astype(float)
        assert_allclose(residuals[~np.isnan(residuals)], expected, atol=1e-14)
        first = fits(BURSTS[0, series].astype("M8[D]"))[series]
        assert_allclose(first, y[0, series] - expected[0], rtol=1e-14)


def test_dates_that_cannot_be_moved_to_the_origin_are_refused():
    x, y = BURSTS.T.ravel(), np.r_[np.nan * Y, Y]
    for call in (
        lambda: tf.fit(x, y, 1),
        lambda: tf.Accumulator(1, origin=x[0]).update(x, y).fit(),
        lambda: tf.smooth(np.r_[Y, Y], 5, x=x, derivative=1),
    ):
        with pytest.raises(tf.DataError, match="too close together"):
            call()


def test_polyfit_draws_a_line_through_integers_past_the_doubles():
    start, noise = int(NANOSECONDS[0]), np.array([0, 1, -1, 2, 0, -2, 1, 0, 1])
    assert tf.polyfit(NANOSECONDS, 50 * np.arange(9), 1).tolist() == [0.5, -start / 2]
    assert tf.polyfit(NANOSECONDS.tolist(), NANOSECONDS + 7, 1).tolist() == [1, 7]
    (slope, _), covariance = tf.polyfit(NANOSECONDS, noise, 1, cov=True)
    (expected, _), near_zero = np.polyfit(NANOSECONDS - start, noise, 1, cov=True)
    assert_allclose(slope, expected, rtol=1e-12)
    assert_allclose(
        covariance, near_zero[0, 0] * np.outer([1.0, -start], [1.0, -start]), rtol=1e-12
    )
    masked = np.ma.masked_equal(NANOSECONDS, NANOSECONDS[3])
    assert tf.polyfit(masked, 50 * np.arange(9), 1).tolist() == [0.5, -start / 2]
