"""The labels of pandas, Polars and xarray objects, which say what pairs with what.

Rows are never reordered, so their labels must agree. Series are found by their labels, and
dimensions by their names. What has no labels pairs by position.
"""

import operator
from collections.abc import Hashable
from typing import Any, NamedTuple, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import NDArray

from truefit._errors import DataError, OptionError

_BY_POSITION = "or pass .values to pair by position"


class Dimension(NamedTuple):
    """The labels of one axis."""

    #: Only xarray names its axes.
    name: Hashable | None = None
    labels: Any = None


#: A dimension for each axis, or none at all.
Labels: TypeAlias = tuple[Dimension, ...]


def labels_of(values: Any) -> Labels:
    """The labels of an input. A Dask frame's index is on its workers, which check it there."""
    if type(values) is np.ndarray or values is None:
        return ()
    if isinstance(values, list | tuple):
        if not values or len(first := labels_of(values[0])) != 1:
            return ()
        check_rows({f"series {place}": each for place, each in enumerate(values)})
        return Dimension(), *first
    kind = type(values)
    if hasattr(kind, "axes") and not hasattr(kind, "divisions"):
        return tuple([Dimension(None, index) for index in values.axes])
    if hasattr(kind, "dims"):
        indexes = getattr(values, "indexes", {})
        return tuple(Dimension(name, indexes.get(name)) for name in values.dims)
    names = column_names(values)
    return () if names is None else (Dimension(), Dimension(None, names))


def column_names(values: Any) -> list[Any] | None:
    """The names of the columns, if `values` is a data frame."""
    # A Dask series lists its name as a column.
    if not hasattr(values, "columns") or getattr(values, "ndim", 2) != 2:
        return None
    return list(values.column_names if hasattr(values, "column_names") else values.columns)


def name_of(column: Any, default: str) -> str:
    """The name of a column. That of a Dask array is only a token."""
    name = None if hasattr(type(column), "numblocks") else getattr(column, "name", None)
    return name if isinstance(name, str) and name else default


def check_rows(columns: dict[str, Any]) -> None:
    """Refuse columns whose labels say that their rows do not pair by position."""
    rows = [(name, labels[0]) for name, each in columns.items() if (labels := labels_of(each))]
    if len(rows) < 2:
        return
    # Each is compared with the first of every kind, since two kinds need not agree in full.
    firsts: dict[tuple[bool, bool], tuple[str, Dimension]] = {}
    for name, dimension in rows:
        for first, theirs in firsts.values():
            _check_same_rows(dimension, name, theirs, first)
        firsts.setdefault((dimension.name is None, dimension.labels is None), (name, dimension))


def _check_same_rows(ours: Dimension, name: str, theirs: Dimension, other: str) -> None:
    if None not in (ours.name, theirs.name) and ours.name != theirs.name:
        raise DataError(
            f"{name} runs along {ours.name!r} and {other} along {theirs.name!r}; "
            f"rename one dimension, {_BY_POSITION}"
        )
    a, b = ours.labels, theirs.labels
    if a is b or not (hasattr(a, "equals") and hasattr(b, "equals")) or a.equals(b):
        return
    if len(a) == len(b) and _same_instants(a, b):
        return
    # An index and a coordinate may be unrelated, unless one is the other in a new order.
    if ours.name != theirs.name and not (len(a) == len(b) and a.isin(b).all()):
        return
    align = "a.align(b, join='inner')" if ours.name is None else "xarray.align(a, b)"
    raise DataError(
        f"{other} and {name} have different indexes, so their rows may not belong together; "
        f"align them with {align}, {_BY_POSITION}"
    )


def _same_instants(a: Any, b: Any) -> bool:
    """pandas tells apart indexes that differ only in their time zone or their type of integer."""
    try:
        return bool(np.all(a == b))
    except (TypeError, ValueError):
        return False


def series_axis(
    axis: SupportsIndex | None, default: int, x: Any, like: Labels, shape: tuple[int, ...]
) -> int:
    """The axis along which series run, counted from the first: x's own, if its labels tell."""
    if not shape:
        raise DataError("Y must be an array of series; it is one number")
    if axis is not None and not (
        hasattr(axis, "__index__") and -len(shape) <= operator.index(axis) < len(shape)
    ):
        raise OptionError(f"axis is {axis!r}, but the series have shape {shape}")
    chosen = (default if axis is None else operator.index(axis)) % len(shape)
    if not like:
        return chosen
    own, names = labels_of(x), [dimension.name for dimension in like]
    if len(own) == 1 and own[0].name is not None and own[0].name in names:
        named = names.index(own[0].name)
        if axis is not None and chosen != named:
            raise OptionError(
                f"axis={axis} is {names[chosen]!r}, but x runs along {names[named]!r}; "
                "leave axis out"
            )
        return named
    if axis is None and hasattr(x, "is_unique"):
        # A pandas column or index, which may be that of another axis.
        index = own[0].labels if own else x
        found = [
            place
            for place, (_, labels) in enumerate(like)
            if hasattr(labels, "is_unique") and labels.equals(index)
        ]
        return found[0] if found and chosen not in found else chosen
    return chosen


class Placement(NamedTuple):
    """How to lay out one input as the series are."""

    #: For each of its axes, that of the series.
    places: tuple[int, ...] = ()
    #: For each of its axes, the order in which to take it, if that is not as it stands.
    orders: tuple[NDArray[np.intp] | None, ...] = ()
    ndim: int = 0

    def apply(self, array: Any) -> Any:
        """The input's NumPy or Dask array, with an axis for each of the series' axes."""
        if not self.places:
            return array
        for axis, order in enumerate(self.orders):
            array = array if order is None else array[(slice(None),) * axis + (order,)]
        spread = tuple(slice(None) if axis in self.places else None for axis in range(self.ndim))
        return array.transpose(np.argsort(self.places).tolist())[spread]

    def undo(self, array: Any) -> Any:
        """A result that is laid out as the series are, laid out as the input was."""
        array = array.transpose(self.places) if self.places else array
        for axis, order in enumerate(self.orders):
            array = array if order is None else array[(slice(None),) * axis + (np.argsort(order),)]
        return array


AS_IT_IS = Placement()


def placement(values: Any, name: str, like: Labels, axis: int, other: str) -> Placement:
    """How `values` pairs with `other`, whose series have the labels `like` and run along `axis`."""
    if not like or not (own := labels_of(values)):
        return AS_IT_IS
    names = [dimension.name for dimension in like]
    if None not in (own[0].name, names[0]):
        if strange := [each.name for each in own if each.name not in names]:
            raise DataError(
                f"{name} has the dimension {strange[0]!r}, which is not among {tuple(names)} of "
                f"{other}; rename it, {_BY_POSITION}"
            )
        places = tuple(names.index(each.name) for each in own)
    elif len(own) in (1, len(like)):
        places = (axis,) if len(own) == 1 else tuple(range(len(like)))
    else:
        return AS_IT_IS
    orders = []
    for dimension, place in zip(own, places, strict=True):
        if place == axis:
            _check_same_rows(dimension, name, like[axis], other)
        orders.append(None if place == axis else _order(dimension, name, like[place], other))
    return AS_IT_IS if places == (axis,) else Placement(places, tuple(orders), len(like))


def _order(ours: Dimension, name: str, theirs: Dimension, other: str) -> NDArray[np.intp] | None:
    """Where each of their series is among ours."""
    if ours.labels is None or theirs.labels is None or ours.labels is theirs.labels:
        return None
    held, wanted = list(ours.labels), list(theirs.labels)
    if held == wanted:
        return None
    places = {label: place for place, label in enumerate(held)}
    if len(places) == len(held) == len(wanted) and places.keys() == set(wanted):
        return np.array([places[label] for label in wanted], np.intp)
    if name != "y" and ours.name is None and places.keys().isdisjoint(wanted):
        # Columns such as a_error and b_error, beside a and b.
        return None
    raise DataError(
        f"{name} has the series {held!r:.80}, and {other} {wanted!r:.80}; "
        f"give it each of those once, {_BY_POSITION}"
    )


def with_rows_of(values: Any, like: Labels, axis: int) -> Labels:
    """The labels of fitted series, for new rows: those of `values`."""
    own = labels_of(values)
    like = like or (Dimension(),) * len(own)
    if not own or axis >= len(like):
        return like
    if None in (own[0].name, like[0].name):
        rows = own[axis] if len(own) == len(like) else own[0]
        rows = Dimension(like[axis].name, rows.labels)
    else:
        series = [each.name for place, each in enumerate(like) if place != axis]
        rows = next((each for each in own if each.name not in series), like[axis])
    return *like[:axis], rows, *like[axis + 1 :]
