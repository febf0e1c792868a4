"""What only Python knows of how this process was started. No framework is imported for it."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Tells the ranks that Lightning starts, which run the script again, what their parent has begun.
_BEGUN = "TRACKD_PARENT_EXPERIMENTS"
_MOST_TOLD = 16
_begun: list[str] = []
_untaken: list[list[str]] | None = None
# The process group of the process that this one was forked from, whose connections are not ours.
_inherited: list[object] = []


def _distributed() -> Any:
    module = sys.modules.get("torch.distributed")
    is_up = module is not None and hasattr(module, "is_initialized") and module.is_initialized()
    return module if is_up else None


def _note_fork() -> None:
    if (distributed := _distributed()) is not None:
        _inherited.append(distributed.group.WORLD)


os.register_at_fork(after_in_child=_note_fork)


def process_group() -> tuple[int, int, str] | None:
    """The rank, the size and an id of torch.distributed's group, once that is up."""
    distributed = _distributed()
    if distributed is None or distributed.group.WORLD in _inherited:
        return None
    try:
        # No collective, since often only rank 0 gets here. The first to ask decides.
        store = distributed.distributed_c10d._get_default_store()
        agreed = store.compare_set("trackd/id", "", os.urandom(16).hex()).decode()
    except Exception:
        agreed = ""  # MPI's group has no store, and the process that kept it may have gone.
    return distributed.get_rank(), distributed.get_world_size(), agreed


def start_folder() -> str | None:
    """Where the job was started, if Hydra runs it: that may change to a folder for its output."""
    module = sys.modules.get("hydra.core.hydra_config")
    if module is None or not module.HydraConfig.initialized():
        return None
    return str(module.HydraConfig.get().runtime.cwd)


def tell_children(name: str, id: str, key: str) -> None:
    _begun.append(" ".join(text.encode(errors="replace").hex() for text in (name, id, key)))
    os.environ[_BEGUN] = ",".join([str(os.getpid()), *_begun[-_MOST_TOLD:]])


def parents_experiment(name: str) -> tuple[str, str] | None:
    """The id and the key of what the parent began at this point, in a rank that Lightning started.

    The parent could not know yet that it would have other ranks.
    """
    global _untaken
    if _untaken is None:
        parent, *told = os.environ.get(_BEGUN, "").split(",")
        is_rank = os.environ.get("LOCAL_RANK", "0") != "0" and "NODE_RANK" in os.environ
        told = told if is_rank and parent == str(os.getppid()) else []
        _untaken = [[bytes.fromhex(text).decode() for text in one.split(" ")] for one in told]
    if not _untaken or _distributed() is not None:
        return None
    # A name may have the time in it.
    taken = next((one for one in _untaken if one[0] == name), _untaken[0])
    _untaken.remove(taken)
    return taken[1], taken[2]
