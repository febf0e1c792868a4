"""The versions of the packages that are imported.

Not through importlib.metadata, which takes seconds to say which package a module belongs to.
"""

import os
import sys

from trackd._values import to_text

_INFO_SUFFIXES = (".dist-info", ".egg-info")


def imported_versions() -> dict[str, str]:
    """By the name of the module. "python" is the interpreter."""
    versions = {"python": sys.version.split()[0]}
    installed: dict[str, dict[str, str]] = {}
    for name, module in sys.modules.copy().items():
        if "." in name or name.startswith("_") or name in sys.stdlib_module_names:
            continue
        try:
            # Not getattr, which would load a lazy module.
            attributes = object.__getattribute__(module, "__dict__")
            file = attributes["__file__"]
            folder = os.path.dirname(file)
            if os.path.basename(file).startswith("__init__."):
                folder = os.path.dirname(folder)
        except (AttributeError, KeyError, TypeError):
            continue
        if folder not in installed:
            installed[folder] = _installed_in(folder)
        version = installed[folder].get(name.lower()) or attributes.get("__version__")
        if isinstance(version, str):
            versions[to_text(name)] = to_text(version)
    return versions


def _installed_in(folder: str) -> dict[str, str]:
    try:
        entries = os.listdir(folder or ".")
    except OSError:
        return {}
    infos = (os.path.splitext(e)[0].split("-") for e in entries if e.endswith(_INFO_SUFFIXES))
    return {parts[0].lower(): parts[1] for parts in infos if len(parts) > 1}
