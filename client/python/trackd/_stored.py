"""An experiment on the server."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal

from trackd import _hdf5, _html, _plots, _values
from trackd._checkpoint import StoredCheckpoint, check_out
from trackd._errors import NotFoundError
from trackd._helper import Helper, paths_in
from trackd._params import to_params
from trackd._series import Series
from trackd._stored_values import Values, ValueSeries
from trackd._values import AnyPath

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Aspect = Literal["last", "min", "max", "best"]


class StoredExperiment:
    """An experiment as it was when it was looked up. Its methods ask the server anew.

    Attributes:
        status: "running", "finished", "failed", "killed" or "lost".
        created_at: seconds since the Unix epoch.
        duration: seconds from then until it was last known to run.
        step: the highest that its metrics have reached.
        metrics: the last values, by "tag" or "mode/tag". Where a tag with a slash reads the same,
            it is that tag's.
    """

    def __init__(self, helper: Helper, fields: Mapping[str, Any]) -> None:
        self._helper = helper
        self._take(fields)

    def _take(self, fields: Mapping[str, Any]) -> None:
        origin = fields["started_from"]
        self.id: str = fields["id"]
        self.project: str = fields["project"]
        self.name: str = fields["name"]
        self.key: str | None = fields["key"]
        self.status: str = fields["status"]
        self.created_at: float = fields["created_at"]
        self.duration: float = fields["duration"]
        self.step: int | None = fields["step"]
        self.user: str = fields["user"]
        self.host: str = fields["host"]
        self.command: str = fields["command"]
        self.params: dict[str, Any] = fields["params"]
        self.labels: list[str] = fields["labels"]
        self.notes: str = fields["notes"]
        self.started_from_checkpoint_id: str | None = origin and origin["checkpoint_id"]
        self._summaries: dict[str, dict[str, Any]] = fields["metrics"]
        self.metrics = {name: float(summary["last"]) for name, summary in self._summaries.items()}

    def metric(self, name: str, aspect: Aspect = "last") -> float | None:
        """A metric's last, lowest or highest value, or that at the best checkpoint.

        `name` is "tag" or "mode/tag"; a tag that only one mode has needs none. Gives None if there
        is no such value, and for some while the experiment runs.
        """
        names = [name] if name in self._summaries else list(self._tags_called(name))
        if len(names) > 1:
            raise ValueError(f"{name!r} is in several modes; give one of {names}")
        value = self._summaries[names[0]][aspect] if names else None
        return None if value is None else float(value)

    def _tags_called(self, name: str) -> dict[str, str]:
        """The tags of the metrics whose "tag" or "mode/tag" is `name`, by the latter."""
        tags = {
            full: full.removeprefix(summary["mode"] + "/") if summary["mode"] else full
            for full, summary in self._summaries.items()
        }
        return {full: tag for full, tag in tags.items() if name in (tag, full)}

    def scalars(
        self,
        tag: str,
        mode: str | None = None,
        *,
        rank: int | None = None,
        from_step: int | None = None,
        to_step: int | None = None,
        max_points: int | None = None,
        all: bool = False,
    ) -> Series:
        """Reads one series.

        Args:
            rank: by default the curve over all ranks if it was logged with `reduce`, else rank 0's.
            from_step, to_step: only these steps, both ends included.
            max_points: downsamples to at most this many of its own points, keeping spikes.
            all: includes the points that a restart superseded.
        """
        answer, columns = self._helper.ask(
            "scalars",
            experiment=self.id,
            tag=tag,
            mode=mode,
            rank=rank,
            from_step=_values.to_step(from_step),
            to_step=_values.to_step(to_step),
            max_points=max_points,
            all=bool(all),
        )
        return Series(tag, mode, columns, answer["downsampled"])

    def curves(
        self, name: str, mode: str | None = None, *, max_points: int | None = None
    ) -> list[Series]:
        """The series called "tag" or "mode/tag": in one mode, or in each. Empty if it has none."""
        found = []
        for full, tag in self._tags_called(name).items():
            summary = self._summaries[full]
            if mode in (None, summary["mode"]) and not summary["of_checkpoints"]:
                found.append(self.scalars(tag, summary["mode"] or None, max_points=max_points))
        return found

    def plot(
        self, name: str, mode: str | None = None, *, logy: bool = False, ax: Axes | None = None
    ) -> Axes:
        """Draws `curves(name, mode)` with matplotlib."""
        return _plots.plot([self], name, mode, logy, ax)

    def list_values(self) -> list[ValueSeries]:
        """The series that are not scalar, whether they were logged or came from an event file."""
        return [
            ValueSeries(
                s["tag"], s["mode"] or None, s["rank"], s["kind"], s["count"], s["last_step"]
            )
            for s in self._helper.get("list_values", experiment=self.id)
        ]

    def values(
        self,
        tag: str,
        mode: str | None = None,
        *,
        rank: int | None = None,
        from_step: int | None = None,
        to_step: int | None = None,
    ) -> Values:
        """Reads a series that is not scalar, such as images. The arguments are as for `scalars`."""
        listed, payload = self._helper.ask(
            "values",
            experiment=self.id,
            tag=tag,
            mode=mode,
            rank=rank,
            from_step=_values.to_step(from_step),
            to_step=_values.to_step(to_step),
        )
        return Values(tag, mode, listed, payload)

    def export_hdf5(
        self,
        path: AnyPath,
        mode: str | None = None,
        *,
        tags: Iterable[str] | None = None,
        rank: int = 0,
    ) -> None:
        """Writes the series of one mode to one file, a group for each tag. Needs h5py.

        Args:
            tags: only these, and those below them such as "name/a".
        """
        prefixes = ("",) if tags is None else tuple(f"{tag}/" for tag in _values.to_texts(tags))

        def is_wanted(tag: str, its_mode: str | None, its_rank: int | None) -> bool:
            in_place = (its_mode or "", its_rank) == (mode or "", rank)
            return in_place and f"{tag}/".startswith(prefixes)

        def read() -> Iterator[Series | Values]:
            description = self.describe()
            for one in description["series"] + description["system_series"]:
                if is_wanted(one["tag"], one["mode"], one["rank"]):
                    yield self.scalars(one["tag"], mode, rank=rank)
            for other in self.list_values():
                if is_wanted(other.tag, other.mode, other.rank):
                    yield self.values(other.tag, mode, rank=rank)

        about = {"experiment": self.name, "id": self.id, "mode": mode or "", "rank": rank}
        _hdf5.write(path, about, read())

    def checkpoints(self) -> list[StoredCheckpoint]:
        """The complete ones; the latest is last."""
        listed = self._helper.get("checkpoints", experiment=self.id)
        return [StoredCheckpoint(self._helper, fields) for fields in listed]

    def checkpoint(self, which: str | int = "latest", rank: int | None = None) -> StoredCheckpoint:
        """By "latest", "best", a step, an alias or an id prefix.

        `rank` matters where ranks saved checkpoints of their own; by default it is the lowest.
        """
        fields = self._helper.get("checkpoint", reference=f"{self.id}@{which}", rank=rank)
        return StoredCheckpoint(self._helper, fields)

    def checkout(
        self,
        folder: AnyPath = ".",
        path: AnyPath = "",
        *,
        code: bool = True,
        overwrite: bool = False,
    ) -> None:
        """Writes its code and any latest checkpoint, as `StoredCheckpoint.checkout` does."""
        check_out(self._helper, self.id, folder, path, code, overwrite)

    def log_files(self, rank: int = 0) -> list[str]:
        """The paths of one rank's log files."""
        return list(self._log_files(rank))

    def open(self, path: AnyPath, rank: int = 0) -> io.BufferedReader:
        """Opens a log file for reading."""
        file = self._log_files(rank).get(os.fspath(path))
        if file is None:
            raise NotFoundError(f"{self.name!r} has no log file {path!r}; log_files() lists them")
        return self._helper.open(file["size"], "read_log", file=file["id"])

    def _log_files(self, rank: int) -> dict[str, Any]:
        files, payload = self._helper.ask("log_files", experiment=self.id)
        named = zip(paths_in(payload), files, strict=True)
        return {path: file for path, file in named if file["rank"] == rank}

    def describe(self) -> dict[str, Any]:
        """What `track show --json` prints: writers, series, git state, packages and notices too."""
        description: dict[str, Any] = self._helper.get("describe", experiment=self.id)
        return description

    def refresh(self) -> None:
        """Brings the attributes up to date."""
        self._take(self._helper.get("experiment", reference=self.id))

    def update(
        self,
        params: Any = None,
        *,
        name: str | None = None,
        notes: str | None = None,
        add_labels: Iterable[str] = (),
        remove_labels: Iterable[str] = (),
    ) -> None:
        """Adds or replaces params, and changes the rest. What cannot be stored is a warning."""
        encoded = to_params({} if params is None else params)
        fields = self._helper.get(
            "edit_experiment",
            experiment=self.id,
            param=list(encoded),
            value=list(encoded.values()),
            name=name,
            notes=notes,
            add_label=_values.to_texts(add_labels),
            remove_label=_values.to_texts(remove_labels),
        )
        self._take(fields)

    def remove(self, *, force: bool = False) -> None:
        """Moves it to the trash. `force` is as in `track rm`."""
        self._helper.get("remove", experiment=self.id, force=bool(force))

    def __repr__(self) -> str:
        return f"<trackd.StoredExperiment {self.name!r}, {self.id[:8]}, {self.status}>"

    def _repr_html_(self) -> str:
        return _html.experiment(self)
