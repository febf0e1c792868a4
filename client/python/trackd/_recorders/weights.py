"""The weights of a model of any framework, which is known by its methods."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from trackd._extras import require
from trackd._writing.arrays import to_array

if TYPE_CHECKING:
    from numpy.typing import NDArray


def weights_of(model: Any) -> Mapping[str, Any]:
    if isinstance(model, Mapping):
        return model
    if hasattr(model, "trainable_weights"):  # First, since Keras may run on PyTorch.
        return {weight.path: weight for weight in model.trainable_weights}
    if hasattr(model, "named_parameters"):
        # Of a sharded model, a rank may hold no part of a weight.
        return {name: w for name, w in model.named_parameters() if 0 not in w.shape}
    if hasattr(model, "collect_params"):
        return {name: parameter.data() for name, parameter in model.collect_params().items()}
    raise TypeError("give a model of PyTorch, Keras or MXNet, or a nested dict of arrays")


def gradients_of(model: Any) -> Mapping[str, Any]:
    if isinstance(model, Mapping):
        return model
    if hasattr(model, "trainable_weights"):
        raise TypeError("a Keras model holds no gradients; give a nested dict of them")
    gradients = {name: weight.grad for name, weight in weights_of(model).items()}
    if all(gradient is None for gradient in gradients.values()):
        raise ValueError(
            "the model has no gradients; give a frequency in steps, "
            "and record before they are cleared"
        )
    return gradients


def as_picture(weight: Any) -> NDArray[Any]:
    """Two axes. A convolution's kernels are laid side by side, in a square."""
    array = to_array(weight)
    if array.ndim != 4:
        return array.reshape(array.shape[0] if array.ndim > 1 else 1, -1)
    if (
        math.prod(array.shape[:2]) < math.prod(array.shape[2:])
        and array.shape[0] == array.shape[1] > 1
    ):
        array = array.transpose(3, 2, 0, 1)  # Keras and JAX have the kernel's own axes first.
    kernels = array.reshape(-1, *array.shape[2:])
    count, height, width = kernels.shape
    side = math.isqrt(count - 1) + 1
    grid: NDArray[Any] = require("numpy").pad(kernels, ((0, side * side - count), (0, 1), (0, 1)))
    grid = grid.reshape(side, side, height + 1, width + 1).swapaxes(1, 2)
    return grid.reshape(side * (height + 1), side * (width + 1))
