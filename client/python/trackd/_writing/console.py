"""Decides which experiment gets what is printed, and stores it there.

Output goes to one experiment: the newest open one that its thread or asyncio task began, or had
when it was started. Other output goes to the newest that has not run side by side with another.
"""

from __future__ import annotations

import sys
from _contextvars import ContextVar
from _thread import get_ident

from trackd import _native
from trackd._writing.streams import Taps

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Console:
    def __init__(self, file: _native.ConsoleFile) -> None:
        self.file = file
        self.thread = get_ident()
        self.is_open = True
        # Whether another thread or task has had an experiment of its own beside this one.
        self.has_rival = False


# Both have the oldest first.
_consoles: dict[_native.Experiment, _Console] = {}
_of_context: ContextVar[tuple[_Console, ...]] = ContextVar("trackd_consoles")
_threads_inherit = False


def start(experiment: _native.Experiment) -> None:
    if (file := experiment.open_console()) is None:
        return
    own, console = _own_consoles(), _Console(file)
    _consoles[experiment] = console
    for other in set(_consoles.values()) - {console, *own}:
        other.has_rival = console.has_rival = True
    _of_context.set((*own, console))
    _let_threads_inherit()
    _taps.install()
    ipython = sys.modules.get("IPython")
    shell = ipython.get_ipython() if ipython and hasattr(ipython, "get_ipython") else None
    if shell is not None:
        shell.events.register("pre_run_cell", _enter_cell)


def stop(experiment: _native.Experiment, last_words: str = "") -> None:
    if experiment not in _consoles:
        return
    _taps.follow_reopened()
    if (console := _consoles.pop(experiment, None)) is not None:
        console.is_open = False
        console.file.append(last_words.encode(errors="backslashreplace"))
    if not _consoles:
        _taps.remove()
        if _consoles:  # Another thread has begun one meanwhile.
            _taps.install()


def _store(output: bytes) -> None:
    candidates = _own_consoles() or [c for c in list(_consoles.values()) if not c.has_rival]
    if candidates:
        candidates[-1].file.append(output)


_taps = Taps(_store)


def _own_consoles() -> tuple[_Console, ...]:
    consoles: tuple[_Console, ...] | None = _of_context.get(None)
    if consoles is None and _threads_inherit:
        consoles = getattr(sys.modules["threading"].current_thread(), "_trackd_consoles", ())
    return tuple(console for console in consoles or () if console.is_open)


def _let_threads_inherit() -> None:
    """A new thread has an empty context, and Python does not record who started it."""
    global _threads_inherit
    import threading  # noqa: PLC0415 - which only a job that stores its output waits for

    if _threads_inherit:
        return
    _threads_inherit = True
    start_thread = threading.Thread.start

    def start(self: Any) -> None:
        self._trackd_consoles = _own_consoles()
        start_thread(self)

    threading.Thread.start = start  # type: ignore[method-assign]


def _enter_cell(*_: object) -> None:
    """The cells of a notebook are one program, though each may run as a task of its own."""
    _of_context.set(tuple(c for c in list(_consoles.values()) if c.thread == get_ident()))
    if _consoles:
        _taps.install()
