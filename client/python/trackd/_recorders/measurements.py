"""Measurements for a `trackd.Recorder`. Their arguments that are text name inputs."""

from __future__ import annotations

import json
import math
import os
import pathlib
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from trackd._errors import Error
from trackd._extras import require
from trackd._reading.checkpoint import PrimaryMetric
from trackd._recorders.frequency import Frequency
from trackd._recorders.measurement import Gatherer, Measurement
from trackd._recorders.weights import as_picture, gradients_of, weights_of
from trackd._values import AnyPath, flatten, to_number, to_texts
from trackd._writing import launch
from trackd._writing.arrays import to_array, to_list
from trackd._writing.experiment import Experiment

_LARGEST_SPRITE = 8192


class Scalars(Measurement):
    """Records an input's current value: a number, an array or a nested dict of numbers."""

    def __init__(
        self, input: str, frequency: Frequency = "batch", *, name: str | None = None
    ) -> None:
        super().__init__(name or input, [input], frequency)

    def measure(self, value: Any) -> Any:
        return value


class Mean(Gatherer):
    """Records the mean of a number, or of a nested dict of numbers, over several batches.

    `weight` can name an input to weight each batch by, such as the batch size.
    """

    def __init__(
        self,
        input: str,
        frequency: Frequency = "epoch",
        *,
        weight: str | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(name or input, [input] if weight is None else [input, weight], frequency)
        self._sums: dict[str, tuple[Any, Any]] = {}

    def add(self, value: Any, weight: Any = 1) -> None:
        for key, leaf in flatten(value, "", "/") if isinstance(value, Mapping) else [("", value)]:
            if leaf is None:
                continue
            # A PyTorch tensor stays on its device, so that nothing waits for it.
            number = leaf.detach().float() if hasattr(leaf, "requires_grad") else to_number(leaf)
            total, weights = self._sums.get(key, (0, 0))
            self._sums[key] = (total + number * weight, weights + weight)

    def measure(self) -> float | dict[str, float] | None:
        sums = self._sums.items()
        means = {key: to_number(total / weights) for key, (total, weights) in sums if weights}
        return means.get("", means or None)

    def reset(self) -> None:
        self._sums = {}


class Speed(Gatherer):
    """Samples per second, between the batches of an epoch. `batch_size` may name an input."""

    def __init__(
        self, batch_size: int | str, frequency: Frequency = 100, *, name: str = "samples_per_second"
    ) -> None:
        super().__init__(name, [batch_size] if isinstance(batch_size, str) else [], frequency)
        self._batch_size = batch_size
        self._samples, self._seconds = 0, 0.0
        self._last_batch_at: float | None = None

    def add(self, batch_size: Any = None) -> None:
        now = time.perf_counter()
        if self._last_batch_at is not None:
            self._samples += int(self._batch_size if batch_size is None else batch_size)
            self._seconds += now - self._last_batch_at
        self._last_batch_at = now

    def measure(self) -> float | None:
        return self._samples / self._seconds if self._seconds else None

    def reset(self) -> None:
        self._samples, self._seconds = 0, 0.0

    def end_epoch(self) -> None:
        self._last_batch_at = None


class WeightHistograms(Measurement):
    """A histogram of each weight of a PyTorch, Keras or MXNet model, or of a nested dict."""

    def __init__(
        self, model: str = "model", frequency: Frequency = "epoch", *, name: str = "weights"
    ) -> None:
        super().__init__(name, [model], frequency)

    def measure(self, model: Any) -> Mapping[str, Any]:
        return weights_of(model)

    def write(
        self, experiment: Experiment, tag: str, value: Any, step: int, mode: str | None
    ) -> None:
        experiment.log_histogram(tag, value, step, mode)


class GradientHistograms(WeightHistograms):
    """A histogram of each gradient of a PyTorch or MXNet model, or of a nested dict."""

    def __init__(
        self, model: str = "model", frequency: Frequency = "epoch", *, name: str = "gradients"
    ) -> None:
        super().__init__(model, frequency, name=name)

    def measure(self, model: Any) -> Mapping[str, Any]:
        return gradients_of(model)


class WeightImages(Measurement):
    """Each weight as a picture in which 0 is mid-grey."""

    def __init__(
        self, model: str = "model", frequency: Frequency = "epoch", *, name: str = "weight_images"
    ) -> None:
        super().__init__(name, [model], frequency)

    def measure(self, model: Any) -> Mapping[str, Any]:
        return weights_of(model)

    def write(
        self, experiment: Experiment, tag: str, value: Any, step: int, mode: str | None
    ) -> None:
        picture = as_picture(value)
        limit = float(abs(picture[require("numpy").isfinite(picture)]).max(initial=0)) or 1
        experiment.log_image(tag, picture, step, mode, layout="HW", range=(-limit, limit))


class Images(Measurement):
    """Records anything that `log_image` accepts, or a nested dict of such images.

    Only the first `limit` images of a batch are recorded.
    """

    def __init__(
        self,
        input: str,
        frequency: Frequency = "epoch",
        *,
        layout: str | None = None,
        limit: int = 16,
        name: str | None = None,
    ) -> None:
        super().__init__(name or input, [input], frequency)
        self._layout, self._limit = layout, limit

    def measure(self, images: Any) -> Any:
        return images

    def write(
        self, experiment: Experiment, tag: str, value: Any, step: int, mode: str | None
    ) -> None:
        if isinstance(value, list | tuple):
            value = to_array(value)
        shape, layout = tuple(getattr(value, "shape", ())), self._layout
        if layout is None and len(shape) == 3 and {shape[0], shape[2]}.isdisjoint((1, 3, 4)):
            layout = "NHW"  # Neither axis can be the channels.
        if (layout or "").startswith("N") or (layout is None and len(shape) == 4):
            value = value[: self._limit]
        experiment.log_image(tag, value, step, mode, layout=layout)


class Embeddings(Gatherer):
    """The first `limit` vectors of an evaluation's batches, maybe with their labels and images."""

    def __init__(
        self,
        vectors: str,
        frequency: Frequency = "epoch",
        *,
        labels: str | None = None,
        images: str | None = None,
        limit: int = 10_000,
        name: str | None = None,
    ) -> None:
        named = {"vectors": vectors, "labels": labels, "images": images}
        super().__init__(name or vectors, [n for n in named.values() if n is not None], frequency)
        self._gathered: dict[str, list[Any]] = {
            part: [] for part, n in named.items() if n is not None
        }
        self._limit = limit

    def add(self, *batches: Any) -> None:
        room = self._limit - len(self._gathered["vectors"])
        if room <= 0:
            return
        copy = {"vectors": _rows, "labels": to_list, "images": self._thumbnails}
        rows = {
            part: copy[part](batch[:room])
            for part, batch in zip(self._gathered, batches, strict=True)
        }
        for part, gathered in self._gathered.items():
            gathered += rows[part]

    def _thumbnails(self, batch: Any) -> list[Any]:
        """As small as the projector needs them."""
        side = _LARGEST_SPRITE // (math.isqrt(self._limit - 1) + 1)
        images = to_array(batch)
        stride = math.ceil(max(images.shape[1:]) / side)
        every = (slice(None, None, stride if size > 4 else 1) for size in images.shape[1:])
        return _rows(images[(slice(None), *every)])

    def measure(self) -> tuple[Any, Any, Any] | None:
        """The vectors, the labels and the images."""
        gathered = self._gathered
        if not gathered["vectors"]:
            return None
        vectors = to_array(gathered["vectors"])
        return vectors.reshape(len(vectors), -1), gathered.get("labels"), gathered.get("images")

    def reset(self) -> None:
        self._gathered = {part: [] for part in self._gathered}

    def write(
        self, experiment: Experiment, tag: str, value: Any, step: int, mode: str | None
    ) -> None:
        vectors, labels, images = value
        experiment.log_embedding(tag, vectors, step, mode, labels=labels, images=images)


class Checkpoint(Measurement):
    """Calls `save(path)` on the lowest rank, and stores that as a checkpoint.

    `metrics` lists the names of measurements or inputs. The checkpoint is saved even if one of them
    fails. With `sharded`, every rank calls `save`, and stores its own part.
    """

    prefers_measurements = True
    needs_all_inputs = False

    def __init__(
        self,
        path: AnyPath,
        save: Callable[[Any], object],
        frequency: Frequency = "epoch",
        *,
        metrics: Sequence[str] = (),
        primary_metric: PrimaryMetric | None = None,
        sharded: bool = False,
        name: str = "checkpoint",
    ) -> None:
        super().__init__(name, to_texts(metrics), frequency)
        # `save` must write to the place that is then stored.
        expanded = os.path.expanduser(path)
        self._path = expanded if isinstance(path, str) else pathlib.Path(expanded)
        self._save = save
        self._primary_metric, self._sharded = primary_metric, sharded

    def measure(self, *metrics: Any) -> list[tuple[str, Any]]:
        return [pair for pair in zip(self.inputs, metrics, strict=True) if pair[1] is not None]

    def write(
        self, experiment: Experiment, tag: str, value: Any, step: int, mode: str | None
    ) -> None:
        if self._sharded or _is_lowest_rank(experiment):
            os.makedirs(os.path.dirname(os.path.abspath(self._path)), exist_ok=True)
            self._save(self._path)
            experiment.checkpoint(
                self._path, step, dict(value), self._primary_metric, sharded=self._sharded
            )


def _is_lowest_rank(experiment: Experiment) -> bool:
    """The tasks of one srun may be ranks or independent trainings, which only the server knows."""
    if experiment.rank == 0 or not experiment._native.may_lead or launch.process_group():
        return experiment.rank == 0
    try:
        described = json.loads(experiment._native.stored().describe_as_json())
    except Error:
        return False
    return all(writer["rank"] >= experiment.rank for writer in described["writers"])


def _rows(batch: Any) -> list[Any]:
    """Copies, since the next batch may come in the same memory."""
    return list(to_array(batch).copy())
