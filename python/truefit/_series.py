"""Arrays of series, and the x and weights that go with them, as the extension's flat columns."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from truefit._core import TimeAxis
from truefit._dates import Dates
from truefit._errors import DataError
from truefit._labels import (
    AS_IT_IS,
    Dimension,
    Labels,
    Placement,
    labels_of,
    placement,
    with_rows_of,
)
from truefit._options import Options
from truefit._resolution import Moved
from truefit._scales import Scales

Shape = tuple[int, ...]


class Arrangement(NamedTuple):
    """How the series lay in the user's data. Pickles hold it, so new fields go last."""

    #: The shape of the data without the axis along which they ran.
    shape: Shape
    axis: int
    #: The rows that each was given.
    length: int | NDArray[np.uint32]
    time_axis: TimeAxis | None
    keys: NDArray[Any] | None = None
    key_name: str = "key"
    ungrouped: int = 0
    #: With `time_axis`, the stored form of the `scales`.
    units: tuple[str | None, str | None] = (None, None)
    #: Those of an xarray object, without the labels of its rows.
    dimensions: Labels = ()
    moved: Moved | None = None
    #: The figures that only some options make worth a column of a table.
    extras: tuple[str, ...] = ()

    @classmethod
    def of_array(cls, shape: Shape, axis: int, labels: Labels, scales: Scales) -> "Arrangement":
        """That of an array with these labels."""
        time_axis, x_unit, y_unit = scales.stored()
        rest = shape[:axis] + shape[axis + 1 :]
        plain = cls(rest, axis, shape[axis], time_axis, units=(x_unit, y_unit))
        if labels and labels[0].name is not None:
            rows = Dimension(labels[axis].name)
            return plain._replace(dimensions=(*labels[:axis], rows, *labels[axis + 1 :]))
        if len(labels) == 2 and (keys := labels[1 - axis].labels) is not None:
            return plain._replace(keys=np.fromiter(keys, object, len(keys)))
        return plain

    def fitted_with(self, options: Options) -> "Arrangement":
        """The same, with the `extras` of these options."""
        chosen = ("degrees",) if options.degree == "auto" and options.powers is None else ()
        return self._replace(
            extras=chosen + (("n_outliers", "converged") if options.robust else ())
        )

    @property
    def scales(self) -> Scales:
        """What x and y stand for."""
        return Scales.restored(self.time_axis, *self.units)

    def with_rows(self, rows: int) -> Shape:
        """The shape of an array of these series with `rows` in each."""
        return (*self.shape[: self.axis], rows, *self.shape[self.axis :])

    def placements(self, x: Any, y: Any) -> tuple[Placement, Placement]:
        """How new x and y, which may be None, pair with these series and with each other."""
        if not (labels_of(x) or labels_of(y)):
            return AS_IT_IS, AS_IT_IS
        like = self.dimensions or (Dimension(),) * (len(self.shape) + 1)
        if self.keys is not None:
            like = (Dimension(), Dimension(None, self.keys))[:: -1 if self.axis else 1]
        if y is None:
            like = with_rows_of(x, like, self.axis)
            return placement(x, "x", like, self.axis, "the fits"), AS_IT_IS
        like = with_rows_of(y, like, self.axis)
        if like[0].name is None and len(own := labels_of(y)) == len(like):
            # The names of y's dimensions still say how x lies.
            like = tuple(a._replace(name=b.name) for a, b in zip(like, own, strict=True))
        of_y = placement(y, "y", like, self.axis, "the fits")
        return placement(x, "x", like, self.axis, "y"), of_y


def mapped(x: NDArray[Any] | Dates, change: Any) -> NDArray[Any] | Dates:
    """Numbers or dates, rearranged by a function of arrays."""
    if isinstance(x, Dates):
        return x._replace(ticks=np.asarray(change(x.ticks), order="C"))
    return change(x)  # type: ignore[no-any-return]


def aligned(values: Any, shape: Shape, axis: int, name: str) -> Any:
    """A NumPy or Dask array with as many axes as `shape`, to which it broadcasts."""
    if values.shape == (shape[axis],):
        return values.reshape([side if each == axis else 1 for each, side in enumerate(shape)])
    if values.ndim == len(shape) and all(
        side in (1, whole) for side, whole in zip(values.shape, shape, strict=True)
    ):
        return values
    advice = ""
    if values.ndim == 1 and values.size in shape:
        advice = f"; if the series run along axis {shape.index(values.size)}, say so with axis="
    raise DataError(
        f"{name} has shape {values.shape}, where series of shape {shape} along axis {axis} need "
        f"({shape[axis]},) or their own shape{advice}"
    )


def memory_axis(array: NDArray[Any], axis: int) -> int:
    """Where to move `axis` so that the array is in C order, as a transposed data frame is."""
    if array.flags.c_contiguous:
        return axis
    places = (to for to in range(array.ndim) if np.moveaxis(array, axis, to).flags.c_contiguous)
    return next(places, axis)


def moved(array: NDArray[Any], axis: int, to: int) -> NDArray[Any]:
    """`numpy.moveaxis`, which takes microseconds even to move nothing."""
    return array if axis == to else np.moveaxis(array, axis, to)


def flattened(values: NDArray[Any], shape: Shape, axis: int, to: int, name: str) -> NDArray[Any]:
    """A value for each row if the series share them, and otherwise one for each element."""
    if values.shape == (shape[axis],):
        return values
    values = aligned(values, shape, axis, name)
    if values.size == values.shape[axis]:
        return np.broadcast_to(values.ravel(), shape[axis])
    return moved(np.broadcast_to(values, shape), axis, to).ravel()
