"""`fit` on data whose answer is known exactly, its errors, and what a fit can do."""

import copy
import inspect
import os
import pickle
import re
import stat
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import truefit as tf

SATURATION = [4.00, 6.40, 8.00, 8.80, 9.22, 9.50, 9.70, 9.86]
SATURATION += [10.00, 10.20, 10.32, 10.42, 10.50, 10.55, 10.58, 10.60]


@pytest.fixture
def timestamps():
    k = np.arange(11)
    return 1_750_000_000 + 60 * k, (k - 5) ** 3 / 10


def test_saturation_curve():
    fit = tf.fit(range(1, 17), SATURATION, 3)
    assert_allclose(fit.coefficients, [2.57208791, 2.18193147, -0.20371114, 0.00624491], atol=5e-9)
    assert (fit.degree, fit.n, fit.skipped, fit.degrees_of_freedom) == (3, 16, 0, 12)
    assert (fit.origin, fit.unit, fit.chi_squared, fit.certified) == (None, None, None, True)


def test_a_line_is_the_rational_solution_rounded_once(noisy):
    x, y = ([Fraction(value) for value in column] for column in noisy)
    mean_x, mean_y = sum(x) / len(x), sum(y) / len(y)
    spread = sum((a - mean_x) ** 2 for a in x)
    slope = sum((a - mean_x) * (b - mean_y) for a, b in zip(x, y, strict=True)) / spread
    assert tf.fit(*noisy, 1).coefficients.tolist() == [float(mean_y - slope * mean_x), float(slope)]


def test_the_curve_and_its_equation_hold_far_from_zero(timestamps):
    x, y = timestamps
    fit = tf.fit(x, y, 3)
    assert_allclose(fit(x), y, atol=1e-14)
    assert_allclose(eval(fit.equation("python"), {"x": x.astype(float)}), y, atol=25e-10)
    assert_allclose(fit.polynomial.derivative()(x[0]), 7.5 / 60, rtol=1e-14)


def test_chosen_powers_are_of_the_users_x():
    x = np.arange(1, 7)
    assert tf.fit(x, 2 * x + x**3, powers=[1, 3]).coefficients.tolist() == [0, 2, 0, 1]
    assert tf.fit(x, 2 * x + x**3, 3, powers=np.array([3, 1])).coefficients.tolist() == [0, 2, 0, 1]


@pytest.mark.parametrize("column", range(3))
def test_a_row_with_nan_is_skipped_and_counted(column):
    x = np.arange(1.0, 7)
    columns = np.array([x, 1 + 2 * x, np.ones(6)])
    columns[column, 2] = np.nan
    fit = tf.fit(columns[0], columns[1], 1, weights=columns[2])
    assert (fit.coefficients.tolist(), fit.n, fit.skipped) == ([1, 2], 5, 1)


def test_sigma_is_absolute_and_weights_are_relative():
    x, y, sigma = range(1, 6), [2.1, 3.9, 6.2, 7.6, 11], np.array([0.1, 0.1, 0.2, 0.5, 1])
    known, relative = tf.fit(x, y, 1, sigma=sigma), tf.fit(x, y, 1, weights=sigma**-2)
    assert_allclose([known.coefficients[1], relative.coefficients[1]], 1.96992500986712, rtol=1e-14)
    assert_allclose(known.std_errors[1], 0.0869758248367825, rtol=1e-13)
    assert_allclose(relative.std_errors[1], 0.105766064657263, rtol=1e-13)
    assert_array_equal(
        tf.fit(x, y, 1, sigma=2).covariance, tf.fit(x, y, 1, sigma=[2] * 5).covariance
    )


def test_r_squared_through_the_origin_is_labelled_uncentred():
    fit = tf.fit(range(1, 6), [10, 11, 11, 12, 13], 1, through=[(0, 0)])
    assert fit.coefficients.tolist() == [0, 178 / 55]
    assert_allclose(fit.r_squared, 0.879500346981263, rtol=1e-14)
    assert not fit.centred
    assert all("uncentred" in text for text in (repr(fit), fit.summary(), fit._repr_html_()))


def test_the_degree_is_chosen_by_default(noisy):
    assert tf.fit(*noisy).degree == 3


def test_warnings_are_kept_and_issued_at_the_callers_line():
    x = np.linspace(-1, 1, 400)
    with pytest.warns(tf.FitWarning) as issued:
        fit = tf.fit(x, np.abs(x))
    assert fit.warnings == [str(warning.message) for warning in issued]
    assert {warning.filename for warning in issued} == {__file__}


def test_a_robust_fit_names_its_outliers(rng):
    x = np.arange(50.0)
    y = 3 + 2 * x + rng.uniform(-0.1, 0.1, 50)
    y[[4, 31]] += 500
    y[2] = np.nan
    fit = tf.fit(x, y, 1, robust=True)
    assert fit.outliers.tolist() == [4, 31]
    assert fit.converged
    assert_allclose(fit.coefficients, [3, 2], atol=0.05)


def test_figures_without_degrees_of_freedom_are_undefined():
    fit = tf.fit([0, 1], [1, 3], 1)
    assert np.isnan([fit.residual_sd, fit.aic, *fit.std_errors, *fit.confidence_interval(0)]).all()


def test_evaluation_keeps_the_shape_of_x():
    fit = tf.fit([0, 1, 2], [1, 3, 5.0], 1)
    assert [fit(x) for x in (2, 2.0, np.float32(2), np.array(2))] == [5.0] * 4
    assert type(fit(2)) is float
    grid = np.arange(24).reshape(2, 3, 4)
    for x in (grid, grid.T, grid.astype(float).T, grid[:, ::-1], np.empty((0, 3))):
        assert_array_equal(fit(x), 1.0 + 2 * x, strict=True)
        assert all(end.shape == x.shape for end in fit.prediction_interval(x))
    assert_array_equal(fit([1, None]), [3, np.nan])


def test_inverse_gives_every_x_in_range_and_where_the_band_crosses(noisy):
    parabola = tf.fit(range(-2, 4), [4, 1, 0, 1, 4, 9], 2)
    assert [parabola.inverse(y).tolist() for y in (2.25, 6.25, -1)] == [[-1.5, 1.5], [2.5], []]
    line = tf.fit(*noisy, 1)
    (low,), (high,) = line.inverse_interval(2.0, level=0.5)
    assert low < line.inverse(2.0)[0] < high
    ends = line.prediction_interval(low, 0.5)[1], line.prediction_interval(high, 0.5)[0]
    assert_allclose(ends, 2.0, rtol=1e-9)


@pytest.mark.parametrize(
    ("x", "y", "options", "message", "row"),
    [
        ([1, 2, 3], [1, 2], {}, "y has 2 values where 3", None),
        ([], [], {}, "empty", None),
        ([1, 2, 3], [1, np.inf, 2], {}, "y is infinite in row 1", 1),
        ([1, 2, 3], [1, 2, 3], {"weights": [1, 1, -1]}, "negative", 2),
        ([1, 2, 3], [1, 2, 3], {"sigma": [0, 1, 1]}, "sigma in row 0", 0),
        ([5, 5, 5], [1, 2, 3], {}, "needs 2 distinct x values; the data has 1", None),
        ([[1, 2], [3, 4]], [1, 2], {}, r"x must be one-dimensional.*\(2, 2\)", None),
        ([1, 2], [[1, 2], [3, 4]], {}, "fit_many", None),
        ([1, 2], [1, [2, 3]], {}, "y is not a regular array", None),
        (["1", "2"], [1, 2], {}, "x holds text", None),
        ([1, 2, 3], [1, None, "n/a"], {}, "'n/a' in row 2", 2),
        ([1, 2], [1j, 2], {}, "complex", None),
        ([1, 10**400], [1, 2], {}, "too large", None),
        ([1, 2], np.array([1, 2], "timedelta64[s]"), {}, "y holds durations", None),
        (np.array([1, 2], "timedelta64[M]"), [1, 2], {}, "no fixed count", None),
    ],
)
def test_bad_data_is_named(x, y, options, message, row):
    with pytest.raises(tf.DataError, match=message) as caught:
        tf.fit(x, y, 1, **options)
    assert isinstance(caught.value, ValueError)
    assert caught.value.row == pickle.loads(pickle.dumps(caught.value)).row == row


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"degree": degree}, "degree") for degree in (-1, 1.5, "best", None, True, 101, 10**30)),
        ({"weights": [1] * 4, "sigma": [1] * 4}, "weights and sigma"),
        ({"degree": 1, "ridge": -1}, "ridge"),
        ({"ridge": 1}, "ridge and an automatic degree"),
        ({"powers": [1, -1]}, "power"),
        ({"powers": 2}, "powers"),
        ({"degree": 1, "powers": [2]}, "powers includes 2"),
        ({"through": (0, 0)}, r"list of \(x, y\) pairs"),
        ({"degree": 1, "through": [(0, 0), (0, 1)]}, "contradict"),
        ({"time_unit": "day"}, "time_unit"),
    ],
)
def test_meaningless_options_are_named(options, message):
    with pytest.raises(tf.OptionError, match=message):
        tf.fit([1, 2, 3, 4], [1, 2, 3, 5], **options)


def test_meaningless_questions_are_refused(noisy):
    fit = tf.fit(*noisy, 2)
    for message, ask in {
        "level": lambda: fit.confidence_interval(0, 95),
        "weight, not a sigma": lambda: fit.prediction_interval(0, sigma=1),
        "fortran": lambda: fit.equation("fortran"),
        "one number": lambda: fit.inverse([1, 2]),
        "holds dates": lambda: fit(np.datetime64("2025-03-01")),
    }.items():
        with pytest.raises(tf.Error, match=message):
            ask()


def test_results_cannot_be_changed_through_their_arrays(noisy):
    fit = tf.fit(*noisy, 1)
    before = fit.coefficients.tolist()
    fit.coefficients[:] = 0
    assert fit.coefficients.tolist() == before


def test_saving_pickling_and_copying_keep_every_digit(timestamps, rng, tmp_path):
    x, y = timestamps
    fit = tf.fit(x, y + rng.normal(0, 0.1, 11), 3)
    fit.save(tmp_path / "model.json")
    for again in (
        tf.load(str(tmp_path / "model.json")),
        pickle.loads(pickle.dumps(fit)),
        copy.copy(fit),
    ):
        assert_array_equal(again.covariance, fit.covariance)
        assert_array_equal(again(x), fit(x))
        assert_array_equal(again.prediction_interval(x), fit.prediction_interval(x))
        assert again.summary() == fit.summary()
    slope = fit.polynomial.derivative()
    assert_array_equal(pickle.loads(pickle.dumps(slope))(x), slope(x))


def test_a_failed_save_leaves_the_old_model(noisy, tmp_path, monkeypatch):
    path = tmp_path / "model.json"
    tf.fit(*noisy, 1).save(path)

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space.*model\.json"):
        tf.fit(*noisy, 2).save(path)
    assert tf.load(path).degree == 1
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and links")
def test_saving_keeps_links_and_permissions(noisy, tmp_path):
    path, link = tmp_path / "model.json", tmp_path / "latest.json"
    path.touch(0o600)
    link.symlink_to(path)
    tf.fit(*noisy, 2).save(link)
    assert link.is_symlink()
    assert (tf.load(path).degree, stat.S_IMODE(path.stat().st_mode)) == (2, 0o600)


def test_loading_something_else_names_the_file(tmp_path):
    path = tmp_path / "data.csv"
    path.write_text("x,y\n1,2\n")
    with pytest.raises(tf.DataError, match=re.escape(f"{path}: not a valid truefit model")):
        tf.load(path)


def test_polynomial_calculus():
    cubic = tf.Polynomial([-6, 11, -6, 1])
    assert (cubic.degree, cubic(4), cubic.roots().tolist()) == (3, 6, [1, 2, 3])
    assert cubic.derivative(2).coefficients.tolist() == [-12, 6]
    assert cubic.integral().coefficients.tolist() == [0, -6, 5.5, -2, 0.25]
    assert cubic.integrate(1, 2) == 0.25
    assert tf.Polynomial([5, -2, 1]).roots().tolist() == [1 - 2j, 1 + 2j]
    assert pickle.loads(pickle.dumps(cubic.integral()))(2) == -2
    with pytest.raises(ValueError, match="finite"):
        tf.Polynomial([1, np.nan])


def test_help_shows_a_short_signature():
    for function in tf.fit, tf.fit_many, tf.regress, tf.smooth, tf.lstsq:
        assert "_Nested" not in (signature := str(inspect.signature(function)))
        assert len(signature) < 800
