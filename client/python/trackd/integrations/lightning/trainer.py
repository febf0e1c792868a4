"""Follows what a Lightning trainer does.

Lightning tells a logger neither which call is running nor of most checkpoints, and with spawned
ranks it tells the original logger nothing. So the trainer's public methods are wrapped. They behave
as before for a trainer without a TrackdLogger.
"""

from __future__ import annotations

import collections
import contextlib
import functools
import inspect
import itertools
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

from trackd.integrations.lightning.checkpoints import CheckpointStorer
from trackd.integrations.lightning.package import Callback, get_filesystem
from trackd.integrations.trainings import Training, Trainings


class TrainerListener:
    """The part of a TrackdLogger that the wrapped methods call.

    Attributes:
        mode: "fit", "validate", "test" or "predict" while a trainer does that.
        default_root_dir: that of the last trainer, or None if there has been none.
    """

    def __init__(self, trainings: Trainings, stores_checkpoints: bool) -> None:
        self.mode: str | None = None
        self.default_root_dir: str | None = None
        self._trainings = trainings
        self._storer = CheckpointStorer(trainings) if stores_checkpoints else None
        self._is_training = False
        # The training of the last `fit`, and where that has saved checkpoints.
        self._fitted: Training | None = None
        self._own_folders: set[str] = set()
        self._validation_steps = _ValidationSteps()

    @contextlib.contextmanager
    def running(self, trainer: Any, mode: str, model: Any, ckpt_path: Any) -> Iterator[None]:
        """Around a call of the trainer, in the process that makes it."""
        # The Tuner calls `fit` for its trial runs, and sets the loggers aside meanwhile.
        is_tuning = any(getattr(each, "_early_exit", False) for each in trainer.callbacks)
        self.mode, self._is_training = mode, mode == "fit" and not is_tuning
        self.default_root_dir = trainer.default_root_dir
        self._trainings.select_latest_of(model)
        if self._is_training:
            self._begin(trainer, model, ckpt_path)
        try:
            yield
        except BaseException as error:
            self.end(error)
            raise
        else:
            self.end(None)
        finally:
            if self._is_training:
                self._note_folders(trainer)
            self.mode, self._is_training = None, False
            trainer.callbacks = [c for c in trainer.callbacks if c is not self._validation_steps]

    def _begin(self, trainer: Any, model: Any, ckpt_path: Any) -> None:
        self._trainings.begin(model, 0, goes_on=self._goes_on(trainer, model, ckpt_path))
        if self._trainings.current is not self._fitted:
            self._fitted = self._trainings.current
            self._own_folders.clear()
            self._validation_steps = _ValidationSteps()
        if self._storer is not None:
            self._storer.reset()
        trainer.callbacks = [self._validation_steps, *trainer.callbacks]

    def _goes_on(self, trainer: Any, model: Any, ckpt_path: Any) -> bool:
        """Whether this `fit` continues the current training."""
        if ckpt_path not in (None, "last", "best", "hpc"):
            # A file from elsewhere is a starting point, which each fold may share.
            return os.path.dirname(os.path.realpath(ckpt_path)) in self._own_folders
        if trainer.global_step > 0 and self._trainings.current.is_of(model):
            return True
        if ckpt_path is None:
            return False
        folders = [getattr(each, "dirpath", None) for each in trainer.checkpoint_callbacks]
        if any(folders):
            return any(os.path.realpath(each) in self._own_folders for each in folders if each)
        # Lightning will look in the folder of whichever experiment is current.
        self._trainings.prepare_to_restore()
        return True

    def _note_folders(self, trainer: Any) -> None:
        for callback in trainer.checkpoint_callbacks:
            if path := getattr(callback, "best_model_path", None):
                self._own_folders.add(os.path.dirname(os.path.realpath(path)))

    @contextlib.contextmanager
    def saving(self, trainer: Any, path: str, weights_only: bool) -> Iterator[None]:
        """Around `save_checkpoint`, on every rank."""
        self._own_folders.add(os.path.dirname(os.path.realpath(path)))
        # The Tuner's temporary files are hidden ones.
        is_kept = self._is_training and not os.path.basename(path).startswith(".")
        if self._storer is None or not is_kept or not trainer.is_global_zero:
            yield
            return
        self._storer.await_those_before(trainer.global_step)
        yield
        self._storer.store(trainer, path, weights_only)

    def end(self, error: BaseException | None) -> None:
        """Ends the running call, or Fabric's training. It may come twice."""
        if self._storer is not None:
            self._storer.await_all()
        if isinstance(error, SystemExit):  # That is how SIGTERM arrives.
            self._trainings.end_preempted()
        elif self._is_training or self.mode is None:
            self._trainings.end(error)
        else:
            self._trainings.current.attachment.end(error)


class _ValidationSteps(Callback):
    """Keeps the steps of validation metrics with on_step=True rising.

    Lightning counts them from 0 again after a resume, and whenever it reloads the data.
    """

    _KEY = "trackd_validation_batches"

    def __init__(self) -> None:
        self._batches: collections.Counter[int] = collections.Counter()

    def on_validation_batch_end(
        self,
        trainer: Any,
        module: Any,
        outputs: Any,
        batch: Any,
        index: int,
        dataloader_idx: int = 0,
    ) -> None:
        if not trainer.sanity_checking:
            loop = trainer.fit_loop.epoch_loop.val_loop
            getattr(loop, "_seen_batches_per_dataloader", {})[dataloader_idx] = self._batches[
                dataloader_idx
            ]
            self._batches[dataloader_idx] += 1

    def on_save_checkpoint(self, trainer: Any, module: Any, checkpoint: dict[str, Any]) -> None:
        checkpoint[self._KEY] = dict(self._batches)

    def on_load_checkpoint(self, trainer: Any, module: Any, checkpoint: dict[str, Any]) -> None:
        self._batches = collections.Counter(checkpoint.get(self._KEY, {}))


def watch_trainers() -> None:
    """Wraps the methods, once."""
    for package in ("lightning.pytorch", "pytorch_lightning"):
        kind = getattr(sys.modules.get(package), "Trainer", None)
        if kind is None or vars(kind).get("_is_watched_by_trackd"):
            continue
        kind._is_watched_by_trackd = True
        for mode in ("fit", "validate", "test", "predict"):
            setattr(kind, mode, _wrap_call(getattr(kind, mode), mode))
        kind.save_checkpoint = _wrap_save(kind.save_checkpoint)
        kind.log_dir = _wrap_log_dir(kind.log_dir)


def _ours(loggers: list[Any]) -> list[Any]:
    return [x for x in loggers if isinstance(getattr(x, "_listener", None), TrainerListener)]


def _wrap_call(method: Callable[..., Any], mode: str) -> Callable[..., Any]:
    @functools.wraps(method)
    def call(trainer: Any, *args: Any, **kwargs: Any) -> Any:
        given = inspect.signature(method).bind(trainer, *args, **kwargs).arguments
        model = given.get("model")
        model = trainer.lightning_module if model is None else model
        with contextlib.ExitStack() as stack:
            for logger in _ours(trainer.loggers):
                ckpt_path = given.get("ckpt_path")
                stack.enter_context(logger._listener.running(trainer, mode, model, ckpt_path))
                # Begins the experiment now, so that spawned and forked ranks find it.
                if logger.version and logger is trainer.logger:
                    _keep_earlier_configs(trainer, logger.log_dir)
            return method(trainer, *args, **kwargs)

    return call


def _wrap_save(method: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(method)
    def save(trainer: Any, *args: Any, **kwargs: Any) -> None:
        given = inspect.signature(method).bind(trainer, *args, **kwargs).arguments
        path, weights_only = os.fspath(given["filepath"]), bool(given.get("weights_only"))
        with contextlib.ExitStack() as stack:
            for logger in _ours(trainer.loggers):
                stack.enter_context(logger._listener.saving(trainer, path, weights_only))
            method(trainer, *args, **kwargs)

    return save


def _wrap_log_dir(original: property) -> property:
    """Lightning asks only its own loggers for their `log_dir`, and others for the folder above."""

    def log_dir(trainer: Any) -> Any:
        if not _ours(trainer.loggers[:1]):
            return original.__get__(trainer)
        trainer.logger._listener.default_root_dir = trainer.default_root_dir
        return trainer.strategy.broadcast(trainer.logger.log_dir)

    return property(log_dir, doc=original.__doc__)


def _keep_earlier_configs(trainer: Any, log_dir: str) -> None:
    """LightningCLI refuses to start where an earlier attempt has saved its config."""
    for callback in trainer.callbacks:
        if getattr(callback, "already_saved", True) or getattr(callback, "overwrite", True):
            continue
        stem, ending = os.path.splitext(callback.config_filename)
        numbers = itertools.count(2)
        while get_filesystem(log_dir).exists(os.path.join(log_dir, callback.config_filename)):
            callback.config_filename = f"{stem}-{next(numbers)}{ending}"
