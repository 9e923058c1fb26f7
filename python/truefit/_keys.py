"""Group keys as users hold them, turned into sorted keys and the group of each row.

The extension groups text. Every other kind of key becomes an integer that sorts as it does, by
the means of whatever holds it.
"""

import sys
from collections.abc import Callable
from itertools import count, repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from truefit import _core
from truefit._errors import DataError
from truefit._inputs import check_column, is_missing

_SIGN = np.int64(-(2**63))


class _Ordinals(NamedTuple):
    values: NDArray[Any]
    missing: NDArray[np.bool] | None
    #: Gives the keys that have these ordinals.
    decode: Callable[[NDArray[np.int64]], NDArray[Any]]


def group(keys: Any) -> tuple[NDArray[Any], _core.Groups]:
    """The distinct keys, sorted, and the rows of each. A row whose key is missing is in none."""
    if isinstance(keys, str | bytes) or not hasattr(keys, "__iter__"):
        raise DataError(f"keys must be a column with a key for each row; it is {keys!r:.60}")
    if hasattr(keys, "shape"):
        check_column(keys.shape, "keys")
    if (text := _of_text(keys)) is not None:
        points, width, groups = text
        return points.view(f"U{width}"), groups
    values, missing, decode = _ordinals(keys)
    flags = np.ascontiguousarray(missing) if missing is not None and missing.any() else None
    groups = _core.Groups(np.require(values, np.int64, ["C", "A"]), flags)
    return decode(groups.keys), groups


def positions(keys: Any, known: NDArray[Any]) -> NDArray[np.uint32]:
    """For each row, the position of its key in `known`, or `NO_GROUP`."""
    found, groups = group(keys)
    if found.dtype == known.dtype and np.array_equal(found, known):
        return groups.indices
    places = dict(zip(known, count()))
    renumbered = [*map(places.get, found, repeat(_core.NO_GROUP)), _core.NO_GROUP]
    return np.array(renumbered, np.uint32).take(groups.indices, mode="clip")


def _of_text(keys: Any) -> tuple[NDArray[np.uint32], int, _core.Groups] | None:
    """The groups of a column of strings, which are read where they lie; or None for other keys."""
    dtype = getattr(keys, "dtype", None)
    if (column := _arrow_text(keys, dtype)) is not None:
        _, offsets, data = column.buffers()
        ends = np.frombuffer(offsets, np.int64)[column.offset :][: len(column) + 1]
        missing = np.asarray(column.is_null()) if column.null_count else None
        return _core.group_utf8(np.frombuffer(data or b"", np.uint8), ends, missing)
    if isinstance(keys, list | tuple) and any(isinstance(key, str) for key in keys[:100]):
        array = np.fromiter(keys, object, len(keys))
    elif hasattr(keys, "levels") or np.ma.is_masked(keys):
        return None
    elif getattr(dtype, "storage", None) == "python":
        array = np.ascontiguousarray(keys, object)
    elif isinstance(dtype, np.dtype) and dtype.kind in "OUT":
        kind = dtype.newbyteorder("=") if dtype.kind == "U" else np.dtype(object)
        array = np.require(keys, kind, ["C", "A", "E"])
    else:
        return None
    if array.dtype.kind == "U" and array.itemsize:
        return _core.group_code_points(array.view(np.uint32).reshape(-1, array.itemsize // 4))
    if array.dtype != object or not any(isinstance(key, str) for key in array[:100]):
        return None
    found = _, _, groups = _core.group_strings(array)
    others = array[groups.indices == _core.NO_GROUP] if groups.sizes.sum() < len(array) else ()
    kinds = dict(zip(map(id, others), others, strict=True)).values()
    return found if all(map(is_missing, kinds)) else None


def _arrow_text(keys: Any, dtype: Any) -> Any:
    """Strings of pyarrow, pandas or Polars as one Arrow array with 64-bit offsets, or None."""
    is_polars = type(keys).__module__.startswith("polars") and dtype == sys.modules["polars"].String
    is_arrow = hasattr(keys, "to_pylist") or getattr(dtype, "storage", None) == "pyarrow"
    if not (is_arrow or (is_polars and "pyarrow" in sys.modules)) or not len(keys):
        return None
    arrow = sys.modules["pyarrow"]
    column = keys.to_arrow() if is_polars else keys
    column = column if hasattr(column, "to_pylist") else arrow.array(getattr(keys, "array", keys))
    if column.type not in (arrow.string(), arrow.large_string()):
        return None
    column = column.cast(arrow.large_string())
    chunks = getattr(column, "chunks", [column])
    return chunks[0] if len(chunks) == 1 else arrow.concat_arrays(chunks)


def _ordinals(keys: Any) -> _Ordinals:
    if not hasattr(keys, "__array__"):
        # NumPy would spell a NaN among strings as "nan".
        return _of_objects(list(keys))
    if hasattr(keys, "levels") and hasattr(keys, "codes"):
        return _of_levels(keys)
    if hasattr(keys, "to_pylist") and keys.null_count:
        return _with_gaps(np.asarray(keys.is_null()), _ordinals(keys.drop_null()))
    if hasattr(type(keys), "dims") and not isinstance(keys.dtype, np.dtype):
        keys = keys.to_index()
    if hasattr(keys, "factorize") and not isinstance(keys.dtype, np.dtype):
        codes, distinct = keys.factorize()
        return _of_codes(codes, distinct.tolist())
    if type(keys).__module__.startswith("polars"):
        return _of_polars(keys)
    if np.ma.is_masked(keys):
        return _with_gaps(np.ma.getmaskarray(keys), _of_array(keys.compressed()))
    return _of_array(np.asarray(keys))


def _of_levels(keys: Any) -> _Ordinals:
    """pandas makes doubles of a level's integers if one is missing."""
    parts = zip(keys.levels, keys.codes, strict=True)
    columns = (np.fromiter([*level, None], object).take(codes) for level, codes in parts)
    return _of_objects(list(zip(*columns, strict=True)))


def _is_missing(key: Any) -> bool:
    return any(map(is_missing, key)) if isinstance(key, tuple) else is_missing(key)


def _of_polars(keys: Any) -> _Ordinals:
    polars = sys.modules["polars"]
    if keys.null_count():
        return _with_gaps(keys.is_null().to_numpy(), _of_polars(keys.drop_nulls()))
    if keys.dtype == polars.String:
        distinct = keys.unique().sort()
        codes = keys.cast(polars.Enum(distinct)).to_physical().to_numpy()
        return _Ordinals(codes, None, np.array(distinct.to_list(), str).take)
    if keys.dtype in (polars.Categorical, polars.Enum):
        distinct = keys.unique()
        ranks, _, decode = _of_polars(distinct.cast(polars.String))
        codes = distinct.to_physical().to_numpy()
        renumbered = np.zeros(int(codes.max(initial=0)) + 1, np.int64)
        renumbered[codes] = ranks
        return _Ordinals(renumbered[keys.to_physical().to_numpy()], None, decode)
    return _of_array(keys.to_numpy())


def _with_gaps(gaps: NDArray[np.bool], present: _Ordinals) -> _Ordinals:
    values, missing = np.zeros(gaps.shape, np.int64), gaps.copy()
    values[~gaps] = present.values
    if present.missing is not None:
        missing[~gaps] = present.missing
    return _Ordinals(values, missing, present.decode)


def _of_array(keys: NDArray[Any]) -> _Ordinals:
    dtype = keys.dtype.newbyteorder("=") if keys.dtype.kind in "biufmM" else np.dtype(object)
    keys = np.require(keys, dtype, ["C", "A"])
    if dtype == np.uint64:
        return _Ordinals(keys.view(np.int64) ^ _SIGN, None, lambda each: (each ^ _SIGN).view(dtype))
    if dtype.kind in "biu":
        return _Ordinals(keys, None, lambda each: each.astype(dtype))
    if dtype.kind in "mM":
        return _Ordinals(keys.view(np.int64), np.isnat(keys), lambda each: each.view(dtype))
    if dtype.kind == "f":
        bits = np.add(keys, 0.0, dtype=np.float64).view(np.int64)
        return _Ordinals(
            _flipped(bits), np.isnan(keys), lambda each: _flipped(each).view(float).astype(dtype)
        )
    return _of_objects(keys.tolist())


def _flipped(bits: NDArray[np.int64]) -> NDArray[np.int64]:
    """The bits of doubles made to sort as the doubles do, or those turned back."""
    return bits ^ ((bits >> 63) & ~_SIGN)


def _of_objects(keys: list[Any]) -> _Ordinals:
    first_rows: dict[Any, int] = {}
    try:
        rows = np.fromiter(map(first_rows.setdefault, keys, count()), np.intp, len(keys))
    except TypeError as error:
        raise DataError(f"keys must be integers, strings, dates or tuples: {error}") from None
    places = np.empty(len(keys), np.intp)
    places[list(first_rows.values())] = np.arange(len(first_rows))
    return _of_codes(places[rows], list(first_rows))


def _of_codes(codes: NDArray[Any], distinct: list[Any]) -> _Ordinals:
    """Each code is a position in `distinct`, or -1 for a missing key."""
    kinds = set(map(type, distinct))
    if kinds == {str}:
        order = np.argsort(array := np.array(distinct))
        keys = array[order]
    else:
        present = [place for place, key in enumerate(distinct) if not _is_missing(key)]
        try:
            order = np.array(sorted(present, key=distinct.__getitem__), np.intp)
        except TypeError as error:
            raise DataError(f"keys cannot be sorted, so make them one type: {error}") from None
        keys = np.fromiter(distinct, object, len(distinct))[order]
        kinds = set(map(type, keys))
        if len(kinds) == 1 and issubclass(kinds.pop(), str | int | float | np.generic):
            # Integers of 64 bits with both signs would come out as doubles.
            typed = np.array(keys.tolist())
            keys = typed if typed.tolist() == keys.tolist() or typed.dtype.kind in "mM" else keys
    ranks = np.full(len(distinct) + 1, -1, np.int64)
    ranks[order] = np.arange(len(order))
    values = ranks[codes]
    return _Ordinals(values, values < 0, keys.take)
