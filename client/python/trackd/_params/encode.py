"""Turns a config into params: JSON that is the same on every run.

A value that cannot be stored is a warning, and costs only itself.
"""

from __future__ import annotations

import os

from trackd import _native
from trackd._params.configs import (
    TARGET,
    attributes_of,
    is_a,
    items_of,
    members_of,
    own_attributes_of,
)
from trackd._params.texts import has_name, has_own_text, name_of, text_of
from trackd._values import warn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from trackd._params.configs import Members

# The limits of one param in base/names.h.
_MAX_BYTES = 256 << 10
_MAX_DEPTH = 64
_TOO_LARGE = f"a param may be at most {_MAX_BYTES >> 10} KiB; log it as a file"
# Objects that refer to each other can be reached in countless ways.
_MAX_VISITS = 500_000
# Of an object such as a data loader, only what looks like a setting is kept.
_MAX_COMPONENT_DEPTH = 2
_MAX_COMPONENT_ITEMS = 100

_NOT_FINITE = {"nan": '"NaN"', "inf": '"Infinity"', "-inf": '"-Infinity"'}


def to_params(config: Any) -> dict[str, str]:
    """Each param as JSON. Raises TypeError if `config` has no named members."""
    try:
        members = members_of(_unwrapped(config)) or _members_of_any_object(config)
    except Exception as error:
        raise TypeError(f"params cannot be read: {error}; give a dict") from None
    if members is None:
        raise TypeError(f"params must be a dict or a config object, not {type(config).__name__}")
    keys, read = members
    params = {}
    for name, key in _named(keys):
        encoder = _Encoder(config)
        if (encoded := encoder.member(name, read, key)) is not None:
            params[name] = encoded
        for path, reason in encoder.losses:
            warn(f"param {path!r} is not stored: {reason}")
    return params


class _Encoder:
    """Encodes one param, and lists what it leaves out."""

    def __init__(self, config: object) -> None:
        self.losses: list[tuple[str, str]] = []
        self._above = [config]
        self._visits = 0
        self._component_depth = 0

    def member(self, path: str, read: Callable[[Any], Any], key: Any) -> str | None:
        """None if it is left out."""
        known_losses = len(self.losses)
        try:
            return self._encode(path, _unwrapped(read(key)))
        except Exception as error:
            del self.losses[known_losses:]
            self._lose(path, str(error) or type(error).__name__)
            return None

    def _lose(self, path: str, reason: str) -> None:
        if self._component_depth == 0:
            self.losses.append((path, reason))

    def _encode(self, path: str, value: Any) -> str:
        self._visits += 1
        if self._visits > _MAX_VISITS:
            raise ValueError(_TOO_LARGE)
        if (simple := _simple_json(value)) is not None:
            return simple
        if any(value is above for above in self._above):
            raise ValueError("it contains itself")
        if len(self._above) >= _MAX_DEPTH:
            raise ValueError(f"it is nested more than {_MAX_DEPTH} deep")
        self._above.append(value)
        try:
            return self._compound(path, value)
        finally:
            self._above.pop()

    def _compound(self, path: str, value: Any) -> str:
        is_array = hasattr(type(value), "tolist")
        if is_array:
            self._check_count(_count_elements(value))
        if (members := members_of(value)) is not None:
            return self._object(path, members)
        if (items := items_of(value)) is not None:
            return self._list(path, items, isinstance(value, set | frozenset))
        if is_array:
            return self._encode(path, _elements_of(value))
        if _is_component(value) and self._component_depth < _MAX_COMPONENT_DEPTH:
            return self._component(path, value)
        return _native.json_of_text(text_of(value))

    def _check_count(self, count: int) -> None:
        if count > (_MAX_COMPONENT_ITEMS if self._component_depth else _MAX_BYTES // 2):
            raise ValueError(_TOO_LARGE)

    def _object(self, path: str, members: Members) -> str:
        keys, read = members
        self._check_count(len(keys))
        entries = {}
        for name, key in _named(keys):
            if (encoded := self.member(f"{path}.{name}", read, key)) is not None:
                entries[name] = f"{_native.json_of_text(name)}:{encoded}"
        sizes = {name: len(entry.encode()) + 1 for name, entry in entries.items()}
        excess = sum(sizes.values()) + 1 - _MAX_BYTES
        for name in sorted(sizes, key=sizes.__getitem__, reverse=True):
            if excess <= 0:
                break
            if sizes[name] < _MAX_BYTES // 100:
                raise ValueError(_TOO_LARGE)  # No member is to blame, as in a vocabulary.
            excess -= sizes[name]
            del entries[name]
            self._lose(f"{path}.{name}", _TOO_LARGE)
        return "{" + ",".join(entries.values()) + "}"

    def _list(self, path: str, items: Members, is_set: bool) -> str:
        """An item that is left out is null, so that the others keep their places."""
        indices, read = items
        self._check_count(len(indices))
        encoded: list[str | None] = []
        size = 1
        for index in indices:
            item = self.member(f"{path}.{index}", read, index)
            if item is not None and len(item) > _MAX_BYTES:
                self._lose(f"{path}.{index}", _TOO_LARGE)
                item = None
            encoded.append(item)
            size += len(item or "null") + 1
            if size > _MAX_BYTES:
                raise ValueError(_TOO_LARGE)
        if encoded and not any(encoded):
            raise ValueError(self.losses[-1][1] if self.losses else "")
        texts = [item or "null" for item in encoded]
        return "[" + ",".join(sorted(texts, key=_numbers_first) if is_set else texts) + "]"

    def _component(self, path: str, value: object) -> str:
        settings = {TARGET: name_of(type(value))} | own_attributes_of(value)
        self._component_depth += 1
        try:
            return self._object(path, (list(settings)[:_MAX_COMPONENT_ITEMS], settings.get))
        finally:
            self._component_depth -= 1


def _members_of_any_object(config: Any) -> Members | None:
    is_function = has_name(config) and not isinstance(config, type)
    if is_function or isinstance(config, os.PathLike) or not hasattr(config, "__dict__"):
        return None
    return attributes_of(config)


def _is_component(value: object) -> bool:
    """Whether it is an object such as a schedule, which only its attributes describe."""
    return not (has_name(value) or has_own_text(value)) and bool(own_attributes_of(value))


def _unwrapped(value: Any) -> Any:
    """The value for which a member of an Enum, a reference or a flag stands."""
    if value is None or type(value) in (str, int, float, bool, dict, list):
        return value
    if is_a(value, "enum", "Enum"):
        is_meaningful = isinstance(value, int | float) or isinstance(value.value, str)
        return value.value if is_meaningful else value.name or str(value)
    if is_a(value, "decimal", "Decimal") or is_a(value, "fractions", "Fraction"):
        return float(value)
    if is_a(value, "ml_collections", "FieldReference"):
        return _unwrapped(value.get())
    if is_a(value, "absl", "FlagHolder", "Flag"):
        return _unwrapped(value.value)
    if is_a(value, "pydantic", "RootModel"):
        return _unwrapped(value.root)
    return value


def _simple_json(value: object) -> str | None:
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if isinstance(value, int):
        return int.__repr__(value)
    if isinstance(value, float):
        text = float.__repr__(value)
        return _NOT_FINITE.get(text, text)
    if isinstance(value, str | bytes | os.PathLike):
        return _native.json_of_text(text_of(value))
    return None


def _count_elements(array: Any) -> int:
    count = 1
    for size in getattr(array, "shape", ()):
        count *= size
    return count


def _elements_of(array: Any) -> Any:
    elements = array.tolist()
    if type(elements) is type(array):
        return float(array)  # Wider than Python's own.
    is_float32 = str(getattr(array, "dtype", "")).endswith("float32")
    return _as_written(elements) if is_float32 else elements


def _as_written(elements: Any) -> Any:
    """The shortest decimals that are the same as float32: 0.1, and not 0.10000000149011612."""
    if isinstance(elements, list):
        return [_as_written(element) for element in elements]
    from array import array  # noqa: PLC0415 - which no job should wait for

    decimals = (float(f"{elements:.{digits}g}") for digits in range(1, 10))
    return next((number for number in decimals if array("f", [number])[0] == elements), elements)


def _numbers_first(encoded: str) -> tuple[bool, float, str]:
    is_number = encoded[0] in "-0123456789"
    return not is_number, float(encoded) if is_number else 0, encoded


def _named(keys: list[Any]) -> Iterator[tuple[str, Any]]:
    """Each key with a name of its own, though 1 and "1" read the same."""
    counts: dict[str, int] = {}
    for key in keys:
        try:
            name = _name_of_key(key)
        except Exception:
            name = name_of(type(key))
        counts[name] = counts.get(name, 0) + 1
        yield name if counts[name] == 1 else f"{name} ({counts[name]})", key


def _name_of_key(key: Any) -> str:
    if isinstance(key, frozenset):
        return "{" + ", ".join(sorted(map(_name_of_key, key))) + "}"
    return text_of(_unwrapped(key))
