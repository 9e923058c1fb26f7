"""`smooth`, `loess` and `interpolate` beside SciPy and statsmodels, and where those fail."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import interpolate, signal
from statsmodels.nonparametric.smoothers_lowess import lowess

import truefit as tf

HOURS = np.datetime64("2025-03-01T00") + np.array([0, 1, 2, 3, 7, 8, 9], "m8[h]")


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("derivative", [0, 1, 2])
def test_smooth_matches_scipy_along_any_axis(rng, axis, derivative):
    y = rng.normal(size=(15, 12, 20)).T
    expected = signal.savgol_filter(y, 7, 3, derivative, delta=0.5, axis=axis)
    x = 0.5 * np.arange(y.shape[axis])
    assert_allclose(tf.smooth(y, 7, 3, x=x, derivative=derivative, axis=axis), expected, atol=1e-11)


def test_a_wide_window_keeps_a_constant():
    assert_allclose(tf.smooth(np.full(1000, 7), 501, 6), 7, rtol=1e-12)


@pytest.mark.parametrize("gap", [7, 1])
def test_a_gap_does_not_spread(gap):
    y = np.arange(15.0) ** 2
    y[gap] = np.nan
    assert_allclose(tf.smooth(y, 5), y, atol=196e-12)


def test_derivatives_are_in_the_units_of_x():
    x = np.array([0, 1, 2, 3, 7, 8, 9])
    assert_allclose(tf.smooth(3 * x, 5, x=x, derivative=1), 3, rtol=1e-12)
    assert_allclose(tf.smooth(3 * x, 5, x=HOURS, derivative=1, time_unit="h"), 3, rtol=1e-12)
    assert_allclose(tf.smooth(3 * x, 5, x=HOURS, derivative=1), 72, rtol=1e-12)


def test_smooth_names_what_is_wrong():
    y = np.zeros((2, 9))
    y[1, 4] = np.inf
    with pytest.raises(tf.DataError, match=r"infinite at \(1, 4\)"):
        tf.smooth(y, 5)
    with pytest.raises(tf.OptionError, match="window"):
        tf.smooth(y[0], 2.5)
    with pytest.raises(ValueError, match="axis"):
        tf.smooth(y[0], 5, axis=1)


@pytest.mark.parametrize(("fraction", "iterations"), [(2 / 3, 3), (0.3, 0), (0.4, 2)])
def test_loess_matches_statsmodels_in_the_order_given(noisy, fraction, iterations):
    x, y = noisy
    y[5], y[9] = 30, np.nan
    expected = lowess(y, x, fraction, iterations, return_sorted=False)
    assert_allclose(tf.loess(x, y, fraction, iterations=iterations), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("method", "peer"),
    [
        ("linear", lambda x, y: interpolate.make_interp_spline(x, y, 1)),
        ("cubic", interpolate.CubicSpline),
        ("pchip", interpolate.PchipInterpolator),
        ("polynomial", lambda x, y: interpolate.make_interp_spline(x, y, len(x) - 1)),
    ],
)
def test_interpolants_match_scipy(rng, method, peer):
    x, y = np.cumsum(rng.uniform(0.5, 1.5, 8)), rng.normal(size=8)
    order, at = rng.permutation(8), rng.uniform(0, x[-1] + 1, (20, 10))
    curve = tf.interpolate(x[order], y[order], method, extrapolate=True)
    assert_allclose(curve(at), peer(x, y)(at), rtol=1e-9, atol=1e-11)
    slope = pickle.loads(pickle.dumps(curve.derivative()))
    assert_allclose(slope(at), peer(x, y)(at, 1), rtol=1e-9, atol=1e-11)
    inside = (x[0] <= at) & (at <= x[-1])
    assert_array_equal(tf.interpolate(x, y, method)(at), np.where(inside, curve(at), np.nan))


def test_interpolation_between_dates():
    curve = tf.interpolate(HOURS, [0, 3, 6, 9, 21, 24, 27], time_unit="hour")
    assert (curve(np.datetime64("2025-03-01T04:30")), curve.derivative()(HOURS[2])) == (13.5, 3)
    assert (curve.origin, curve.unit) == (HOURS[0], "hour")


def test_interpolate_names_what_is_wrong():
    with pytest.raises(tf.DataError, match="rows 0 and 2"):
        tf.interpolate([1, 2, 1], [1, 2, 3])
    with pytest.raises(tf.OptionError, match="pchip"):
        tf.interpolate([1, 2], [1, 2], "spline")


@pytest.mark.parametrize(("rows", "fraction"), [(1500, 0.3), (4000, 0.06)])
def test_loess_from_running_sums_matches_statsmodels(rng, rows, fraction):
    x = rng.lognormal(size=rows)
    y = np.sin(x) + 0.1 * rng.standard_t(3, rows)
    for passes, options in (0, {}), (3, {"iterations": 3}):
        expected = lowess(y, x, fraction, it=passes, return_sorted=False)
        error = np.abs(tf.loess(x, y, fraction, **options) - expected).max()
        assert error < (1e-8 if rows <= 2000 else 1e-3)


def test_a_long_spline_has_no_seams(rng):
    x = np.cumsum(rng.uniform(0.1, 1, 100_003))
    y = rng.normal(size=len(x))
    expected = interpolate.CubicSpline(x, y)(x, 1)
    assert np.abs(tf.interpolate(x, y, "cubic").derivative()(x) - expected).max() < 1e-12


def test_a_data_frame_is_smoothed_down_its_columns(rng):
    table = rng.normal(size=(9, 7))
    assert_array_equal(tf.smooth(pd.DataFrame(table), 5), tf.smooth(table, 5, axis=0))
