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


def test_a_sample_outliers_and_a_stored_fit_are_labelled(rng):
    x = np.arange(3000.0)
    fit = tf.fit(x, rng.uniform(size=3000) + 99 * (x == 300), 0, robust=True)
    ax = fit.plot()
    assert labels(ax)[:2] == ["data (1 row in 3)", "outliers"]
    assert ax.lines[1].get_xdata().tolist() == [300]
    assert labels(pickle.loads(pickle.dumps(fit)).plot(pyplot.figure().gca()))[0] == "degree 0"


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
