"""Reads the members of a config of any kind. No library is imported: each is known by its marks."""

from __future__ import annotations

import sys
from _collections_abc import Mapping

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    # The keys, and what reads one. Each is read by itself, since that may raise.
    Members = tuple[list[Any], Callable[[Any], Any]]

# The key for the name of what is called or built, as in Hydra.
TARGET = "_target_"

_CONFIG_WORDS = ("config", "cfg", "conf", "args", "arguments", "params", "options", "settings")
_Module = type(sys)
_Function = type(lambda: None)


def is_a(value: object, package: str, *names: str) -> bool:
    """Whether it is an instance of a class of that package: of any, or of one of these."""
    return any(
        str(kind.__module__).partition(".")[0] == package and (not names or kind.__name__ in names)
        for kind in type(value).__mro__
    )


def members_of(value: Any) -> Members | None:
    """None if `value` is no config."""
    if type(value) is dict:
        return _items(value)
    if type(value) in (list, tuple) or is_a(value, "omegaconf", "ListConfig"):
        return None
    if isinstance(value, type):
        return attributes_of(value) if _only_groups_values(value) else None
    members = _of_library(value) or _of_declared_fields(value) or _of_dict_like(value)
    if members is None and _is_plain_config(value):
        return attributes_of(value)
    return members


def items_of(value: Any) -> Members | None:
    """None if `value` is no list. An iterator is none, since reading would use it up."""
    if is_a(value, "omegaconf", "ListConfig"):
        return list(range(len(value))), lambda index: _read_omegaconf(value, index)
    if (
        isinstance(value, list | tuple | set | frozenset)
        or is_a(value, "collections", "deque", "UserList")
        or is_a(value, "builtins", "dict_keys", "dict_values", "dict_items")
    ):
        items = list(value)
        return list(range(len(items))), items.__getitem__
    return None


def attributes_of(value: Any) -> Members:
    """The public settings of an object, a class or a module, with those that it inherits."""
    if isinstance(value, _Module):
        public = _public(vars(value))
        return _items({n: v for n, v in public.items() if not (callable(v) or type(v) is _Module)})
    found: dict[str, Any] = {}
    properties = []
    for kind in reversed((value if isinstance(value, type) else type(value)).__mro__):
        for name, member in _public(vars(kind)).items():
            if isinstance(member, property):
                properties.append(name)
            elif not _is_method(member, kind):
                found[name] = member
    if isinstance(value, type):
        return _items(found)
    found |= own_attributes_of(value)
    return _items(found) if found else _attributes(value, properties)


def own_attributes_of(value: object) -> dict[str, Any]:
    """The public ones that the object holds itself."""
    slots = (
        name
        for kind in type(value).__mro__
        if "__slots__" in vars(kind)
        for name, member in _public(vars(kind)).items()
        if type(member).__name__ == "member_descriptor" and hasattr(value, name)
    )
    return {name: getattr(value, name) for name in slots} | _public(getattr(value, "__dict__", {}))


def _of_library(value: Any) -> Members | None:
    if is_a(value, "omegaconf", "DictConfig"):
        return list(value.keys()), lambda key: _read_omegaconf(value, key)
    if is_a(value, "ml_collections", "ConfigDict"):
        return list(value.keys()), lambda key: _read_config_dict(value, key)
    if is_a(value, "pydantic", "BaseModel"):
        fields = getattr(type(value), "model_fields", {})
        return _items({n: v for n, v in value if not getattr(fields.get(n), "exclude", False)})
    if is_a(value, "absl", "FlagValues"):
        by_module = value.flags_by_module_dict().items()
        of_absl = {
            f.name for module, flags in by_module if module.startswith("absl.") for f in flags
        }
        return sorted({value[name].name for name in value} - of_absl), lambda n: value[n].value
    if is_a(value, "functools", "partial"):
        positional = {"_args_": value.args} if value.args else {}
        return _items({TARGET: value.func} | positional | value.keywords)
    if is_a(value, "transformers") or is_a(value, "jsonargparse", "Namespace"):
        return _as_it_describes_itself(value)
    return None


def _of_declared_fields(value: Any) -> Members | None:
    kind = type(value)
    if hasattr(kind, "__dataclass_fields__"):
        import dataclasses  # noqa: PLC0415 - slow to import, and already loaded if this is reached

        names = [field.name for field in dataclasses.fields(value)]
    elif hasattr(kind, "__attrs_attrs__"):
        names = [field.name for field in kind.__attrs_attrs__]
    elif isinstance(value, tuple) and hasattr(kind, "_asdict"):
        names = list(kind._fields)
    else:
        return None
    return _attributes(value, names)


def _of_dict_like(value: Any) -> Members | None:
    if isinstance(value, Mapping):
        return _items(value)
    kind = type(value)
    if kind.__name__.endswith("Namespace") and hasattr(value, "__dict__"):
        return _items(vars(value))
    if hasattr(kind, "keys") and hasattr(kind, "__getitem__"):
        keys = list(value.keys())
        if all(isinstance(key, str) for key in keys):
            return keys, value.__getitem__
    return None if hasattr(kind, "tolist") else _as_it_describes_itself(value)


def _as_it_describes_itself(value: Any) -> Members | None:
    for method in ("to_dict", "as_dict"):
        if hasattr(type(value), method):
            try:
                described = getattr(value, method)()
            except Exception:
                continue  # Its attributes can still be read one by one.
            if isinstance(described, Mapping):
                return _items(described)
    return None


def _read_omegaconf(config: Any, key: Any) -> Any:
    """What is missing or cannot be resolved stays as it was written: "???" or "${a.b}"."""
    try:
        return config[key]
    except Exception:
        return sys.modules["omegaconf"].OmegaConf.to_container(config, resolve=False)[key]


def _read_config_dict(config: Any, key: str) -> Any:
    try:
        return config[key]
    except Exception as error:
        if is_a(error, "ml_collections", "RequiredValueError"):
            return None
        raise


def _is_plain_config(value: object) -> bool:
    """Whether it is there to hold settings, unlike a model or a schedule, which does something."""
    kind = type(value)
    if kind.__name__.lower().endswith(_CONFIG_WORDS):
        return bool(attributes_of(value)[0])
    does_something = any(
        name in ("__call__", "__getitem__", "__iter__", "__str__")
        or (not name.startswith("_") and _is_method(member, base) and _is_routine(member))
        for base in kind.__mro__[:-1]
        for name, member in vars(base).items()
    )
    return not (does_something or isinstance(value, _Module)) and bool(attributes_of(value)[0])


def _only_groups_values(kind: type) -> bool:
    """Whether it is a class like `class optimizer: lr = 0.1`, which is never instantiated."""
    members = [(base, member) for base in kind.__mro__[:-1] for member in vars(base).values()]
    has_code = any(_is_method(member, base) and _is_routine(member) for base, member in members)
    return type(kind) is type and not has_code and bool(attributes_of(kind)[0])


def _is_method(member: Any, kind: type) -> bool:
    """Also true of other descriptors, but not of a function that the class has as a setting."""
    if isinstance(member, _Function):
        return member.__qualname__.startswith(f"{kind.__qualname__}.") and (
            member.__name__ != "<lambda>"
        )
    return hasattr(type(member), "__get__") and not is_a(member, "functools", "partial")


def _is_routine(member: object) -> bool:
    return callable(member) or isinstance(member, classmethod)


def _public(members: Mapping[str, Any]) -> dict[str, Any]:
    return {name: member for name, member in members.items() if not name.startswith("_")}


def _items(mapping: Mapping[Any, Any]) -> Members:
    return list(mapping), mapping.__getitem__


def _attributes(value: object, names: Iterable[str]) -> Members:
    """A field that was never set is None."""
    return list(names), lambda name: getattr(value, name, None)
