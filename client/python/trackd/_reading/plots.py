"""Charts, with matplotlib."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from trackd._errors import NotFoundError
from trackd._extras import require
from trackd._reading.summary import Aspect, ExperimentSummary
from trackd._values import flatten

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Two for each pixel of a wide chart.
_MAX_POINTS = 4000
_MAX_LEGEND = 20
_MODE_LINES = ("-", "--", ":", "-.")


def plot(
    experiments: Sequence[ExperimentSummary],
    name: str,
    mode: str | None,
    logy: bool,
    ax: Axes | None,
) -> Axes:
    found = [(one, one.curves(name, mode, max_points=_MAX_POINTS)) for one in experiments]
    found = [(one, curves) for one, curves in found if curves]
    if not found:
        known = sorted({metric for one in experiments for metric in one.metrics})
        raise NotFoundError(f"no experiment has the series {name!r}; they have {known[:20]}")
    ax = _axes(ax)
    names = Counter(one.name for one, _ in found)
    # Dashes make a mess of a dense curve, so the longest gets the solid line.
    longest_first = sorted((s for _, curves in found for s in curves), key=len, reverse=True)
    modes = list(dict.fromkeys(series.mode for series in longest_first))
    lines, labels = [], []
    for one, curves in found:
        color = None
        for series in curves:
            # An experiment keeps its colour through its modes, unless it is the only one.
            style = _MODE_LINES[modes.index(series.mode) % 4] if len(found) > 1 else "-"
            marker = "." if len(series) < 2 else None
            (line,) = ax.plot(series.steps, series.values, style, c=color, marker=marker, lw=1)
            color = line.get_color() if len(found) > 1 else None
            label = one.name if names[one.name] == 1 else f"{one.name} {one.id[:8]}"
            lines.append(line)
            labels.append(_plain(f"{label} ({series.mode or '-'})" if len(modes) > 1 else label))
            line.set_label(labels[-1])
    ax.set(xlabel="step", ylabel=_plain(name), yscale="log" if logy else "linear")
    if len(lines) <= _MAX_LEGEND:
        ax.legend(lines, labels, fontsize="small")
    return ax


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
