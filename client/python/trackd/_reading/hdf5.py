"""Series in an HDF5 file: a group for each tag, with `steps`, `wall_times` and the values."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any

from trackd._extras import require
from trackd._reading.series import Series
from trackd._reading.values import Audio, Embedding, Histogram, Image, PrCurve, Values, Video
from trackd._values import AnyPath

_DATASETS = {"steps", "wall_times", "values"}.union(
    *(kind._fields for kind in (Audio, Embedding, Histogram, Image, PrCurve))
)


def write(path: AnyPath, about: Mapping[str, Any], all_series: Iterable[Series | Values]) -> None:
    """The file appears whole or not at all."""
    path = os.path.expanduser(path)
    draft = f"{path}.{os.getpid()}.part"
    file = require("h5py").File(draft, "w")
    try:
        with file:
            file.attrs.update(about)
            for series in all_series:
                _add_series(file, series)
        os.replace(draft, path)
    except BaseException:
        os.unlink(draft)
        raise


def _add_series(file: Any, series: Series | Values) -> None:
    numpy = require("numpy")
    first, *below = series.tag.split("/")
    name = "/".join([_escaped(first), *(_escaped(part, part in _DATASETS) for part in below)])
    group = file.require_group(name)
    if "steps" in group:  # The tag has scalars too.
        group = file.require_group(name + " (2)")
    group.attrs["tag"] = series.tag
    steps, wall_times = numpy.asarray(series.steps, "int64"), numpy.asarray(series.wall_times)
    if isinstance(series, Series):
        group["values"] = numpy.asarray(series.values)
    else:
        # A series of another kind may have some tables too.
        kept = [row for row, value in enumerate(series.values) if not hasattr(value, "columns")]
        steps, wall_times = steps[kept], wall_times[kept]
        values = [series.values[row] for row in kept]
        _add_values(group, [_columns_of(value) for value in values])
        captions = [getattr(value, "caption", None) or "" for value in values]
        if any(captions):
            group["caption"] = _texts(captions)
    group["steps"], group["wall_times"] = steps, wall_times


def _escaped(part: str, is_taken: bool = False) -> str:
    """A name that HDF5 takes for itself alone, and that is not a dataset's."""
    part = part.replace("%", "%25").replace("\0", "%00")
    return "%" + part if is_taken or part in ("", ".") else part


def _columns_of(value: Any) -> dict[str, Any]:
    numpy = require("numpy")
    if isinstance(value, Image | Audio | Video):
        return {"data": numpy.frombuffer(value.data, "uint8")}
    if isinstance(value, Embedding):
        labels = {
            f"labels/{_escaped(n.replace('/', '_'))}": _texts(c) for n, c in value.labels.items()
        }
        sprite = {"sprite": numpy.frombuffer(value.sprite.data, "uint8")} if value.sprite else {}
        return {"vectors": value.vectors} | labels | sprite
    if isinstance(value, Histogram | PrCurve):
        return value._asdict()
    return {"values": _texts([value]).reshape(()) if isinstance(value, str) else value}


def _texts(texts: list[str]) -> Any:
    cleaned = [text.replace("\0", "\ufffd") for text in texts]
    return require("numpy").array(cleaned, require("h5py").string_dtype())


def _add_values(group: Any, rows: list[dict[str, Any]]) -> None:
    """Stacks the arrays of one name; of differing shapes, each is a dataset named by its row."""
    for name in {name for row in rows for name in row}:
        arrays = {index: row[name] for index, row in enumerate(rows) if name in row}
        forms = {(array.shape, array.dtype) for array in arrays.values()}
        if len(arrays) == len(rows) and len(forms) == 1:
            stacked = require("numpy").stack(list(arrays.values()))
            group.create_dataset(name, data=stacked, dtype=forms.pop()[1])
        else:
            for index, array in arrays.items():
                group[f"{name}/{index}"] = array
