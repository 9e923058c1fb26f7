"""Fits of many series at once."""


class Fits:
    """The fits of many series."""


def fit_many(x: object, Y: object, degree: int, axis: int = 0) -> Fits:
    """Fit every series of `Y` along `axis`."""
    raise NotImplementedError


def fit_groups(keys: object, x: object, y: object, degree: int) -> Fits:
    """Fit the rows of each key."""
    raise NotImplementedError
