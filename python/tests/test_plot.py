"""Fits on Matplotlib axes."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_array_equal

import truefit as tf


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def labels(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_fits_share_their_points(noisy):
    x, y = noisy
    fit = tf.fit(x, y, 3)
    ax = fit.plot()
    assert tf.fit(x, y, 1).plot(ax, level=None) is ax
    assert labels(ax) == ["data", "degree 3", "95% confidence", "degree 1"]
    points, curve, _ = ax.lines
    assert_array_equal(points.get_data(), [x, y])
    assert_array_equal(curve.get_ydata(), fit(curve.get_xdata()))
    assert curve.get_xdata()[[0, -1]].tolist() == [x.min(), x.max()]


@pytest.mark.parametrize("rows", [24_000, 48_000, 1001])
def test_a_sample_shows_the_whole_band(rows):
    x = np.arange(rows)
    y = 5 * np.sin(2 * np.pi * x / 24) + x / rows
    fit, given = tf.fit(x, y, 1), y.copy()
    y[:] = 0
    at, shown = fit.plot().lines[0].get_data()
    assert_array_equal(shown, given[at.astype(int)])
    for tenth in np.array_split(shown - at / rows, 10):
        assert tenth.min() < -4.8 < 4.8 < tenth.max()
    assert labels(pyplot.gca())[0] == f"data (1,000 of {rows:,} rows)"


@pytest.mark.parametrize("robust", [False, True])
def test_spikes_and_every_outlier_are_drawn(rng, robust):
    x, y = rng.permutation(30_000), rng.uniform(size=30_000)
    wild = np.arange(5000, 7500) if robust else np.array([301, 17_777])
    y[wild] = 99 + wild
    fit = tf.fit(x, y, 0, robust=robust)
    ax = fit.plot()
    assert set(x[wild]) <= set(ax.lines[robust].get_xdata())
    assert ("outliers" in labels(ax)) == robust
    assert labels(pickle.loads(pickle.dumps(fit)).plot(pyplot.figure().gca()))[0] == "degree 0"


def test_rows_that_were_not_fitted_are_not_drawn():
    y = np.where(np.arange(50_000) % 5000 == 7, 1.0, np.nan)
    assert len(tf.fit(range(50_000), y, 0).plot().lines[0].get_xdata()) == 10
    ax = tf.fit(range(4), [0, 1, 99, 3], 1, weights=[1, 1, 0, 1]).plot(pyplot.figure().gca())
    assert ax.lines[0].get_xdata().tolist() == [0, 1, 3]


@pytest.mark.parametrize("rows", [5, 5000])
def test_sigma_is_drawn_as_error_bars(rng, rows):
    x, y, sigma = np.arange(rows), rng.normal(size=rows), rng.uniform(10, 20, rows)
    ax = tf.fit(x, y, 1, sigma=sigma).plot(level=None)
    (bars,) = ax.collections
    (at, _), (low, high) = np.transpose(bars.get_segments())
    at = at.astype(int)
    assert_array_equal([low, high], [(y - sigma)[at], (y + sigma)[at]])
    assert ax.get_ylim()[0] <= low.min() < high.max() <= ax.get_ylim()[1]
    assert not tf.fit(x, y, 1, weights=sigma).plot(pyplot.figure().gca(), level=None).collections


def test_swings_do_not_flatten_the_points():
    x = np.array([0, 0.01, 0.02, 0.5, 1])
    bottom, top = tf.fit(x, [0, 1, 0, 1, 0], 4).plot().get_ylim()
    assert -1 < bottom < 0 < 1 < top < 2


def test_dates_and_names_are_drawn_as_they_are():
    when = pd.Series(pd.date_range("2025-03-01", periods=5, tz="UTC"), name="when")
    ax = tf.fit(when, pd.Series([1, 2, 4, 4, 5], name=r"$\cost$"), 1).plot()
    ax.figure.savefig(io.BytesIO(), format="svg")
    assert ax.get_xlabel() == "when (UTC)"
    assert ax.lines[1].get_xdata()[-1] == np.datetime64("2025-03-05")
