"""Charts, with matplotlib."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from trackd import _native
from trackd._errors import NotFoundError
from trackd._extras import require
from trackd._reading import charts
from trackd._reading.summary import Aspect, ExperimentSummary
from trackd._values import flatten

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_LEGEND = 20
_MODE_LINES = ("-", "--", ":", "-.")


def plot(
    experiments: Sequence[ExperimentSummary],
    name: str,
    query: charts.Query,
    logy: bool,
    ax: Axes | None,
) -> Axes:
    chart = charts.read(experiments, name, query)
    lines = chart.lines
    ax = _axes(ax)
    # Dashes make a mess of a dense curve, so the densest gets the solid line.
    modes = list(dict.fromkeys(line.mode for line in sorted(lines, key=lambda line: -len(line.x))))
    # An experiment or a group keeps its colour through its modes, unless it is the only one.
    owners = [line.label.removesuffix(f" ({line.mode})") for line in lines]
    has_several = len(set(owners)) > 1
    colors: dict[str, Any] = {}
    drawn = []
    for line, owner in zip(lines, owners, strict=True):
        style = _MODE_LINES[modes.index(line.mode) % 4] if has_several else "-"
        x = _x_values(chart, line.x)
        marker = "." if len(x) < 2 else None
        (curve,) = ax.plot(x, line.mean, style, c=colors.get(owner), marker=marker, lw=1)
        curve.set_label(_plain(line.label))
        drawn.append(curve)
        if has_several:
            colors[owner] = curve.get_color()
        _draw_band(ax, chart, line, curve.get_color())
    ax.set(xlabel=_plain(chart.x), ylabel=_plain(name), yscale="log" if logy else "linear")
    if len(drawn) <= _MAX_LEGEND:
        ax.legend(drawn, [_plain(line.label) for line in lines], fontsize="small")
    return ax


def _draw_band(ax: Axes, chart: _native.Chart, line: _native.ChartLine, color: Any) -> None:
    """One standard deviation for a group, else the extremes. Crosses mark NaN and infinities."""
    numpy = require("numpy")
    low, high = numpy.asarray(line.min), numpy.asarray(line.max)
    if line.std:
        deviation = numpy.nan_to_num(numpy.asarray(line.std))
        low, high = numpy.asarray(line.mean) - deviation, numpy.asarray(line.mean) + deviation
    if (low != high).any():
        ax.fill_between(_x_values(chart, line.x), low, high, color=color, alpha=0.2, lw=0.5)
    elif line.min != line.mean:
        # Smoothing has moved the line away from its points.
        ax.fill_between(_x_values(chart, line.x), low, high, color=color, alpha=0.3, lw=1)
    if line.nonfinite_x:
        at = _x_values(chart, line.nonfinite_x)
        bottom = ax.get_xaxis_transform()
        ax.scatter(at, [0] * len(at), marker="x", color=color, transform=bottom, clip_on=False)


def _x_values(chart: _native.Chart, x: Sequence[float]) -> Any:
    values = require("numpy").asarray(x)
    return (values * 1e6).astype("datetime64[us]") if chart.x == "time" else values


def scatter(
    experiments: Sequence[ExperimentSummary],
    param: str,
    metric: str,
    aspect: Aspect,
    logx: bool,
    logy: bool,
    ax: Axes | None,
) -> Axes:
    points = []
    for one in experiments:
        params, value = dict(flatten(one.params, "", ".")), one.metric(metric, aspect)
        if param in params and value is not None:
            points.append((params[param], value))
    if not points:
        raise NotFoundError(f"no experiment has both the param {param!r} and the metric {metric!r}")
    if not all(type(x) in (int, float) for x, _ in points):
        points = sorted((_plain(str(x)), y) for x, y in points)
    ax = _axes(ax)
    if undrawn := sum(not math.isfinite(y) for _, y in points):
        ax.set_title(f"{undrawn} not shown: NaN or infinite", loc="right", fontsize="small")
    ax.scatter([x for x, _ in points], [y for _, y in points], alpha=0.7)
    ax.set(xlabel=_plain(param), ylabel=_plain(f"{metric} ({aspect})"))
    if logx:
        ax.set_xscale("log")
    if logy:
        ax.set_yscale("log")
    return ax


def _axes(given: Axes | None) -> Axes:
    ax: Axes = given or require("matplotlib.pyplot").subplots(layout="constrained")[1]
    ax.grid(alpha=0.25)
    return ax


def _plain(text: str) -> str:
    """Keeps matplotlib from taking a user's text for mathematics."""
    return text.replace("$", r"\$")
