"""Drawing a fit on Matplotlib axes."""

from typing import Any

import numpy as np

from truefit._fit import Fit
from truefit._inputs import as_given

try:
    from matplotlib.axes import Axes
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "plotting needs Matplotlib: pip install 'truefit[plot]'", name=error.name
    ) from error

#: The points at which the curve is drawn.
_SAMPLES = 801
#: The view reaches at most this many times the range of the points beyond them.
_SWING = 0.75


def plot(fit: Fit, ax: Axes | None, level: float | None) -> Axes:
    """See `Fit.plot`."""
    core, axis = fit._core, fit._core.time_axis
    (x, y), step = core.points
    # Curves of high degree swing fastest near the ends, where these points are densest.
    share = (1 - np.cos(np.linspace(0, np.pi, _SAMPLES))) / 2
    grid = core.x_range[0] * (1 - share) + core.x_range[1] * share
    band = None if level is None else fit.confidence_interval(grid, level)
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.gca()

    wild = np.isin(np.arange(len(x)) * step, fit.outliers)
    present = ~np.isnan(x + y)
    shown = as_given(x, axis)
    name = "data" if step == 1 else f"data (1 row in {step})"
    for rows, marker, label in ((present & ~wild, "o", name), (wild, "x", "outliers")):
        # Several fits of the same points draw them once.
        drawn = any(
            line.get_label() == label and np.array_equal(line.get_ydata(), y[rows])
            for line in ax.lines
        )
        if rows.any() and not drawn:
            size = 5 if len(x) < 100 else 2.5
            ax.plot(shown[rows], y[rows], marker, color="0.25", markersize=size, label=label)

    along: Any = as_given(grid, axis)
    (curve,) = ax.plot(along, fit(grid), label=f"degree {fit.degree}", zorder=2.5)
    if level is not None and band is not None and np.isfinite(band).any():
        label = f"{100 * level:g}% confidence"
        ax.fill_between(along, *band, color=curve.get_color(), alpha=0.2, linewidth=0, label=label)

    _keep_points_readable(ax)
    if axis is not None:
        locator = AutoDateLocator()  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    x_name, y_name = (name.replace("$", r"\$") for name in core.names)
    ax.set_xlabel(ax.get_xlabel() or x_name + (" (UTC)" if axis and axis.utc else ""))
    ax.set_ylabel(ax.get_ylabel() or y_name)
    ax.legend()
    return ax


def _keep_points_readable(ax: Axes) -> None:
    """Let the swings of an overfitted curve leave the view, unless the user has set it."""
    markers = [np.ravel(line.get_ydata()) for line in ax.lines if line.get_linestyle() == "None"]
    if not markers or not ax.get_autoscaley_on():
        return
    low, high = np.nanmin(np.concatenate(markers)), np.nanmax(np.concatenate(markers))
    bottom, top = ax.get_ylim()
    reach = _SWING * (high - low)
    if reach > 0 and (bottom < low - reach or top > high + reach):
        ax.set_ylim(max(bottom, low - reach), min(top, high + reach))
