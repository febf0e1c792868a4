"""Tables for notebooks. They take their looks from the notebook's theme."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from typing import Any

from trackd._extras import require
from trackd._reading.summary import ExperimentSummary
from trackd._values import flatten

_MAX_ROWS = 50
_MAX_COLUMNS = 10  # Of params, and again of metrics.
_MAX_CELL = 60
_CELL_STYLE = "text-align:left;white-space:nowrap"


def experiments(listed: Sequence[ExperimentSummary]) -> str:
    """The params and metrics that differ."""
    shown = listed[:_MAX_ROWS]
    if not shown:
        return "<p>No experiments.</p>"
    header: list[object] = ["id", "name", "status", "created", "step"]
    rows = [[e.id[:8], e.name, e.status, _date(e.created_at), e.step] for e in shown]
    left_out = []
    if any(e.group for e in shown):
        header.append("group")
        for row, e in zip(rows, shown, strict=True):
            row.append(e.group)
    if any(e.labels for e in shown):
        header.append("labels")
        for row, e in zip(rows, shown, strict=True):
            row.append(", ".join(e.labels))
    params = [dict(flatten(e.params, "", ".")) for e in shown]
    for kind, values in (("params", params), ("metrics", [e._table_values() for e in shown])):
        names = sorted({name for own in values for name in own})
        names = [n for n in names if len(shown) == 1 or len({repr(v.get(n)) for v in values}) > 1]
        header += names[:_MAX_COLUMNS]
        for row, own in zip(rows, values, strict=True):
            row += [own.get(name, "") for name in names[:_MAX_COLUMNS]]
        if len(names) > _MAX_COLUMNS:
            left_out.append(f"{len(names) - _MAX_COLUMNS} more {kind}")
    if len(listed) > _MAX_ROWS:
        left_out.append(f"{len(listed) - _MAX_ROWS} more experiments")
    rest = f"<p>to_pandas() has {', '.join(left_out)}.</p>" if left_out else ""
    return _table(header, rows) + rest


def experiment(one: ExperimentSummary) -> str:
    facts = {
        "id": one.id,
        "project": one.project,
        "group": one.group,
        "status": one.status,
        "created": _date(one.created_at),
        "user": one.user,
        "command": one.command,
        "labels": ", ".join(one.labels),
        "notes": one.notes,
    }
    metrics = [
        [name, value, one.metric(name, "min"), one.metric(name, "max"), one.metric(name, "best")]
        for name, value in one.metrics.items()
    ]
    return (
        f"<h4>{_cell(one.name)}</h4>"
        + _table([], [fact for fact in facts.items() if fact[1]])
        + _table(["param", "value"], list(flatten(one.params, "", ".")))
        + _table(["metric", "last", "min", "max", "at the best checkpoint"], metrics)
    )


def _table(header: Sequence[object], rows: Sequence[Iterable[Any]]) -> str:
    def line(tag: str, cells: Iterable[Any]) -> str:
        items = (f'<{tag} style="{_CELL_STYLE}">{_cell(cell)}</{tag}>' for cell in cells)
        return f"<tr>{''.join(items)}</tr>"

    head = f"<thead>{line('th', header)}</thead>" if header else ""
    body = "".join(line("td", row) for row in rows)
    # The classes keep MathJax from typesetting what lies between two dollar signs.
    table = f'<table class="tex2jax_ignore mathjax_ignore">{head}<tbody>{body}</tbody></table>'
    return table if rows else ""


def _cell(value: object) -> str:
    escape = require("html").escape
    text = "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
    if len(text) > _MAX_CELL:
        return f'<span title="{escape(text[:2000])}">{escape(text[:_MAX_CELL])}…</span>'
    return str(escape(text))


def _date(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%MZ", time.gmtime(seconds))
