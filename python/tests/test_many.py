"""fit_many and fit_groups, against single fits."""

import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import truefit as tf

NAN = np.nan


def assert_single_fit(fits, place, x, y, **options):
    fit = tf.fit(x, y, fits.degree, **options)
    assert fits.coefficients[:, *place].tobytes() == fit.coefficients.tobytes()
    assert_allclose(fits.std_errors[:, *place], fit.std_errors, rtol=2e-12)
    assert (fits.n[place], fits.skipped[place]) == (fit.n, fit.skipped)
    for name in "rss", "residual_sd", "r_squared":
        assert_allclose(getattr(fits, name)[place], getattr(fit, name), rtol=2e-12)
    return fit


def test_a_gap_in_one_series_leaves_the_others_alone():
    y = [[0, 1, 2, 3, 9], [5, 4, 3, 2, NAN], [NAN] * 5, [NAN, NAN, 6, NAN, NAN]]
    fits = tf.fit_many(range(5), y, 1, axis=1)
    assert_array_equal(fits.coefficients.T, [[-1, 2], [5, -1], [NAN, NAN], [NAN, NAN]])
    assert fits.status.tolist() == ["ok", "ok", "no rows", "too few distinct x"]
    assert fits.ok.tolist() == [True, True, False, False]
    assert fits.n.tolist() == [5, 4, 0, 1]
    assert repr(fits) == (
        "<truefit.Fits of degree 1 to 4 series: 2 ok, 1 no rows, 1 too few distinct x>"
    )


def test_every_fault_has_its_status():
    x = np.array([[0, 1, 2]] * 3 + [[0, 1e-300, 2e-300]])
    y = [[1, 2, 4], [1, np.inf, 4], [1, 2, 4], [0, 1e300, 2e300]]
    weights = [[1, 1, 1], [1, 1, 1], [1, -1, 1], [1, 1, 1]]
    fits = tf.fit_many(x, y, 1, -1, weights=weights)
    assert fits.status.tolist() == ["ok", "infinite value", "bad weight", "out of range"]
    assert np.isnan(fits(1.0)[1:]).all()


@pytest.mark.parametrize("axis", [0, 1, 2, -1])
@pytest.mark.parametrize("order", ["C", "F", "moved", "strided", "float32", "masked"])
def test_any_axis_of_any_array(rng, axis, order):
    y = rng.normal(size=(9, 10, 11)).astype(np.float32).astype(float)
    y[rng.random(y.shape) < 0.05] = NAN
    held = {
        "C": y,
        "F": np.asfortranarray(y),
        "moved": np.moveaxis(np.moveaxis(y, axis, 1).copy(), 1, axis),
        "strided": np.repeat(y, 2, axis=2)[:, :, ::2],
        "float32": y.astype(np.float32),
        "masked": np.ma.array(np.nan_to_num(y, nan=-999), mask=np.isnan(y)),
    }[order]
    x = 2000 + np.arange(y.shape[axis])
    fits = tf.fit_many(x, held, 2, axis)
    arrays = y, fits(x), fits.residuals(x, held)
    series, values, residuals = (np.moveaxis(each, axis, -1) for each in arrays)
    assert fits.shape == series.shape[:-1]
    assert_array_equal(fits(2003), values[..., 3])
    for place in np.ndindex(fits.shape):
        fit = assert_single_fit(fits, place, x, series[place])
        assert_allclose(values[place], fit(x), atol=1e-14)
        assert_allclose(residuals[place], series[place] - fit(x), atol=1e-14)


@pytest.mark.parametrize("kind", ["weights", "sigma"])
@pytest.mark.parametrize("x_shape", [(1, 12, 1), (3, 12, 1), (3, 12, 4)])
@pytest.mark.parametrize("weight_shape", [(), (1, 12, 1), (3, 1, 4), (3, 12, 4)])
def test_x_and_weights_broadcast(rng, kind, x_shape, weight_shape):
    y = np.moveaxis(rng.normal(size=(3, 4, 12)), 2, 1)
    x, weights = rng.normal(size=x_shape), rng.uniform(0.5, 2, weight_shape)
    fits = tf.fit_many(x, y, 2, 1, **{kind: weights})
    residuals = fits.residuals(x, y)
    for i, j in np.ndindex(3, 4):
        own_x, own_y, own = (np.broadcast_to(each, y.shape)[i, :, j] for each in (x, y, weights))
        fit = assert_single_fit(fits, (i, j), own_x, own_y, **{kind: own})
        assert_allclose(residuals[i, :, j], own_y - fit(own_x), atol=1e-13)


def test_one_series_and_none():
    fits = tf.fit_many([0, 1, 2], [1, 3, 5], 1)
    assert (fits.shape, fits.coefficients.tolist(), fits(4), fits.status) == ((), [1, 2], 9, "ok")
    assert len(fits.to_pandas()) == 1
    assert tf.fit_many([0, 1], np.empty((2, 0)), 1).coefficients.shape == (2, 0)
    assert tf.fit_many([], np.empty((0, 2)), 1).status.tolist() == ["no rows"] * 2
    assert tf.fit_groups([], [], [], 1).to_pandas().empty


def test_dates_have_one_origin_and_unit():
    dates = pd.date_range("2025-03-01", periods=5, tz="Europe/Paris")
    frame = pd.DataFrame({"north": [10, 10.5, 11, 11.5, 12], "south": [NAN, 1, 2, 3, 4]}, dates)
    fits = tf.fit_many(frame.index, frame, 1)
    assert (fits.origin, fits.unit) == (np.datetime64("2025-02-28T23"), "day")
    assert "day" in repr(fits)
    table = fits.to_pandas()
    assert table.loc["north", ["a0", "a1", "unit"]].tolist() == [10, 0.5, "day"]
    assert fits.to_polars()["origin"][0] == datetime.datetime(2025, 2, 28, 23)
    assert fits(dates[-1]).tolist() == [12, 4]
    assert np.nanmax(abs(fits.residuals(frame.index, frame))) == 0
    assert tf.fit_many(dates, frame, 1, time_unit="week").coefficients[1] == pytest.approx([3.5, 7])
    groups = tf.fit_groups([1, 1, 2, 2, 2], dates, frame["north"], 1)
    assert groups.coefficients.T.tolist() == [[10, 0.5], [10, 0.5]]


def test_detrending_far_from_zero():
    k = np.arange(11)
    x, y = 1_750_000_000 + 60 * k, np.outer((k - 5) ** 3 / 10, [1, 2])
    fits = tf.fit_many(x, y, 3)
    assert fits(x[[0, -1]]).tolist() == [[-12.5, -25], [12.5, 25]]
    assert abs(fits.residuals(x, y)).max() < 1e-14


NAMES = ["é", "b", "a", "b", "é", "a", "b"]
NUMBERS = [2**53 + 1, 2**53, -4, 2**53, 2**53 + 1, -4, 2**53]
DAYS = [datetime.date(2025, 1, "abé".index(name) + 1) for name in NAMES]


def gapped(keys, gap=None):
    return [*keys[:-1], gap]


@pytest.mark.parametrize(
    ("keys", "whole"),
    [
        (NAMES, True),
        (NUMBERS, True),
        (np.array(NAMES), True),
        (np.array(NAMES, ">U3"), True),
        (np.array(NAMES, np.dtypes.StringDType()), True),
        (np.char.encode(NAMES, "utf-8"), True),
        (np.array(NUMBERS), True),
        (np.array([2**64 - 1, 2**63, 3, 2**63, 2**64 - 1, 3, 2**63], np.uint64), True),
        (np.array([2, 1, 0, 1, 2, 0, 1], np.int8), True),
        ([(name, 1) for name in NAMES], True),
        (pd.Series(NAMES), True),
        (pd.MultiIndex.from_arrays([NAMES, NUMBERS]), True),
        (pl.Series(NAMES), True),
        (gapped(NAMES, NAN), False),
        (gapped(DAYS), False),
        (np.array([0.5, 0.0, -7, -0.0, 0.5, -7, NAN]), False),
        (np.array(gapped(DAYS), "datetime64[D]"), False),
        (np.ma.array(NUMBERS, mask=gapped([0] * 7, 1)), False),
        (pd.Series(gapped(NAMES)), False),
        (pd.Series(gapped(NAMES, pd.NA), dtype=object), False),
        (pd.Series(gapped(NUMBERS), dtype="Int64"), False),
        (pd.Series(gapped(DAYS), dtype="datetime64[s]").dt.tz_localize("UTC"), False),
        (pd.Categorical(gapped(NAMES), ["unused", "é", "b", "a"]), False),
        (pl.Series(gapped(NAMES)), False),
        (pl.Series(gapped(NUMBERS)), False),
        (pl.Series(gapped(DAYS)), False),
        (pl.Series(gapped(NAMES), dtype=pl.Categorical), False),
        (pl.Series(gapped(NAMES), dtype=pl.Enum(["é", "unused", "b", "a"])), False),
    ],
)
def test_keys_as_users_hold_them(keys, whole):
    x, y = [0, 0, 0, 1, 1, 1, 2], [1, 2, 3, 4, 0, 3, 6]
    fits = tf.fit_groups(keys, x, y, 1)
    assert fits.coefficients.T.tolist() == [[3, 0], [2, 2], [1, -1]]
    assert (fits.n.tolist(), fits.ungrouped) == ([2, 2 + whole, 2], not whole)
    given = keys.to_list() if hasattr(keys, "to_list") else list(keys)
    assert fits.keys.tolist() == [given[2], given[1], given[0]]
    assert_array_equal(fits(x, keys=keys), y if whole else gapped(y, NAN))
    assert len(fits.to_pandas()) == 3


def test_every_group_is_its_single_fit(rng):
    keys = rng.zipf(1.5, 6000) % 50
    x, y, sigma = rng.normal(size=6000), rng.normal(size=6000), rng.uniform(1, 2, 6000)
    y[::17] = NAN
    fits = tf.fit_groups(keys, x, y.astype(np.float32), 2, sigma=sigma)
    y = y.astype(np.float32).astype(float)
    residuals = fits.residuals(x, y, keys=keys)
    assert fits.keys.tolist() == list(range(50))
    for key in fits.keys:
        rows = keys == key
        fit = assert_single_fit(fits, (key,), x[rows], y[rows], sigma=sigma[rows])
        assert_allclose(residuals[rows], y[rows] - fit(x[rows]), atol=1e-13)


def test_new_rows_find_their_groups():
    fits = tf.fit_groups(["a", "b", "a", "b"], [0, 0, 1, 1], [0, 10, 1, 12], 1)
    assert_array_equal(fits([5, 5, 5, 5], keys=["b", "c", None, "a"]), [20, NAN, NAN, 5])
    assert_array_equal(fits(2, keys=pd.Series(["b", "b"])), [14, 14])
    assert fits([0, 1, 2]).tolist() == [[0, 10], [1, 12], [2, 14]]


def test_data_frames():
    frame = pd.DataFrame({"sensor": ["<b>", "a", "<b>", "a"], "t": [0, 0, 1, 0], "v": [1, 2, 3, 4]})
    fits = tf.fit_groups(frame.sensor, frame.t, frame.v, 1)
    table = fits.to_pandas()
    assert table.index.name == "sensor"
    assert list(table) == "a0 a1 se0 se1 n rss residual_sd r_squared status".split()  # noqa: SIM905
    assert table.loc["<b>", ["a0", "a1", "n", "status"]].tolist() == [1, 2, 2, "ok"]
    assert fits.to_polars().row(1, named=True)["status"] == "too few distinct x"
    assert "&lt;b&gt;" in fits._repr_html_()
    cube = tf.fit_many([0, 1], np.arange(12).reshape(2, 2, 3), 1)
    assert cube.to_pandas().loc[(1, 2), "a0"] == 5


def test_pickling_keeps_every_figure_and_curve(rng):
    x, y = 1.75e9 + np.arange(30.0), rng.normal(size=(30, 3)) * [1, 1e-290, NAN]
    fits = tf.fit_many(x, y, 3)
    copy = pickle.loads(pickle.dumps(fits))
    for name, column in fits.to_dict().items():
        assert_array_equal(copy.to_dict()[name], column)
    assert_array_equal(copy(x), fits(x))
    assert_allclose(copy(x)[:, 1], tf.fit(x, y[:, 1], 3)(x), rtol=1e-12)
    with pytest.raises(ValueError, match="read-only"):
        fits.coefficients[0] = 0


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda y: tf.fit_many(range(4), y, 1), tf.DataError, "along axis 1, say so"),
        (lambda y: tf.fit_many(range(12), y, 1), tf.DataError, r"x has shape \(12,\)"),
        (lambda y: tf.fit_many(y.T, y, 1), tf.DataError, r"x has shape \(4, 3\)"),
        (lambda y: tf.fit_many(range(3), y, 1, 2), tf.OptionError, "axis is 2"),
        (lambda y: tf.fit_many(range(3), y, "best"), tf.OptionError, "must be an integer"),
        (lambda y: tf.fit_many(range(3), y, 1, weights=1, sigma=1), tf.OptionError, "together"),
        (lambda y: tf.fit_many(range(3), y, 1, time_unit="day"), tf.OptionError, "needs dates"),
        (lambda y: tf.fit_many(range(3), y, 1).residuals(range(3), y[:, :2]), tf.DataError, "need"),
        (lambda y: tf.fit_many(range(3), y, 1)(1, keys=[1]), tf.OptionError, "have none"),
        (lambda y: tf.fit_groups([1, 2], y[0], y[1], 1), tf.DataError, "keys has 2 values"),
        (lambda y: tf.fit_groups("name", y[0], y[1], 1), tf.DataError, "must be a column"),
        (lambda y: tf.fit_groups(y, y[0], y[1], 1), tf.DataError, "one-dimensional"),
        (lambda y: tf.fit_groups([1, "a", 1, 1], y[0], y[1], 1), tf.DataError, "one type"),
        (lambda y: tf.fit_groups(*y, 1).residuals(y[1], y[2]), tf.DataError, "keys="),
    ],
)
def test_wrong_calls_say_what_is_wrong(call, error, message):
    with pytest.raises(error, match=message):
        call(np.ones((3, 4)))
