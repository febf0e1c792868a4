"""What a pickled Experiment becomes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from trackd import _exit, _native
from trackd._experiment import Experiment, begin, init


class UnpickledExperiment(Experiment):
    """Joins its experiment when it is first used.

    Most copies never are: a data set carries one to each worker, or a saved model refers to one.
    """

    def __init__(self, joining: Mapping[str, Any], rank: int, writer_id: str) -> None:
        self._joining, self._rank, self._parent_writer_id = joining, rank, writer_id
        self._description = {}

    @property
    def id(self) -> str:
        return str(self._joining["id"])

    @property
    def rank(self) -> int:
        return self._rank

    @property
    def _writer_id(self) -> str:
        return self._parent_writer_id

    def __getattr__(self, name: str) -> Any:
        if name not in ("_native", "_log_plain"):
            raise AttributeError(f"'Experiment' object has no attribute {name!r}")
        self._native = self._join()
        self._log_plain = self._native.log_plain
        return getattr(self, name)

    def _join(self) -> _native.Experiment:
        # A pool sends a new copy with each task.
        if (joined := _exit.find_open(self.id, self.rank)) is not None:
            return joined
        # The process that began it already records these.
        changes = {"console": False, "system_metrics": False, "rank": self.rank}
        arguments = {**(init.__kwdefaults__ or {}), **self._joining, **changes}
        return begin(arguments, self._parent_writer_id)._native
