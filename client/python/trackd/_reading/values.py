"""The values of a series that is not scalar."""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from trackd import _native
from trackd._extras import require

if TYPE_CHECKING:
    from numpy.typing import NDArray


class ValueSeries(NamedTuple):
    """Describes a series that is not scalar. `length` and `last_step` omit superseded values."""

    tag: str
    mode: str | None
    rank: int
    kind: str
    length: int
    last_step: int


class Histogram(NamedTuple):
    """A stored histogram. `edges` has one more element than `counts`."""

    edges: NDArray[Any]
    counts: NDArray[Any]


class Image(NamedTuple):
    """The contents of a PNG, JPEG or GIF file, which a notebook shows, and its caption."""

    data: bytes
    caption: str | None = None

    def to_numpy(self) -> NDArray[Any]:
        """Returns the pixels as an HW or HWC array. Needs Pillow."""
        pixels: NDArray[Any] = require("numpy").array(
            require("PIL.Image").open(io.BytesIO(self.data))
        )
        return pixels

    def _repr_png_(self) -> bytes | None:
        return self.data if self.data.startswith(b"\x89PNG") else None

    def _repr_jpeg_(self) -> bytes | None:
        return self.data if self.data.startswith(b"\xff\xd8") else None

    def __repr__(self) -> str:
        return _describe("Image", self.data, self.caption)


class Audio(NamedTuple):
    """The contents of a WAV file."""

    data: bytes

    def __repr__(self) -> str:
        return f"<trackd.Audio, {len(self.data)} bytes>"


class Video(NamedTuple):
    """The contents of a video file, exactly as they were logged, and its caption."""

    data: bytes
    caption: str | None = None

    @property
    def format(self) -> str | None:
        """One of "mp4", "mov", "webm", "mkv", "avi", "ogg" and "gif", or None for any other."""
        return _native.video_format(self.data) or None

    def __repr__(self) -> str:
        return _describe("Video", self.data, self.caption)


class PrCurve(NamedTuple):
    """A PR curve. Each field has one value per threshold, at even intervals from 0 to 1."""

    true_positives: NDArray[Any]
    false_positives: NDArray[Any]
    true_negatives: NDArray[Any]
    false_negatives: NDArray[Any]
    precision: NDArray[Any]
    recall: NDArray[Any]


class Embedding(NamedTuple):
    """A stored embedding.

    `labels` maps each column's name to its labels. A single column is called "label". `sprite` has
    the images of the points in a square grid.
    """

    vectors: NDArray[Any]
    labels: dict[str, list[str]]
    sprite: Image | None


class Values:
    """Lists of equal length. A step repeats where it has several texts, images or sounds.

    Attributes:
        steps: rising.
        wall_times: seconds since the Unix epoch.
        values: each a Histogram, Image, str, Audio, Video, Embedding, PrCurve or NumPy array. A
            table is a pandas DataFrame.
    """

    def __init__(self, tag: str, mode: str | None, listed: list[_native.StoredValue]) -> None:
        self.tag, self.mode = tag, mode
        self.steps: list[int] = []
        self.wall_times: list[float] = []
        self.values: list[Any] = []
        for stored in listed:
            for value in _decode(stored):
                self.steps.append(stored.step)
                self.wall_times.append(stored.wall_time)
                self.values.append(value)

    def __len__(self) -> int:
        return len(self.steps)

    def __repr__(self) -> str:
        name = f"{self.mode}/{self.tag}" if self.mode else self.tag
        return f"<trackd.Values {name!r}, {len(self)}>"


def _describe(kind: str, data: bytes, caption: str | None) -> str:
    named = f"{kind} {caption!r}" if caption else kind
    return f"<trackd.{named}, {len(data)} bytes>"


def _to_frame(stored: _native.StoredValue) -> Any:
    pandas = require("pandas")
    columns = {}
    for name, plain in zip(stored.column_names, stored.columns, strict=True):
        cells = [Image(cell) if isinstance(cell, bytes) else cell for cell in plain]
        # Given mixed cells, pandas would turn integers into floats, and None into NaN.
        is_uniform = len({type(cell) for cell in cells}) == 1
        columns[name] = pandas.Series(cells, dtype=None if is_uniform else object)
    return pandas.DataFrame(columns)


def _decode(stored: _native.StoredValue) -> Iterator[Any]:
    kind, files = stored.kind, stored.files
    if kind == "text":
        yield from stored.texts
    elif kind == "audio":
        yield from map(Audio, files)
    elif kind in ("image", "video"):
        captions = [caption or None for caption in stored.captions]
        yield from map(Image if kind == "image" else Video, files, captions)
    elif kind == "table":
        yield _to_frame(stored)
    if not stored.type:
        return

    numpy = require("numpy")
    array = numpy.frombuffer(bytearray(stored.elements), stored.type).reshape(stored.shape)
    if kind == "histogram":
        yield Histogram(numpy.append(array[:, 0], array[-1:, 1]), array[:, 2])
    elif kind == "pr_curve":
        yield PrCurve(*array)
    elif kind == "embedding":
        cells = stored.texts
        names = stored.label_names or (["label"] if cells else [])
        labels = {name: cells[column :: len(names)] for column, name in enumerate(names)}
        yield Embedding(array, labels, Image(files[0]) if files else None)
    else:
        yield array
