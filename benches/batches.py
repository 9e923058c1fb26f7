"""Batches with options, the groups of a file, and keys that are strings."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import command
import data
import numpy as np
from timing import Result, Workload, race

import truefit as tf
from truefit import _keys

#: The series that a peer's loop is timed on. Its time is scaled up to all of them.
LOOPED = 100


def robust() -> Result:
    import statsmodels.api as sm

    x, y = data.series(1000, 2000)
    y[data.generator().random(y.shape) < 0.05] += 5
    terms = np.vander(2 * (x - x.min()) / np.ptp(x) - 1, 6)
    bisquare = sm.robust.norms.TukeyBiweight()
    result = race(
        lambda: tf.fit_many(x, y, 5, robust=True),
        lambda: [sm.RLM(each, terms, bisquare).fit() for each in y.T[:LOOPED]],
        "statsmodels RLM in a loop",
    )
    return Result(result.ours, result.peer * y.shape[1] / LOOPED, result.peer_name)


def with_options(options: dict[str, Any]) -> Result:
    """NumPy has none of these, so its plain fit shows what a batch may cost."""
    x, y = data.series(20, 100_000)
    x = x - x.min() + 1
    return race(
        lambda: tf.fit_many(x, y, 2, **options), lambda: np.polyfit(x, y, 2), "numpy.polyfit"
    )


def groups_of_a_file(rows: int, groups: int) -> Result:
    """The command also writes every fit as text, which its peer does not."""
    import polars as pl

    x, y = data.curve(rows)
    keys = data.generator().permutation(rows) % groups
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data.csv")
        pl.DataFrame({"key": keys, "x": x, "y": y}).write_csv(path)

        def peer() -> object:
            table = pl.read_csv(path)
            return tf.fit_groups(table["key"], table["x"], table["y"], 1)

        command.run("--version")
        options = "-x", "x", "-y", "y", "--by", "key", "-d", 1, "--format", "csv"
        return race(lambda: command.run("fit", path, *options), peer, "polars + fit_groups")


def string_keys(dtype: str, rows: int, groups: int) -> Result:
    """`fit_groups` also sorts the keys."""
    import pandas as pd

    numbers = data.generator().permutation(rows) % groups
    keys = pd.Series([f"sensor-{number}" for number in numbers], dtype=dtype)
    return race(lambda: _keys.group(keys), keys.factorize, "pandas factorize")


def workloads() -> Iterator[Workload]:
    """In the order of the table."""
    yield Workload("robust fit_many, 1,000 by 2,000, degree 5", robust, 40, 150)
    for option in {"weights": "1/x^2"}, {"through": [(0, 0)]}, {"ridge": 0.1}:
        name = f"fit_many with {next(iter(option))}, 20 by 100,000, degree 2"
        yield Workload(name, partial(with_options, option))
    yield Workload(
        "truefit fit --by, CSV of 8,000,000 rows in 1,000,000 groups",
        partial(groups_of_a_file, 8_000_000, 1_000_000),
        1,
        2,
    )
    for dtype in "str", "object":
        yield Workload(
            f"{dtype} keys, 2,000,000 rows in 100,000 groups",
            partial(string_keys, dtype, 2_000_000, 100_000),
        )
