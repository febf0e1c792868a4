"""Turns rows or a DataFrame into the table that the C++ library takes, which checks its shape."""

from __future__ import annotations

import operator
import os
from _collections_abc import Iterable, Mapping

from trackd import _native
from trackd._values import to_text
from trackd._writing.arrays import to_array, to_image_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from trackd._native import _Cell


def to_table(rows: Any, columns: Any) -> tuple[list[str], list[list[_Cell]]]:
    """The names of the columns, and the rows. An exception names the row or cell that is wrong."""
    if hasattr(rows, "itertuples"):
        # An index with a name, such as groupby makes, is data. Any other only numbers the rows.
        frame = rows.reset_index() if any(name is not None for name in rows.index.names) else rows
        frame = frame if columns is None else frame[list(columns)]
        rows, columns = frame.itertuples(index=False, name=None), frame.columns
    if not _is_list(rows):
        raise TypeError(f"give a list of rows or a DataFrame, not this {type(rows).__name__}")
    if not _is_list(columns):
        raise TypeError('the column names are missing; give a list such as columns=["a", "b"]')
    names = ["" if name is None else to_text(name) for name in columns]
    return names, [_to_row(row, number, names) for number, row in enumerate(rows)]


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _to_row(row: Any, number: int, names: list[str]) -> list[_Cell]:
    if not _is_list(row):
        raise TypeError(f"row {number} must be a list of cells, not this {type(row).__name__}")
    cells: list[_Cell] = []
    for column, cell in enumerate(row):
        try:
            cells.append(_to_cell(cell))
        except Exception as error:
            name = names[column] if column < len(names) else column
            raise ValueError(f"in row {number} of the column {name!r}, {error}") from None
    return cells


def _to_cell(cell: Any) -> _Cell:
    if isinstance(cell, str):
        return to_text(cell)
    kind = type(cell).__name__
    if cell is None or kind in ("NAType", "NaTType"):  # The missing values of pandas.
        return None
    shape = getattr(cell, "shape", None)
    is_time = kind in ("datetime64", "timedelta64")
    plain = to_array(cell).item() if shape == () and not is_time else cell
    if isinstance(plain, bool):
        return plain
    if isinstance(plain, float):
        return float(plain)
    if isinstance(plain, int):
        if not -(2**63) <= plain < 2**63:
            raise ValueError("the integer does not fit in 64 bits; give it as a float or as text")
        return operator.index(plain)
    if shape is not None and len(shape) >= 2:
        return _native.png_of(to_array(cell))
    # A path could stand for its text or for an image.
    if not isinstance(cell, os.PathLike) and (image := to_image_file(cell)) is not None:
        return image
    raise TypeError(f"this {kind} is not supported; give a number, a bool, text, None or an image")
