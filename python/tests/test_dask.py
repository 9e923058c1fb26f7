"""Fits of Dask collections, in this process and on a cluster of processes on loopback."""

import os
import pickle
import time

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import truefit as tf

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")


@pytest.fixture
def rows(rng):
    x = rng.uniform(-2, 3, 2000)
    y = 1 + 2 * x - x**3 + rng.normal(0, 0.4, 2000)
    y[::50] = np.nan
    return pd.DataFrame({"dose": x, "response": y, "w": rng.uniform(0.5, 2, 2000)})


@pytest.fixture(scope="module")
def cluster():
    http = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        worker_dashboard_address=None,
        scheduler_kwargs=http,
        silence_logs=50,
    ) as local:
        yield local


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster) as connected:
        yield connected


def assert_same(found, expected):
    assert found.coefficients.tobytes() == expected.coefficients.tobytes()
    assert (found.n, found.skipped) == (expected.n, expected.skipped)
    assert (found.origin, found.unit) == (expected.origin, expected.unit)
    assert_allclose(found.std_errors, expected.std_errors, rtol=2e-12)


def untouchable(shape, chunks):
    def fail(block):
        raise AssertionError("the data was read")

    return da.ones(shape, chunks=chunks).map_blocks(fail, meta=np.empty((0,) * len(shape)))


@pytest.mark.parametrize(
    "options",
    [
        {"degree": 3},
        {"degree": "auto"},
        {"degree": 20},
        {"degree": 3, "weights": "w"},
        {"degree": 3, "sigma": "w"},
        {"degree": 3, "sigma": 0.4},
        {"powers": [0, 1, 3], "through": [(0, 1)], "ridge": 0.5},
    ],
)
@pytest.mark.parametrize("kind", ["array", "series"])
def test_every_option_gives_the_bits_of_a_fit_in_memory(rows, options, kind):
    def fit(table):
        given = {name: table[value] if value == "w" else value for name, value in options.items()}
        return tf.fit(table["dose"], table["response"], **given)

    if kind == "array":
        lazy = {name: da.from_array(rows[name].to_numpy(), 100) for name in rows}
    else:
        lazy = dd.from_pandas(rows, 5)
    assert_same(fit(lazy), fit(rows))


def test_columns_pair_by_position_however_they_are_cut(rows):
    x, y = rows.dose.to_numpy(), rows.response.to_numpy()
    expected, frame = tf.fit(x, y, 2), dd.from_pandas(rows, 4)
    lazy_x = da.from_array(x, ((0, 700, 0, 1300),))
    for pair in [
        (lazy_x, da.from_array(y, 300)),
        (lazy_x, da.from_array(y, 500)),
        (lazy_x, frame.response),
        (lazy_x[lazy_x < 9], y.tolist()),
        (rows.dose, frame.response),
        (frame.dose, dd.from_pandas(rows.response, 3)),
        (frame.dose, dd.from_pandas(rows.response.set_axis(rows.index + 7), 4)),
        (frame.dose.to_dask_array(), frame.response.to_dask_array()),
    ]:
        assert_same(tf.fit(*pair, 2), expected)
    with pytest.raises(tf.DataError, match="y has 1999 values where 2000"):
        tf.fit(lazy_x, da.from_array(y[1:], 500), 2)
    with pytest.raises(tf.DataError, match="one-dimensional"):
        tf.fit(lazy_x, frame, 2)


SHUFFLES = {
    "set_index": lambda frame: frame.set_index("key"),
    "merge": lambda frame: frame.merge(frame[["id"]].assign(z=1), on="id", broadcast=False),
    "sort_values": lambda frame: frame.sort_values("key"),
}


def shuffled(how):
    """Its rows hold y = 2x + 1 and v = -x, and its first partition arrives late for x alone."""

    def part(start, columns=None):
        x = np.arange(start, start + 50.0)
        frame = pd.DataFrame({"x": x, "y": 2 * x + 1, "v": -x, "key": x * 7 % 10, "id": x})
        if columns is not None and (start == 0) == ("x" in columns):
            time.sleep(0.02)
        return frame if columns is None else frame[columns]

    return SHUFFLES[how](dd.from_map(part, range(0, 150, 50), meta=part(0)[:0]))


def assert_rows_pair(frame):
    for fit in (
        tf.fit(frame.x.values, 2 * frame.y.values / 2, 1),
        tf.fit(frame.x, frame.y, 1, weights=np.arange(1, 151)),
    ):
        assert (fit.coefficients.tolist(), fit.rss, fit.n) == ([1, 2], 0, 150)
    for x, Y in (frame.x, frame[["y", "v"]]), (frame.x.values, frame[["y", "v"]].values):
        fits = tf.fit_many(x, Y, 1).compute()
        assert fits.coefficients.tolist() == [[1, 0], [2, -1]]


@pytest.mark.parametrize("how", SHUFFLES)
def test_the_columns_of_a_shuffled_frame_pair(how):
    assert_rows_pair(shuffled(how))


@pytest.mark.parametrize("how", ["merge", "sort_values"])
def test_the_columns_of_a_frame_pair_after_a_shuffle_between_workers(client, how):
    frame = shuffled(how)
    assert tf.fit(frame.x.values, frame.y.values, 1).coefficients.tolist() == [1, 2]


@pytest.mark.parametrize("how", ["set_index", "sort_values"])
def test_ties_pair_when_each_column_is_cut_at_its_own_rows(rng, how):
    x = np.arange(4000.0)
    table = pd.DataFrame({"key": rng.integers(0, 50, 4000), "x": x, "y": 2 * x + 1})
    frame = dd.from_pandas(table, 2)
    x, y = (getattr(frame, how)("key", npartitions=count) for count in (2, 3))
    assert tf.fit(x.x.values, y.y.values, 1).coefficients.tolist() == [1, 2]


def test_series_in_different_orders_are_refused(rows):
    frame = dd.from_pandas(rows, 2)
    for x in frame.sort_values("w").dose, rows.dose.sort_values():
        with pytest.raises(tf.DataError, match="different indexes"):
            tf.fit(x, frame.response, 1)
        with pytest.raises(tf.DataError, match="different indexes"):
            tf.fit_many(x, frame[["response"]], 1)
    with pytest.raises(tf.DataError, match="different partitions"):
        tf.fit(frame.shuffle("w").dose.values, frame.shuffle("w", npartitions=3).w.values, 1)


@pytest.mark.parametrize("dtype", ["float64", "Int64"])
def test_many_fits_of_a_frame_in_several_files(tmp_path, dtype):
    x = np.arange(60)
    table = pd.DataFrame({"x": x, "a": 2 * x + 1, "b": 5 - x}).astype(dtype)
    table.loc[7, "a"] = None
    table = table.assign(**{f"unused{k}": 0.5 for k in range(6)})
    table["day"] = pd.date_range("2025-03-01", periods=60, tz="Asia/Tokyo")
    dd.from_pandas(table, 6).to_parquet(tmp_path)
    frame = dd.read_parquet(tmp_path)
    for x in frame.x, frame.day:
        fits = tf.fit_many(x, frame[["a", "b"]], 1)
        found = fits.to_pandas()
        assert found.loc[["a", "b"], ["a0", "a1", "n"]].values.tolist() == [[1, 2, 59], [5, -1, 60]]
    assert np.nanmax(abs(fits.residuals(frame.day, frame[["b", "a"]]).compute())) == 0


def test_large_integers_are_judged_by_their_whole_range():
    step = np.arange(6)
    hourly, close = (da.from_array(2**60 + 1 + size * step, 1) for size in (3600 * 10**9, 100))
    assert_allclose(tf.fit(hourly, step, 1).coefficients[1], 1 / 3600e9, rtol=1e-11)
    gapped = dd.from_pandas(pd.Series([*close.compute()[:5].tolist(), None], dtype="Int64"), 2)
    for x in close, gapped:
        with pytest.raises(tf.DataError, match="subtract"):
            tf.fit(x, step, 1)
        with pytest.raises(tf.DataError, match="subtract"):
            tf.fit_many(x, step[:, None], 1).compute()


def test_a_frame_is_read_once_for_a_certain_answer(rows):
    reads = []

    def part(start):
        reads.append(start)
        return rows[start : start + 500]

    frame = dd.from_map(part, range(0, 2000, 500), meta=rows[:0])
    kept = frame[frame.w > 1]
    fit = tf.fit(kept.dose, kept.response, 1, weights=kept.w)
    assert sorted(reads) == [0, 500, 1000, 1500]
    assert "response" in fit._repr_html_()


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_dates(rows, zone):
    rows["time"] = pd.date_range("2025-03-01", periods=2000, freq="h", tz=zone)[::-1]
    rows.loc[:600, "time"] = pd.NaT
    frame = dd.from_pandas(rows, 4)
    options = {"through": [(rows.time[900], 0)], "time_unit": "week"}
    assert_same(tf.fit(frame.time, frame.w, 2), tf.fit(rows.time, rows.w, 2))
    assert_same(tf.fit(frame.time, frame.w, 2, **options), tf.fit(rows.time, rows.w, 2, **options))


def test_an_error_names_the_first_row_at_fault_in_the_whole(rows):
    rows.loc[[1777, 1901], "response"] = np.inf
    frame = dd.from_pandas(rows, 40)
    with pytest.raises(tf.DataError, match="y is infinite in row 1777;") as raised:
        tf.fit(frame.dose, frame.response, 1)
    assert raised.value.row == 1777
    with pytest.raises(tf.UndeterminedError):
        tf.fit(da.ones(9, chunks=3), da.arange(9, chunks=3), 1)


def test_what_cannot_run_says_so_and_reads_nothing():
    column = untouchable((9,), 3)
    with pytest.raises(tf.OptionError, match="robust cannot run on Dask"):
        tf.fit(column, column, 1, robust=True)
    with pytest.raises(tf.OptionError, match="fit_groups cannot run on Dask"):
        tf.fit_groups(column, column, column, 1)
    with pytest.raises(tf.OptionError, match="past the limit"):
        tf.fit_many(range(9), untouchable((9, 4), 2), 101)


def test_many_fits_are_lazy():
    cube = untouchable((9, 4, 6), 2)
    fits = tf.fit_many(range(9), cube, 2)
    assert (fits.coefficients.shape, fits.status.shape) == ((3, 4, 6), (4, 6))
    assert fits.residuals(range(9), cube).shape == (9, 4, 6)
    assert "lazy" in repr(fits)


@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize("own_x", [False, True])
def test_many_fits_are_those_in_memory(rng, axis, own_x):
    y = np.ma.masked_greater(rng.normal(size=(8, 9, 10)), 1.5)
    days = rng.integers(0, 900, y.shape) if own_x else np.arange(y.shape[axis])
    x = np.datetime64("2025-01-01") + days.astype("timedelta64[D]")
    sigma = rng.uniform(1, 2, (8, 1, 10))
    lazy_x = da.from_array(x, 5) if own_x else x
    lazy_y = da.from_array(y, (8, 4, 3))
    fits = tf.fit_many(lazy_x, lazy_y, 2, axis, sigma=sigma)
    expected = tf.fit_many(x, y, 2, axis, sigma=sigma)
    assert (fits.shape, fits.origin, fits.unit) == (expected.shape, expected.origin, "day")
    for each in fits, pickle.loads(pickle.dumps(fits.persist())), fits.compute():
        for name in "coefficients", "n", "skipped", "status", "ok":
            assert_array_equal(np.asarray(getattr(each, name)), getattr(expected, name))
        assert_allclose(each.std_errors, expected.std_errors, rtol=2e-12)
        assert_allclose(each(x), expected(x), atol=1e-13)
        assert_allclose(each(x.flat[0]), expected(x.flat[0]), atol=1e-13)
    assert_allclose(fits.residuals(lazy_x, lazy_y), expected.residuals(x, y), atol=1e-13)
    assert fits.to_pandas().a1.equals(expected.to_pandas().a1)


def test_on_a_cluster(client, rows, rng):
    here = os.getpid()

    def elsewhere(block):
        assert os.getpid() != here
        return block

    frame = dd.from_pandas(rows, 20).map_partitions(elsewhere, meta=rows[:0])
    for degree in "auto", 20:
        found = tf.fit(frame.dose, frame.response, degree, weights=frame.w)
        assert_same(found, tf.fit(rows.dose, rows.response, degree, weights=rows.w))
    x, y = np.arange(20), rng.normal(size=(20, 30, 7))
    cube = da.from_array(y, (20, 8, 4)).map_blocks(elsewhere, meta=y[:0, :0, :0])
    fits, expected = tf.fit_many(x, cube, 3).persist(), tf.fit_many(x, y, 3)
    assert fits.coefficients.compute().tobytes() == expected.coefficients.tobytes()
    assert_allclose(fits.compute()(x), expected(x), atol=1e-13)


def test_a_worker_dies_between_readings(client, rows, tmp_path):
    """Degree 20 reads the rows again, and the worker that reaches block 11 that time exits."""

    def fatal(block, block_id=None):
        if block_id == (11,):
            visit = len(list(tmp_path.iterdir()))
            (tmp_path / str(visit)).write_text(str(os.getpid()))
            if visit == 1:
                os._exit(1)
        return block

    x, y = rows.dose.to_numpy(), rows.response.to_numpy()
    lazy_y = da.from_array(y, 100).map_blocks(fatal, meta=y[:0])
    assert_same(tf.fit(da.from_array(x, 100), lazy_y, 20), tf.fit(x, y, 20))
    assert (tmp_path / "1").read_text() != (tmp_path / "2").read_text()
