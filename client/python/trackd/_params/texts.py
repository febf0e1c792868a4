"""Text for the params that JSON has no form for. It is the same on every run."""

from __future__ import annotations

import os
import sys

from trackd._values import to_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The script's own module has another name in a spawned process.
_UNNAMED_MODULES = (None, "builtins", "__main__", "__mp_main__")


def text_of(value: Any) -> str:
    """A function's or a class's name, else what `str` gives without what differs between runs."""
    kind = type(value)
    if isinstance(value, str):
        return to_text(value)
    if isinstance(value, bytes | bytearray):
        return value.decode(errors="backslashreplace")
    if isinstance(value, os.PathLike):
        # For a path in a bucket, `fspath` may download the file.
        return to_text(os.fsdecode(value) if _inherits(kind, "__str__") else value)
    if isinstance(value, type(sys)):
        return value.__name__
    if has_name(value):
        return name_of(value)
    return _made_stable(to_text(value)) if has_own_text(value) else name_of(kind)


def has_name(value: object) -> bool:
    """Whether it is a function or a class. A type such as `list[int]` is more than its name."""
    return (
        callable(value)
        and isinstance(getattr(value, "__name__", None), str)
        and not hasattr(value, "__origin__")
    )


def has_own_text(value: object) -> bool:
    return not (_inherits(type(value), "__str__") and _inherits(type(value), "__repr__"))


def name_of(named: Any) -> str:
    """Such as "torch.optim.adam.Adam"."""
    module = getattr(named, "__module__", None)
    is_built_in = isinstance(named, type(len))  # Whose full name may be that of a hidden class.
    name = named.__name__ if is_built_in else getattr(named, "__qualname__", named.__name__)
    name = name.rpartition("<locals>.")[2]
    return to_text(name if module in _UNNAMED_MODULES else f"{module}.{name}")


def _inherits(kind: type, method: str) -> bool:
    return getattr(kind, method) is getattr(object, method)


def _made_stable(text: str) -> str:
    """Takes out memory addresses, and sorts sets of texts."""
    if "0x" not in text and "{'" not in text:
        return text
    import re  # noqa: PLC0415 - slow to import

    def sort(found: re.Match[str]) -> str:
        return "{" + ", ".join(sorted(re.findall("'[^']*'", found[0]))) + "}"

    text = re.sub(r"( at)? ?\b0x[0-9a-fA-F]{6,16}\b(?=[>,;) ]|$)", "", text)
    return re.sub(r"\{'[^']*'(, '[^']*')+\}", sort, text)
