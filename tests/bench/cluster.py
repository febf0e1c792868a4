"""The same work on one machine, and on two replicas with PostgreSQL and S3."""

import contextlib
import os
import time

from harness import eventually, files_in
from harness.engines import Engines
from large_inputs import tags
from queries import TOP, milliseconds
from scale import live

CHECKPOINT_BYTES = 400 * 10**6
POINTS = 20 * 10**6
EXPERIMENTS = 2000
TAGS = 5000


def _bulk(world):
    server = world.serve("--export-filter", "name = none")
    start = time.perf_counter()
    world.fill(POINTS // 10**6, params=10, metrics=10, points=100_000)
    rate = POINTS / (time.perf_counter() - start)
    eventually(world.count_unsummarized, 0)
    first = world.connect().experiments(limit=1)[0]
    assert len(first.scalars("m0")) == 100_000
    if world.engines:
        size = world.engines.postgres.sql(
            server.store[1], "SELECT pg_database_size(current_database())"
        )
    else:
        size = (server.data / "metadata.db").stat().st_size
    return {
        "million points stored a second": rate / 1e6,
        "bytes per point": int(size) / POINTS,
        "ms to read 100,000 points": milliseconds(lambda: first.scalars("m0")),
    }


def _search(world):
    world.serve("--export-filter", "name = none")
    start = time.perf_counter()
    world.fill(EXPERIMENTS, params=50, metrics=50, points=1)
    rate = EXPERIMENTS / (time.perf_counter() - start)
    eventually(world.count_unsummarized, 0, timeout=600)
    client = world.connect()
    assert len(client.experiments(**TOP)) == 50
    return {
        "experiments of 50 params and 50 metrics stored a second": rate,
        f"ms for the top 50 of {EXPERIMENTS:,}": milliseconds(lambda: client.experiments(**TOP)),
    }


def _many_tags(world):
    server = world.serve()
    return {f"ms for {TAGS:,} new tags in one call": tags(world, server, TAGS)["ms"]}


def _checkpoint(world):
    world.serve()
    (world.work / "model").write_bytes(content := os.urandom(CHECKPOINT_BYTES))
    trainer = world.trainer('"a"')
    durable = milliseconds(lambda: trainer.do("exp.log({'x': 1}); assert exp.flush()"))
    start = time.perf_counter()
    trainer.do("exp.checkpoint('model'); assert exp.flush()")
    saved = time.perf_counter()
    world.track("checkout", "a", "-o", "back")
    restored = time.perf_counter()
    assert files_in(world.work / "back") == {"model": content}
    return {
        "ms until a point is durable": durable,
        "MB/s for a new checkpoint": CHECKPOINT_BYTES / 1e6 / (saved - start),
        "MB/s for its checkout": CHECKPOINT_BYTES / 1e6 / (restored - saved),
    }


def cluster(world, writers):
    parts = (
        lambda w: live(w, writers // 2),
        lambda w: live(w, writers),
        _bulk,
        _search,
        _many_tags,
        _checkpoint,
    )
    figures = {}
    with contextlib.closing(Engines()) as engines:
        for part in parts:
            for form, world.engines in (("one machine", None), ("cluster", engines)):
                with world.another() as own:
                    figures |= {f"{name}, {form}": value for name, value in part(own).items()}
    return figures


BENCHMARKS = {cluster: 1000}
