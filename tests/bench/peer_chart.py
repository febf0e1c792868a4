"""The chart in docs/benchmarks.md."""

from matplotlib.figure import Figure

from peers import PEER_LOGGING

PANELS = {
    "µs per log call of 10 scalars": "µs per log call (less is better)",
    "scalars per second, end to end": "scalars per second (more is better)",
    "bytes per scalar": "bytes per scalar (less is better)",
}


def draw(figures, path):
    """`figures` are those of `peer_logging`."""
    chart = Figure(figsize=(11, 2.4), layout="constrained")
    panels = chart.subplots(1, len(PANELS), sharey=True)
    for panel, (name, title) in zip(panels, PANELS.items(), strict=True):
        values = [figures[name], *(figures[f"{name}, {peer}"] for peer in PEER_LOGGING)]
        colors = ["#0b6bcb"] + ["#9aa5b1"] * len(PEER_LOGGING)
        bars = panel.barh(["trackd", *PEER_LOGGING], values, color=colors)
        panel.bar_label(bars, [f"{v:,.0f}" if v > 10 else f"{v:.1f}" for v in values], padding=3)
        panel.set(xlim=(0, max(values) * 1.35), xticks=[])
        panel.set_title(title, fontsize=10, loc="left")
        panel.spines[["top", "right", "bottom"]].set_visible(False)
    panels[0].invert_yaxis()
    chart.savefig(path, dpi=100)
