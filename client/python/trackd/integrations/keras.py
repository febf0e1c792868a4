"""A callback for Keras 3, with any backend."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping
from typing import Any

import keras

from trackd._reading.checkpoint import PrimaryMetric
from trackd._recorders.frequency import Frequency, to_schedule
from trackd._values import AnyPath, to_scalars, warn
from trackd._writing.experiment import Experiment
from trackd.integrations.attachment import takes_init_arguments
from trackd.integrations.restored import local_paths
from trackd.integrations.trainings import Trainings

Logs = Mapping[str, Any] | None
_ENDINGS = (".keras", ".weights.h5")


class TrackdCallback(keras.callbacks.Callback):
    """Logs to the modes "train", "validation" and "test", with one step per trained batch.

    Each model that you train with this callback gets its own experiment.
    """

    @takes_init_arguments
    def __init__(
        self,
        experiment: Experiment | None = None,
        *,
        frequency: Frequency = "batch",
        checkpoint: AnyPath | None = None,
        checkpoint_frequency: Frequency = "epoch",
        primary_metric: PrimaryMetric | None = None,
        **init: Any,
    ) -> None:
        """Without an experiment, it starts one with `trackd.init(**init)` and ends it after `fit`.

        Args:
            frequency: how often to log the training metrics, in the same form as for a measurement.
                Each epoch's metrics are logged as well.
            checkpoint: a file ending in .keras or .weights.h5, to which the model is saved.
            checkpoint_frequency: in epochs, such as "5e".
            primary_metric: such as ("val_loss", "minimize").
        """
        super().__init__()
        self._trainings = Trainings(experiment, init)
        self._schedule, self._saving = to_schedule(frequency), to_schedule(checkpoint_frequency)
        self._path = None if checkpoint is None else os.path.expanduser(checkpoint)
        self._primary_metric = primary_metric
        if self._path is not None and not self._path.endswith(_ENDINGS):
            raise ValueError(
                f"checkpoint is {self._path!r}; give a path that ends in .keras or .weights.h5"
            )
        if self._saving.unit not in ("epoch", "never"):
            raise ValueError('Keras resumes by epoch; give a checkpoint_frequency such as "5e"')
        self._epoch_start = 0
        self._is_fitting = False

    @property
    def experiment(self) -> Experiment:
        return self._trainings.experiment

    @property
    def _step(self) -> int:
        return self._trainings.current.last_step

    @_step.setter
    def _step(self, step: int) -> None:
        self._trainings.current.last_step = step

    def restore(self, model: keras.Model) -> int:
        """Loads the last checkpoint, if any, into a built and compiled model.

        Returns:
            The `initial_epoch` for `fit`. It is 0 if no checkpoint or only `start_from` was loaded.
        """
        self._trainings.select_latest_of(model)
        if not self._trainings.current.is_of(model):
            self._trainings.prepare_to_restore()
            if self._trainings.current.is_retried:
                self._step = 0
        checkpoint = self.experiment.restore()
        if checkpoint is None:
            return 0
        models = [path for path in local_paths(checkpoint) if path.endswith(_ENDINGS)]
        own_name = os.path.basename(self._path or "")
        models.sort(key=lambda path: os.path.basename(path) != own_name)
        path = models[0] if models else checkpoint.restored_to or checkpoint.external_uri
        if getattr(model, "optimizer", None) is not None and not model.optimizer.built:
            model.optimizer.build(model.trainable_variables)
        model.load_weights(path)
        if checkpoint.experiment_id != self.experiment.id:
            return 0
        self._step = checkpoint.step
        return int(checkpoint.metrics.get("epoch", 0))

    def set_params(self, params: dict[str, Any]) -> None:
        """Comes before each `fit` and `evaluate`, but not before the validation within `fit`."""
        super().set_params(params)
        self._is_fitting = False

    def on_train_begin(self, logs: Logs = None) -> None:
        self._is_fitting = True
        params, iterations = {"epochs": self.params.get("epochs")}, 0
        if optimizer := getattr(self.model, "optimizer", None):
            with contextlib.suppress(Exception):  # A schedule of the user's may have no config.
                params["optimizer"] = optimizer.get_config()
            iterations = int(keras.ops.convert_to_numpy(optimizer.iterations))
        self._trainings.select_latest_of(self.model)
        latest = self._trainings.current
        # Compiling a model again, as for fine-tuning, resets its iterations.
        keeps_step = latest.is_of(self.model) or latest.is_retried or not latest.has_begun
        step = max(iterations, latest.last_step) if keeps_step else iterations
        self._trainings.begin(self.model, step, goes_on=keeps_step or latest.has_reached(step))
        self._trainings.fail_unless_ended()
        self.experiment.update({"keras": params})

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        # A model without its optimizer's state may be resumed too.
        self._epoch_start = self._step = max(self._step, epoch * (self.params.get("steps") or 0))

    def on_train_batch_end(self, batch: int, logs: Logs = None) -> None:
        previous, self._step = self._step, self._epoch_start + batch + 1
        if logs and self._schedule.is_due_at_step(self._step, previous):
            self.experiment.log(logs, self._step, "train")

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        metrics = to_scalars(logs or {})
        validation = {n.removeprefix("val_"): v for n, v in metrics.items() if n.startswith("val_")}
        training = {n: v for n, v in metrics.items() if not n.startswith("val_")}
        self.experiment.log(training, self._step, "train")
        self.experiment.log(validation, self._step, "validation")
        if self._path is not None and self._saving.is_due_after_epoch(epoch + 1):
            self._save(self._path, metrics | {"epoch": epoch + 1})

    def _save(self, path: str, metrics: Mapping[str, float]) -> None:
        is_remote = "://" in path
        try:
            if not is_remote:
                os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
            (self.model.save if path.endswith(".keras") else self.model.save_weights)(path)
        except Exception as error:
            warn(f"the model is not saved: {error}")
        else:
            self.experiment.checkpoint(
                path, self._step, metrics, self._primary_metric, by_reference=is_remote
            )

    def on_train_end(self, logs: Logs = None) -> None:
        self._trainings.end()

    def on_test_end(self, logs: Logs = None) -> None:
        if not self._is_fitting:
            self._trainings.select_latest_of(self.model)
            self.experiment.log(logs or {}, self._step, "test")
