"""What a pickled Experiment becomes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from trackd import _exit, _native
from trackd._experiment import Experiment, init


class UnpickledExperiment(Experiment):
    """Joins its experiment when it is first used.

    Most copies never are: a data set carries one to each worker, or a saved model refers to one.
    """

    def __init__(self, joining: Mapping[str, Any], rank: int) -> None:
        self._joining, self._rank = joining, rank
        self._description = {}

    @property
    def id(self) -> str:
        return str(self._joining["id"])

    @property
    def rank(self) -> int:
        return self._rank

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
        arguments = {**self._joining, "console": False, "system_metrics": False}
        return init(**arguments, rank=self.rank)._native
