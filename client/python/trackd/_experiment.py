"""`init` and what it returns. The C++ library does the work; this adapts Python's values."""

from __future__ import annotations

import operator
import os
from collections.abc import Mapping
from types import TracebackType
from typing import Any, Literal, NoReturn

from trackd import _exit, _native, _programs
from trackd._values import to_params, to_scalars, to_step, to_text

AnyPath = str | os.PathLike[str]

_REDUCTIONS = (None, "mean", "sum", "min", "max")
_MAX_WARNINGS = 100
_warned: set[str] = set()


def _warn(text: str) -> None:
    """Says each text once. Not through `warnings`, which can be set to raise."""
    if text not in _warned and len(_warned) < _MAX_WARNINGS:
        _warned.add(text)
        _native.warn(to_text(text))


class Experiment:
    """This process's part in an experiment, as returned by `init`.

    Any thread and any forked child may use it. No method raises because of tracking: trouble is a
    warning on standard error, and training goes on. It ends with `finish`, with its `with` block,
    or with the process.
    """

    def __init__(self, native: _native.Experiment) -> None:
        self._native = native
        self._log_plain = native.log_plain

    @property
    def id(self) -> str:
        return self._native.id

    @property
    def rank(self) -> int:
        return self._native.rank

    def log(
        self,
        values: Mapping[str, Any],
        step: int | None = None,
        mode: str | None = None,
        reduce: Literal["mean", "sum", "min", "max"] | None = None,
    ) -> None:
        """Logs scalars. It never waits for the network, and they survive the death of the process.

        Args:
            values: floats, ints, NumPy scalars or one-element tensors, by tag. A nested dict gives
                tags like "a/b".
            step: by default the last one plus 1, counting from 0 or from where the previous attempt
                stopped.
            mode: "train", "eval" or any relative path: a curve of its own on the same step axis.
            reduce: shows one curve over all ranks instead of one for each. The server derives it.
        """
        if self._log_plain(values, step, mode, reduce):
            return
        try:
            if reduce not in _REDUCTIONS:
                _warn(f'reduce={reduce!r} is ignored: give "mean", "sum", "min" or "max"')
                reduce = None
            mode = None if mode is None else to_text(mode)
            self._log_plain(to_scalars(values, _warn), to_step(step), mode, reduce)
        except Exception as error:
            _warn(f"not logged: {error}")

    def checkpoint(
        self,
        path: AnyPath | None = None,
        step: int | None = None,
        metrics: Mapping[str, Any] | None = None,
        primary_metric: tuple[str, Literal["minimize", "maximize"]] | None = None,
    ) -> bool:
        """Saves a file or a folder. Returns once it is copied, and may be overwritten.

        Args:
            path: what to save; the log folder is left out of it. None saves only the metrics.
            step: by default the last step logged.
            metrics: how good the model is at this point.
            primary_metric: the metric that says which checkpoint is best, and its goal.

        Returns:
            False, after a warning, if nothing was saved.
        """
        try:
            arguments = (
                b"" if path is None else _to_path(path),
                to_step(step),
                to_scalars(metrics or {}, _warn),
                *_to_goal(primary_metric),
            )
        except Exception as error:
            _native.warn(to_text(f"the checkpoint is not saved: {error}"))
            return False
        return self._native.checkpoint(*arguments)

    def log_file(self, path: AnyPath) -> None:
        """Keeps one file in sync under its own name, as if it lay in the log folder."""
        try:
            self._native.log_file(_to_path(path))
        except (TypeError, ValueError) as error:
            _warn(f"the file is not logged: {error}")

    def flush(self, timeout: float | None = None) -> bool:
        """Waits until the server has all that was logged, saved or written to the log folder.

        Returns False if it has not: offline, after `timeout` seconds, or by default after 30 s
        without progress. What is missing is still delivered later.
        """
        return self._native.flush(timeout)

    def finish(self) -> bool:
        """Ends the experiment as finished, then waits like `flush`."""
        return self._native.end(None)

    def fail(self, reason: str = "") -> bool:
        """Ends the experiment as failed, then waits like `flush`."""
        return self._native.end(to_text(reason))

    def __enter__(self) -> Experiment:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._native.end(_exit.failure_of(error))

    def __deepcopy__(self, memo: object) -> Experiment:
        return self  # A model that refers to its experiment may be copied.

    def __reduce__(self) -> NoReturn:
        raise TypeError("an Experiment cannot be pickled; in the other process, call init(key=...)")

    def __repr__(self) -> str:
        return f"<trackd.Experiment {self.id[:8]}, rank {self.rank}>"


def init(
    name: str | None = None,
    *,
    key: str | None = None,
    rank: int | None = None,
    world_size: int | None = None,
    project: str | None = None,
    params: Any = None,
    path: AnyPath | None = None,
    logs_path: AnyPath | None = None,
    renumber_steps: bool = False,
    server: str | None = None,
) -> Experiment:
    """Creates or joins an experiment. Waits 2 s at most, and only warns if the server is away.

    Args:
        name: only a label; the same name twice gives two experiments. By default the key.
        key: an identity: all in the project who give it join one experiment, as ranks or later
            attempts. By default TRACKD_KEY; else one launch's ranks join, as does a requeued job.
        rank: by default what torchrun, mpirun or srun says, else 0.
        world_size: the number of ranks, by default from the same source.
        project: by default TRACKD_PROJECT, else the name of the git repository or the folder.
        params: a dict, a dataclass or an argparse namespace.
        path: the project's folder. Files in it are checkpointed under their paths relative to it.
        logs_path: a TensorBoard log folder, whose files are sent as they grow.
        renumber_steps: gives a point whose step does not rise the next free step.
        server: HOST:PORT. By default TRACKD_SERVER, else your own embedded server.

    Raises:
        SetupError: a setting is wrong.
    """
    try:
        labels = {"name": name, "key": key, "project": project, "server": server}
        paths = {"path": path, "logs_path": logs_path, "track_program": _programs.path_of("track")}
        texts = {n: b"" if v is None else os.fsencode(str(v)) for n, v in labels.items()}
        texts |= {n: b"" if v is None else _to_path(v) for n, v in paths.items()}
        ranks = _to_count("rank", rank), _to_count("world_size", world_size)
        encoded = to_params({} if params is None else params, _warn)
    except (TypeError, ValueError) as error:
        raise _native.SetupError(str(error)) from None
    native = _native.start(texts, *ranks, encoded, bool(renumber_steps))
    _exit.watch(native)
    return Experiment(native)


def _to_path(path: AnyPath) -> bytes:
    encoded = os.fsencode(os.path.expanduser(path))
    if b"\0" in encoded:
        raise ValueError(f"the path {path!r} contains a NUL character")
    return encoded


def _to_count(name: str, value: Any) -> int | None:
    if value is None:
        return None
    if not hasattr(value, "__index__") or abs(operator.index(value)) >= 2**31:
        raise ValueError(f"{name} is {value!r}; give a whole number, such as 0")
    return operator.index(value)


def _to_goal(primary_metric: Any) -> tuple[str | None, bool]:
    match primary_metric:
        case None:
            return None, False
        case (name, "minimize" | "maximize" as goal):
            return to_text(name), goal == "maximize"
    _warn(f'primary_metric={primary_metric!r} is ignored: give one like ("acc", "maximize")')
    return None, False
