"""Inference beside statsmodels and scikit-learn, and in simulation."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from statsmodels.regression.linear_model import OLS, WLS
from statsmodels.robust.norms import TukeyBiweight
from statsmodels.robust.robust_linear_model import RLM

import truefit as tf

PEER_NAMES = {
    "n": "nobs",
    "coefficients": "params",
    "std_errors": "bse",
    "t_statistics": "tvalues",
    "p_values": "pvalues",
    "degrees_of_freedom": "df_resid",
    "rss": "ssr",
    "r_squared": "rsquared",
    "adjusted_r_squared": "rsquared_adj",
    "log_likelihood": "llf",
    "aic": "aic",
    "bic": "bic",
    "f_statistic": "fvalue",
    "f_p_value": "f_pvalue",
}


def powers_of(x, degree):
    return np.vander(x, degree + 1, increasing=True)


def assert_matches(model, peer):
    for ours, theirs in PEER_NAMES.items():
        assert_allclose(getattr(model, ours), getattr(peer, theirs), rtol=1e-9, err_msg=ours)
    assert_allclose(model.residual_sd**2, peer.scale, rtol=1e-11)
    assert_allclose(model.covariance, peer.cov_params(), rtol=1e-9)
    assert_allclose(model.coefficient_interval(0.9), peer.conf_int(0.1).T, rtol=1e-9)


@pytest.mark.parametrize("weighted", [False, True])
def test_a_fit_matches_statsmodels(noisy, rng, weighted):
    x, y = noisy
    weights = rng.uniform(0.2, 3, len(x)) if weighted else None
    fit = tf.fit(x, y, 3, weights=weights)
    peer = WLS(y, powers_of(x, 3), weights if weighted else 1.0).fit()
    assert_matches(fit, peer)
    at = np.linspace(-3, 4, 9)
    prediction = peer.get_prediction(powers_of(at, 3), weights=np.full(9, 2.0))
    assert_allclose(fit.confidence_interval(at, 0.9), prediction.conf_int(alpha=0.1).T, rtol=1e-9)
    assert_allclose(fit.prediction_interval(at, weight=2), prediction.conf_int(True).T, rtol=1e-9)


def test_known_errors_give_chi_squared_and_normal_intervals(noisy):
    x, y = noisy
    fit = tf.fit(x, y, 3, sigma=0.4)
    chi_squared = np.sum(((y - fit(x)) / 0.4) ** 2)
    assert_allclose(fit.chi_squared, chi_squared, rtol=1e-12)
    assert_allclose(fit.chi_squared_p_value, stats.chi2.sf(chi_squared, 36), rtol=1e-9)
    reach = stats.norm.ppf(0.975) * np.hypot(fit.std_errors[0], 2)
    assert_allclose(fit.prediction_interval(0, sigma=2), fit(0) + np.array([-reach, reach]))


def test_ridge_matches_scikit_learn(noisy):
    x, y = noisy
    peer = Ridge(alpha=2.5).fit(powers_of(x, 5)[:, 1:], y)
    assert_allclose(tf.fit(x, y, 5, ridge=2.5).coefficients, [peer.intercept_, *peer.coef_])


def test_a_robust_fit_matches_statsmodels(rng):
    x = rng.uniform(0, 10, 400)
    y = 1 + 2 * x + rng.normal(0, 0.5, 400) + 40 * (np.arange(400) % 20 == 0)
    fit, peer = tf.fit(x, y, 1, robust=True), RLM(y, powers_of(x, 1), TukeyBiweight()).fit()
    assert (np.abs(fit.coefficients - peer.params) < 0.05 * peer.bse).all()
    assert_array_equal(fit.outliers, np.flatnonzero(peer.weights == 0))


def test_compare_matches_leaving_each_row_out(noisy):
    x, y = noisy
    rows = tf.compare(x, y, 4)
    assert [row.degree for row in rows] == [0, 1, 2, 3, 4]
    for row in rows:
        design = powers_of(x, row.degree)
        peer = OLS(y, design).fit()
        assert_allclose([row.rss, row.aic, row.bic], [peer.ssr, peer.aic, peer.bic], rtol=1e-10)
        guesses = cross_val_predict(
            LinearRegression(fit_intercept=False), design, y, cv=LeaveOneOut()
        )
        assert_allclose(row.cv_error, np.sqrt(np.mean((guesses - y) ** 2)), rtol=1e-9)
    assert repr(rows).splitlines()[0].split() == list(pd.DataFrame(rows).columns)


def test_intervals_cover_as_often_as_they_claim(rng):
    trials, x, at = 4000, np.linspace(2010, 2024, 9), 2021.5
    curve = tf.Polynomial([0.03 * 2015**2, -0.06 * 2015, 0.03])
    covered = np.zeros(4)
    for noise in rng.normal(0, 0.3, (trials, 10)):
        fit, reading = tf.fit(x, curve(x) + noise[:9], 2), curve(at) + noise[9]
        known = tf.fit(x, curve(x) + noise[:9], 2, sigma=0.3)
        claims = [
            (np.array(fit.coefficient_interval())[:, 2], 0.03),
            (fit.confidence_interval(at), curve(at)),
            (fit.prediction_interval(at), reading),
            (known.prediction_interval(at), reading),
        ]
        covered += [low <= truth <= high for (low, high), truth in claims]
    # Three standard deviations of a share of 4000 trials.
    assert_allclose(covered / trials, 0.95, atol=3 * np.sqrt(0.95 * 0.05 / trials))


@pytest.mark.parametrize("intercept", [True, False])
def test_regress_matches_statsmodels(rng, intercept):
    x = rng.normal(size=(50, 3))
    y = x @ [1, -2, 0.1] + rng.normal(1, 1, 50)
    peer = OLS(y, np.column_stack([np.ones(50), x]) if intercept else x).fit()
    model = tf.regress(x, y, intercept=intercept)
    assert_matches(model, peer)
    assert_allclose(model(x), peer.fittedvalues, rtol=1e-11)
    assert model.centred == intercept


@pytest.mark.parametrize("intercept", [True, False])
def test_weighted_regress_and_its_intervals_match_statsmodels(rng, intercept):
    x, new, weights = rng.normal(size=(50, 3)), rng.normal(size=(7, 3)), rng.uniform(0.1, 9, 50)
    y = x @ [1, -2, 0.1] + rng.normal(1, weights**-0.5)
    design, rows = (np.insert(each, 0, 1, axis=1) if intercept else each for each in (x, new))
    peer = WLS(y, design, weights).fit()
    model = tf.regress(x, y, intercept=intercept, weights=weights)
    assert_matches(model, peer)
    expected = peer.get_prediction(rows, weights=weights[:7])
    assert_allclose(model.confidence_interval(new, 0.9), expected.conf_int(alpha=0.1).T, rtol=1e-10)
    found = model.prediction_interval(new, 0.9, weight=weights[:7])
    assert_allclose(found, expected.conf_int(obs=True, alpha=0.1).T, rtol=1e-10)
    with pytest.raises(tf.OptionError, match="weight is needed") as caught:
        model.prediction_interval(new)
    assert caught.value.options == ("weight",)

    known = tf.regress(x, y, intercept=intercept, sigma=weights**-0.5)
    assert_allclose(known.covariance, peer.normalized_cov_params, rtol=1e-10)
    assert_allclose(known.chi_squared, peer.ssr, rtol=1e-11)
    assert "weighted by 1/sigma^2" in known.summary()


def test_regress_refuses_weights_that_mean_nothing():
    x, y = pd.DataFrame({"a": [1, 2, 3, 5]}), [1, 2, 4, 4]
    with pytest.raises(tf.DataError, match="weight in row 2 is negative"):
        tf.regress(x, y, weights=[1, 0, -1, 1])
    with pytest.raises(tf.DataError, match="index"):
        tf.regress(x, y, sigma=pd.Series([1, 2, 3, 4], index=[3, 2, 1, 0]))
    for options in {"weights": "1/x"}, {"weights": y, "sigma": 1}:
        with pytest.raises(tf.OptionError, match="weights"):
            tf.regress(x, y, **options)


@pytest.mark.parametrize("table", [dict, pd.DataFrame, pl.DataFrame])
def test_regress_knows_columns_by_name(table):
    columns = {"hours": [1, 2, 3, 4, 5], "load": [0, 1, 0, 2, None]}
    model = tf.regress(table(columns), [3, 8, 7, 15, 11])
    assert (model.coefficients.tolist(), model.n, model.skipped) == ([1, 2, 3], 4, 1)
    assert model(table({"note": ["new"], "load": [10], "hours": [1]})).tolist() == [33]
    assert all("hours" in text for text in (repr(model), model.summary(), model._repr_html_()))
    with pytest.raises(tf.DataError, match="no column 'load'"):
        model(table({"hours": [1]}))
    with pytest.raises(tf.UndeterminedError, match="predictor 'minutes' is a linear"):
        tf.regress(table({"hours": [1, 2, 4, 5], "minutes": [60, 120, 240, 300]}), [1, 2, 3, 4])
