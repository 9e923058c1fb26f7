"""Dask collections as partitions whose rows belong together."""

from bisect import bisect_right
from itertools import accumulate, pairwise
from operator import getitem
from typing import Any

import dask
import numpy as np
from dask.delayed import Delayed

from truefit._errors import DataError
from truefit._inputs import is_dask
from truefit._labels import check_rows, labels_of
from truefit._shuffles import in_one_order


def is_frame(values: Any) -> bool:
    """Whether this is a Dask data frame, series or index."""
    return hasattr(type(values), "divisions")


def bare(values: Any) -> Any:
    """The Dask array inside an xarray object. Anything else comes back as it is."""
    return values.data if is_dask(values) and hasattr(type(values), "dims") else values


def together(columns: dict[str, Any], *, in_one_task: bool = False) -> dict[str, Any]:
    """The same columns, made to give their rows in one order.

    Those of a Dask frame become lists of delayed pieces. The columns of one frame are cut from one
    expression, so that its source is read once, and is partitioned alike for all. That is enough if
    there are no others, and each partition's columns will be used `in_one_task`.
    """
    frames: list[list[str]] = []
    for name in (name for name, column in columns.items() if is_frame(column)):
        home = next((each for each in frames if _of_one_frame(columns[each[0]], columns[name])), [])
        frames += [] if home else [home]
        home.append(name)
    options = {"meta": (None, object), "enforce_metadata": False}
    bundles = {
        first: columns[first]
        .map_partitions(bundle, *map(columns.get, rest), **options)
        .to_delayed()
        for first, *rest in frames
    }
    arrays = {name: each for name, each in columns.items() if hasattr(type(each), "numblocks")}
    graphs = {name: each.dask for name, each in arrays.items()}
    graphs |= {name: each[0].dask for name, each in bundles.items()}
    if not (in_one_task and frames == [list(columns)]):
        graphs = in_one_order(graphs)
    result = dict(columns)
    for name, array in arrays.items():
        if graphs[name] is not array.dask:
            result[name] = type(array)(graphs[name], array.name, array.chunks, meta=array)
    for names in frames:
        graph, given = graphs[names[0]], bundles[names[0]]
        (layer,) = given[0].__dask_layers__()
        ordered = [Delayed(each.key, graph, layer=layer) for each in given]
        for place, name in enumerate(names):
            result[name] = _Pieces(dask.delayed(getitem)(each, place) for each in ordered)
    return result


class _Pieces(list[Any]):
    """The delayed partitions of one column."""


def _of_one_frame(a: Any, b: Any) -> bool:
    from dask.dataframe.dask_expr._expr import are_co_aligned

    return bool(are_co_aligned(a.expr, b.expr))


def bundle(*pieces: Any) -> tuple[Any, ...]:
    """A piece of each column."""
    return pieces


def check_partition(pieces: dict[str, Any]) -> None:
    """Refuse pieces whose indexes differ, unless those only count the rows.

    Dask starts such a count again in each partition, so it is no label.
    """
    try:
        check_rows(pieces)
    except DataError:
        indexes = (np.asarray(own[0].labels) for own in map(labels_of, pieces.values()) if own)
        if not all(each.dtype.kind in "iu" and np.all(np.diff(each) == 1) for each in indexes):
            raise


class Partitions:
    """Columns from `together`. Each of `delayed` is a tuple with a piece of every column."""

    def __init__(self, columns: dict[str, Any]) -> None:
        self.columns = columns
        self._pieces = {name: _pieces(column) for name, column in columns.items()}
        self._is_aligned = False
        pieces = list(self._pieces.values())
        if len(set(map(len, pieces))) > 1 or not all(is_dask(each[0]) for each in pieces):
            self.align()
        else:
            self.delayed = [dask.delayed(bundle)(*each) for each in zip(*pieces, strict=True)]

    def align(self) -> None:
        """Cut every column at every row where one is cut, so that rows pair by position."""
        if self._is_aligned:
            raise DataError("the data changed while it was being read")
        self._is_aligned, pieces = True, self._pieces
        (lengths,) = dask.compute(
            {name: _lengths(self.columns[name], each) for name, each in pieces.items()}
        )
        starts = {name: [0, *accumulate(each)] for name, each in lengths.items()}
        *_, needed = next(iter(starts.values()))
        for name, (*_, total) in starts.items():
            if total != needed:
                raise DataError(
                    f"lengths differ: {name} has {total} values where {needed} are needed"
                )

        def cut(name: str, start: int, end: int) -> Any:
            index = min(bisect_right(starts[name], start), len(pieces[name])) - 1
            piece, first = pieces[name][index], starts[name][index]
            take = dask.delayed(_slice) if is_dask(piece) else _slice
            return take(piece, start - first, end - first)

        edges = sorted(set().union(*starts.values()))
        self.delayed = [
            dask.delayed(bundle)(*(cut(name, *span) for name in pieces))
            for span in list(pairwise(edges)) or [(0, 0)]
        ]


def _pieces(column: Any) -> list[Any]:
    if isinstance(column, _Pieces):
        return column
    # Arrays that are left as they are share the tasks that they have in common.
    return list(column.to_delayed(optimize_graph=False)) if is_dask(column) else [column]


def _lengths(column: Any, pieces: list[Any]) -> list[Any]:
    """The length of each piece, delayed unless it is known."""
    if not is_dask(pieces[0]):
        return [len(column)]
    if hasattr(column, "chunks") and not np.isnan(column.size):
        return list(column.chunks[0])
    return list(map(dask.delayed(len), pieces))


def _slice(piece: Any, start: int, end: int) -> Any:
    return getattr(piece, "iloc", piece)[start:end]
