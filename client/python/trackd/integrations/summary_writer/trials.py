"""Where the calls of a SummaryWriter's `add_hparams` go. In PyTorch, each makes a run."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from trackd._params.encode import to_params
from trackd._values import AnyPath
from trackd.integrations.summary_writer.log_folder import LogFolder, digest_of


class Trial(NamedTuple):
    # The same in each process that makes the same call.
    identity: str
    name: str
    # Whether the writer's experiment stands for it, or it needs one of its own.
    is_writers: bool


class Trials:
    def __init__(self, folder: LogFolder) -> None:
        self._folder = folder
        self._of_writer: str | None = None
        # For calls without a name, by their params: how many trials had those, and the last step.
        self._unnamed: dict[str, tuple[int, int | None]] = {}

    def find(
        self,
        params: Mapping[str, Any],
        run_name: AnyPath | None,
        step: int | None,
        has_curves: bool,
    ) -> Trial:
        """The first is the writer's own, unless an earlier writer's trial has taken the folder."""
        run = self._folder.run_below(run_name) if run_name else None
        identity = self._identity_of_unnamed(params, step) if run is None else digest_of(run)
        if self._of_writer is None:
            is_first = self._folder.is_first_trial(identity)
            # A script that is run again replaces the curves, and so their description too.
            is_rerun = run is None and has_curves
            self._of_writer = identity if is_first or is_rerun else ""
        return Trial(identity, run or identity[:8], run == "." or identity == self._of_writer)

    def _identity_of_unnamed(self, params: Mapping[str, Any], step: int | None) -> str:
        """The same params at a later step are the same trial; otherwise they were tried again."""
        digest = digest_of(sorted(to_params(params).items()))
        count, last_step = self._unnamed.get(digest, (0, None))
        if step is None or last_step is None or step <= last_step:
            count += 1
        self._unnamed[digest] = (count, step)
        return digest_of(digest, count)
