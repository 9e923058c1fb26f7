"""Physical units, durations and calendars are converted or refused."""

import datetime as dt
import pickle

import astropy.units as u
import cftime
import dask.array as da
import numpy as np
import pandas as pd
import pint
import polars as pl
import pytest
import xarray as xr
from astropy.table import Column, MaskedColumn, QTable
from astropy.utils.masked import Masked
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal

import truefit as tf

REGISTRY = pint.UnitRegistry()
X, Y = np.array([400.0, 500, 600, 700, 800]), np.array([1.0, 1.6, 1.9, 2.6, 2.9])
MAKERS = {
    "astropy": u.Quantity,
    "pint": REGISTRY.Quantity,
    "column": lambda values, unit: (Column if np.ndim(values) else u.Quantity)(values, unit=unit),
    "xarray": lambda values, unit: xr.DataArray(REGISTRY.Quantity(np.asarray(values), unit)),
    "list": lambda values, unit: list(q) if (q := u.Quantity(values, unit)).ndim else q,
}
each_maker = pytest.mark.parametrize("q", MAKERS.values(), ids=MAKERS)


@each_maker
def test_a_fit_converts_its_arguments(q, tmp_path):
    plain = tf.fit(X, Y, 1, sigma=0.1, through=[(400, 1)])
    pinned = [(q(0.4, "um"), q(1000, "mV"))]
    made = tf.fit(q(X, "nm"), q(Y, "V"), 1, sigma=q([100] * 5, "mV"), through=pinned)
    made.save(tmp_path / "model.json")
    at = q([0.5, 0.6], "um")
    for fit in made, tf.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(made)):
        assert_allclose(fit.std_errors, plain.std_errors)
        assert_allclose([fit(at), fit.polynomial(at), fit([500, 600])], [plain([500, 600])] * 3)
        assert_allclose(fit.confidence_interval(at), plain.confidence_interval([500, 600]))
        found = fit.prediction_interval(at, sigma=q(200, "mV"))
        assert_allclose(found, plain.prediction_interval([500, 600], sigma=0.2))
        assert_allclose(fit.inverse(q(2000, "mV")), plain.inverse(2))
        area = fit.polynomial.integrate(q(0.5, "um"), q(600, "nm"))
        assert_allclose(area, plain.polynomial.integrate(500, 600))
    assert made.unit in ("nm", "nanometer")
    assert f"y in {made.y_unit}" in repr(made)
    with pytest.raises(tf.DataError, match="cannot be converted"):
        made(q([1.0], "kg"))
    with pytest.raises(tf.DataError, match="no unit"):
        plain(at)
    with pytest.raises(tf.DataError, match=r"sigma is in .* no unit"):
        tf.fit(X, Y, 1, sigma=q(100, "mV"))


@each_maker
def test_every_other_entry_point_converts(q):
    x, y, sigma, at = q(X, "nm"), q(Y, "V"), q([100] * 5, "mV"), q(X / 1000, "um")
    plain, small = tf.fit(X, Y, 1, sigma=0.1), q(1000 * Y, "mV")
    assert_allclose(tf.compare(x, y, 1, sigma=sigma)[1].rss, plain.rss)
    sums = pickle.loads(pickle.dumps(tf.Accumulator(1).update(x, y, sigma=sigma)))
    twice = tf.Accumulator(1).merge(sums.update(at, small, sigma=sigma)).fit()
    assert_allclose([twice(at), twice.rss * np.ones(5)], [plain(X), 2 * plain.rss * np.ones(5)])
    with pytest.raises(tf.OptionError, match="one scale"):
        sums.merge(tf.Accumulator(1).update(at, y, sigma=sigma))
    many, keys = pickle.loads(pickle.dumps(tf.fit_many(x, y, 1, sigma=sigma))), [0] * 5
    groups = tf.fit_groups(keys, x, y, 1, sigma=sigma)
    assert_allclose([many.std_errors, groups.std_errors[:, 0]], [plain.std_errors] * 2)
    found = many.residuals(at, small), groups.residuals(at, small, keys=keys)
    assert_allclose(found, [Y - plain(X)] * 2, atol=1e-14)
    assert_allclose([tf.regress({"a": x}, y)({"a": at}), tf.regress(x, y)(at)], [plain(X)] * 2)
    assert_allclose(pickle.loads(pickle.dumps(tf.interpolate(x, y, extrapolate=True)))(at), Y)
    assert_array_equal(tf.smooth(y, 3, 1, x=x, derivative=1), tf.smooth(Y, 3, 1, x=X, derivative=1))
    assert_array_equal(tf.loess(x, y, 1.0), tf.loess(X, Y, 1.0))


def test_quantities_beside_dask():
    plain, q = tf.fit(X, Y, 1, sigma=0.1), REGISTRY.Quantity
    x, y = q(X, "nm"), q(da.from_array(Y, 2), "V")
    for fit in tf.fit(x, y, 1, sigma=q(100, "mV")), tf.fit_many(x, y, 1, sigma=q(100, "mV")):
        assert_allclose(fit.std_errors, plain.std_errors)
        assert_allclose(fit(x.to("um")), plain(X))


def test_an_error_is_a_difference_and_a_reading_is_not():
    q, plain = REGISTRY.Quantity, tf.fit(X, Y, 1, sigma=0.1)
    for sigma in q(0.1, "K"), q(0.18, "degF"), q(0.18, "delta_degF"), q(0.1, "degC"):
        fit = tf.fit(X, q(Y, "degC"), 1, sigma=sigma)
        assert_allclose(fit.std_errors, plain.std_errors)
    assert_allclose(fit.inverse(q(275.15, "K")), plain.inverse(2))
    assert_allclose(tf.fit(X, Y * u.ABmag, 1, sigma=100 * u.mmag).std_errors, plain.std_errors)


def test_masked_quantities_and_tables():
    mask, plain = [0, 0, 1, 0, 0], tf.fit(np.delete(X, 2), np.delete(Y, 2), 1)
    for y in Masked(Y * u.Jy, mask), MaskedColumn(Y, mask=mask, unit="Jy"):
        assert_allclose(tf.fit(X, y, 1).inverse(2000 * u.mJy), plain.inverse(2))
    model = tf.regress(QTable({"a": X * u.nm}), Y)
    assert_allclose(model(QTable({"a": [0.6] * u.um})), Y.mean())
    mixed = [400 * u.nm, 0.5 * u.um, 0.6 * u.um]
    assert_allclose(tf.fit(mixed, [4, 5, 6], 1).coefficients, [0, 0.01], atol=1e-13)


@pytest.mark.parametrize("rows", [10, 30])
def test_time_is_in_days_whatever_the_span(rows):
    x, y = np.datetime64("2025-03-01T00") + np.arange(rows).astype("m8[h]"), np.arange(rows)
    for slope in (
        tf.fit(x, y, 1).coefficients[1],
        tf.fit(da.from_array(x, 7), y, 1).coefficients[1],
        tf.Accumulator(1, origin=x[0], exact=True).update(x, y).fit().coefficients[1],
        tf.fit_many(x, y, 1).coefficients[1],
        tf.fit_groups(0 * y, x, y, 1).coefficients[1],
        tf.smooth(y, 5, x=x, derivative=1),
        tf.interpolate(x, y).derivative()(x),
    ):
        assert_allclose(slope, 24, rtol=1e-13)


LAPS = np.array([6, 12, 18, 24, "NaT"], "timedelta64[h]")


@pytest.mark.parametrize(
    "x",
    [
        LAPS,
        LAPS.astype("timedelta64[ns]"),
        LAPS.tolist(),
        np.ma.masked_greater(np.arange(6, 31, 6).astype("m8[h]"), np.timedelta64(1, "D")),
        pd.Series(LAPS),
        list(pd.TimedeltaIndex(LAPS)),
        pl.Series(LAPS.astype("timedelta64[ms]")),
        xr.DataArray(LAPS),
    ],
)
def test_durations_count_from_zero(x):
    y = [2, 3, 4, 5, 99]
    for fit in (
        pickle.loads(pickle.dumps(tf.fit(x, y, 1))),
        tf.fit(x, da.from_array(np.array(y), 2), 1),
        tf.Accumulator(1).update(x, y).fit(),
        tf.fit_many(x, y, 1),
    ):
        assert (fit.coefficients.tolist(), fit.origin, fit.unit) == ([1, 4], None, "day")
        assert fit(dt.timedelta(hours=36)) == fit(36 * u.hour) == fit(1.5) == 7
    assert tf.fit(x, y, 1, time_unit="hour").coefficients[1] == 1 / 6
    assert_allclose(tf.regress({"t": x}, y)({"t": x})[:4], y[:4])
    assert_allclose(tf.smooth(y, 3, 1, x=x, derivative=1)[:4], 4)
    assert tf.interpolate(x, y)(np.timedelta64(9, "h")) == 2.5
    with pytest.raises(tf.DataError, match="holds dates"):
        fit(np.datetime64("2025-03-01"))
    for other in tf.fit(X, Y, 1), tf.fit(X * u.H, Y, 1):
        with pytest.raises(tf.DataError, match="holds durations"):
            other(x)


@pytest.mark.parametrize("calendar", ["noleap", "360_day", "all_leap", "julian"])
@pytest.mark.parametrize("start", ["0001-02-28", "1999-12-30 06:00"])
def test_other_calendars_count_their_own_days(calendar, start, tmp_path):
    days = np.array([0, 45.25, 400, 1500, 9000])
    x, y = cftime.num2date(days, f"days since {start}", calendar), 1 + days / 4
    coordinate = xr.DataArray(y, {"time": x}).time
    tf.fit(coordinate, y, 1).save(tmp_path / "model.json")
    loaded = tf.load(tmp_path / "model.json")
    strangers = [np.datetime64("2000-03-01"), dt.date(2000, 3, 1)]
    strangers.append(
        cftime.datetime(2000, 3, 1, calendar="360_day" if "l" in calendar else "noleap")
    )
    for curve in (
        loaded,
        tf.fit(da.from_array(x, 2), y, 1),
        pickle.loads(pickle.dumps(tf.Accumulator(1, origin=x[0]))).update(x, y).fit(),
        pickle.loads(pickle.dumps(tf.fit_many(coordinate, y, 1))),
        tf.fit_many(da.from_array(x, 2), y, 1),
        pickle.loads(pickle.dumps(tf.interpolate(x, y))),
    ):
        assert (curve.origin, curve.unit) == (x[0], "day")
        assert_array_equal(curve(x), y)
        assert curve(x[2].isoformat()) == y[2]
        assert calendar in repr(curve)
        for stranger in strangers:
            with pytest.raises(tf.DataError, match=f"function of dates of the {calendar}"):
                curve(stranger)
    assert loaded.inverse(y[1]).tolist() == [x[1]]
    assert_allclose(tf.smooth(y, 3, 1, x=x, derivative=1), 0.25)
    assert tf.fit_groups([0] * 5, x, y, 1).to_polars()["a1"].to_list() == [0.25]
    assert calendar in loaded.plot().get_xlabel()
    pyplot.close("all")
    with pytest.raises(tf.DataError, match="Gregorian"):
        tf.fit(np.arange(5).astype("datetime64[D]"), y, 1)(x)
    with pytest.raises(tf.DataError, match="row 1"):
        tf.fit([x[0], strangers[2]], [1, 2], 1)
