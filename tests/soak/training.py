"""A training that is killed and resumed, and a plain model of what must be stored of it."""

import itertools
import json
import math
import sys
import time

import job
from harness import events

RECORDS_PER_ATTEMPT = 100


def visible(points):
    """What a chart shows of points in the order of their logging."""
    curve = {}
    for _, attempt in itertools.groupby(points, key=lambda point: job.attempt_of(point[1])):
        own = dict(attempt)
        # An attempt that is killed after its first step replaces only that step.
        if len(own) > 1:
            curve = {step: value for step, value in curve.items() if step < min(own)}
        curve |= own
    return sorted(curve.items())


def points_of(series):
    return list(zip(series.steps.tolist(), series.values.tolist(), strict=True))


class Training:
    def __init__(self, world, name, host, spool):
        self.world, self.name, self.host, self.spool = world, name, host, spool
        self.folder = world.work / name
        (self.folder / "logs").mkdir(parents=True)
        self.first_steps = []
        self.start(rewind=0)

    def start(self, rewind):
        """Starts an attempt, `rewind` steps before where the last one got."""
        attempt = len(self.first_steps)
        reached = self.first_steps[-1] + self._accepted(attempt - 1, "x") if attempt else 0
        self.first_steps.append(max(reached - rewind, 0))
        now = time.time()
        records = [events.header(now)] + [
            events.value(step, now, tag="y", simple_value=value)
            for step, value in self._planned(attempt, job.EVENT_EVERY, RECORDS_PER_ATTEMPT)
        ]
        (self.folder / f"records-{attempt}").write_text(json.dumps([r.hex() for r in records]))
        (self.folder / f"ledger-{attempt}").touch()
        arguments = (self.name, str(attempt), str(self.first_steps[-1]))
        with (self.folder / "stderr").open("a") as stderr:
            self.process = self.world.spawn(
                [*self.host, sys.executable, job.__file__, *arguments],
                {"TRACKD_SPOOL": self.spool},
                stderr=stderr,
            )

    def await_exit(self, expected):
        code = self.process.wait(300)
        said = (self.folder / "stderr").read_text()
        assert code == expected, f"{self.name} ended with {code}:\n{said}"

    def _accepted(self, attempt, kind):
        return (self.folder / f"ledger-{attempt}").read_text().count(kind)

    def _planned(self, attempt, every, count):
        first = math.ceil(self.first_steps[attempt] / every) * every
        steps = range(first, first + count * every, every)
        return [(step, job.value_of(attempt, step)) for step in steps]

    def _expected(self, kind, every, stored):
        """A kill may fall between a call and its entry in the ledger, so one more may be there."""
        expected, values = [], {value for _, value in stored}
        for attempt in range(len(self.first_steps)):
            *certain, possible = self._planned(attempt, every, self._accepted(attempt, kind) + 1)
            expected += certain + [possible] * (possible[1] in values)
        return expected

    def verify(self, client):
        """Returns the curves that TensorBoard must show, by tag, and how much was compared."""
        experiment = client.experiment(self.name)
        assert experiment.status == "finished", (self.name, experiment.status)
        curves, points = {}, 0
        for tag, every in (("x", 1), ("y", job.EVENT_EVERY)):
            stored = points_of(experiment.scalars(tag, all=True))
            expected = self._expected(tag, every, stored)
            assert sorted(stored) == sorted(expected), (self.name, set(stored) ^ set(expected))
            curves[tag] = points_of(experiment.scalars(tag))
            assert curves[tag] == visible(expected), (self.name, tag)
            points += len(stored)

        checkpoints = experiment.checkpoints()
        stored = [(c.step, int(c.metrics["value"])) for c in checkpoints]
        assert sorted(stored) == sorted(self._expected("c", job.CHECKPOINT_EVERY, stored)), (
            self.name
        )
        for checkpoint, (_, value) in zip(checkpoints, stored, strict=True):
            assert checkpoint.open().read() == job.weights_of(self.name, value), self.name
        return curves, points, len(checkpoints)
