"""Fits of data that arrives in pieces."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import truefit as tf


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("kind", [None, "weights", "sigma"])
def test_pickled_pieces_merge_to_the_whole_fit(noisy, rng, kind, exact):
    x, y = noisy
    y[3], errors = np.nan, rng.uniform(0.5, 2, len(x))
    total = tf.Accumulator(3, exact=exact)
    for rows in np.array_split(np.argsort(x), 5):
        options = {kind: errors[rows]} if kind else {}
        piece = tf.Accumulator(3, exact=exact).update(x[rows], y[rows], **options)
        total.merge(pickle.loads(pickle.dumps(piece)))
    fit, whole = total.fit(), tf.fit(x, y, 3, **({kind: errors} if kind else {}))
    assert (fit.certified, total.n, total.skipped, total.exact) == (True, 39, 1, exact)
    assert_array_equal(fit.coefficients, whole.coefficients)
    assert_allclose(fit.std_errors, whole.std_errors, rtol=1e-12)


def test_rows_can_come_one_at_a_time_and_copies_are_independent():
    sums = tf.Accumulator(1).update(0, 1).update(1.0, 3.0)
    copy.copy(sums).update(2, 100)
    assert sums.merge(sums).n == 4
    assert sums.fit().coefficients.tolist() == [1, 2]


def test_a_bad_piece_loses_nothing(noisy):
    sums = tf.Accumulator(2).update(*noisy)
    with pytest.raises(tf.DataError, match="row 1"):
        sums.update([1, 2], [1, np.inf])
    with pytest.raises(tf.OptionError, match="sigma"):
        sums.update([1], [1], sigma=[1])
    with pytest.raises(tf.OptionError, match="degree 2 and degree 3"):
        sums.merge(tf.Accumulator(3))
    assert_array_equal(sums.fit().coefficients, tf.fit(*noisy, 2).coefficients)


def test_an_uncertified_fit_warns_and_bounds_its_error():
    x = 1_750_000_000 + 60 * np.arange(50)
    y = 0.125 * np.arange(50)
    exact = tf.Accumulator(3, exact=True).update(x, y).fit()
    with pytest.warns(tf.FitWarning, match="not certified"):
        quick = tf.Accumulator(3).update(x, y).fit()
    assert (quick.certified, exact.certified, exact.error_bounds) == (False, True, None)
    assert (np.abs(quick.coefficients - exact.coefficients) <= quick.error_bounds).all()


def test_doubt_about_the_residuals_alone_is_kept_and_not_issued(recwarn):
    x = np.linspace(0, 1, 50)
    fit = tf.Accumulator(1).update(x, 0.1 + 0.3 * x).fit()
    assert fit.certified
    assert "residual sum of squares" in fit.warnings[0]
    assert not recwarn


def test_dates_need_an_origin_that_the_pieces_share():
    days, y = np.arange("2025-03-01", "2025-03-05", dtype="datetime64[D]"), [10, 10.5, 11, 11.5]
    with pytest.raises(tf.DataError, match="origin"):
        tf.Accumulator(1).update(days, y)
    late = tf.Accumulator(1, origin="2025-03-01").update(days[2:], y[2:])
    early = tf.Accumulator(1, origin=days[0]).update(days[:2], y[:2])
    fit = early.merge(pickle.loads(pickle.dumps(late))).fit()
    assert (fit.coefficients.tolist(), fit.origin, fit.unit) == ([10, 0.5], days[0], "day")
    with pytest.raises(tf.OptionError, match="hours since"):
        late.merge(tf.Accumulator(1, origin=days[0], time_unit="hour"))


def test_threads_can_share_an_accumulator(rng):
    x, y = rng.normal(size=(2, 16, 20_000))
    sums = tf.Accumulator(2)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(sums.update, x, y))
    assert_array_equal(sums.fit().coefficients, tf.fit(x.ravel(), y.ravel(), 2).coefficients)
