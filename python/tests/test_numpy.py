"""`polyfit`, `polyval` and `lstsq` beside the installed NumPy."""

import inspect
import itertools
import pickle
import warnings
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.exceptions import RankWarning
from numpy.linalg import LinAlgError
from numpy.testing import assert_allclose, assert_array_equal

import truefit as tf


def outcome(function, *arguments, **options):
    """What a call returns or raises, and whether it warned of the rank."""
    with warnings.catch_warnings(record=True) as issued:
        warnings.simplefilter("always")
        try:
            result = function(*arguments, **options)
        except (TypeError, ValueError) as error:
            return error, None
    return result, any(issubclass(warning.category, RankWarning) for warning in issued)


def assert_agree(ours, theirs, *arguments, **options):
    (found, we_warn), (expected, they_warn) = (
        outcome(function, *arguments, **options) for function in (ours, theirs)
    )
    if isinstance(expected, Exception):
        builtin = type(expected).__module__ == "builtins"
        kind = type(expected) if builtin or isinstance(expected, LinAlgError) else TypeError
        assert isinstance(found, kind), options
        return
    assert type(found) is type(expected), (found, options)
    assert we_warn == they_warn, options
    parts = zip(found, expected, strict=True) if isinstance(found, tuple) else [(found, expected)]
    for part, peer in parts:
        assert type(part) is type(peer), options
        assert_allclose(part, peer, rtol=1e-8, atol=1e-11, strict=True, err_msg=str(options))


def normal(rng, shape, kind):
    values = rng.normal(size=shape)
    return values + 1j * rng.normal(size=shape) if kind is complex else values


def test_the_signatures_are_numpys():
    for ours, theirs in (
        (tf.polyfit, np.polyfit),
        (tf.polyval, np.polyval),
        (tf.lstsq, np.linalg.lstsq),
    ):
        found, expected = (
            [(each.name, each.default) for each in inspect.signature(function).parameters.values()]
            for function in (ours, theirs)
        )
        assert found == expected
        assert pickle.loads(pickle.dumps(ours)) is ours


@pytest.mark.parametrize(
    "kinds", [(float, float), (float, complex), (complex, float), (complex, complex)]
)
@pytest.mark.parametrize("columns", [(), (1,), (3,), (0,)])
@pytest.mark.parametrize(("rows", "degree"), [(1, 0), (9, 0), (9, 1), (30, 4), (4, 3), (3, 5)])
def test_polyfit_with_every_combination_of_arguments(rng, rows, degree, columns, kinds):
    x, y = normal(rng, rows, kinds[0]), normal(rng, (rows, *columns), kinds[1])
    weights = [None, rng.uniform(0.5, 2, rows), rng.integers(1, 4, rows) * (-1) ** np.arange(rows)]
    if rows > degree + 3:
        weights.append(np.arange(rows) % 7.0)
    for rcond, full, w, cov in itertools.product(
        [None, 1e-10, 0.2, -1], [False, True], weights, [False, True, "unscaled"]
    ):
        if cov and not full and np.polyfit(x, x, degree, rcond, True, w)[2] <= degree:
            # NumPy inverts a singular matrix, or one that is not that of its solution.
            assert isinstance(outcome(tf.polyfit, x, y, degree, rcond, full, w, cov)[0], ValueError)
        else:
            assert_agree(tf.polyfit, np.polyfit, x, y, degree, rcond=rcond, full=full, w=w, cov=cov)


@pytest.mark.parametrize(
    ("x", "y", "degree", "w"),
    [
        ([1, 2, 3], [1, 2, 4], -1, None),
        ([1, 2, 3], [1, 2, 4], 1.0, None),
        ([1, 2, 3], [1, 2, 4], 1.9, None),
        ([1, 2, 3], [1, 2, 4], np.int8(1), None),
        ([1, 2, 3], [1, 2, 4], None, None),
        ([1, 2, 3], [1, 2, 4], "1", None),
        ([[1, 2, 3]], [1, 2, 4], 1, None),
        (1, 1, 0, None),
        ([], [], 1, None),
        ([1, 2, 3], 1, 1, None),
        ([1, 2, 3], np.ones((3, 1, 1)), 1, None),
        ([1, 2, 3], [1, 2], 1, None),
        ([1, 2, 3], [1, 2, 4], 1, [[1, 1, 1]]),
        ([1, 2, 3], [1, 2, 4], 1, [1, 1]),
        ([1, 2, 3], [1, 2, 4], 1, 2),
        (["1", "2", "3"], [1, 2, 4], 1, None),
        (np.arange(3).astype("datetime64[D]"), [1, 2, 4], 1, None),
        ([1, np.nan, 3], [1, 2, 4], 1, None),
        ([1, np.nan, 3], [1, 2, 4], 0, None),
        ([1, np.inf, 3], [1, 2, 4], 1, None),
        ([1, 2, 3], [1, np.nan, 4], 1, None),
        ([1, 2, 3], [1, np.nan, 4], 1, [1, 0, 1]),
        ([1, 2, 3], pd.Series([1, np.nan, 4]), 1, None),
        ([1, 2, 3], [1, np.inf, 4], 1, None),
        ([1, 2, 3], [1, np.nan, 4], 4, None),
        ([1, 2, 3], [[1, 1], [np.nan, 2], [4, 5]], 1, None),
        ([1, 2, 3], [1, 2, 4], 1, [1, np.nan, 1]),
        ([1, 2, 3], [1, 2, 4], 1, [0, 1, 0]),
        ([5, 5, 5], [1, 2, 4], 1, None),
        ([5, 5, 5], [[1, 1], [3, 2], [4, 5]], 1, None),
        ([1, 3], [2, 8], 3, None),
        ([0.5, 0.75, 1], [2, 8, 1], 120, None),
    ],
)
@pytest.mark.parametrize("full", [False, True])
def test_polyfit_on_unusual_input(x, y, degree, w, full):
    assert_agree(tf.polyfit, np.polyfit, x, y, degree, w=w, full=full)


@pytest.mark.parametrize("scale", [1e-120, 1e120])
def test_diagnostics_do_not_depend_on_the_unit_of_x(noisy, scale):
    x, y = noisy
    found, expected = tf.polyfit(scale * x, y, 2, full=True), np.polyfit(x, y, 2, full=True)
    assert_allclose(found[0] * scale ** np.arange(2, -1, -1), expected[0], rtol=1e-12)
    assert_allclose(np.hstack(found[1:]), np.hstack(expected[1:]), rtol=1e-12)


@pytest.mark.parametrize("kind", [float, complex])
def test_polyfit_reads_y_in_any_order_and_type(rng, kind):
    x, y = rng.normal(size=12), np.round(8 * normal(rng, (12, 3), kind))
    narrow = y.astype("f4" if kind is float else "c8")
    forms = [np.asfortranarray(y), np.repeat(y, 2, axis=1)[:, ::2], y.tolist(), narrow]
    forms += [y.astype(y.dtype.newbyteorder()), pd.DataFrame(y)]
    for at, options in itertools.product([x, x + 1j], [{"full": True}, {"cov": True}]):
        expected = np.polyfit(at, y, 2, **options)
        for form in forms:
            for part, peer in zip(tf.polyfit(at, form, 2, **options), expected, strict=True):
                assert_allclose(part, peer, rtol=1e-9, strict=True)


@pytest.mark.parametrize("x", [np.arange(9.0), np.arange(9.0) + 1j, np.arange(9.0) // 5])
@pytest.mark.parametrize("gap", [np.nan, np.inf, complex(1, np.nan)])
def test_a_column_that_is_not_finite_spoils_no_other(rng, x, gap):
    y = rng.normal(size=(9, 4)).astype(type(gap))
    expected = np.polyfit(x, y, 2, full=True)
    y[3, 1] = gap
    found = tf.polyfit(x, y, 2, full=True)
    for part, peer in zip(found[:2], expected, strict=False):
        if peer.size:
            assert np.isnan(part[..., 1]).all()
            assert_allclose(part[..., [0, 2, 3]], peer[..., [0, 2, 3]], rtol=1e-9)


def test_a_degree_whose_powers_leave_the_doubles_still_interpolates():
    x, y = np.array([0.3, 0.55, 0.6]), np.array([2.0, 8, 1])
    with pytest.warns(RankWarning):
        coefficients = tf.polyfit(x, y, 1200)
    assert_allclose(np.polyval(coefficients, x), y, rtol=1e-9)


def test_complex_lstsq_names_the_row_of_a_gap():
    with pytest.raises(LinAlgError, match="row 2") as raised:
        tf.lstsq([[1j, 2], [3, 4], [complex(5, np.nan), 6]], [1, 2, 3])
    assert raised.value.row == 2


def test_warnings_point_at_the_caller():
    x = 1_750_000_000 + 60 * np.arange(11)
    with pytest.warns(RankWarning) as issued:
        tf.polyfit([1, 3], [2, 8], 3)
    with pytest.warns(tf.ConditioningWarning, match=r"truefit\.fit") as adjusted:
        tf.polyfit(x, (np.arange(11) - 5) ** 3 / 10, 3)
    assert issued[0].filename == adjusted[0].filename == __file__


def test_polyfit_honours_masks():
    x, y = np.arange(1, 7), np.ma.masked_equal([3, 5, -999, 9, 11, 13], -999)
    assert tf.polyfit(x, y, 1).tolist() == [2, 1]
    assert tf.polyfit(y, x, 1).tolist() == [0.5, -0.5]
    assert tf.polyfit(x, y.data, 1, w=y).tolist() == [2, 1]
    assert np.isnan(
        tf.polyfit(x, np.ma.column_stack([y, np.ma.masked_all(6)]), 1, full=True)[0][:, 1]
    ).all()


@pytest.mark.parametrize("cov", [False, True, "unscaled"])
def test_each_series_has_its_own_mask(rng, cov):
    x, w = rng.uniform(1, 2, (2, 12))
    y = np.ma.array(rng.normal(size=(12, 30)), mask=rng.random((12, 30)) < 0.1)
    found = tf.polyfit(x, y, 2, w=w, cov=cov)
    for column, series in enumerate(y.T):
        expected = np.polyfit(x[~series.mask], series.compressed(), 2, w=w[~series.mask], cov=cov)
        for part, peer in zip(found, expected, strict=True) if cov else [(found, expected)]:
            assert_allclose(part[..., column], peer, rtol=1e-9)


def test_single_precision_loses_nothing():
    x = np.arange(2000, 2025, dtype="f4")
    assert tf.polyfit(x, (x - 2010) ** 2, 2).tolist() == [1, -4020, 2010**2]


def test_covariance_does_not_need_the_rss_to_be_a_double(noisy):
    x, y = noisy
    expected = np.polyfit(x, y, 1, cov=True)[1]
    assert_allclose(tf.polyfit(x, y, 1, w=np.full(len(x), 1e-170), cov=True)[1], expected, 1e-12)


def test_covariance_is_right_on_calendar_years():
    y = [3, 5, 4, 7, 8, 8, 11, 10, 14, 15, 15, 19, 21, 20, 25]
    _, covariance = tf.polyfit(range(2010, 2025), y, 3, cov=True)
    assert_allclose(np.sqrt(covariance[0, 0]), 0.00503762619492556, rtol=1e-12)


@pytest.mark.filterwarnings("ignore::numpy.exceptions.RankWarning")
@pytest.mark.parametrize("origin", [10, 2000, 6e4, 1e6, 1.75e9, -1.75e12])
def test_plain_coefficients_evaluate_no_worse_than_numpys(rng, origin):
    for degree, span, rows, noise in itertools.product(
        [1, 2, 3, 4, 6, 9], [1, 30, 1e4], [40, 300], [1e-3, 0.3]
    ):
        share = np.sort(rng.uniform(-1, 1, rows))
        x = origin + span * share
        y = np.polyval(rng.normal(size=(degree + 1, 2)), share[:, None])
        y += rng.normal(0, noise, y.shape)
        ours, theirs = tf.polyfit(x, y, degree), np.polyfit(x, y, degree)
        assert_array_equal(ours[:, 0], tf.polyfit(x, y[:, 0], degree))
        ours, theirs = (((np.polyval(p, x[:, None]) - y) ** 2).sum(axis=0) for p in (ours, theirs))
        assert (ours <= 1.3 * theirs).all(), (degree, span, rows, noise, ours / theirs)


COEFFICIENTS = [
    [1.5, -2, 0.25],
    [3, 0, 1],
    (2.0,),
    [],
    np.array([3, 1, 2], "i8")[::-1],
    [1j, 2],
    [np.nan, 1],
    np.poly1d([2.0, 1]),
    np.arange(6.0).reshape(2, 3),
    5,
]
POINTS = [
    0.5,
    3,
    np.float64(2),
    np.array(2.0),
    2j,
    [1, 2, 3],
    [0.5, np.nan, 3],
    np.arange(6.0).reshape(2, 3),
    np.arange(6.0).reshape(3, 2).T,
    np.arange(9.0)[::3],
    np.empty((0, 3)),
    np.ma.masked_equal([1.0, 2, 3], 2),
    pd.Series([1.0, 2, 3]),
]


@pytest.mark.parametrize("p", COEFFICIENTS)
def test_polyval_on_every_kind_of_argument(p):
    for x in POINTS:
        assert_agree(tf.polyval, np.polyval, p, x)


def test_polyval_composes_and_keeps_masks():
    assert tf.polyval([1, 0, 1], np.poly1d([2, 1])) == np.poly1d([4, 4, 2])
    assert tf.polyval([1.0, 0], np.ma.masked_equal([1, 2], 2)).mask.tolist() == [False, True]
    assert tf.polyval([1.0, 0], np.ma.array([1, 2])).tolist() == [1, 2]
    assert np.poly1d(tf.polyfit([0, 1, 2], [1, 2, 5], 2))(3) == 10


@pytest.mark.parametrize("dtype", ["f4", "i8", "u1", "?"])
def test_polyval_widens_any_type_of_x(dtype):
    x = (np.arange(3 * 4099) % 101).astype(dtype).reshape(3, -1)
    for at in (x, x.T, x[0], x[0, ::2]):
        assert_array_equal(tf.polyval([0.5, -2, 3], at), np.polyval([0.5, -2, 3], at.astype(float)))


def test_polyval_keeps_its_digits():
    many = np.arange(-3000, 3000)
    assert_array_equal(tf.polyval([3, -2, 1], many), np.polyval([3, -2, 1], many), strict=True)
    assert tf.polyval([1, 0, 0], np.append(many, 2**32))[-1] == 2.0**64
    near_root = 1 + 2.0**-12 / 3
    exact = float((Fraction(near_root) - 1) ** 3)
    assert tf.polyval([1, -3, 3, -1], near_root) == pytest.approx(exact, rel=1e-15, abs=0)
    assert tf.polyval([1, 0, 0, 0], [10**7]).tolist() == [1e21]
    assert tf.polyval([1, 1], [2**63 - 2]).tolist() == [2**63 - 1]
    assert tf.polyval([1, 2], [2**63 - 2]).tolist() == [2.0**63]
    assert tf.polyval([1, 0], np.uint64([2**63])).tolist() == [2.0**63]
    assert tf.polyval(np.int8([1, 0, 1]), np.int8([100])).tolist() == [10001]
    assert tf.polyval(np.float32([1, 1]), np.float32([2**24])).tolist() == [2**24 + 1]


@pytest.mark.parametrize("kinds", list(itertools.product([float, complex], repeat=2)))
@pytest.mark.parametrize(
    ("shape", "rank"),
    [((20, 4), 4), ((4, 4), 4), ((3, 7), 3), ((12, 5), 2), ((3, 2), 0), ((0, 2), 0), ((3, 0), 0)],
)
def test_lstsq_with_every_combination_of_arguments(rng, shape, rank, kinds):
    left, right = (
        np.round(8 * normal(rng, size, kinds[0])) / 8
        for size in [(shape[0], rank), (rank, shape[1])]
    )
    a = left @ right
    for sides, rcond, arrange in itertools.product(
        [(), (1,), (3,), (0,)],
        [None, 1e-9, 0.3],
        [np.array, np.asfortranarray, lambda matrix: np.repeat(matrix, 2, axis=0)[::2]],
    ):
        b = normal(rng, (shape[0], *sides), kinds[1])
        if shape[1] == 0:
            # LAPACK returns early, and NumPy then reports part of b as its residual.
            assert tf.lstsq(a, b, rcond)[0].shape == (0, *sides)
        else:
            assert_agree(tf.lstsq, np.linalg.lstsq, arrange(a), arrange(b), rcond=rcond)


@pytest.mark.parametrize(
    ("a", "b"),
    [([1, 2], [1, 2]), ([[1], [2]], [1, 2, 3]), ([[1]], [[[1]]]), ([[1, 2], [np.nan, 1]], [1, 2])],
)
def test_lstsq_refuses_as_numpy_does(a, b):
    with pytest.raises(LinAlgError):
        tf.lstsq(a, b)


def test_units_do_not_decide_the_rank():
    k = np.arange(10)
    x, _, rank, _ = tf.lstsq(np.column_stack([k**0, 1_750_000_000 + 30 * k]), 20 + k / 2)
    assert (x[1], rank) == (1 / 60, 2)


@pytest.mark.parametrize("shape", [(150, 131), (97, 97), (70, 203)])
@pytest.mark.parametrize("rank", [None, 41])
def test_lstsq_of_matrices_past_one_panel(rng, shape, rank):
    a = rng.integers(-9, 10, shape).astype(float)
    if rank is not None:
        a = a[:, :rank] @ rng.integers(-9, 10, (rank, shape[1]))
    b = rng.normal(size=shape[0])
    x, _, found, values = tf.lstsq(a, b)
    expected_x, _, expected_rank, expected_values = np.linalg.lstsq(a, b)
    assert found == expected_rank
    assert np.abs(x - expected_x).max() < 1e-11 * np.abs(expected_x).max()
    assert np.abs(values - expected_values).max() < 1e-13 * values[0]
