"""Which job of a sweep an experiment was begun in, and how that job ended.

Hydra and Optuna run many jobs in one process and catch their exceptions, so the exit of the process
says nothing about each. Neither tells a library of a job's end, so the job is found on the stack.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any


class HydraJob:
    def __init__(self, variables: dict[str, Any]) -> None:
        self._result = variables["ret"]

    def has_ended(self) -> bool:
        return bool(self._result.status.name != "UNKNOWN")

    def error(self) -> BaseException | None:
        # The public return_value would raise it.
        return self._result._return_value if self._result.status.name == "FAILED" else None


class OptunaTrial:
    # Not the frame, whose exception would keep a failed trial's tensors alive during the next.
    def __init__(self, variables: dict[str, Any]) -> None:
        self._trial = variables["trial"]
        self._state = "RUNNING"

    def has_ended(self) -> bool:
        if self._state == "RUNNING":
            try:
                self._state = self._trial.storage.get_trial(self._trial._trial_id).state.name
            except Exception:
                return False  # As when the study's database is gone.
        return self._state != "RUNNING"

    def error(self) -> BaseException | None:
        if self._state == "COMPLETE":
            return None
        if self._state == "PRUNED":
            pruned: BaseException = sys.modules["optuna"].TrialPruned()
            return pruned
        uncaught: BaseException | None = getattr(sys, "last_value", None)
        passed = uncaught.__traceback__ if uncaught else None
        while passed is not None:
            if passed.tb_frame.f_locals.get("trial") is self._trial:
                return uncaught
            passed = passed.tb_next
        return RuntimeError(f"Optuna's trial {self._trial.number} failed")


Job = HydraJob | OptunaTrial

# By the module and the function that call the user's code.
_RUNNERS: dict[tuple[str, str], type[Job]] = {
    ("hydra.core.utils", "run_job"): HydraJob,
    ("optuna.study._optimize", "_run_trial"): OptunaTrial,
}


def enclosing_job(frame: FrameType | None) -> Job | None:
    """The innermost one that `frame` runs in."""
    while frame is not None:
        if kind := _RUNNERS.get((frame.f_globals.get("__name__", ""), frame.f_code.co_name)):
            try:
                return kind(frame.f_locals)
            except KeyError:
                pass  # It has not reached the user's code.
        frame = frame.f_back
    return None


def is_pruning(error: BaseException | None) -> bool:
    """Whether it only says that a search has stopped a trial early."""
    return isinstance(error, getattr(sys.modules.get("optuna"), "TrialPruned", ()))
