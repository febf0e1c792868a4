"""Every rank of a Transformers job adds files to a checkpoint. This decides who stores them."""

from __future__ import annotations

import os
import time
import zipfile
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch.distributed

from trackd.integrations.attachment import Attachment

_PATIENCE_FOR_FILES = 30


class Share(NamedTuple):
    """What one rank stores. A shard without a path only counts the rank in."""

    path: str | None
    is_shard: bool


def announce_callback() -> None:
    """Call it before the first step, after which every rank has heard of it."""
    if _world_size() > 1:
        _store().set(_key_of(torch.distributed.get_rank()), "")


def await_all(folder: str, args: Any, attachment: Attachment) -> Share | None:
    """Waits until all ranks have written to `folder`. Gives this rank's share of it, if any."""
    size = _world_size()
    if size == 1:
        return Share(folder, False) if args.process_index == 0 else None
    rank = torch.distributed.get_rank()
    # A collective call would hang if the script gives the callback to only some ranks.
    if not _store().check([_key_of(other) for other in range(size)]):
        if rank == 0 and not args.save_only_model:
            _await_files([os.path.join(folder, f"rng_state_{other}.pth") for other in range(size)])
        return Share(folder, False) if rank == 0 else None

    torch.distributed.barrier()
    gathered: list[Any] = [None] * size
    identity = attachment.experiment._joining if rank == 0 else None
    torch.distributed.all_gather_object(gathered, (_files_in(folder), identity))
    holders = choose_holders([files for files, _ in gathered])
    if holders == [0]:
        return Share(folder, False) if rank == 0 else None
    if "id" not in attachment.arguments:
        attachment.arguments |= {**gathered[0][1], "rank": rank, "world_size": size}
    return Share(folder if rank in holders else None, True)


def choose_holders(files_by_rank: Sequence[set[str]]) -> list[int]:
    """Rank 0, and one rank of each machine whose folder holds other files.

    With save_on_each_node, each folder is a whole checkpoint, so that of rank 0 will do.
    """
    holders, taken = [0], set(files_by_rank[0])
    for rank, files in enumerate(files_by_rank):
        if files and taken.isdisjoint(files):
            holders.append(rank)
            taken |= files
    return holders


def _world_size() -> int:
    is_up = torch.distributed.is_available() and torch.distributed.is_initialized()
    return int(torch.distributed.get_world_size()) if is_up else 1


def _store() -> Any:
    return torch.distributed.distributed_c10d._get_default_store()


def _key_of(rank: int) -> str:
    return f"trackd/callback/{rank}"


def _files_in(folder: str) -> set[str]:
    return {
        os.path.relpath(os.path.join(parent, name), folder)
        for parent, _, names in os.walk(folder)
        for name in names
    }


def _await_files(paths: list[str]) -> None:
    """torch.save writes a zip archive, which is one only once it is whole."""
    deadline = time.monotonic() + _PATIENCE_FOR_FILES
    while not all(map(zipfile.is_zipfile, paths)) and time.monotonic() < deadline:
        time.sleep(0.05)
