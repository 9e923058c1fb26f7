"""Fits of the series of a Dask array, block by block and lazily.

Each block holds whole series and becomes one `Fits` on its worker. Figures and curves are Dask
arrays that are mapped over those.
"""

from itertools import accumulate, pairwise, product, starmap
from typing import Any

import dask
import dask.array as da
import numpy as np
from numpy.typing import NDArray

from truefit import _core, _many
from truefit._dask import bare, covering_axis, holds_numbers
from truefit._errors import OptionError
from truefit._inputs import is_dask, numbers, points
from truefit._many import Arrangement, Fits
from truefit._series import abscissae, aligned, checked_axis, in_unit


class LazyFits(Fits):
    """Fits whose figures and curves are Dask arrays."""

    def __init__(self, blocks: Any, sample: Fits, arrangement: Arrangement) -> None:
        """Each of `blocks` is a `Fits`. `sample` has the same degree and no series."""
        super().__init__(sample._core, arrangement)
        self._blocks, self._sample = blocks, sample

    def __reduce__(self) -> tuple[Any, ...]:
        return LazyFits, (self._blocks, self._sample, self._arrangement)

    def _figure(self, name: str, *leading: int) -> Any:
        axes, terms = tuple(range(self._blocks.ndim)), dict(enumerate(leading, -1))
        meta = np.empty((0,) * (len(terms) + len(axes)), getattr(self._sample, name).dtype)
        return da.blockwise(
            getattr, (*terms, *axes), self._blocks, axes, name, None, new_axes=terms, meta=meta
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
        axis, time_axis = self._arrangement.axis, self._arrangement.time_axis
        x = _on_axis(_array(x), time_axis) if is_dask(x) else da.asarray(points(x, time_axis))
        y = None if y is None else _lazy(y, "y")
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
        return result.squeeze(axis) if y is None and not x.ndim else result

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
    x: Any, Y: Any, degree: int, axis: int, weights: Any, sigma: Any, time_unit: str | None
) -> Fits:
    """`truefit.fit_many`, where some argument is a Dask collection."""
    Y = _lazy(Y, "Y")
    shape, axis = Y.shape, checked_axis(axis, Y.shape)
    # A fit of no series finds a wrong option now, and not on the workers.
    one, other = (None if column is None else 1.0 for column in (weights, sigma))
    sample = _many.fit_many([], np.empty((0, 0)), degree, weights=one, sigma=other)
    if Y.numblocks[axis] > 1:
        Y = Y.rechunk({each: -1 if each == axis else "auto" for each in range(Y.ndim)})
    if is_dask(x):
        x = _array(x)
        time_axis = None if holds_numbers(x) else covering_axis(x.to_delayed().flat)
        time_axis = in_unit(time_axis, time_unit)
        x = _on_axis(x, time_axis)
    else:
        x, time_axis = abscissae(x, time_unit)
    axes = tuple(range(Y.ndim))
    arguments: list[Any] = [Y, axes]
    for name, given in ("x", x), ("weights", weights), ("sigma", sigma):
        if given is None:
            arguments += [None, None]
            continue
        column = _lazy(given, name)
        if name != "x" and not column.ndim:
            column = column.reshape((1,) * Y.ndim)
        arguments += [_cut_like(aligned(column, shape, axis, name), Y.chunks), axes]
    others = axes[:axis] + axes[axis + 1 :]
    blocks = da.blockwise(
        _fit_block,
        others,
        *arguments,
        degree=degree,
        axis=axis,
        align_arrays=False,
        meta=np.empty((0,) * len(others), object),
    )
    return LazyFits(blocks, sample, Arrangement(blocks.shape, axis, shape[axis], time_axis))


def _array(values: Any) -> Any:
    """A Dask collection as an array whose shape is known."""
    values = bare(values)
    if hasattr(values, "to_dask_array"):
        return values.to_dask_array(lengths=True)
    return values.copy().compute_chunk_sizes() if np.isnan(values.size) else values


def _lazy(values: Any, name: str) -> Any:
    return _array(values) if is_dask(values) else da.asarray(numbers(values, name))


def _on_axis(x: Any, axis: _core.TimeAxis | None) -> Any:
    """Dates as numbers."""
    return x if holds_numbers(x) else x.map_blocks(points, axis, meta=np.empty((0,) * x.ndim))


def _cut_like(array: Any, chunks: tuple[tuple[int, ...], ...]) -> Any:
    """`array` in these chunks, except along the axes in which it is broadcast."""
    pairs = zip(array.shape, chunks, strict=True)
    return array.rechunk([sizes if side == sum(sizes) else -1 for side, sizes in pairs])


def _fit_block(*blocks: list[NDArray[Any]] | None, degree: int, axis: int) -> Fits:
    """Dask gives a list of the blocks along `axis`, and there is one."""
    Y, x, weights, sigma = (None if each is None else each[0] for each in blocks)
    assert x is not None
    assert Y is not None
    return _many.fit_many(x, Y, degree, axis, weights=weights, sigma=sigma)


def _evaluate_block(fits: Fits, y: NDArray[Any] | None, x: NDArray[Any]) -> NDArray[Any]:
    return fits._curves(x, y, None)
