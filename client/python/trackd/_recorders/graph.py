"""What a recorder's measurements and derived inputs need of each other."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from trackd._recorders.measurement import Gatherer, Measurement
from trackd._values import to_texts, warn


class Node:
    """A measurement, a derived input, or without `compute` a given one."""

    def __init__(self, name: str, compute: Callable[..., Any] | None = None) -> None:
        self.name, self.compute = name, compute
        self.inputs: list[Node] = []
        self.needs_all_inputs = True
        # Set if it takes its inputs batch by batch.
        self.gatherer: Gatherer | None = None
        # Those among it and all that it needs; None until they are known.
        self.gatherers: set[str] | None = None


def link(
    measurements: Sequence[Measurement],
    given: Iterable[str],
    derived: Mapping[str, Callable[..., Any]],
) -> dict[str, Node]:
    """The measurements by name. Raises ValueError for a missing input or a cycle."""
    inputs = {name: Node(name) for name in given}
    for name, derive in derived.items():
        if name in inputs:
            raise ValueError(f"{name!r} is both given and derived; leave out one")
        inputs[name] = Node(name, derive)
    measured = {m.name: Node(m.name, m.measure) for m in measurements}

    def connect(node: Node, names: Iterable[str], prefers_measurements: bool = False) -> None:
        # One that is named after its input does not need itself.
        others = {name: other for name, other in measured.items() if other is not node}
        known = inputs | others if prefers_measurements else others | inputs
        for name in names:
            if name not in known:
                raise ValueError(
                    f"{node.name!r} needs the input {name!r}; add it to the recorder's `given` or "
                    f"`derived`. The inputs there are: {', '.join(map(repr, known)) or 'none'}"
                )
            node.inputs.append(known[name])

    for name, derive in derived.items():
        connect(inputs[name], _parameters_of(name, derive))
    for m in measurements:
        connect(measured[m.name], to_texts(m.inputs), m.prefers_measurements)
        measured[m.name].needs_all_inputs = m.needs_all_inputs
        measured[m.name].gatherer = m if isinstance(m, Gatherer) else None
    for node in (*measured.values(), *inputs.values()):
        _find_gatherers(node, [])
    return measured


def _find_gatherers(node: Node, path: list[Node]) -> set[str]:
    if node in path:
        cycle = " -> ".join(repr(member.name) for member in [*path[path.index(node) :], node])
        raise ValueError(f"these inputs depend on each other: {cycle}; break the cycle")
    if node.gatherers is None:
        own = set() if node.gatherer is None else {node.name}
        node.gatherers = own.union(
            *(_find_gatherers(below, [*path, node]) for below in node.inputs)
        )
    return node.gatherers


class Record:
    """The values of one record. Each is computed when it is first needed, and only then."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        self._given = given
        self._results: dict[Node, Any] = {}
        self._errors: dict[Node, Exception] = {}

    def inputs_of(self, node: Node) -> list[Any]:
        read = self.value_of if node.needs_all_inputs else self._value_or_none
        return [read(below) for below in node.inputs]

    def _value_or_none(self, node: Node) -> Any:
        try:
            return self.value_of(node)
        except Exception as error:
            warn(f"{node.name!r} is not recorded: {type(error).__name__}: {error}")
            return None

    def value_of(self, node: Node) -> Any:
        if node.compute is None:
            if node.name not in self._given:
                raise LookupError(f"the input {node.name!r} was not passed")
            return self._given[node.name]
        if node in self._errors:
            raise self._errors[node]
        if node not in self._results:
            try:
                inputs = self.inputs_of(node) if node.gatherer is None else []
                self._results[node] = node.compute(*inputs)
            except Exception as error:
                self._errors[node] = error
                raise
        return self._results[node]


def _parameters_of(name: str, derive: Callable[..., Any]) -> list[str]:
    import inspect  # noqa: PLC0415 - slow to import

    if not inspect.isroutine(derive) and type(derive).__name__ != "partial":
        raise ValueError(
            f"derived[{name!r}] must be a function whose parameters name its inputs; "
            f"for a constant, give `lambda: {name}`"
        )
    return [
        parameter.name
        for parameter in inspect.signature(derive).parameters.values()
        if parameter.default is parameter.empty
        and parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
    ]
