"""The points of one series."""

from __future__ import annotations

from typing import TYPE_CHECKING

from trackd import _native
from trackd._extras import require

if TYPE_CHECKING:
    from pandas import DataFrame


class Series:
    """The points of one series, as columns that `numpy.asarray` can use without copying.

    Attributes:
        steps: 64-bit integers.
        wall_times: seconds since the Unix epoch.
        values: float64, exactly as they were logged.
        downsampled: whether `max_points` has left points out.
    """

    def __init__(self, tag: str, mode: str | None, native: _native.Series) -> None:
        self.tag, self.mode, self.downsampled = tag, mode, native.downsampled
        self.steps, self.wall_times, self.values = native.steps, native.wall_times, native.values

    def __len__(self) -> int:
        return len(self.steps)

    def to_pandas(self) -> DataFrame:
        """The columns step, wall_time (in UTC) and value."""
        pandas, numpy = require("pandas"), require("numpy")
        times = pandas.to_datetime(numpy.asarray(self.wall_times), unit="s", utc=True).round("us")
        frame: DataFrame = pandas.DataFrame(
            {
                "step": numpy.asarray(self.steps),
                "wall_time": times,
                "value": numpy.asarray(self.values),
            }
        )
        return frame

    def __repr__(self) -> str:
        name = f"{self.mode}/{self.tag}" if self.mode else self.tag
        end = f", {self.values[-1]:.6g} at step {self.steps[-1]}" if self.steps else ""
        return f"<trackd.Series {name!r}, {len(self)} points{end}>"
