"""Measurements for a `trackd.Recorder`. Their arguments that are text name inputs."""

from trackd._recorders.measurements import (
    Checkpoint,
    Embeddings,
    GradientHistograms,
    Images,
    Mean,
    Scalars,
    Speed,
    WeightHistograms,
    WeightImages,
)

__all__ = [
    "Checkpoint",
    "Embeddings",
    "GradientHistograms",
    "Images",
    "Mean",
    "Scalars",
    "Speed",
    "WeightHistograms",
    "WeightImages",
]
