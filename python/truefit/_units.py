"""Physical units. astropy and pint are recognised by what their objects offer.

A unit is kept as the text that its library prints, so that a saved model can hold it.
"""

import datetime
import functools
import sys
from typing import Any

import numpy as np

from truefit._errors import DataError


@functools.lru_cache
def _library(kind: Any) -> str | None:
    homes = {base.__module__.partition(".")[0] for base in kind.__mro__}
    return next((home for home in ("astropy", "pint", "xarray", "pandas") if home in homes), None)


def _quantity(values: Any) -> Any:
    """The quantity that `values` is or wraps, or None."""
    match _library(values.__class__):
        case "pint":
            return values
        case "astropy" if getattr(values, "unit", None) is not None:
            if hasattr(type(values), "hardmask"):
                # A masked column, whose quantity would show what the mask hides.
                values = values.astype(float).filled(np.nan)
            return getattr(values, "quantity", values)
        case "xarray" if hasattr(values, "data"):
            return _quantity(values.data)
        case "pandas" if hasattr(getattr(values, "dtype", None), "units"):
            return values.array.quantity
    return None


def _is_pint(quantity: Any) -> bool:
    return _library(quantity.__class__) == "pint"


def _parts(quantity: Any) -> tuple[Any, str]:
    if _is_pint(quantity):
        return quantity.magnitude, format(quantity.units, "D")
    return quantity.value, quantity.unit.to_string()


def split(values: Any, name: str) -> tuple[Any, str | None]:
    """The numbers and their unit. A list of quantities takes the unit of its first."""
    if type(values) is np.ndarray or values is None:
        return values, None
    if isinstance(values, (list, tuple)):
        if values and isinstance(values[0], datetime.date | datetime.timedelta):
            return values, None
        if not {"astropy", "pint"} & set(map(_library, set(map(type, values)))):
            return values, None
        unit = next((unit for each in values if (unit := split(each, name)[1]) is not None), None)
        return [converted(each, unit, name) for each in values], unit
    quantity = _quantity(values)
    return (values, None) if quantity is None else _parts(quantity)


def converted(values: Any, unit: str | None, name: str) -> Any:
    """The numbers in `unit`, in which plain ones are taken to be.

    `sigma` is a difference, so that of temperatures has no zero point.
    """
    bare, own = split(values, name)
    if own is None or own == unit:
        return bare
    if isinstance(values, list | tuple):
        return [converted(each, unit, name) for each in values]
    quantity = _quantity(values)
    make = type(quantity) if _is_pint(quantity) else _astropy_quantity
    try:
        target = make(0.0, unit or "")
        if name == "sigma":
            quantity, target = quantity - make(0.0, own), target - target
            if not _is_pint(target):
                # A difference of magnitudes is in mag(1), which does not convert to mmag.
                quantity, target = (
                    each.value * getattr(each.unit, "function_unit", each.unit)
                    for each in (quantity, target)
                )
        return _parts(quantity.to(target.units if _is_pint(target) else target.unit))[0]
    except (AttributeError, TypeError, ValueError):
        # The errors of both libraries derive from these.
        if unit is None:
            raise DataError(
                f"{name} is in {own}, but there is no unit to convert it to; "
                "give it as plain numbers, on the scale of the data"
            ) from None
        raise DataError(
            f"{name} is in {own or 'no unit'}, which cannot be converted to {unit or 'no unit'}; "
            "convert it first"
        ) from None


def _astropy_quantity(value: float, unit: str) -> Any:
    return value * sys.modules["astropy.units"].Unit(unit)
