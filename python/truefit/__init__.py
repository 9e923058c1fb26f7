"""Exactly rounded least-squares polynomial fits, with their uncertainty.

>>> import truefit as tf
>>> fit = tf.fit([0, 1, 2, 3, 4], [0, 1, 4, 9, 16], 3)
>>> fit.coefficients
array([0., 0., 1., 0.])
>>> fit(2.5)
6.25
"""

# The `truefit` command lives in this package and must start without NumPy, so the names of `_api`
# are loaded when the first of them is used.
TYPE_CHECKING = False

if TYPE_CHECKING:
    from truefit._api import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        if not name.startswith("_") or name in ("__all__", "__version__"):
            from truefit import _api

            globals().update({each: getattr(_api, each) for each in _api.__all__})
            globals()["__all__"] = _api.__all__
        if name not in globals():
            raise AttributeError(f"module 'truefit' has no attribute {name!r}")
        return globals()[name]

    def __dir__() -> list[str]:
        return list(__getattr__("__all__"))


del TYPE_CHECKING
