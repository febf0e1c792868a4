"""Takes measurements when they are due."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from trackd._recorders.frequency import to_schedule
from trackd._recorders.graph import Record, link
from trackd._recorders.measurement import Gatherer, Measurement
from trackd._values import AnyPath, flatten, to_step, to_texts, warn
from trackd._writing.experiment import Experiment


class Recorder:
    """Records measurements in one mode. Create one for training and another for evaluation.

    Call `record` after each batch and `end_epoch` after each epoch. If a measurement raises an
    exception, trackd prints a warning and still takes the others.

    Attributes:
        epochs: how many have ended. Set it when resuming, for frequencies such as "5e".
    """

    def __init__(
        self,
        experiment: Experiment,
        measurements: Iterable[Measurement],
        mode: str | None = None,
        *,
        given: Iterable[str] = (),
        derived: Mapping[str, Callable[..., Any]] | None = None,
    ) -> None:
        """Checks that the measurements can be taken.

        Args:
            given: the names of the inputs that `record` and `end_epoch` will be passed.
            derived: functions that compute further inputs, such as predictions. The names of a
                function's parameters say which inputs it needs. Each function runs at most once
                per call, and only if a measurement that is due needs it.

        Raises:
            ValueError: a name is missing or repeated, an input is missing, inputs form a cycle, or
                a frequency is wrong.
        """
        self.experiment, self.mode, self.epochs = experiment, mode, 0
        self._measurements: dict[str, Measurement] = {}
        for measurement in measurements:
            _check(measurement)
            if measurement.name in self._measurements:
                raise ValueError(f"two measurements are called {measurement.name!r}; rename one")
            self._measurements[measurement.name] = measurement
        self._schedules = {n: to_schedule(m.frequency) for n, m in self._measurements.items()}
        self._given = to_texts(given)
        self._nodes = link(list(self._measurements.values()), self._given, derived or {})
        self._gatherers = {n: m for n, m in self._measurements.items() if isinstance(m, Gatherer)}
        self._step: int | None = None
        self._step_repeats = False
        self._last_inputs: Mapping[str, Any] = {}
        # What was due at this step and needs a gatherer, with whether a batch has come since.
        self._is_outdated: dict[str, bool] = {}

    def record(self, step: int, **inputs: Any) -> None:
        """Takes the measurements that are due after a batch.

        During an evaluation, pass the current training step for every batch.
        """
        with _warning_of("the record"):
            whole = self._start(step, inputs)
            if whole != self._step:
                self._close_step(None)
            self._step_repeats = whole == self._step
            previous, self._step, self._last_inputs = self._step, whole, inputs
            record = Record(inputs)
            self._gather(record)
            due = [n for n, s in self._schedules.items() if s.is_due_at_step(whole, previous)]
            self._take(record, due, whole)
            self._is_outdated = dict.fromkeys(self._is_outdated, True)
            self._is_outdated |= {name: False for name in due if self._nodes[name].gatherers}

    def end_epoch(self, step: int | None = None, **inputs: Any) -> None:
        """Takes what is due after an epoch. The step and the inputs default to the last batch's."""
        self.epochs += 1
        inputs, self._last_inputs = {**self._last_inputs, **inputs}, {}
        with _warning_of("the end of the epoch"):
            whole = self._start(self._step if step is None else step, inputs)
            due = [n for n, s in self._schedules.items() if s.is_due_after_epoch(self.epochs)]
            self._take(Record(inputs), due, whole)
        was_evaluation = self._step_repeats
        self._close_step(inputs)
        for name, gatherer in self._gatherers.items():
            with _warning_of(repr(name)):
                # A stretch of steps may span epochs, but not two evaluations.
                if was_evaluation or self._schedules[name].unit != "step":
                    gatherer.reset()
                gatherer.end_epoch()

    def export_hdf5(self, path: AnyPath) -> None:
        """Writes all that was recorded, by earlier attempts too, with a group for each measurement.

        It is read back from the server, and fails as `Experiment.stored` does.
        """
        stored = self.experiment.stored()
        stored.export_hdf5(path, self.mode, tags=self._measurements, rank=self.experiment.rank)

    def _start(self, step: object, inputs: Mapping[str, Any]) -> int:
        for name in inputs.keys() - self._given:
            warn(f"the input {name!r} is ignored: it is not among the recorder's `given`")
        if (whole := to_step(step)) is None:
            raise ValueError("give the step")
        return whole

    def _close_step(self, inputs: Mapping[str, Any] | None) -> None:
        """Takes again what has gathered more batches at this step, and has gatherers start anew.

        `inputs` is None once training has gone on. Then only the gatherers are as they were at this
        step; a checkpoint, for one, would get later weights.
        """
        taken, self._is_outdated = self._is_outdated, {}
        gatherers = [name for name in taken if name in self._gatherers]
        again = [name for name in (gatherers if inputs is None else taken) if taken[name]]
        if self._step is not None:
            self._take(Record(inputs or {}), again, self._step)
        self._step_repeats = False
        for name in gatherers:
            with _warning_of(repr(name)):
                self._gatherers[name].reset()

    def _gather(self, record: Record) -> None:
        wanted: set[str] = set()
        for name, schedule in self._schedules.items():
            if schedule.unit in ("batch", "step") or schedule.is_due_after_epoch(self.epochs + 1):
                wanted.update(self._nodes[name].gatherers or ())
        for name, gatherer in self._gatherers.items():
            if name in wanted:
                with _warning_of(repr(name)):
                    gatherer.add(*record.inputs_of(self._nodes[name]))

    def _take(self, record: Record, due: list[str], step: int) -> None:
        for name in due:
            with _warning_of(repr(name)):
                for tag, value in flatten({name: record.value_of(self._nodes[name])}, "", "/"):
                    if value is not None:
                        self._measurements[name].write(self.experiment, tag, value, step, self.mode)


def _check(measurement: object) -> None:
    if not isinstance(measurement, Measurement):
        raise ValueError(f"{measurement!r} is not an instance of trackd.Measurement")
    kind = type(measurement).__name__
    if not isinstance(getattr(measurement, "name", None), str) or not measurement.name:
        raise ValueError(f"{kind} has no name; set its `name`")
    for method in (
        ("measure", "add", "reset") if isinstance(measurement, Gatherer) else ("measure",)
    ):
        if not hasattr(measurement, method):
            raise ValueError(f"{kind} has no method `{method}`; define it")


@contextlib.contextmanager
def _warning_of(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        warn(f"{what} is not recorded: {type(error).__name__}: {error}")
