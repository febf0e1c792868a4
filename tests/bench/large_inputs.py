"""The kinds of input that have a limit, for `tenfold`."""

import os
import resource
import time

from harness import eventually
from harness.events import overlapping_headers, scalars, value, write
from harness.processes import await_rest, cpu_seconds


def _since(start):
    return {"ms": (time.perf_counter() - start) * 1e3}


def _timed_job(world, code):
    trainer = world.trainer()
    start = time.perf_counter()
    trainer.do(code + "\nassert exp.flush()")
    figures = _since(start)
    assert trainer.stderr == "", trainer.stderr
    return figures


def _timed_import(world, data):
    write(world.work / "tb/tfevents", data + scalars([1], 1))
    start = time.perf_counter()
    world.track("import", "tb")
    figures = _since(start)
    assert world.curve("tb", "loss") == [(1, 1)]
    return figures


def tags(world, server, count):
    figures = _timed_job(
        world, f"exp = trackd.init('a'); exp.log({{str(n): n for n in range({count})}})"
    )
    assert len(world.show("a")["series"]) == count
    return figures


def params(world, server, count):
    figures = _timed_job(
        world, f"exp = trackd.init('a', params={{str(n): n for n in range({count})}})"
    )
    assert len(world.show("a")["params"]) == count
    return figures


def nested_objects(world, server, count):
    figures = _timed_job(world, f"exp = trackd.init('a', params={{'p': [{{'a': 1}}] * {count}}})")
    assert len(world.show("a")["params"]["p"]) == count
    return figures


def choices_in_a_filter(world, server, count):
    world.fill(500, params=1, metrics=1, points=1)
    client = world.connect()
    client.experiments(limit=1)
    start = time.perf_counter()
    assert not client.experiments(f"p0 in ({','.join(str(-1 - n) for n in range(count))})")
    return _since(start)


def files_in_a_checkpoint(world, server, count):
    for number in range(count):
        write(world.work / f"ckpt/{number // 1000}/{number}", os.urandom(100))
    before = cpu_seconds(server.process.pid)
    figures = _timed_job(world, "exp = trackd.init('a'); assert exp.checkpoint('ckpt')")
    return figures | {"ms of the server's CPU": (cpu_seconds(server.process.pid) - before) * 1e3}


def metrics_in_a_listing(world, server, count):
    def of_children():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    world.fill(10, params=1, metrics=count, points=1)
    eventually(world.count_unsummarized, 0)
    await_rest(server.process.pid)
    before = of_children() + cpu_seconds(server.process.pid)
    table = world.track("ls").stdout
    seconds = of_children() + cpu_seconds(server.process.pid) - before
    return {"ms of CPU in track and the server": seconds * 1e3, "bytes of table": len(table)}


def kibibytes_in_a_record(world, server, count):
    return _timed_import(
        world, value(tag="i", image={"encoded_image_string": os.urandom(count << 10)})
    )


def overlapping_records(world, server, count):
    return _timed_import(
        world, scalars([0], 1, "x") + overlapping_headers(count, 1 << 20) + bytes(3 << 20)
    )


def restarts(world, server, count):
    start = time.perf_counter()
    world.fill(1, params=1, metrics=10, points=100, attempts=count)
    assert len(world.curve("run-0", "m0")) == 100
    return _since(start)


USUAL = {
    tags: 5000,
    params: 5000,
    nested_objects: 2500,
    choices_in_a_filter: 500,
    files_in_a_checkpoint: 5000,
    metrics_in_a_listing: 2000,
    kibibytes_in_a_record: 10_000,
    overlapping_records: 100_000,
    restarts: 20,
}
