"""Each kind of input and of job, at a large usual size and at ten times that."""

import large_inputs
import large_jobs
from harness.processes import mebibytes, peak_mebibytes


def measure(world, kind, count):
    """`kind` takes an empty world, its server and the count, and returns figures by name."""
    with world.another() as own:
        server = own.serve()
        idle = mebibytes(server.process.pid)
        figures = kind(own, server, count)
        figures.setdefault("MiB more in the server", peak_mebibytes(server.process.pid) - idle)
    name = f"{count:,} {kind.__name__.replace('_', ' ')}"
    return {f"{what} for {name}": figure for what, figure in figures.items()}


def tenfold(world, factor):
    figures = {}
    for kind, usual in (large_inputs.USUAL | large_jobs.USUAL).items():
        for count in (usual, usual * factor):
            figures |= measure(world, kind, count)
    return figures


BENCHMARKS = {tenfold: 10}
