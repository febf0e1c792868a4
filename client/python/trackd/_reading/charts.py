"""The numbers of a chart: curves of many experiments, cut into buckets along an x axis."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from trackd import _native
from trackd._errors import NotFoundError
from trackd._extras import require
from trackd._reading.summary import ExperimentSummary
from trackd._values import to_count, to_text, to_texts

if TYPE_CHECKING:
    from pandas import DataFrame


class Query(NamedTuple):
    """The arguments of `Experiments.chart`."""

    mode: str | None = None
    x: str | None = None
    group_by: str | Iterable[str] = ()
    smoothing: float = 0
    buckets: int = 1000
    from_x: float | None = None
    to_x: float | None = None
    rank: int | None = None


def read(experiments: Sequence[ExperimentSummary], name: str, query: Query) -> _native.Chart:
    if not experiments:
        raise NotFoundError(f"there are no experiments to read {name!r} from")
    chart = experiments[0]._native.chart(
        to_text(name),
        [experiment.id for experiment in experiments],
        None if query.mode is None else to_text(query.mode),
        to_count("rank", query.rank),
        to_text(query.x or ""),
        None if query.from_x is None else float(query.from_x),
        None if query.to_x is None else float(query.to_x),
        to_count("buckets", query.buckets) or 0,
        to_texts(query.group_by or ()),
        float(query.smoothing),
    )
    if not chart.lines:
        known = sorted({metric for one in experiments for metric in one.metrics})
        raise NotFoundError(
            f"none of the experiments has the series {name!r}; they have {known[:20]}"
        )
    return chart


def to_pandas(chart: _native.Chart) -> DataFrame:
    pandas, numpy = require("pandas"), require("numpy")
    lines = chart.lines
    lengths = [len(line.x) for line in lines]
    columns = {
        name: numpy.repeat([getattr(line, name) for line in lines], lengths)
        for name in ("label", "mode")
    }
    is_grouped = any(line.std for line in lines)
    for name in ("x", "mean", "min", "max", *(["std"] if is_grouped else []), "count"):
        columns[name] = numpy.concatenate([numpy.asarray(getattr(line, name)) for line in lines])
    frame: DataFrame = pandas.DataFrame(columns)
    frame.attrs = {
        "x": chart.x,
        "exact": chart.exact,
        "experiments": {line.label: line.experiment_ids for line in lines},
        "nonfinite_x": {line.label: list(line.nonfinite_x) for line in lines},
    }
    return frame
