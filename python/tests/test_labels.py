"""Indexes, dimension names and column labels are honoured or refused."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import truefit as tf

T = pd.Series([3.0, 0, 4, 1, 5, 2], list("abcdef"))
V = 3 * T + 1
CALLS = {
    "fit": lambda a, b: tf.fit(a, b, 1).coefficients,
    "weights": lambda a, b: tf.fit(T.values, b, 1, weights=a).coefficients,
    "sigma": lambda a, b: tf.fit(a, V.values, 1, sigma=b).coefficients,
    "compare": lambda a, b: tf.compare(a, b, 1)[1].rss,
    "accumulator": lambda a, b: tf.Accumulator(1, exact=True).update(a, b).fit().coefficients,
    "many": lambda a, b: tf.fit_many(a, b, 1).coefficients,
    "many weights": lambda a, b: tf.fit_many(T.values, b, 1, weights=a).coefficients,
    "residuals": lambda a, b: tf.fit_many(T.values, V.values, 1).residuals(a, b),
    "groups": lambda a, b: tf.fit_groups([0] * 6, a, b, 1).coefficients,
    "keys": lambda a, b: tf.fit_groups(a > 2, T.values, b, 1).coefficients,
    "keyed call": lambda a, b: tf.fit_groups(T > 2, T, V, 1)(b, keys=a > 2),
    "regress": lambda a, b: tf.regress(a, b).coefficients,
    "predictors": lambda a, b: tf.regress({"a": a, "b": b**2}, V.values).coefficients,
    "regression": lambda a, b: tf.regress({"a": T, "b": V**2}, V)({"a": a, "b": b}),
    "smooth": lambda a, b: tf.smooth(b, 3, 1, x=a),
    "loess": lambda a, b: tf.loess(a, b, 1.0),
    "interpolate": lambda a, b: tf.interpolate(a, b)(2.5),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_rows_pair_only_if_their_labels_agree(call):
    expected, along = call(T.values, V.values), V.to_xarray()
    for a, b in (T, V.copy()), (T.to_xarray(), along), (T.values, V), (pl.Series(T.values), V):
        assert_array_equal(call(a, b), expected)
    for a, b in (T.sort_values(), V), (T.sort_values().to_xarray(), along), (T[::-1], along):
        with pytest.raises(tf.DataError, match=r"different indexes.*align.*\.values"):
            call(a, b)
    with pytest.raises(tf.DataError, match="'other'"):
        call(T.to_xarray().rename(index="other"), along)


def test_numpys_functions_pair_by_position():
    x = T.sort_values()
    assert_allclose(tf.polyfit(x, V, 1), np.polyfit(x, V, 1), rtol=1e-12)
    assert_allclose(tf.lstsq(x.to_frame(), V)[0], np.linalg.lstsq(x.to_frame(), V)[0], rtol=1e-12)


@pytest.fixture
def square(rng):
    coordinates = {"site": list("pqrs"), "time": [0.0, 1, 3, 7]}
    return xr.DataArray(rng.normal(size=(4, 4)), coordinates, ("site", "time"))


@pytest.mark.parametrize("lazy", [False, True])
def test_dimensions_pair_by_name(square, rng, lazy):
    weights = square.copy(data=rng.uniform(1, 9, (4, 4)))
    Y, x = square.chunk(site=3) if lazy else square, square.time
    fits = tf.fit_many(x, Y, 1)
    assert_allclose(fits.coefficients[::-1], square.polyfit("time", 1).polyfit_coefficients)
    pairs = zip(square.values, weights.values, strict=True)
    expected = np.transpose([np.polyfit(x, y, 1, w=w**0.5)[::-1] for y, w in pairs])
    for given in weights, weights.T, weights.T[:, [2, 0, 3, 1]]:
        assert_allclose(tf.fit_many(x, Y, 1, weights=given).coefficients, expected)
    by_site = tf.fit_many(x, Y, 1, sigma=weights[:, 0]).std_errors
    assert_allclose(by_site, tf.fit_many(x, Y, 1, sigma=1).std_errors * weights.values[:, 0])

    fits, line = pickle.loads(pickle.dumps(fits)), square.polyfit("time", 1).polyfit_coefficients
    residuals = square - xr.polyval(x, line)
    assert_allclose(fits.residuals(x, Y), residuals)
    assert_allclose(fits.residuals(x, Y.T[:, [2, 0, 3, 1]]), residuals.T[:, [2, 0, 3, 1]])
    assert_allclose(fits(weights.T), fits(weights.values))
    assert_allclose(fits(xr.DataArray([1, 2], dims="later")), fits([1, 2]))
    with pytest.raises(tf.OptionError, match="axis=0 is 'site'"):
        tf.fit_many(x, Y, 1, axis=0)
    with pytest.raises(tf.DataError, match="series"):
        fits.residuals(x, Y.assign_coords(site=list("pqrz")))


def test_smooth_and_regress_follow_the_dimension(square):
    expected = tf.smooth(square.values, 3, 1, x=square.time.values)
    assert_array_equal(tf.smooth(square.T, 3, 1, x=square.time), expected.T)
    X, y = square[:2], 1 + 2 * square[0].drop_vars("site") - square[1].drop_vars("site")
    model = tf.regress(X, y)
    assert model.terms == ["intercept", "p", "q"]
    assert_allclose(model.coefficients, [1, 2, -1])
    for given in X, X.T, X[::-1]:
        assert_allclose(model(given), y)


@pytest.mark.parametrize("hold", [pd.DataFrame, pl.DataFrame])
def test_columns_pair_by_label(hold):
    x = np.arange(3.0)
    frame = hold({"a": x, "b": 10 * x + [0, 3, 0], "c": -x})
    fits = tf.fit_many(x, frame, 1)
    assert_array_equal(fits.residuals(x, frame[["b", "c", "a"]]).T, [[-1, 2, -1], 0 * x, 0 * x])
    errors = hold({"c": [3.0] * 3, "a": [1.0] * 3, "b": [2.0] * 3})
    found = tf.fit_many(x, frame, 0, sigma=errors).std_errors[0]
    assert_allclose(found, np.array([1, 2, 3]) / 3**0.5)
    errors.columns = ["a_error", "b_error", "c_error"]
    assert_allclose(tf.fit_many(x, frame, 0, sigma=errors).std_errors[0], found[[2, 0, 1]])
    with pytest.raises(tf.DataError, match="a_error"):
        fits.residuals(x, errors)


def test_a_frame_is_fitted_along_the_axis_that_x_labels():
    wide = pd.DataFrame([[0, 1], [5, 8]], ["p", "q"], [2000, 2001])
    fits = tf.fit_many(wide.columns, wide, 1)
    assert fits.to_pandas().a1.to_dict() == {"p": 1, "q": 3}
    assert not fits.residuals(wide.columns, wide[::-1]).any()
    with pytest.raises(tf.DataError, match="different indexes"):
        tf.fit_many(range(6), [V, V.sort_values()], 1, axis=1)
    with pytest.raises(tf.DataError, match="different indexes"):
        tf.fit(T.sort_values(), V, 1, weights=da.ones(6))
