"""Callbacks for MXNet's `Module.fit`."""

from __future__ import annotations

from typing import Any

from trackd._errors import Error
from trackd._recorders.frequency import Frequency, to_schedule
from trackd._values import warn
from trackd._writing.experiment import Experiment
from trackd.integrations.attachment import takes_init_arguments
from trackd.integrations.trainings import Trainings


class TrackdCallbacks:
    """Logs to the modes "train" and "eval", with one step per trained batch.

    Each module that you train with these callbacks gets its own experiment.

    Attributes:
        step: the number of batches trained so far, across all epochs.
    """

    @takes_init_arguments
    def __init__(
        self,
        experiment: Experiment | None = None,
        prefix: str | None = None,
        *,
        frequency: Frequency = "batch",
        **init: Any,
    ) -> None:
        """If you pass no experiment, it starts one with `trackd.init(**init)`.

        Args:
            prefix: makes tags like "prefix-accuracy".
            frequency: how often to log the training metrics, in steps.
        """
        self._schedule = to_schedule(frequency)
        if self._schedule.unit == "epoch":
            raise ValueError(
                "a batch callback cannot tell when an epoch ends; give the frequency in steps"
            )
        self._trainings = Trainings(experiment, init)
        _ = self.experiment  # A wrong setting raises here.
        self.step = 0
        self._epoch: int | None = None
        self._prefix = "" if prefix is None else f"{prefix}-"

    @property
    def experiment(self) -> Experiment:
        return self._trainings.experiment

    def batch_end(self, param: Any) -> None:
        if param.nbatch == 0 or param.epoch != self._epoch:
            self._begin_epoch(param.epoch, param.locals or {})
        self.step += 1
        if self._schedule.is_due_at_step(self.step, None):
            self._log(param, "train")

    def eval_end(self, param: Any) -> None:
        self._log(param, "eval")

    def _begin_epoch(self, epoch: int, variables_of_fit: dict[str, Any]) -> None:
        module, latest = variables_of_fit.get("self"), self._trainings.current
        is_first = not latest.has_begun
        is_next = self._epoch is not None and epoch == self._epoch + 1
        # Without a module, as in a loop of the user's own, the steps just go on.
        is_same = module is None or (
            latest.is_of(module) and not variables_of_fit.get("force_init")
        )
        if is_first or not (is_next or is_same):
            self._trainings.begin(module, 0, goes_on=epoch > 0)
            if not is_first or self.step == 0:
                self.step = self._steps_before(epoch) if epoch > 0 else 0
        elif not latest.is_of(module):
            self._trainings.begin(module, self.step, goes_on=True)
        self._epoch = epoch
        self.experiment.log({self._prefix + "epoch": epoch}, self.step + 1, "train")

    def _steps_before(self, epoch: int) -> int:
        """As an earlier attempt counted them. MXNet resumes by epoch, and knows no step."""
        tag = self._prefix + "epoch"
        try:
            stored = self.experiment.stored()
            if f"train/{tag}" not in stored.metrics:
                return 0
            epochs = stored.scalars(tag, "train")
        except Error as error:
            warn(f"steps count from 0, since those of the earlier epochs are not known: {error}")
            return 0
        starts = dict(zip(epochs.values, epochs.steps, strict=True))
        return int(starts[epoch]) - 1 if epoch in starts else stored.step or 0

    def _log(self, param: Any, mode: str) -> None:
        if param.eval_metric is not None:
            named = param.eval_metric.get_name_value()
            self.experiment.log(
                {self._prefix + name: value for name, value in named}, self.step, mode
            )
