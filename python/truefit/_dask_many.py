"""Fits of the series of a Dask array, block by block and lazily.

Each block holds whole series and becomes one `Fits` on its worker. Figures and curves are Dask
arrays that are mapped over those.
"""

from functools import partial
from itertools import accumulate, pairwise, product, starmap
from typing import Any

import dask
import dask.array as da
import numpy as np
from numpy.typing import NDArray

from truefit import _batches, _core, _units
from truefit._dask import date_range, holds_numbers
from truefit._dask_arrays import as_arrays
from truefit._dates import Dates
from truefit._errors import OptionError
from truefit._fits import Fits
from truefit._inputs import exact_numbers, is_dask, listed, numbers, read
from truefit._labels import labels_of, placement, series_axis
from truefit._options import Options
from truefit._rows import weighting
from truefit._scales import Scales
from truefit._series import Arrangement, aligned


class LazyFits(Fits):
    """Fits whose figures and curves are Dask arrays."""

    def __init__(self, blocks: Any, sample: Fits, arrangement: Arrangement) -> None:
        """Each of `blocks` is a `Fits`. `sample` has the same options and no series."""
        super().__init__(sample._core, arrangement)
        self._blocks, self._sample = blocks, sample

    def __reduce__(self) -> tuple[Any, ...]:
        return LazyFits, (self._blocks, self._sample, self._arrangement)

    def _figure(self, name: str, *leading: int) -> Any:
        axes, terms = tuple(range(self._blocks.ndim)), dict(enumerate(leading, -1))
        meta = np.empty((0,) * (len(terms) + len(axes)), getattr(self._sample, name).dtype)
        return da.blockwise(
            _block_figure,
            (*terms, *axes),
            *(self._blocks, axes),
            figure=name,
            terms=leading,
            new_axes=terms,
            meta=meta,
        )

    @property
    def status(self) -> Any:
        return self._figure("status")

    @property
    def ok(self) -> Any:
        return self._figure("ok")

    def _curves(self, x: Any, y: Any, keys: Any) -> Any:
        if keys is not None:
            raise OptionError("keys were given, but these series have none")
        axis, scales = self._arrangement.axis, self._scales
        of_x, of_y = self._arrangement.placements(x, y)
        x = _units.converted(x, scales.unit, "x") if is_dask(x) else x
        given = as_arrays({"y": scales.bare_y(y), "x": x}, axis)
        x = _on_scale(given["x"], scales) if is_dask(x) else da.asarray(scales.x(x))
        x, y = of_x.apply(x), None if y is None else of_y.apply(_lazy(given["y"], "y"))
        shape = self._output_shape(x, y)
        at = aligned(x if x.ndim else da.broadcast_to(x, (shape[axis],)), shape, axis, "x")
        others = self._blocks.chunks
        chunks = (*others[:axis], (at if y is None else y).chunks[axis], *others[axis:])
        axes = tuple(range(len(shape)))
        result = da.blockwise(
            _evaluate_block,
            axes,
            *(self._blocks, axes[:axis] + axes[axis + 1 :]),
            *((None, None) if y is None else (y.rechunk(chunks), axes)),
            *(_cut_like(at, chunks), axes),
            align_arrays=False,
            meta=np.empty((0,) * len(shape)),
        )
        return result.squeeze(axis) if y is None and not x.ndim else of_y.undo(result)

    def compute(self, **options: Any) -> Fits:
        blocks = dask.compute(*self._blocks.to_delayed().flat, **options)
        series = np.arange(self._blocks.size, dtype=np.uintp).reshape(self.shape)
        spans = [starmap(slice, pairwise([0, *accumulate(each)])) for each in self._blocks.chunks]
        pieces = [
            (block._core, series[span].ravel())
            for block, span in zip(blocks, product(*spans), strict=True)
        ]
        return Fits(_core.Fits.assemble(pieces), self._arrangement)

    def persist(self, **options: Any) -> Fits:
        return LazyFits(self._blocks.persist(**options), self._sample, self._arrangement)

    def _outcome(self) -> str:
        return f"lazy, in {self._blocks.npartitions} blocks"

    def _repr_html_(self) -> None:
        """A table would compute the fits."""


def fit_many(
    x: Any,
    Y: Any,
    options: Options,
    axis: int | None,
    weights: Any,
    sigma: Any,
    time_unit: str | None,
) -> Fits:
    """`truefit.fit_many`, where some argument is a Dask collection."""
    options, weights = options.with_rule(weights)
    labels, given = labels_of(Y), {"x": x, "weights": weights, "sigma": sigma}
    (x, x_unit), (Y, y_unit) = _units.split(listed(x), "x"), _units.split(listed(Y), "Y")
    Y = Y if is_dask(Y) or hasattr(Y, "iloc") else exact_numbers(Y, "Y")
    axis = series_axis(axis, 0, given["x"], labels, (0,) * Y.ndim if is_dask(Y) else Y.shape)
    placements = {name: placement(each, name, labels, axis, "Y") for name, each in given.items()}
    weights, sigma = weighting(weights, sigma, Scales(y_unit=y_unit))
    columns = as_arrays({"Y": Y, "x": x, "weights": weights, "sigma": sigma}, axis)
    Y, x = _lazy(columns.pop("Y"), "Y"), columns["x"]
    if Y.numblocks[axis] > 1:
        Y = Y.rechunk({each: -1 if each == axis else "auto" for each in range(Y.ndim)})
    if is_dask(x):
        ends = None if holds_numbers(x) else date_range(x.to_delayed().flat)
        scales = Scales.of(ends, time_unit, x_unit, y_unit)
        columns["x"] = _on_scale(x, scales)
    else:
        exact = read(x, "x")
        scales = Scales.of(exact, time_unit, x_unit, y_unit)
        columns["x"] = scales.doubles(exact) if isinstance(exact, Dates) else exact
    options = options._replace(through=scales.pairs(options.through))
    # A fit of no series finds a wrong option now, and not on the workers.
    one, other = (None if column is None else 1.0 for column in (weights, sigma))
    sample = _batches.fit_many([], np.empty((0, 0)), options, 0, one, other)
    axes = tuple(range(Y.ndim))
    arguments: list[Any] = [Y, axes]
    for name, values in columns.items():
        if values is None:
            arguments += [None, None]
            continue
        column = placements[name].apply(_lazy(values, name))
        if name != "x" and not column.ndim:
            column = column.reshape((1,) * Y.ndim)
        arguments += [_cut_like(aligned(column, Y.shape, axis, name), Y.chunks), axes]
    others = axes[:axis] + axes[axis + 1 :]
    blocks = da.blockwise(
        partial(_fit_block, options=options),
        others,
        *arguments,
        axis=axis,
        stored=scales.stored(),
        align_arrays=False,
        meta=np.empty((0,) * len(others), object),
    )
    arrangement = Arrangement.of_array(Y.shape, axis, labels, scales).fitted_with(options)
    return LazyFits(blocks, sample, arrangement)


def _lazy(values: Any, name: str) -> Any:
    return values if is_dask(values) else da.from_array(exact_numbers(values, name), asarray=False)


def _on_scale(x: Any, scales: Scales) -> Any:
    """Dates and durations as numbers."""
    if holds_numbers(x) or scales.unit is None:
        return x
    return x.map_blocks(scales.x, meta=np.empty((0,) * x.ndim), token="elapsed")


def _cut_like(array: Any, chunks: tuple[tuple[int, ...], ...]) -> Any:
    """`array` in these chunks, except along the axes in which it is broadcast."""
    pairs = zip(array.shape, chunks, strict=True)
    return array.rechunk([sizes if side == sum(sizes) else -1 for side, sizes in pairs])


def _fit_block(
    *blocks: list[NDArray[Any]] | None,
    options: Options,
    axis: int,
    stored: tuple[Any, ...] = (None, None),
) -> Fits:
    """Dask gives a list of the blocks along `axis`, and there is one."""
    Y, x, weights, sigma = (None if each is None else each[0] for each in blocks)
    assert x is not None
    assert Y is not None
    if (scales := Scales.restored(*stored)).axis is not None and x.size:
        # The blocks are gathered as they are, so a series cannot be moved to the origin.
        steps = np.diff(ordered := np.sort(x, axis, kind="stable"), axis=axis)
        if not np.all(steps > 2.0**-33 * np.fmax.reduce(abs(ordered), None)):
            used = np.where(np.isnan(numbers(Y, "Y")), np.nan, x)
            scales.check_resolved(np.fmin.reduce(used, axis), np.fmax.reduce(used, axis))
    return _batches.fit_many(x, Y, options, axis, weights, sigma)


def _block_figure(fits: Fits, figure: str, terms: tuple[int, ...]) -> NDArray[Any]:
    """A block whose degrees were chosen may have fewer `terms` than another."""
    own: NDArray[Any] = getattr(fits, figure)
    if not terms or len(own) == terms[0]:
        return own
    blank = np.where(fits.ok, 0.0, np.nan)
    return np.concatenate([own, np.broadcast_to(blank, (terms[0] - len(own), *blank.shape))])


def _evaluate_block(fits: Fits, y: NDArray[Any] | None, x: NDArray[Any]) -> NDArray[Any]:
    return fits._curves(x, y, None)
