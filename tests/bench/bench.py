"""Measures trackd with real processes and its default durability, and checks what was stored."""

import argparse
import os
import platform
import statistics
import struct
import tempfile
import time
from pathlib import Path

from harness import size_of, wait_until
from harness.world import World

TAGS = 10

# Noisy float32 values, all different, made before the clock starts.
PREPARE = """
import numpy, time
tags = [f"metric/{{i}}" for i in range({tags})]
noise = numpy.random.default_rng(0).normal(1, 0.1, ({calls}, {tags})).astype("float32")
rows = [dict(zip(tags, row)) for row in noise.tolist()]
"""

BURST = """
start = time.perf_counter()
for step, row in enumerate(rows):
    exp.log(row, step=step)
logged = time.perf_counter()
assert exp.flush()
result = logged - start, time.perf_counter() - start
"""

TRICKLE = """
for step, row in enumerate(rows):
    exp.log(row, step=step)
    time.sleep({pause})
"""


def start(world, calls):
    server = world.serve()
    trainer = world.trainer('"bench"')
    trainer.do(PREPARE.format(tags=TAGS, calls=calls))
    return server, trainer


def stored_bytes_per_scalar(world, server, trainer, calls):
    """All of the data folder but the export, after a clean shutdown."""
    assert trainer.exit() == 0
    counts = [series["count"] for series in world.show("bench")["series"]]
    assert counts == [calls] * TAGS, f"not everything was stored: {counts}"
    server.stop()
    return (size_of(server.data) - size_of(server.export)) / (calls * TAGS)


def burst(world, calls):
    server, trainer = start(world, calls)
    logging, until_durable = trainer.do(BURST)
    return {
        "µs per log call of 10 scalars, from Python": logging / calls * 1e6,
        "durable scalars per second, end to end": calls * TAGS / until_durable,
        "bytes per scalar, burst": stored_bytes_per_scalar(world, server, trainer, calls),
    }


def export_delays(file, count):
    """Follows an event file, and returns how long after its wall time each event appeared."""
    delays, pending = [], b""
    with file.open("rb", buffering=0) as stream:
        while len(delays) < count:
            time.sleep(0.002)
            pending += stream.read()
            now = time.time()
            while len(pending) >= 8 and len(pending) >= (
                size := 16 + struct.unpack_from("<Q", pending)[0]
            ):
                if b"metric/0" in pending[:size]:
                    delays.append(now - struct.unpack_from("<d", pending, 13)[0])
                pending = pending[size:]
    return delays


def trickle(world, calls):
    server, trainer = start(world, calls)
    trainer.send(TRICKLE.format(pause=0.001))
    (file,) = wait_until(lambda: list(server.export.glob("p/bench/*tfevents*")))
    delays = export_delays(file, calls)
    return {
        "ms from log to the export, median": statistics.median(delays) * 1e3,
        "ms from log to the export, 99th percentile": statistics.quantiles(delays, n=100)[98] * 1e3,
        "bytes per scalar, trickle": stored_bytes_per_scalar(world, server, trainer, calls),
    }


def measure(benchmark, calls):
    with tempfile.TemporaryDirectory(prefix="trackd-bench-") as folder:
        world = World(folder)
        try:
            return benchmark(world, calls)
        finally:
            world.close()


def processor():
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.split(": ")[1] for line in lines if line.startswith("model name"))
    return next(names, platform.machine())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--calls", type=int, default=1_000_000, help="log calls in the burst")
    args = parser.parse_args()
    print(f"{processor()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    print(f"median of {args.rounds} (lowest to highest)\n")
    for benchmark, calls in ((burst, args.calls), (trickle, max(args.calls // 50, 200))):
        rounds = [measure(benchmark, calls) for _ in range(args.rounds)]
        for name in rounds[0]:
            figures = [figures[name] for figures in rounds]
            low, middle, high = min(figures), statistics.median(figures), max(figures)
            digits = 0 if middle > 100 else 2
            print(f"{middle:>12,.{digits}f}  {name}  ({low:,.{digits}f} to {high:,.{digits}f})")


if __name__ == "__main__":
    main()
