"""Finds a framework's files among those of a restored checkpoint, and fetches earlier ones."""

from __future__ import annotations

import os

from trackd._errors import Error
from trackd._reading.checkpoint import StoredCheckpoint


def local_paths(restored: StoredCheckpoint) -> list[str]:
    """Where its files are now. All that was saved at one step is one checkpoint."""
    if restored.restored_to is None:
        return []
    base = _base_of(restored)
    return [os.path.join(base, path) for path in restored.files()]


def fetch_beside(earlier: StoredCheckpoint, restored: StoredCheckpoint) -> list[str]:
    """Writes `earlier` to its usual place, unless other files are there. Gives its files' paths."""
    folder = _base_of(restored)
    try:
        earlier.checkout(folder, code=False)
    except Error:
        folder = os.path.join(folder, f"restored-{earlier.id[:8]}")
        earlier.checkout(folder, code=False, overwrite=True)
    return [os.path.join(folder, path) for path in earlier.files()]


def _base_of(restored: StoredCheckpoint) -> str:
    """The folder to which the stored paths are relative."""
    if restored.restored_to is None:
        return os.getcwd()
    return restored.restored_to.removesuffix(os.path.commonpath(restored.files()))
