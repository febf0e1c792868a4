"""Turns the arguments of `update` and `define_metric` into what the C++ library takes."""

from __future__ import annotations

from trackd import _native
from trackd._params.encode import to_params
from trackd._values import to_scalars, to_text, to_texts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any


def to_edit(
    params: Any,
    name: str | None,
    notes: str | None,
    add_labels: Iterable[str],
    remove_labels: Iterable[str],
    group: str | None,
    summary: Mapping[str, Any] | None,
) -> _native.Edit:
    notes, name, group = (None if text is None else to_text(text) for text in (notes, name, group))
    return _native.edit(
        to_params({} if params is None else params),
        to_texts(add_labels),
        to_texts(remove_labels),
        notes,
        name,
        group,
        to_scalars({} if summary is None else summary),
    )


def to_definition(name: str, x: str | None, goal: str | None) -> _native.Edit:
    if goal not in (None, "minimize", "maximize"):
        raise ValueError(f'the goal is {goal!r}; give "minimize" or "maximize"')
    return _native.definition(
        to_text(name), to_text(x or ""), None if goal is None else goal == "maximize"
    )
