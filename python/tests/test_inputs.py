"""Every way to hold the same data gives the same fit."""

import array
import datetime as dt
import pickle
import tracemalloc
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import truefit as tf

X, Y = [1, 2, 3, 4, 5, 6, 7], [3, 4, 8, 9, 13, 12, 17]


def read_only(values):
    frozen = np.array(values, float)
    frozen.flags.writeable = False
    return frozen


def unaligned(values):
    records = np.zeros(len(values), [("flag", "u1"), ("value", "f8")])
    records["value"] = values
    return records["value"]


DTYPES = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "g", ">f8", ">i4", "O"]
HOLDERS = {
    **{dtype: lambda values, dtype=dtype: np.array(values, dtype) for dtype in DTYPES},
    "tuple": tuple,
    "iterator": iter,
    "array module": lambda values: array.array("d", values),
    "numpy scalars": lambda values: list(np.array(values)),
    "decimals": lambda values: list(map(Decimal, values)),
    "fractions": lambda values: list(map(Fraction, values)),
    "strided": lambda values: np.repeat(np.array(values, float), 3)[::3],
    "reversed": lambda values: np.array(values[::-1], float)[::-1],
    "read-only": read_only,
    "unaligned": unaligned,
    "offset buffer": lambda values: np.frombuffer(
        b"." + np.array(values, float).tobytes(), offset=1
    ),
    "masked": np.ma.array,
    "pandas": lambda values: pd.Series(values, index=values[::-1]),
    "pandas index": pd.Index,
    "pandas nullable": lambda values: pd.Series(values, dtype="Int64"),
    "pandas categorical": lambda values: pd.Series(values, dtype="category"),
    "polars": pl.Series,
    "xarray": xr.DataArray,
}


@pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)
def test_holders_of_numbers(hold):
    x, y = np.array(X, float), np.array(Y, float)
    expected = tf.fit(x, y, 2, weights=x)
    assert_array_equal(
        tf.fit(hold(X), hold(Y), 2, weights=hold(X)).coefficients, expected.coefficients
    )
    assert_array_equal(expected(hold(X)), expected(x))
    assert_array_equal(tf.polyfit(hold(X), hold(Y), 2, w=hold(X)), tf.polyfit(x, y, 2, w=x))
    assert_array_equal(tf.smooth(hold(Y), 5, x=hold(X)), tf.smooth(y, 5, x=x))


def test_ranges_and_booleans():
    for x in (range(1, 8), range(20, -1, -3)):
        assert_array_equal(tf.fit(x, Y, 2).coefficients, tf.fit(list(x), Y, 2).coefficients)
    assert tf.fit(np.array([False, True, True]), [False, True, True], 1).coefficients.tolist() == [
        0,
        1,
    ]


@pytest.mark.parametrize("dtype", ["f4", "i4", "i8"])
def test_long_columns_are_read_in_place_and_exactly(dtype, rng):
    x, y = rng.uniform(0, 1e6, (2, 400_001)).astype(dtype)
    expected = tf.fit(x[::-2].astype(float), y[::-2].astype(float), 3).coefficients
    tracemalloc.start()
    found = tf.fit(x[::-2], y[::-2], 3).coefficients, tf.polyfit(x[::-2], y[::-2], 3)[::-1]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(found, [expected, expected])
    assert peak < 50_000


GAPPED = [3, 5, None, 9, 11, 13]


@pytest.mark.parametrize(
    "y",
    [
        GAPPED,
        np.ma.masked_equal([3, 5, -999, 9, 11, 13], -999),
        np.ma.masked_invalid(np.array([3, 5, np.inf, 9, 11, 13], "f4")),
        [3, 5, pd.NA, 9, 11, 13],
        pd.Series(GAPPED),
        pd.Series(GAPPED, dtype="Int64"),
        pd.Series(GAPPED, dtype="Float32"),
        pd.Series(GAPPED, dtype="int64[pyarrow]"),
        pl.Series(GAPPED),
        pl.Series(GAPPED, dtype=pl.Decimal(10, 2)),
    ],
)
def test_missing_values_are_skipped(y):
    fit = tf.fit(range(1, 7), y, 1)
    assert (fit.coefficients.tolist(), fit.n, fit.skipped) == ([1, 2], 5, 1)


def test_column_names_label_the_outputs_as_text():
    frame = pd.DataFrame({"dose": X, "<b>effect</b>": Y})
    fit = tf.fit(frame["dose"], frame["<b>effect</b>"], 1)
    assert "dose" in fit.summary()
    assert "&lt;b&gt;effect" in fit._repr_html_()
    assert "<b>" not in fit._repr_html_() + fit.summary()._repr_html_()


DAYS = np.arange("2025-03-01", "2025-03-06", dtype="datetime64[D]")
LEVELS = [10, 10.5, 11, 11.5, 12]
UTC_DAYS = pd.DatetimeIndex(DAYS).tz_localize("UTC")


@pytest.mark.parametrize(
    "x",
    [
        *(DAYS.astype(f"datetime64[{unit}]") for unit in ("D", "h", "15m", "s", "ms", "us", "ns")),
        DAYS.astype(">M8[s]"),
        np.repeat(DAYS, 2)[::2],
        list(DAYS),
        DAYS.tolist(),
        DAYS.astype("datetime64[s]").tolist(),
        pd.Series(DAYS),
        pd.DatetimeIndex(DAYS),
        list(pd.DatetimeIndex(DAYS)),
        pd.period_range("2025-03-01", periods=5),
        UTC_DAYS.tz_convert("Asia/Tokyo"),
        pd.Series(UTC_DAYS.tz_convert("America/New_York")),
        pd.Series(UTC_DAYS).astype("timestamp[ms, tz=Europe/Paris][pyarrow]"),
        list(UTC_DAYS.tz_convert("Asia/Tokyo").to_pydatetime()),
        pl.Series(DAYS),
        pl.Series(DAYS.astype("datetime64[us]")).dt.convert_time_zone("Asia/Tokyo"),
    ],
)
def test_dates_count_from_the_first_in_a_stated_unit(x):
    fit = tf.fit(x, LEVELS, 1)
    assert (fit.coefficients.tolist(), fit.origin, fit.unit) == ([10, 0.5], DAYS[0], "day")
    assert fit(x).tolist() == LEVELS
    assert fit(DAYS[-1] + 2) == fit(6) == fit.polynomial(DAYS[-1] + 2) == 13
    assert fit.inverse(11.25) == [np.datetime64("2025-03-03T12")]
    texts = repr(fit), fit.summary(), fit._repr_html_(), fit.equation(), repr(fit.polynomial)
    assert all("days since 2025-03-01" in text for text in texts)
    assert pickle.loads(pickle.dumps(fit))(x).tolist() == LEVELS


@pytest.mark.parametrize(
    "x",
    [
        np.array([*DAYS[:2], "NaT", *DAYS[3:]], "datetime64[ns]"),
        np.ma.masked_equal(DAYS, DAYS[2]),
        [*DAYS[:2].tolist(), None, *DAYS[3:].tolist()],
        pd.Series(UTC_DAYS).where(np.arange(5) != 2),
        pl.Series(DAYS).scatter(2, None),
    ],
)
def test_missing_dates_are_skipped(x):
    fit = tf.fit(x, [10, 10.5, 99, 11.5, 12], 1)
    assert (fit.coefficients.tolist(), fit.skipped) == ([10, 0.5], 1)
    assert_array_equal(fit(x), [10, 10.5, np.nan, 11.5, 12])


def test_dates_of_extreme_resolution():
    ticks = np.datetime64("2025-03-01", "ns") + np.arange(5)
    fit = tf.fit(ticks, LEVELS, 1)
    assert (fit.coefficients.tolist(), fit.origin, fit.unit) == ([10, 0.5], ticks[0], "nanosecond")
    centuries = np.array(["1000", "1400", "1800", "2200", "2600"], "datetime64[Y]")
    assert tf.fit(centuries, LEVELS, 1).inverse(11.5) == [centuries[3]]


def test_options_and_questions_take_dates():
    weekly = tf.fit(DAYS, LEVELS, 1, time_unit="week")
    assert_allclose(weekly.coefficients, [10, 3.5], rtol=1e-15)
    assert weekly("2025-03-08") == pytest.approx(13.5, rel=1e-15)
    assert tf.fit(DAYS, LEVELS, 1, through=[(dt.date(2025, 3, 3), 20)])(DAYS[2]) == 20
    noisy = tf.fit(DAYS, [10, 10.6, 10.9, 11.6, 12], 1)
    (low,), (high,) = noisy.inverse_interval(11)
    assert DAYS[1] < low < DAYS[2] < high < DAYS[3]
    assert_array_equal(noisy.confidence_interval(DAYS), noisy.confidence_interval(range(5)))
    assert_array_equal(noisy.x_range, DAYS[[0, -1]])


def test_zoned_and_unzoned_dates_do_not_mix():
    with pytest.raises(tf.DataError, match="time zone"):
        tf.fit(UTC_DAYS, LEVELS, 1)(dt.datetime(2025, 3, 2))
    with pytest.raises(tf.DataError, match="time zone"):
        tf.fit(DAYS, LEVELS, 1)(UTC_DAYS)
    with pytest.raises(tf.DataError, match="mixes"):
        tf.fit([UTC_DAYS[0], dt.datetime(2025, 3, 2)], [1, 2], 1)


NANOSECONDS = 1_750_000_000_000_000_001 + 100 * np.arange(9)


def test_integers_past_the_doubles_keep_their_differences_in_local_curves():
    y = 3.0 * np.arange(9)
    assert_allclose(tf.smooth(y, 5, x=NANOSECONDS, derivative=1), 0.03, rtol=1e-12)
    assert_allclose(tf.loess(NANOSECONDS.tolist(), y), y, atol=1e-12)
    line = pickle.loads(pickle.dumps(tf.interpolate(NANOSECONDS.astype("u8"), y)))
    assert line(int(NANOSECONDS[0]) + 50) == 1.5


def test_a_fit_says_when_doubles_blur_its_integers():
    with pytest.warns(tf.FitWarning, match=f"subtract {NANOSECONDS[0]}"):
        tf.fit(NANOSECONDS, range(9), 1)
    hourly = NANOSECONDS[0] + 3600 * 10**9 * np.arange(9)
    assert_allclose(tf.fit(hourly, range(9), 1).coefficients[1], 1 / 3600e9, rtol=1e-11)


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
