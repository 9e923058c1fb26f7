"""Dask frames, and the columns that go with them, as Dask arrays of a known shape."""

from typing import Any

import dask
import dask.array as da
import numpy as np

from truefit._partitions import Partitions, bare, check_partition, is_frame, together


def as_arrays(given: dict[str, Any], axis: int) -> dict[str, Any]:
    """The arguments, of series that run along `axis`, with an array for each Dask collection."""
    given = {name: bare(values) for name, values in given.items()}
    columns = together(given)
    if any(map(is_frame, given.values())):
        indexed = [name for name, each in given.items() if is_frame(each) or hasattr(each, "iloc")]
        # Across a frame, a single column does not pair with its rows.
        down = [name for name in indexed if axis == 0 or given[name].ndim == 2]
        for names in down, *([name] for name in indexed if name not in down):
            if any(is_frame(given[name]) for name in names):
                table = Partitions({name: columns[name] for name in names})
                lengths = _checked_lengths(table)
                for place, name in enumerate(names):
                    if is_frame(given[name]):
                        pieces = [each[place] for each in table.delayed]
                        columns[name] = _joined(pieces, lengths, given[name]._meta)
    for name, array in columns.items():
        if hasattr(type(array), "numblocks") and np.isnan(array.size):
            columns[name] = array.copy().compute_chunk_sizes()
    return columns


def _checked_lengths(table: Partitions) -> tuple[int, ...]:
    names = tuple(table.columns)
    lengths = dask.compute(*(dask.delayed(_length)(each, names) for each in table.delayed))
    if None in lengths:
        table.align()
        return _checked_lengths(table)
    return tuple(lengths)


def _length(pieces: tuple[Any, ...], names: tuple[str, ...]) -> int | None:
    """The rows of a partition, unless its columns were not cut alike."""
    if len(set(map(len, pieces))) > 1:
        return None
    check_partition(dict(zip(names, pieces, strict=True)))
    return len(pieces[0])


def _joined(pieces: list[Any], lengths: tuple[int, ...], empty: Any) -> Any:
    meta = _array(empty)
    blocks = [
        da.from_delayed(dask.delayed(_array)(piece), (length, *meta.shape[1:]), meta=meta)
        for piece, length in zip(pieces, lengths, strict=True)
    ]
    return da.concatenate(blocks)


def _array(piece: Any) -> Any:
    """The values of a partition, in a type that holds them whole and is the same for all."""
    dtypes = set(piece.dtypes) if piece.ndim == 2 else {piece.dtype}
    if all(isinstance(dtype, np.dtype) for dtype in dtypes):
        return piece.to_numpy()
    if all(dtype.kind in "iu" for dtype in dtypes):
        gaps = np.asarray(piece.isna())
        return np.ma.array(piece.to_numpy(np.int64, na_value=0), mask=gaps)
    if all(dtype.kind in "biuf" for dtype in dtypes):
        return piece.to_numpy(np.float64, na_value=np.nan)
    return piece.to_numpy(object)
