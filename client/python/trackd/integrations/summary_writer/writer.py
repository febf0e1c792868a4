"""A stand-in for PyTorch's SummaryWriter."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from trackd._extras import require
from trackd._values import AnyPath, warn
from trackd._writing.arrays import to_array
from trackd._writing.experiment import Experiment
from trackd._writing.init import init
from trackd.integrations.attachment import Attachment
from trackd.integrations.summary_writer.log_folder import LogFolder, digest_of, shortened
from trackd.integrations.summary_writer.torch_buckets import edges_for
from trackd.integrations.summary_writer.trials import Trial, Trials

# For these there is only PyTorch's own writer, whose files are sent from the log folder.
_TORCH_METHODS = (
    "add_custom_scalars",
    "add_custom_scalars_marginchart",
    "add_custom_scalars_multilinechart",
    "add_graph",
    "add_image_with_boxes",
    "add_mesh",
    "add_onnx_graph",
    "add_video",
)


class SummaryWriter:
    """Has the methods and arguments of `torch.utils.tensorboard.SummaryWriter`.

    A log folder is one experiment, as it is one run in TensorBoard: a writer on the same folder
    continues it. The arguments for buffering are ignored, because values are saved at once.
    `purge_step` is ignored, because the timeline rule does its job.
    """

    def __init__(
        self,
        log_dir: AnyPath | None = None,
        comment: str = "",
        purge_step: int | None = None,
        max_queue: int = 10,
        flush_secs: int = 120,
        filename_suffix: str = "",
        *,
        experiment: Experiment | None = None,
        mode: str | None = None,
        **init: Any,
    ) -> None:
        """Logs to `experiment` in `mode`. If you pass none, it calls `trackd.init(**init)`.

        Graphs, meshes and videos go to `log_dir`. If you pass an `experiment`, omit `log_dir` or
        choose a folder inside the experiment's `logs_path`. If `log_dir` is a URL such as
        "s3://bucket/runs/a", nothing is written there.
        """
        stamp = f"{time.strftime('%b%d_%H-%M-%S')}_{os.uname().nodename}{comment}"
        folder = LogFolder(log_dir or os.path.join("runs", stamp))
        self.log_dir, self.purge_step, self.filename_suffix = (
            folder.given,
            purge_step,
            filename_suffix,
        )
        self.max_queue, self.flush_secs = max_queue, flush_secs
        self._name = folder.name()
        self._local_path = folder.path if log_dir or experiment is None else None
        if self._local_path is not None:
            os.makedirs(self._local_path, exist_ok=True)  # Scripts put their own files there.
        if experiment is None:
            init = {"name": self._name, "logs_path": folder.path} | init
            # Ranks that take the time as their folder's name join by their launcher instead.
            if log_dir and not init.keys() & {"key", "id"} and not _has_outside_identity():
                init["key"] = folder.key()
        self._attachment, self._mode = Attachment(experiment, init), mode
        self._torch_writer: Any = None
        self._trials, self._has_curves = Trials(folder), False
        _ = self.experiment  # A wrong setting raises here.

    @property
    def experiment(self) -> Experiment:
        return self._attachment.experiment

    def get_logdir(self) -> AnyPath:
        return self.log_dir

    def add_scalar(
        self,
        tag: str,
        scalar_value: Any,
        global_step: int | None = None,
        walltime: float | None = None,
        new_style: bool = False,
        double_precision: bool = False,
    ) -> None:
        self._has_curves = True
        self.experiment.log(
            {tag: scalar_value}, _to_whole(global_step), self._mode, wall_time=walltime
        )

    def add_scalars(
        self,
        main_tag: str,
        tag_scalar_dict: Mapping[str, Any],
        global_step: int | None = None,
        walltime: float | None = None,
    ) -> None:
        """Logs several curves in one chart, by giving each key of the dict its own mode."""
        self._has_curves = True
        for tag, value in tag_scalar_dict.items():
            mode = os.path.join(self._mode or "", f"{main_tag.replace('/', '_')}_{tag}")
            self.experiment.log({main_tag: value}, _to_whole(global_step), mode, wall_time=walltime)

    def add_hparams(
        self,
        hparam_dict: Mapping[str, Any],
        metric_dict: Mapping[str, Any],
        hparam_domain_discrete: Any = None,
        run_name: str | None = None,
        global_step: int | None = None,
    ) -> None:
        """Logs the hyperparameters and metrics of a trial.

        The first call sets this experiment's params, and so does any call with `run_name="."`.
        Every other trial gets its own experiment.
        """
        step = _to_whole(global_step)
        try:
            trial = self._trials.find(hparam_dict, run_name, step, self._has_curves)
            if trial.is_writers:
                self.experiment.update(hparam_dict)
                # In a mode of their own, or they would supersede the curves of the same tags.
                mode = os.path.join(self._mode or "", "hparams")
                self.experiment.log(metric_dict, step or 0, mode)
            else:
                other = self._begin_trial(trial, hparam_dict)
                other.log(metric_dict, step or 0, "hparams")
                other.finish(timeout=0)
        except Exception as error:
            warn(f"add_hparams is ignored: {error}")

    def _begin_trial(self, trial: Trial, params: Mapping[str, Any]) -> Experiment:
        arguments = self._attachment.arguments
        return init(
            shortened(os.path.normpath(f"{arguments.get('name') or self._name}/{trial.name}")),
            key=digest_of(self.experiment.id, trial.identity),
            params=params,
            project=arguments.get("project"),
            server=arguments.get("server"),
            console=False,
            system_metrics=False,
        )

    def add_tensor(
        self, tag: str, tensor: Any, global_step: int | None = None, walltime: float | None = None
    ) -> None:
        self.experiment.log_array(
            tag, tensor, _to_whole(global_step), self._mode, wall_time=walltime
        )

    def add_histogram(
        self,
        tag: str,
        values: Any,
        global_step: int | None = None,
        bins: Any = "tensorflow",
        walltime: float | None = None,
        max_bins: int | None = None,
    ) -> None:
        try:
            values = to_array(values).astype(float)
            buckets = edges_for(values, bins, max_bins)
        except Exception as error:
            warn(f"{tag!r} is not logged: {error}")
            return
        self.experiment.log_histogram(
            tag, values, _to_whole(global_step), self._mode, bins=buckets, wall_time=walltime
        )

    def add_histogram_raw(
        self,
        tag: str,
        min: float,
        max: float,
        num: int,
        sum: float,
        sum_squares: float,
        bucket_limits: Any,
        bucket_counts: Any,
        global_step: int | None = None,
        walltime: float | None = None,
    ) -> None:
        edges = to_array([float(min), *to_array(bucket_limits).tolist()]).clip(
            float(min), float(max)
        )
        self.experiment.log_buckets(
            tag, edges, bucket_counts, _to_whole(global_step), self._mode, wall_time=walltime
        )

    def add_image(
        self,
        tag: str,
        img_tensor: Any,
        global_step: int | None = None,
        walltime: float | None = None,
        dataformats: str = "CHW",
    ) -> None:
        is_bytes = str(getattr(img_tensor, "dtype", "")).endswith("uint8")
        self.experiment.log_image(
            tag,
            img_tensor,
            _to_whole(global_step),
            self._mode,
            layout=dataformats,
            range=None if is_bytes else (0, 1),
            wall_time=walltime,
        )

    def add_images(
        self,
        tag: str,
        img_tensor: Any,
        global_step: int | None = None,
        walltime: float | None = None,
        dataformats: str = "NCHW",
    ) -> None:
        self.add_image(tag, img_tensor, global_step, walltime, dataformats)

    def add_figure(
        self,
        tag: str,
        figure: Any,
        global_step: int | None = None,
        close: bool = True,
        walltime: float | None = None,
    ) -> None:
        """Logs a figure. Several figures get the tags "tag/0", "tag/1" and so on."""
        several = isinstance(figure, Sequence)
        for number, one in enumerate(figure if several else [figure]):
            self.experiment.log_image(
                f"{tag}/{number}" if several else tag,
                one,
                _to_whole(global_step),
                self._mode,
                wall_time=walltime,
            )
            if close and "matplotlib.pyplot" in sys.modules:
                sys.modules["matplotlib.pyplot"].close(one)

    def add_audio(
        self,
        tag: str,
        snd_tensor: Any,
        global_step: int | None = None,
        sample_rate: int = 44100,
        walltime: float | None = None,
    ) -> None:
        samples = snd_tensor.squeeze() if hasattr(snd_tensor, "squeeze") else snd_tensor
        self.experiment.log_audio(
            tag,
            samples,
            _to_whole(global_step),
            self._mode,
            sample_rate=sample_rate,
            wall_time=walltime,
        )

    def add_text(
        self,
        tag: str,
        text_string: str,
        global_step: int | None = None,
        walltime: float | None = None,
    ) -> None:
        self.experiment.log_text(
            tag, text_string, _to_whole(global_step), self._mode, wall_time=walltime
        )

    def add_embedding(
        self,
        mat: Any,
        metadata: Any = None,
        label_img: Any = None,
        global_step: int | None = None,
        tag: str = "default",
        metadata_header: Sequence[str] | None = None,
    ) -> None:
        self.experiment.log_embedding(
            tag,
            mat,
            _to_whole(global_step),
            self._mode,
            labels=metadata,
            label_names=metadata_header,
            images=label_img,
            layout="NCHW",
        )

    def add_pr_curve(
        self,
        tag: str,
        labels: Any,
        predictions: Any,
        global_step: int | None = None,
        num_thresholds: int = 127,
        weights: Any = None,
        walltime: float | None = None,
    ) -> None:
        self.experiment.log_pr_curve(
            tag,
            labels,
            predictions,
            _to_whole(global_step),
            self._mode,
            thresholds=num_thresholds,
            weights=weights,
            wall_time=walltime,
        )

    def add_pr_curve_raw(
        self,
        tag: str,
        true_positive_counts: Any,
        false_positive_counts: Any,
        true_negative_counts: Any,
        false_negative_counts: Any,
        precision: Any,
        recall: Any,
        global_step: int | None = None,
        num_thresholds: int = 127,
        weights: Any = None,
        walltime: float | None = None,
    ) -> None:
        counts = (
            true_positive_counts,
            false_positive_counts,
            true_negative_counts,
            false_negative_counts,
        )
        self.experiment.log_pr_table(
            tag,
            [*counts, precision, recall],
            _to_whole(global_step),
            self._mode,
            wall_time=walltime,
        )

    def __getattr__(self, name: str) -> Callable[..., None]:
        if name not in _TORCH_METHODS:
            raise AttributeError(f"a SummaryWriter has no attribute {name!r}")

        def through_torch(*arguments: Any, **named: Any) -> None:
            try:
                writer = self._get_torch_writer()
            except ImportError as error:
                warn(f"{name} is ignored: it needs torch and tensorboard ({error})")
                return
            getattr(writer, name)(*arguments, **named)
            writer.flush()

        return through_torch

    @property
    def file_writer(self) -> Any:
        """PyTorch's own, for scripts that make their summaries themselves."""
        return self._get_torch_writer().file_writer

    def _get_file_writer(self) -> Any:
        return self.file_writer  # Scripts call this too, as PyTorch has it.

    def _get_torch_writer(self) -> Any:
        _ = self.experiment  # Which watches the folder.
        if self._torch_writer is None:
            self._torch_writer = self._open_torch_writer()
        return self._torch_writer

    def _open_torch_writer(self) -> Any:
        writer_in = require("torch.utils.tensorboard").SummaryWriter
        if self._local_path is not None:
            return writer_in(self._local_path, filename_suffix=self.filename_suffix)
        # It stays, since the file may be delivered after the process has gone.
        scratch = require("tempfile").mkdtemp(prefix="trackd-")
        writer = writer_in(scratch, filename_suffix=self.filename_suffix)
        for file in os.listdir(scratch):
            self.experiment.log_file(os.path.join(scratch, file))
        return writer

    def flush(self) -> None:
        """Does not wait for the server. To wait for it, call `experiment.flush()`."""
        if self._torch_writer is not None:
            self._torch_writer.flush()

    def close(self) -> None:
        self.__exit__(None, None, None)

    def __enter__(self) -> SummaryWriter:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self._torch_writer is not None:
            self._torch_writer.close()
            self._torch_writer = None
        self._attachment.end(error)


def _has_outside_identity() -> bool:
    return bool(os.environ.get("TRACKD_KEY") or os.environ.get("TRACKD_ENCLOSING_RUN"))


def _to_whole(step: Any) -> Any:
    """Drops a fraction, as PyTorch does. What is no number stays, for `log` to warn of."""
    try:
        return None if step is None else int(step)
    except Exception:
        return step
