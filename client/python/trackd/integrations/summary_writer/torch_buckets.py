"""The buckets that PyTorch's `add_histogram` counts into."""

from __future__ import annotations

import functools
from typing import Any

from trackd._extras import require


def edges_for(values: Any, bins: Any, max_bins: int | None) -> Any:
    """`values` is an array of floats. `bins` is "tensorflow", or as for NumPy."""
    numpy = require("numpy")
    finite = values[numpy.isfinite(values)]
    if finite.size == 0:
        raise ValueError("it has no finite value")
    if isinstance(bins, str) and bins == "tensorflow":
        low, high, growing = finite.min(), finite.max(), _growing_edges()
        edges = numpy.concatenate([[low], growing[(low < growing) & (growing < high)], [high]])
    else:
        edges = numpy.histogram_bin_edges(finite, bins)
    stride = -(-(len(edges) - 1) // (max_bins or len(edges)))
    return numpy.append(edges[:-1:stride], edges[-1])


@functools.cache
def _growing_edges() -> Any:
    """Each bucket is a tenth wider than the one before, so an outlier blurs no other value."""
    numpy = require("numpy")
    positive = 1e-12 * 1.1 ** numpy.arange(774)
    return numpy.concatenate([-positive[::-1], [0], positive])
