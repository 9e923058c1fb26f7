"""Every option of a fit in batches, groups, Dask arrays and accumulators."""

import pickle
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import truefit as tf

OPTIONS = [
    {},
    {"through": [(0, 0)], "weights": "1/x"},
    {"powers": [0, 2]},
    {"degree": 2, "through": [(1, 2)], "weights": "1/y^2"},
    {"degree": 3, "ridge": 0.5},
    {"degree": 2, "errors": "unequal"},
    {"degree": 1, "errors": "correlated", "sigma": 0.1},
    {"degree": 2, "robust": True},
    {"robust": True, "through": [(0, 1)]},
]


@pytest.fixture
def series(rng):
    """Lines and parabolas, of which some have gaps or a spike, and the last has no rows."""
    x = np.linspace(0.5, 9, 30)
    Y = (1 + x)[:, None] + np.outer(x * x, np.arange(12) > 5) + 0.05 * rng.normal(size=(30, 12))
    Y[3, ::3], Y[20, 4::5], Y[:, -1] = np.nan, 400, np.nan
    return x, Y


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_every_option_gives_each_series_its_single_fit(series, options):
    x, Y = series
    keys = np.broadcast_to(np.arange(12), Y.shape).ravel()
    lazy = tf.fit_many(x, da.from_array(Y, (30, 5)), **options)
    grouped = tf.fit_groups(keys, np.repeat(x, 12), Y.ravel(), **options)
    singles = [tf.fit(x, y, **options) for y in Y.T[:-1]]
    for fits in tf.fit_many(x, Y, **options), grouped, lazy.compute(), lazy:
        fits = pickle.loads(pickle.dumps(fits))
        coefficients, errors = np.asarray(fits.coefficients), np.asarray(fits.std_errors)
        assert_array_equal(fits.degrees, [fit.degree for fit in singles] + [-1])
        assert_array_equal(fits.n_outliers[:-1], [len(fit.outliers) for fit in singles])
        assert_array_equal(fits.converged, fits.ok)
        assert_allclose(fits.rss[:-1], [fit.rss for fit in singles], rtol=2e-12)
        assert_allclose(fits(3.3)[:-1], [fit(3.3) for fit in singles], rtol=1e-14)
        assert np.isnan(coefficients[:, -1]).all()
        for place, fit in enumerate(singles):
            above = 0, fits.degree - fit.degree
            assert_array_equal(coefficients[:, place], np.pad(fit.coefficients, above))
            assert_allclose(errors[:, place], np.pad(fit.std_errors, above), rtol=2e-12)
    assert grouped.degree == max(fit.degree for fit in singles)


def test_a_table_has_the_columns_of_its_options(series):
    table = tf.fit_many(*series, robust=True).to_pandas()
    assert table.degree[[0, 6, 11]].tolist() == [1, 2, -1]
    assert (table.n_outliers[[4, 9]] >= 1).all()
    assert "degree" not in tf.fit_many(*series, 1).to_pandas()


def test_a_rule_that_gives_no_weight_fails_its_own_series_alone():
    fits = tf.fit_many([1, 2, 3], [[2, 1], [4, 0], [6, 3]], 1, weights="1/y")
    assert fits.status.tolist() == ["ok", "bad weight"]


def test_points_to_pass_through_may_be_dates():
    days = np.arange("2025-03-01", "2025-03-04", dtype="M8[D]")
    fits = tf.fit_many(days, [[9.0], [2.5], [3.5]], 1, through=[(days[0], 1)])
    assert_allclose(fits.coefficients[:, 0], [1, (1.5 + 2 * 2.5) / 5])


@pytest.mark.parametrize("lazy", [False, True])
def test_options_that_cannot_combine_are_both_named(series, lazy):
    x, Y = series[0], da.from_array(series[1]) if lazy else series[1]
    with pytest.raises(tf.OptionError, match="ridge and an automatic degree"):
        tf.fit_many(x, Y, ridge=1)
    with pytest.raises(tf.OptionError, match="weight rule and sigma"):
        tf.fit_many(x, Y, 1, weights="1/x", sigma=1)


@pytest.mark.parametrize(
    "options",
    [
        {"degree": 1},
        {"degree": "auto"},
        {"powers": [0, 2]},
        {"degree": 2, "through": [(0, 1)]},
        {"degree": 3, "ridge": 2.0},
    ],
    ids=str,
)
def test_an_accumulator_fits_what_its_sums_allow(series, options):
    x, y = series[0], series[1][:, 7]
    sums = tf.Accumulator(4).update(x[:9], y[:9], weights="1/x")
    sums = pickle.loads(pickle.dumps(sums)).update(list(x[9:]), y[9:], weights="1/x")
    found, fit = sums.fit(**options), tf.fit(x, y, weights="1/x", **options)
    assert_array_equal(found.coefficients, fit.coefficients)
    assert_allclose(found.prediction_interval(2), fit.prediction_interval(2), rtol=1e-12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda sums: sums.fit(robust=True), "robust and an accumulator"),
        (lambda sums: sums.fit(errors="unequal"), "errors and an accumulator"),
        (lambda sums: sums.fit("auto", ridge=1), "ridge and an automatic degree"),
        (lambda sums: sums.fit(powers=[3]), "needs sums of degree 3"),
        (lambda sums: sums.update([1], [2], weights="1/y"), "1/x and 1/y"),
        (lambda sums: sums.update([1], [2]), "1/x and rows without"),
        (lambda sums: sums.update([1], [2], weights="1/x", sigma=1), "weights and sigma"),
    ],
)
def test_an_accumulator_refuses_what_needs_more(call, message):
    with pytest.raises(tf.OptionError, match=message):
        call(tf.Accumulator(2).update([1, 2, 3, 4], [2, 3, 5, 9], weights="1/x"))


def test_pickles_of_the_first_release_open():
    stored = pickle.loads((Path(__file__).parent / "fixtures" / "0.1.0.pickle").read_bytes())
    series, groups = stored["series"], stored["groups"]
    assert_array_equal(series.coefficients[1], [2, -0.75, np.nan])
    assert_array_equal(series.degrees, [1, 1, -1])
    assert series.to_dict()["status"][2] == "too few distinct x"
    assert_allclose(stored["tiny"](3), [7e-290])
    assert_array_equal(groups(np.datetime64("2025-03-06"), keys=["a", "b"]), [5, 2.5])
    assert_array_equal(stored["sums"].fit(powers=[1]).coefficients, [0, 2])
    assert_array_equal(stored["exact"].fit().coefficients, [1, 2])


@pytest.mark.parametrize(
    "hold",
    [
        list,
        lambda keys: np.array(keys, object),
        lambda keys: pd.Series(keys, dtype="string[python]"),
        lambda keys: pd.Series(["cut", *keys], dtype="string[pyarrow]")[1:],
        lambda keys: pa.chunked_array([keys[:7], keys[7:]]),
        pl.Series,
    ],
)
def test_text_keys_of_every_length_sort_as_python_sorts_them(rng, hold):
    words = [
        stem[:size] for stem in ("abcdefghijklmnopqrs", "abcdefghijklmnopé𝄞") for size in range(20)
    ]
    keys = [
        None if place % 50 == 9 else words[at]
        for place, at in enumerate(rng.integers(40, size=900))
    ]
    fits = tf.fit_groups(hold(keys), np.arange(900.0), [float(len(key or "")) for key in keys], 0)
    assert fits.keys.tolist() == sorted(set(keys) - {None})
    assert_array_equal(fits.coefficients[0], list(map(len, fits.keys)))
    assert (fits.n.tolist(), fits.ungrouped) == (list(map(keys.count, fits.keys)), 18)
