"""Weight rules, new readings, kinds of errors, slopes and areas, beside statsmodels."""

import pickle

import astropy.units as u
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal
from statsmodels.regression.linear_model import OLS, WLS
from statsmodels.robust.norms import TukeyBiweight
from statsmodels.robust.robust_linear_model import RLM

import truefit as tf

X = np.array([1, 1, 10, 10, 100, 100.0])
Y = np.array([10.2, 9.8, 103, 97, 1020, 980])


def design(x, degree):
    return np.vander(x, degree + 1, increasing=True)


@pytest.mark.parametrize(
    ("rule", "weigh"),
    [
        ("1/x", lambda x, y: 1 / x),
        ("1/x^2", lambda x, y: 1 / x**2),
        ("1/y", lambda x, y: 1 / y),
        ("1/y^2", lambda x, y: 1 / y**2),
    ],
)
def test_a_rule_weighs_the_rows_and_new_readings(rule, weigh):
    at, peer = np.array([1.5, 50, 90]), WLS(Y, design(X, 1), weigh(X, Y)).fit()
    weights = weigh(at, peer.predict(design(at, 1)))
    expected = peer.get_prediction(design(at, 1), weights=3 * weights).conf_int(True).T
    by_column = tf.fit(X, Y, 1, weights=weigh(X, Y))
    assert_allclose(by_column.prediction_interval(at, weight=weights, replicates=3), expected)
    for x in X, pd.Series(X), da.from_array(X, 4):
        fit = pickle.loads(pickle.dumps(tf.fit(x, Y, 1, weights=rule)))
        assert_array_equal(fit.coefficients, by_column.coefficients)
        assert_allclose(fit.prediction_interval(at, replicates=3), expected)
        assert f"weighted by {rule}" in fit.summary()
    assert tf.compare(X, Y, weights=rule)[1].rss == pytest.approx(peer.ssr)


def test_a_reading_needs_its_own_weight_or_sigma():
    weighted, known = tf.fit(X, Y, 1, weights=1 / X**2), tf.fit(X, Y * u.V, 1, sigma=0.3 * X)
    low, high = weighted.inverse_interval(500, weight=1 / 50**2)
    assert (high - low) / 2 == pytest.approx(4.6, abs=0.1)
    assert known.prediction_interval(50, sigma=15_000 * u.mV) == known.prediction_interval(
        50, sigma=15
    )
    for message, call in {
        "weight is needed": lambda: weighted.inverse_interval(500),
        "sigma is needed": lambda: known.prediction_interval(50),
        "has a weight": lambda: weighted.inverse_interval(500, sigma=1),
        "replicates": lambda: known.prediction_interval(50, sigma=1, replicates=0),
        "one for each x": lambda: known.prediction_interval([1, 2], sigma=[1, 2, 3]),
        "one of 1/x": lambda: tf.fit(X, Y, 1, weights="1/z"),
        "sigma and weights": lambda: tf.fit(X, Y, 1, weights="1/x", sigma=1),
        "0.0 in row 0": lambda: tf.fit(X - 1, Y, 1, weights="1/x"),
        "errors must be": lambda: tf.fit(X, Y, 1, errors="HC3"),
    }.items():
        with pytest.raises(tf.Error, match=message):
            call()


def test_a_reading_beyond_the_standards_names_the_option():
    fit = tf.fit([1, 2, 5, 10, 20], [0.098, 0.205, 0.51, 0.99, 2.02], 1)
    for call in fit.inverse, fit.inverse_interval:
        with pytest.warns(tf.FitWarning, match="extrapolate"):
            assert np.size(call(2.02)) == 0
    low, high = fit.inverse_interval(2.02, extrapolate=True)
    assert low < fit.inverse(2.02, extrapolate=True) == pytest.approx(20.0594, abs=1e-4)
    assert 20.0594 < high < 21


@pytest.mark.parametrize("n", [40, 5000])
def test_unequal_errors_are_hc3(rng, n):
    x = rng.uniform(1, 9, n)
    y, weights = x**2 + x * rng.normal(size=n), rng.uniform(1, 2, n)
    peer = OLS(y * weights**0.5, design(x, 2) * weights[:, None] ** 0.5).fit(
        cov_type="HC3", use_t=True
    )
    for at in x, da.from_array(x, 1500):
        fit = tf.fit(at, y, 2, weights=weights, errors="unequal")
        assert_allclose(fit.covariance, peer.cov_params(), rtol=1e-9)
        assert_allclose(fit.coefficient_interval(), peer.conf_int().T, rtol=1e-9)
        assert fit.f_statistic == pytest.approx(peer.f_test(np.eye(3)[1:]).fvalue, rel=1e-9)
        slope = peer.t_test([0, 1, 2 * 4.0])
        assert_allclose(fit.derivative(4).interval(0.9), slope.conf_int(0.1)[0], rtol=1e-9)


def test_correlated_errors_near_the_truth_are_what_a_summary_shows(rng):
    x = np.arange(1000.0)
    noise = signal.lfilter([(1 - 0.7**2) ** 0.5], [1, -0.7], rng.normal(size=1000))
    influence = np.linalg.pinv(design(x, 1))[1]
    truth = (influence @ 0.7 ** np.abs(x - x[:, None]) @ influence) ** 0.5
    plain, fit = tf.fit(x, noise, 1), tf.fit(x, noise, 1, errors="correlated")
    assert fit.std_errors[1] == pytest.approx(truth, rel=0.3)
    assert (plain.errors, fit.errors) == ("classical", "correlated")
    row = next(line for line in plain.summary().splitlines() if line.startswith("  x  ")).split()
    assert_allclose([float(row[2]), float(row[-1])], [fit.std_errors[1], plain.std_errors[1]], 1e-5)
    assert "correlated" in plain._repr_html_()
    assert pickle.loads(pickle.dumps(plain)).summary() == plain.summary()


def test_robust_errors_are_the_m_estimators(rng):
    x = rng.uniform(0, 1, 4000)
    y = x + rng.standard_cauchy(4000)
    peer = RLM(y, design(x, 1), TukeyBiweight()).fit()
    assert_allclose(tf.fit(x, y, 1, robust=True).std_errors, peer.bse, rtol=0.02)


def test_slopes_and_areas_of_dates_far_from_zero():
    days = np.arange("2025-01-01", "2025-03-01", dtype="datetime64[D]")
    t = np.arange(len(days), dtype=float)
    y = np.sin(t / 20) + 0.05 * np.cos(7 * t)
    peer = OLS(y, design(t, 3)).fit()
    slope, area = peer.t_test([0, 1, 20, 300]), peer.t_test([10, 50, 1000 / 3, 2500])
    dated, far = tf.fit(days, y, 3), tf.fit(t + 1.75e9, y, 3)
    for fit, start, end in (dated, "2025-01-01", days[10]), (far, 1.75e9, 1.75e9 + 10):
        assert_allclose(fit.derivative(end), [slope.effect.item(), slope.sd.item()], rtol=1e-9)
        found = pickle.loads(pickle.dumps(fit.area(start, end)))
        assert_allclose(found.interval(), area.conf_int()[0], rtol=1e-9)
        assert fit.polynomial.integral(start)(end) == pytest.approx(found.value, rel=1e-15)
    assert dated.derivative(days.reshape(-1, 1), 2).std_error.shape == (59, 1)
    with pytest.warns(tf.FitWarning, match="start"):
        far.polynomial.integral()
    with pytest.warns(tf.ConditioningWarning, match="cannot carry"):
        assert np.abs(np.polyval(far.coefficients[::-1], t + 1.75e9) - y).max() > 1
    assert "cannot carry" in far.summary()


def test_compare_marks_the_automatic_degree():
    x, y = [1, 2, 5, 10, 50, 100, 500, 1000], [3.06, 5.82, 15.15, 30.9, 147, 309, 1455, 3060]
    rows = tf.compare(x, y)
    assert rows.chosen == tf.fit(x, y).degree == 1
    assert [line.split()[0] for line in repr(rows).splitlines() if "<- chosen" in line] == ["1"]
    assert np.isfinite(pd.DataFrame(rows).cv_error).all()
