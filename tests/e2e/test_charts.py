"""ReadCharts, against a plain model."""

import sqlite3

import numpy as np
import pytest

from harness import eventually, wait_until
from harness.api import call
from harness.curves import Run, ask, check_chart, tiles_for

pytestmark = pytest.mark.conformance


def train(random, run, first, last, stride=1, reduce=False, has_nan=True):
    """Logs "loss", and "tokens" at other steps. The times are sixteenths, so sums are exact."""
    for tag, every in (("loss", stride), ("tokens", stride + 1)):
        steps = np.arange(first, last, every)
        values = random.normal(size=(run.ranks, len(steps)))
        if tag == "tokens":
            values = np.tile(steps * 1000.0, (run.ranks, 1))
        elif has_nan:
            values[0, random.integers(len(steps), size=3)] = [np.nan, np.inf, -np.inf]
        run.log(tag, steps, run.started_at + (steps - first) / 16, values, reduce and tag == "loss")


def check(server, runs, axis, buckets, x_range=None, grouped=False):
    fields = {"from_x": x_range[0], "to_x": x_range[1]} if x_range else {}
    ids = [run.id for run in runs]
    answer = ask(
        server.address,
        "ReadCharts",
        experiment_ids=ids,
        tags=["loss"],
        x=axis,
        buckets=buckets,
        group_by=["group"] * grouped,
        **fields,
    )
    members = {}
    for run in runs:
        members.setdefault(run.info["group" if grouped else "name"] or "(no group)", []).append(
            run.plotted("loss", axis)
        )
    check_chart(answer.charts[0], members, buckets, x_range or (-np.inf, np.inf), grouped)


def check_at_random(random, server, runs, axes, times):
    for _ in range(times):
        axis = str(random.choice(axes))
        x = runs[0].plotted("loss", axis)[0]
        x_range = sorted(random.uniform(x.min(), x.max(), 2)) if random.random() < 0.6 else None
        buckets = int(random.choice([1, 7, 50, 300, 1000]))
        check(server, runs, axis, buckets, x_range, grouped=bool(random.random() < 0.5))


@pytest.mark.parametrize("seed", range(4))
def test_short_curves_with_restarts_ranks_and_forks(world, server, seed):
    random = np.random.default_rng(seed)
    runs = []
    for number in range(5):
        run = Run(server.address, f"r{number}", int(random.integers(1, 4)), f"g{number % 2}")
        stride, reduce, last = int(random.integers(1, 6)), bool(random.integers(2)), 0
        for attempt in range(random.integers(1, 4)):
            if attempt:
                run.restart()
            first = max(0, last - int(random.integers(60)))
            last = first + int(random.integers(100, 400))
            train(random, run, first, last, stride, reduce)
        runs.append(run)
    origin = run.checkpoint(last - 50)
    fork = Run(server.address, "fork", run.ranks, "g0", fork_from=origin)
    train(random, fork, last - 49, last + 100, stride, reduce)
    train(random, run, last - 90, last, stride, reduce)
    for one in [*runs, fork]:
        one.finish()
    check_at_random(random, server, runs, ["step", "time", "elapsed", "tokens"], 20)
    check_at_random(random, server, [fork, *runs], ["step", "time", "tokens"], 20)


@pytest.mark.parametrize(
    ("axis", "ranks"), [("step", 1), ("step", 2), ("time", 1), ("elapsed", 1), ("tokens", 1)]
)
def test_a_long_curve_is_right_whether_or_not_its_tiles_are_current(world, server, axis, ranks):
    random = np.random.default_rng(ranks)
    run = Run(server.address, "long", ranks, "g")
    short = Run(server.address, "short", group="g")
    train(random, short, 1000, 90_000, stride=40)

    def check_until_tiled():
        """The first chart comes before the tiles that it asks for."""
        check(server, [run, short], axis, 500)
        eventually(world.count_tiles, tiles_for(len(run.plotted("loss", axis)[0])))
        check(server, [run, short], axis, 500)
        check_at_random(random, server, [run, short], [axis], 6)

    train(random, run, 0, 140_000, reduce=ranks > 1)
    check_until_tiled()
    train(random, run, 120_000, 190_000, reduce=ranks > 1)
    check_until_tiled()
    run.restart()
    train(random, run, 40_000, 110_000, reduce=ranks > 1)
    check_until_tiled()


def test_a_fork_of_a_long_curve_gets_tiles_of_its_own(world, server):
    random = np.random.default_rng(0)
    parent = Run(server.address, "parent")
    train(random, parent, 0, 100_000)
    fork = Run(server.address, "fork", fork_from=parent.checkpoint(70_000))
    train(random, fork, 70_001, 99_000)
    train(random, parent, 10, 20)

    def is_tiled():
        check(server, [fork], "step", 200)
        return world.count_tiles() == tiles_for(99_000)

    wait_until(is_tiled)
    check_at_random(random, server, [fork, parent], ["step"], 5)


def test_an_axis_with_few_values_is_exact_however_long_the_curve(world, server):
    run = Run(server.address, "a")
    steps = np.arange(140_000)
    run.log("loss", steps, steps / 16, [np.sin(steps)])
    run.log("epoch", steps[::1000], steps[::1000] / 16, [steps[::1000] / 1000])
    check(server, [run], "epoch", 140)
    eventually(world.count_tiles, tiles_for(140_000))
    for buckets in (140, 139):
        check(server, [run], "epoch", buckets)


@pytest.mark.local_packs
def test_damaged_tiles_change_no_answer(world, server):
    run = Run(server.address, "a")
    train(np.random.default_rng(0), run, 0, 140_000)
    run.finish()
    # Those of an experiment that has ended come unasked.
    eventually(world.count_tiles, tiles_for(140_000) + tiles_for(70_000))
    for table in ("tiles", "tile_indexes"):
        with sqlite3.connect(server.data / "metadata.db") as database:
            database.execute(f"UPDATE {table} SET data = substr(data, 2)")
        database.close()
        check(server, [run], "step", 100)


def test_the_largest_and_the_smallest_numbers(world, server):
    run = Run(server.address, "a")
    steps = np.array([-(2**63), -1, 0, 2**63 - 1])
    run.log("loss", steps, np.arange(4.0), [np.array([1e308, 1e308, 5e-324, -1e308])])
    run.log("x", steps, np.arange(4.0), [np.array([-1e308, -5e-324, 5e-324, 1e308])])
    for axis in ("step", "x"):
        for buckets in (1, 2, 3, 4):
            (line,) = (
                ask(server.address, "ReadCharts", tags=["loss"], x=axis, buckets=buckets)
                .charts[0]
                .lines
            )
            assert sum(line.count) == 4 and len(line.x) <= buckets
            assert np.isfinite([*line.x, *line.mean]).all()
            assert (min(line.min), max(line.max)) == (-1e308, 1e308)


def test_smoothing_is_tensorboards(world, server):
    run = Run(server.address, "a")
    run.log("loss", np.arange(3), np.arange(3.0), [np.array([4.0, 1, 1])])
    (line,) = ask(server.address, "ReadCharts", tags=["loss"], smoothing=0.5).charts[0].lines
    assert list(line.mean) == pytest.approx([4, 1.5 / 0.75, 1.25 / 0.875])
    assert list(line.max) == [4, 1, 1]


def test_a_mistake_is_named(world, server):
    world.fill(101, params=1, metrics=2, points=3)
    for fields, words in [
        ({"group_by": ["p1"]}, '"p1"'),
        ({"group_by": ["a b"]}, '"a b" is not a field'),
        ({"x": "m11"}, 'the tag "m11" for the x axis; did you mean "m1"'),
        ({"buckets": 100_001}, "100001 buckets"),
        ({"buckets": 100_000}, "more than 100 curves"),
        ({"smoothing": 1}, "smoothing is 1"),
        ({"from_x": 2, "to_x": 1}, "begins at 2"),
        ({"from_x": float("nan")}, "finite"),
        ({"filters": ["p0 <"]}, "p0 <"),
    ]:
        code, text = call(server.address, "ReadCharts", tags=["m0"], **fields)
        assert (code, words in text) == ("INVALID_ARGUMENT", True), text


def test_a_token_for_one_project_charts_no_other(world, server):
    run = Run(server.address, "a")
    run.log("loss", np.arange(2), np.arange(2.0), [np.arange(2.0)])
    token = server.token("ana", "read", "--project", "other")
    assert not ask(server.address, "ReadCharts", token=token, tags=["loss"]).charts[0].lines
    assert (
        call(server.address, "ReadCharts", token=token, tags=["loss"], experiment_ids=[run.id])[0]
        == "NOT_FOUND"
    )
