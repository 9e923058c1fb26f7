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
    "pandas": lambda values: pd.Series(values, index=X[::-1]),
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
        [3, 5, np.ma.masked, 9, 11, 13],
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
        xr.DataArray(LEVELS, {"time": UTC_DAYS.tz_convert("Asia/Tokyo")}).time,
        xr.DataArray(LEVELS, {"time": DAYS}).time,
        xr.date_range("2025-03-01", periods=5, calendar="standard", use_cftime=True),
        pl.Series(DAYS),
        pl.Series(DAYS.astype("datetime64[us]")).dt.convert_time_zone("Asia/Tokyo"),
    ],
)
def test_dates_count_from_the_first_in_a_stated_unit(x):
    fit = tf.fit(x, LEVELS, 1)
    assert (fit.coefficients.tolist(), fit.origin, fit.unit) == ([10, 0.5], DAYS[0], "day")
    assert fit(x).tolist() == LEVELS
    later = DAYS[-1] + np.timedelta64(2, "D")
    assert fit(later) == fit(6) == fit.polynomial(later) == 13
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


@pytest.mark.parametrize("zone", [None, "UTC", "Europe/Berlin"])
def test_lists_of_datetimes_are_read_as_pandas_reads_them(zone):
    # Berlin's clocks go back among these, so that one hour comes twice.
    times = pd.date_range("1996-10-26 23:00:00.000123", periods=9, freq="37min", tz=zone)
    y = np.arange(10.0) ** 2
    for given, items in (times, times.to_pydatetime()), (times - times[4], None):
        items = [*(given.to_pytimedelta() if items is None else items), None]
        expected = tf.fit(given, y[:9], 1)
        for x in items, tuple(items), np.array(items, object):
            fit = tf.fit(x, y, 1)
            assert fit.coefficients.tolist() == expected.coefficients.tolist()
            assert (fit.origin, fit.skipped) == (expected.origin, 1)


def test_dates_of_extreme_resolution():
    ticks = np.datetime64("2025-03-01", "ns") + np.arange(5).astype("m8[ns]")
    fit = tf.fit(ticks, LEVELS, 1, time_unit="ns")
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


def test_masks_inside_lists_are_kept():
    x, hidden = np.arange(6), np.ma.masked_equal([1, 3, -999, 7, 9, 11], -999)
    for Y in [hidden, 2 * hidden], (hidden, 4 * x + 2), [[hidden], [2 * hidden]]:
        fits = tf.fit_many(x, Y, 1, axis=-1)
        assert fits.coefficients.reshape(2, 2).tolist() == [[1, 2], [2, 4]]
        assert np.isnan(fits.residuals(x, Y).flat[2])
        assert_allclose(tf.smooth(Y, 3, 1).flat[:6], hidden.astype(float).filled(np.nan))
    rows = list(np.ma.column_stack([hidden, x**2]))
    assert_allclose(tf.regress(rows, 2 * x + 1).coefficients, [0, 1, 0], atol=1e-13)
    assert tf.polyfit(x, rows, 1)[:, 0].tolist() == [2, 1]
    weights = [np.ma.masked_equal(hidden.data, -999)]
    assert tf.fit_many(x, [hidden.data], 1, 1, weights=weights).coefficients.tolist() == [[1], [2]]


def test_a_poly1d_is_the_same_polynomial():
    theirs = np.poly1d([1, 2, 3])
    assert tf.Polynomial(theirs)(10) == tf.polyval(theirs, 10) == theirs(10) == 123
    assert pickle.loads(pickle.dumps(tf.Polynomial(theirs))).coefficients.tolist() == [3, 2, 1]
