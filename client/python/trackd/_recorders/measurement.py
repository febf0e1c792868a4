"""What a Recorder's measurements derive from."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import EllipsisType
from typing import Any

from trackd._recorders.frequency import Frequency, to_schedule
from trackd._writing.experiment import Experiment


class Measurement:
    """Something to record. Set the attributes in the class or an instance, and define `measure`.

        class NtkTrace(trackd.Measurement):
            name, inputs, frequency = "ntk_trace", ["ntk"], "epoch"

            def measure(self, ntk):
                return ntk.trace()

    Attributes:
        name: its tag. The leaves of a nested dict get tags like "name/a/b".
        inputs: the names of what `measure` takes, in order: what the recorder is given, what it
            derives, or other measurements.
        frequency: a number of steps, "batch", "epoch", "10s" (steps), "5e" (epochs), or None for
            one that only serves others.
        prefers_measurements: if True, a name in `inputs` that matches both an input and a
            measurement refers to the measurement.
        needs_all_inputs: if False, an input that fails is a warning, and is passed as None.
        measure: returns a number, an array, text, a nested dict of those, or None for nothing.
    """

    name: str
    inputs: Sequence[str] = ()
    frequency: Frequency = "epoch"
    prefers_measurements = False
    needs_all_inputs = True
    measure: Callable[..., Any]

    def __init__(
        self,
        name: str | None = None,
        inputs: Sequence[str] | None = None,
        frequency: Frequency | EllipsisType = ...,
    ) -> None:
        """An argument that you leave out defaults to the class attribute of the same name."""
        if name is not None:
            self.name = name
        if inputs is not None:
            self.inputs = inputs
        if frequency is not ...:
            to_schedule(frequency)
            self.frequency = frequency

    def write(
        self, experiment: Experiment, tag: str, value: Any, step: int, mode: str | None
    ) -> None:
        """Logs one leaf of what `measure` returned. Override it for another kind of value."""
        if isinstance(value, str):
            experiment.log_text(tag, value, step, mode)
        elif isinstance(value, list | tuple) or len(getattr(value, "shape", ())) > 0:
            experiment.log_array(tag, value, step, mode)
        else:
            experiment.log({tag: value}, step, mode)


class Gatherer(Measurement):
    """A measurement over several batches. Define `add` and `reset` too.

    Attributes:
        add: is called with the inputs of every batch. If the frequency is in epochs, it is called
            only during the epochs at whose end the measurement is due.
        measure: takes no arguments, and may be called at any time.
        reset: forgets what was added.
    """

    add: Callable[..., None]
    reset: Callable[..., None]

    def end_epoch(self) -> None:
        """Called when an epoch has ended, after any `measure`."""
