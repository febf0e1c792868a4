"""Searches and reads, beside MLflow and Aim."""

import statistics
import time

from harness import eventually
from peers import mlflow_server, run_script

FIELDS = 50
TOP = {"filter": "params.p0 < 500 and metrics.m1 > 0.25", "sort": "metrics.m2 desc", "limit": 50}

# Each peer is given the same shape of data through its own client, and asked the same question.
ROWS = """
import random, statistics
count, fields, points = map(int, sys.argv[2:])
random.seed(0)
def params():
    kinds = [lambda: random.randrange(1000), random.random, lambda: f"c-{random.randrange(10)}"]
    return {f"p{n}": kinds[n % 3]() for n in range(fields)}
def median_seconds(work, times=3):
    durations = []
    for _ in range(times):
        start = time.perf_counter()
        work()
        durations.append(time.perf_counter() - start)
    return statistics.median(durations)
"""

# Its params are text, which cannot be compared as numbers, so a metric stands in.
MLFLOW = """
import mlflow
from mlflow.entities import Metric, Param
client = mlflow.MlflowClient(sys.argv[1])
for _ in range(count):
    run = client.create_run("0").info.run_id
    metrics = [Metric(f"m{n}", random.random(), 0, 0) for n in range(fields)]
    client.log_batch(run, metrics, [Param(name, str(value)) for name, value in params().items()])
def search():
    text = "metrics.m0 < 0.5 and metrics.m1 > 0.25"
    assert len(client.search_runs(["0"], text, max_results=50, order_by=["metrics.m2 DESC"])) == 50
searching = median_seconds(search)
for first in range(0, points, 1000):
    client.log_batch(run, [Metric("x", random.random(), 0, first + n) for n in range(1000)])
def read():
    assert len(client.get_metric_history(run, "x")) == points
result = searching, median_seconds(read)
"""

AIM = """
import aim
from aim.sdk.index_manager import RepoIndexManager
repo = aim.Repo(sys.argv[1], init=True)
quiet = dict(repo=repo, system_tracking_interval=None, capture_terminal_logs=False)
for number in range(count):
    run = aim.Run(**quiet)
    run["params"] = params()
    for n in range(fields):
        run.track(random.random(), f"m{n}", step=0)
    for step in range(points if number == count - 1 else 0):
        run.track(random.random(), "x", step=step)
    run.close()
    RepoIndexManager.get_index_manager(repo).index(run.hash)
repo, context = aim.Repo(sys.argv[1]), aim.storage.context.Context({})
def search():
    text = 'run.params.p0 < 500 and run.metrics["m1"].last > 0.25'
    runs = [found.run for found in repo.query_runs(text, report_mode=0).iter_runs()]
    runs.sort(key=lambda r: r.meta_run_tree["traces", context.idx, "m2", "last"])
    assert len([r["params"] for r in runs[-50:]]) == 50
def read():
    series = repo.get_run(run.hash).get_metric("x", context)
    assert len(series.values.sparse_numpy()[1]) == points
result = median_seconds(search), median_seconds(read)
"""


def milliseconds(work, times=15):
    work()  # Starts the helper.
    durations = []
    for _ in range(times):
        start = time.perf_counter()
        work()
        durations.append(time.perf_counter() - start)
    return statistics.median(durations) * 1e3


def fill(world, experiments, fields, points):
    """Also waits until the server has nothing left to do."""
    world.serve("--export-filter", "name = none")
    world.fill(experiments, fields, fields, points)
    eventually(world.count_unsummarized, 0, timeout=3600)
    return world.connect()


def top_fifty(client):
    found = client.experiments(**TOP)
    values = [experiment.metrics["m2"] for experiment in found]
    assert len(found) == 50 and values == sorted(values, reverse=True)
    assert all(e.params["p0"] < 500 and e.metrics["m1"] > 0.25 for e in found)
    assert all(len(e.params) == len(e.metrics) == FIELDS for e in found)


def search(world, experiments):
    client = fill(world, experiments, FIELDS, 1)
    return {
        f"ms for a filtered, sorted top 50 of {experiments:,}, into Python": milliseconds(
            lambda: top_fifty(client)
        ),
        "ms for the same with a filter that 1 in 500 pass": milliseconds(
            lambda: client.experiments(**TOP | {"filter": "params.p0 < 4 and metrics.m1 > 0.5"})
        ),
        "ms for `track ls`, the whole process": milliseconds(lambda: world.track("ls")),
    }


def _top_of_histories(world, points):
    client = fill(world, 200, FIELDS, points)
    return {
        f"ms for the top 50 of 200 with {points:,} points a metric": milliseconds(
            lambda: top_fifty(client)
        )
    }


def short_histories(world, points):
    return _top_of_histories(world, points)


def long_histories(world, points):
    return _top_of_histories(world, points)


def read_series(world, points):
    experiment = fill(world, 1, 1, points).experiment("run-0")
    assert len(experiment.scalars("m0")) == points
    return {f"ms for {points:,} points into Python": milliseconds(lambda: experiment.scalars("m0"))}


def downsample(world, points):
    experiment = fill(world, 1, 1, points).experiment("run-0")
    few = experiment.scalars("m0", max_points=1000)
    assert 900 < len(few) <= 1000 and max(few.values) == experiment.metric("m0", "max")
    duration = milliseconds(lambda: experiment.scalars("m0", max_points=1000))
    return {f"ms for {points:,} points downsampled to 1,000": duration}


def peer_queries(world, experiments):
    """Far fewer than `search` takes: filling a peer with those would take hours."""
    client = fill(world, experiments, FIELDS, 1)
    figures = {f"ms for the top 50 of {experiments:,}": milliseconds(lambda: top_fifty(client))}
    shape = (experiments, FIELDS, 100_000)
    with mlflow_server(world) as url:
        peers = {"MLflow": run_script(world, "mlflow", ROWS + MLFLOW, url, *shape)}
    peers["Aim"] = run_script(world, "aim", ROWS + AIM, world.folder / "aim", *shape)
    for peer, (searching, reading) in peers.items():
        figures[f"ms for the top 50 of {experiments:,}, {peer}"] = searching * 1e3
        figures[f"ms for 100,000 points, {peer}"] = reading * 1e3
    return figures


BENCHMARKS = {
    search: 50_000,
    short_histories: 10,
    long_histories: 10_000,
    read_series: 100_000,
    downsample: 10_000_000,
    peer_queries: 200,
}
