"""Turns arrays, tensors and pictures of any framework into what the C++ library takes."""

from __future__ import annotations

import io
import os

from trackd._extras import require
from trackd._values import to_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from numpy.typing import NDArray


def to_array(value: Any) -> NDArray[Any]:
    """In memory, contiguous and of a type that NumPy itself has. It may be `value`'s own memory."""
    numpy = require("numpy")
    # Keras keeps a variable's tensor in an attribute.
    if type(value).__module__.startswith("keras.") and hasattr(value, "value"):
        value = value.value
    if hasattr(value, "asnumpy"):
        value = value.asnumpy()
    elif hasattr(value, "detach") and hasattr(value, "cpu"):
        value = _from_torch(value)
    elif isinstance(value, list | tuple) and value and hasattr(value[0], "shape"):
        value = [to_array(item) for item in value]

    array = numpy.asarray(value)
    if array.dtype.name.startswith(("bfloat", "float8")):
        array = array.astype("float32")
    if array.dtype.kind not in "biufc":
        raise TypeError(f"it must be an array of numbers, not this {type(value).__name__}")
    plain: NDArray[Any] = numpy.asarray(array, array.dtype.newbyteorder("="), order="C")
    return plain


def _from_torch(tensor: Any) -> Any:
    tensor = tensor.detach()
    if hasattr(tensor, "to_local"):
        tensor = tensor.to_local()  # Gathering a sharded one would wait for the other ranks.
    if tensor.is_sparse:
        tensor = tensor.to_dense()
    if str(tensor.dtype).startswith(("torch.bfloat", "torch.float8")):
        tensor = tensor.float()
    return tensor.numpy(force=True)


def to_file(value: Any) -> bytes | None:
    """The contents of a file, given as its path, its bytes, or a trackd.Image or trackd.Video."""
    if _is_stored_file(value):
        value = value.data
    if isinstance(value, bytes | bytearray):
        return bytes(value)
    if isinstance(value, str | os.PathLike):
        with open(os.path.expanduser(value), "rb") as file:
            return file.read()
    return None


def to_caption(caption: object, value: Any) -> str:
    """Without `caption`, a trackd.Image or trackd.Video keeps its own."""
    if caption is None and _is_stored_file(value):
        caption = value.caption
    return "" if caption is None else to_text(caption)


def _is_stored_file(value: object) -> bool:
    # Importing the two classes would make every job start later.
    return isinstance(value, tuple) and hasattr(value, "caption")


def to_image_file(image: Any) -> bytes | None:
    """The contents of a file, for anything but an array of pixels."""
    if (given := to_file(image)) is not None:
        return given
    contents = io.BytesIO()
    if hasattr(image, "savefig"):
        image.savefig(contents, format="png")
    elif hasattr(image, "getbands"):
        drawable = image if image.mode in ("L", "LA", "RGB", "I;16") else image.convert("RGBA")
        drawable.save(contents, format="png", compress_level=1)
    return contents.getvalue() or None


def to_labels(labels: Any, names: Any) -> tuple[list[str], list[str]]:
    """All cells row by row, and the names of the columns."""
    if labels is None:
        return [], []
    if hasattr(labels, "items") and hasattr(
        labels, "columns" if hasattr(labels, "ndim") else "keys"
    ):
        names = [name for name, _ in labels.items()]
        labels = zip(*(to_list(column) for _, column in labels.items()), strict=True)
    rows = [to_list(row) if _is_row(row) else [row] for row in to_list(labels)]
    if names is None and rows and len(rows[0]) > 1:
        names = [f"label {column + 1}" for column in range(len(rows[0]))]
    cells = [to_text(cell) for row in rows for cell in row]
    return cells, [] if names is None else [to_text(name) for name in names]


def to_list(values: Any) -> list[Any]:
    """With plain numbers in place of tensors."""
    if hasattr(values, "tolist"):
        return list(values.tolist())
    if hasattr(values, "shape"):
        return list(to_array(values).tolist())
    return [item.tolist() if hasattr(item, "tolist") else item for item in values]


def _is_row(value: object) -> bool:
    return isinstance(value, list | tuple)
