"""Charts of 1,000 buckets, from the request to the numbers in Python."""

import contextlib
import sqlite3
import time

import numpy as np

from harness import eventually
from harness.curves import Run, tiles_for
from queries import fill, milliseconds
from trackd._reading import charts


def _time(experiments, tag="m0", **query):
    def read():
        lines = charts.read(experiments, tag, charts.Query(**query)).lines
        assert all(len(line.x) >= 500 for line in lines)

    return milliseconds(read, times=7)


def _filled(world, count, points):
    experiments = fill(world, count, 1, points).experiments()
    eventually(world.count_tiles, count * tiles_for(points), timeout=600)
    return experiments


def _zooms(experiments, points, tag="m0"):
    """The slowest of the whole curve and ranges down to 2,000 steps."""
    widths = np.geomspace(2000, points / 2, 12)
    zoomed = [_time(experiments, tag, from_x=points / 3, to_x=points / 3 + w) for w in widths]
    return _time(experiments, tag), max(zoomed)


def chart_of_long_curves(world, points):
    experiments = _filled(world, 100, points)
    (database,) = world.folder.glob("data-*/metadata.db")
    with contextlib.closing(sqlite3.connect(database)) as reader:
        sizes = "SELECT sum(pgsize) FILTER (WHERE name LIKE '%tile%'), sum(pgsize) FROM dbstat"
        tiles, store = reader.execute(sizes).fetchone()
    figures = {
        f"ms for 100 experiments of {points:,} points": _time(experiments),
        "ms for the same as one group": _time(experiments, group_by="project"),
    }
    start = time.perf_counter()
    charts.read(experiments, "m0", charts.Query(x="time"))
    figures["ms for the first chart over time, without tiles"] = (time.perf_counter() - start) * 1e3
    eventually(world.count_tiles, 200 * tiles_for(points), timeout=600)
    figures["ms for the same over time"] = _time(experiments, x="time")
    figures["% of the store that the tiles of one axis take"] = 100 * tiles / store
    return figures


def chart_of_short_curves(world, points):
    experiments = _filled(world, 1000, points)
    return {
        f"ms for 100 experiments of {points:,} points": _time(experiments[:100]),
        f"ms for 1,000 experiments of {points:,} points": _time(experiments),
    }


def chart_of_one_curve(world, points):
    figures = {}
    for count in (points // 100, points):
        with world.another() as own:
            whole, zoomed = _zooms(_filled(own, 1, count), count)
        figures[f"ms for {count:,} points"] = whole
        figures[f"ms for the slowest zoom into {count:,} points"] = zoomed
    return figures


def chart_of_a_reduced_curve(world, points):
    run = Run(world.serve("--export-filter", "name = none").address, "a", ranks=2)
    random = np.random.default_rng(0)
    for steps in np.array_split(np.arange(points), max(points // 200_000, 1)):
        run.log("loss", steps, steps / 4, random.random((2, len(steps)), np.float32), reduce=True)
        run.curves.clear()
    run.finish()
    eventually(world.count_tiles, tiles_for(points), timeout=600)
    whole, zoomed = _zooms(world.connect().experiments(), points, "loss")
    return {
        f"ms for the mean of 2 ranks of {points:,} points": whole,
        "ms for its slowest zoom": zoomed,
    }


BENCHMARKS = {
    chart_of_long_curves: 1_000_000,
    chart_of_short_curves: 10_000,
    chart_of_one_curve: 10_000_000,
    chart_of_a_reduced_curve: 10_000_000,
}
