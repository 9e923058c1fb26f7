"""The series of an array, or the groups of a table, fitted in memory."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from truefit import _core, _integers, _keys
from truefit._dates import Dates
from truefit._fits import Fits, read_only
from truefit._inputs import check_column, numbers
from truefit._labels import check_rows, labels_of, name_of, placement, series_axis
from truefit._options import Options
from truefit._resolution import Table, is_in_doubt
from truefit._rows import weighting
from truefit._scales import Scales, read_scaled, shape_of
from truefit._series import Arrangement, aligned, flattened, mapped, memory_axis, moved


def fit_many(
    x: Any,
    Y: Any,
    options: Options,
    axis: int | None,
    weights: Any = None,
    sigma: Any = None,
    time_unit: str | None = None,
) -> Fits:
    """See `truefit.fit_many`."""
    options, weights = options.with_rule(weights)
    at, values, scales = read_scaled(x, Y, time_unit, "Y")
    labels = labels_of(Y)
    axis = series_axis(axis, 0, x, labels, values.shape)
    columns = list(_weighting(weights, sigma, scales))
    if labels:
        at = mapped(at, placement(x, "x", labels, axis, "Y").apply)
        columns[0] = placement(weights, "weights", labels, axis, "Y").apply(columns[0])
        columns[1] = placement(sigma, "sigma", labels, axis, "Y").apply(columns[1])
    arrangement = Arrangement.of_array(values.shape, axis, labels, scales)
    options = options._replace(through=scales.pairs(options.through))
    return _fit_array(at, values, options, columns, arrangement, scales)


def _weighting(weights: Any, sigma: Any, scales: Scales) -> tuple[Any, Any]:
    if weights is sigma is None:
        return None, None
    weights, sigma = weighting(weights, sigma, scales)
    return (
        None if weights is None else numbers(weights, "weights"),
        None if sigma is None else numbers(sigma, "sigma"),
    )


def _fit_array(
    x: NDArray[Any] | Dates,
    Y: NDArray[Any],
    options: Options,
    weights_and_sigma: list[Any],
    arrangement: Arrangement,
    scales: Scales,
) -> Fits:
    """`fit_many` of arrays that pair by position."""
    shape, axis = Y.shape, arrangement.axis
    to = memory_axis(Y, axis)

    def flat(array: Any, name: str) -> Any:
        if array is None or (name != "x" and not array.ndim):
            return array if array is None else float(array)
        return flattened(array, shape, axis, to, name)

    def spread(array: Any, name: str) -> Any:
        """A value for each element of Y. Unlike `broadcast_to`, this keeps a mask."""
        if array is None:
            return None
        array = aligned(array, shape, axis, name) if array.ndim or name == "x" else array
        places = np.broadcast_to(np.arange(array.size).reshape(array.shape), shape)
        return array.ravel() if array.shape == shape else array.ravel()[places.ravel()]

    weights, sigma = weights_and_sigma
    at = scales.doubles(x) if isinstance(x, Dates) else _integers.rounded(x)
    values = moved(_integers.rounded(Y), axis, to)
    rest = values.ravel(), options, flat(weights, "weights"), flat(sigma, "sigma"), values.shape, to
    core = _core.fit_many(flat(at, "x"), *rest)
    if is_in_doubt(x, Y, scales, at.size == shape[axis]):
        count = math.prod(arrangement.shape)
        series = np.arange(count).reshape(arrangement.with_rows(1))
        own_x = mapped(x, lambda x: spread(x, "x"))
        columns = Y.ravel(), spread(weights, "weights"), spread(sigma, "sigma")
        table = Table(spread(series, "series"), count, own_x, *columns)
        if (far := table.resolved(options, scales)) is not None:
            at = far.x(own_x, table.series, scales).reshape(shape)
            core, arrangement = (
                _core.fit_many(flat(at, "x"), *rest),
                arrangement._replace(moved=far),
            )
    return Fits(core, arrangement.fitted_with(options))


def fit_groups(
    keys: Any, x: Any, y: Any, options: Options, weights: Any, sigma: Any, time_unit: str | None
) -> Fits:
    """See `truefit.fit_groups`."""
    options, weights = options.with_rule(weights)
    check_rows({"x": x, "y": y, "keys": keys, "weights": weights, "sigma": sigma})
    exact, values, scales = read_scaled(x, y, time_unit)
    check_column(shape_of(exact), "x")
    distinct, groups = _keys.group(keys)
    weights, sigma = _weighting(weights, sigma, scales)
    at = scales.doubles(exact) if isinstance(exact, Dates) else _integers.rounded(exact)
    options = options._replace(through=scales.pairs(options.through))
    rest = _integers.rounded(values), options, weights, sigma, groups
    core, sizes, far = _core.fit_groups(at, *rest), groups.sizes, None
    if is_in_doubt(exact, values, scales, is_shared=False):
        columns = (c if c is None else np.broadcast_to(c, at.shape) for c in (weights, sigma))
        table = Table(groups.indices, len(sizes), exact, values, *columns)
        if (far := table.resolved(options, scales)) is not None:
            core = _core.fit_groups(far.x(exact, table.series, scales), *rest)
    arrangement = Arrangement.of_array((0, len(sizes)), 0, (), scales)._replace(
        length=sizes,
        keys=read_only(distinct, sizes.shape),
        key_name=name_of(keys, "key"),
        ungrouped=len(at) - int(sizes.sum()),
        moved=far,
    )
    return Fits(core, arrangement.fitted_with(options))
