"""Drawing a fit on Matplotlib axes."""

from typing import Any

import numpy as np

from truefit import _core
from truefit._dates import GREGORIAN
from truefit._inputs import Floats
from truefit._scales import Scales

try:
    from matplotlib.axes import Axes
    from matplotlib.collections import LineCollection
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "plotting needs Matplotlib: pip install 'truefit[plot]'", name=error.name
    ) from error

#: The points at which the curve is drawn.
_SAMPLES = 801
#: The view reaches at most this many times the range of the points beyond them.
_SWING = 0.75


def plot(core: _core.Fit, scales: Scales, ax: Axes | None, level: float | None) -> Axes:
    """See `Fit.plot`."""
    axis = scales.stored()[0]
    # Curves of high degree swing fastest near the ends, where these points are densest.
    share = (1 - np.cos(np.linspace(0, np.pi, _SAMPLES))) / 2
    grid = core.x_range[0] * (1 - share) + core.x_range[1] * share
    band = None if level is None else core.confidence_interval(grid, level)
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.gca()

    _draw_points(ax, core, scales)
    along = _on_axis(grid, scales)
    (curve,) = ax.plot(along, core.evaluate(grid), label=f"degree {core.degree}", zorder=2.5)
    if level is not None and band is not None and np.isfinite(np.array(band)).any():
        label = f"{100 * level:g}% confidence"
        ax.fill_between(along, *band, color=curve.get_color(), alpha=0.2, linewidth=0, label=label)

    _keep_points_readable(ax)
    if axis is not None:
        locator = AutoDateLocator()  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    x_unit = scales.meaning if axis is None else "UTC" if axis.utc else None
    x_name, y_name = (
        (f"{name} ({unit})" if unit else name).replace("$", r"\$")
        for name, unit in zip(core.names, (x_unit, scales.y_unit), strict=True)
    )
    ax.set_xlabel(ax.get_xlabel() or x_name)
    ax.set_ylabel(ax.get_ylabel() or y_name)
    ax.legend()
    return ax


def _draw_points(ax: Axes, core: _core.Fit, scales: Scales) -> None:
    kept, (x, y, *weighting) = core.scatter
    wild = np.isin(kept or np.arange(len(x)), core.outliers)
    used = ~np.isnan(x + y) & (weighting[0] > 0 if weighting else True)
    shown = _on_axis(x, scales)
    count = core.quality.n + len(core.outliers)
    name = f"data ({(used & ~wild).sum():,} of {count:,} rows)" if kept else "data"
    few = len(x) < 100
    for rows, marker, label in ((used & ~wild, "o", name), (wild, "x", "outliers")):
        # Several fits of the same points draw them once.
        drawn = any(
            line.get_label() == label and np.array_equal(line.get_ydata(), y[rows])
            for line in ax.lines
        )
        if drawn or not rows.any():
            continue
        size = 5 if few or marker == "x" else 2.5
        ax.plot(shown[rows], y[rows], marker, color="0.25", markersize=size, label=label)
        if weighting and core.quality.chi_squared is not None:
            style: dict[str, Any] = {"elinewidth": 1 if few else 0.4, "ecolor": "0.55", "zorder": 1}
            ax.errorbar(shown[rows], y[rows], weighting[0][rows], fmt="none", **style)


def _on_axis(x: Floats, scales: Scales) -> Any:
    """Matplotlib has no calendar but the Gregorian, so other dates stay numbers."""
    return scales.as_given(x) if scales.calendar == GREGORIAN else x


def _keep_points_readable(ax: Axes) -> None:
    """Let the swings of an overfitted curve leave the view, unless the user has set it."""
    markers = [np.ravel(line.get_ydata()) for line in ax.lines if line.get_linestyle() == "None"]
    if not markers or not ax.get_autoscaley_on():
        return
    bars = (each for each in ax.collections if isinstance(each, LineCollection))
    ends = [segment[:, 1] for each in bars for segment in each.get_segments()]
    heights = np.concatenate(markers + ends)
    low, high = np.nanmin(heights), np.nanmax(heights)
    bottom, top = ax.get_ylim()
    reach = _SWING * (high - low)
    if reach > 0 and (bottom < low - reach or top > high + reach):
        ax.set_ylim(max(bottom, low - reach), min(top, high + reach))
