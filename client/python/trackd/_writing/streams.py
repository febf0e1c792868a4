"""Passes on a copy of what Python writes to its standard output and error.

Only methods of the stream objects are wrapped. They and their descriptors stay what they were, so
terminals, debuggers and notebooks notice nothing, and log handlers made earlier are copied too.
Whatever wraps a stream later ends up in one of these methods. Text passes through several of them
on its way, and only the first copies it.
"""

from __future__ import annotations

import io
import os
import sys
from _thread import get_ident

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Receiver = Callable[[bytes], None]

# How many calls and returns may lie between opening a stream and assigning it to `sys.stdout`.
_EVENTS_UNTIL_ASSIGNMENT = 200

_threads_in_stream: set[int] = set()
os.register_at_fork(after_in_child=_threads_in_stream.clear)


class Taps:
    def __init__(self, receive: Receiver) -> None:
        self.receive = receive
        self._taps: list[_Tap] = []

    def install(self) -> None:
        """Taps the present streams, and the process's own, to which a redirection returns."""
        self._tap([sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__])

    def follow_reopened(self) -> None:
        """Taps standard streams that were opened anew on the console, but not on another file."""
        if self._taps:
            self._tap([stream for stream in (sys.stdout, sys.stderr) if _is_on_console(stream)])

    def mend(self, stream: object) -> None:
        """IPython wraps `write` during each cell, and afterwards puts back what it had found."""
        if self._taps:
            self._wrap(stream, write=_Write)

    def remove(self) -> None:
        taps, self._taps = self._taps, []
        for tap in reversed(taps):
            tap.remove()

    def expect_reopening(self) -> None:
        """Python reports no assignment to `sys.stdout`, so this watches the thread's next calls."""
        events, seen = _EVENTS_UNTIL_ASSIGNMENT, (sys.stdout, sys.stderr)

        def watch(*_: object) -> None:
            nonlocal events, seen
            events -= 1
            if events == 0:
                sys.setprofile(None)
            if sys.stdout is not seen[0] or sys.stderr is not seen[1]:
                seen = (sys.stdout, sys.stderr)
                self.follow_reopened()

        profiler = sys.getprofile()
        if profiler is None or getattr(profiler, "__code__", None) is watch.__code__:
            sys.setprofile(watch)

    def _tap(self, streams: list[Any]) -> None:
        for stream in streams:
            if not _is_tapped(stream, "flush"):
                _flush(stream)  # It may hold earlier output.
        self._taps = [tap for tap in self._taps if tap.is_on_top()]
        for stream in streams:
            self._wrap(stream, write=_Write, flush=_Flush)
            if isinstance(stream, io.TextIOWrapper):
                self._wrap(stream, fileno=_Fileno)
                self._wrap(getattr(stream, "buffer", None), write=_Write, writable=_Writable)

    def _wrap(self, stream: Any, **kinds: type[_Tap]) -> None:
        for method, kind in kinds.items():
            try:
                if not _is_tapped(stream, method):
                    self._taps.append(kind(self, stream, method))
            except Exception:
                pass  # There is no stream, or it cannot be changed.


class _Tap:
    """Stands in for one method of a stream."""

    def __init__(self, taps: Taps, stream: Any, name: str) -> None:
        self._taps, self._stream, self._name = taps, stream, name
        self._method = getattr(stream, name)
        # Not setattr, which a wrapper may pass on to the stream below it.
        self._attributes = object.__getattribute__(stream, "__dict__")
        self._was_attribute = name in self._attributes
        self._attributes[name] = self

    def is_on_top(self) -> bool:
        return self._attributes.get(self._name) is self

    def remove(self) -> None:
        if self.is_on_top() and self._was_attribute:
            self._attributes[self._name] = self._method
        elif self.is_on_top():
            del self._attributes[self._name]


class _Passage(_Tap):
    """A method that passes output on. The taps below it on the way only let that through."""

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        if get_ident() in _threads_in_stream:
            return self._method(*arguments, **named)
        _threads_in_stream.add(get_ident())
        try:
            result = self._method(*arguments, **named)
            self._passed(*arguments, *named.values())
            return result
        finally:
            _threads_in_stream.discard(get_ident())

    def _passed(self, *_: object) -> None:
        raise NotImplementedError


class _Flush(_Passage):
    """What it passes on was copied when it was written."""

    def _passed(self, *_: object) -> None:
        self._taps.mend(self._stream)


class _Write(_Passage):
    def _passed(self, output: object = "", *_: object) -> None:
        if isinstance(output, str):
            output = output.encode(errors="backslashreplace")
        if isinstance(output, bytes | bytearray | memoryview) and output:
            self._taps.receive(bytes(output))


class _Writable(_Tap):
    """`io.TextIOWrapper(sys.stdout.buffer)` asks this."""

    def __call__(self) -> Any:
        self._taps.expect_reopening()
        return self._method()


class _Fileno(_Tap):
    """`open(sys.stdout.fileno())` asks this, but so does each progress bar."""

    def __call__(self) -> Any:
        caller = sys._getframe().f_back
        if caller and not {"open", "fdopen", "FileIO"}.isdisjoint(caller.f_code.co_names):
            self._taps.expect_reopening()
        return self._method()


def _is_tapped(stream: object, method: str) -> bool:
    return isinstance(getattr(stream, method, None), _Tap)


def _flush(stream: Any) -> None:
    try:  # noqa: SIM105 - contextlib is slow to import
        stream.flush()
    except Exception:
        pass  # The program finds that out by itself.


def _is_on_console(stream: object) -> bool:
    if not isinstance(stream, io.TextIOWrapper):
        return False
    try:
        return any(os.path.sameopenfile(stream.buffer.fileno(), console) for console in (1, 2))
    except (AttributeError, OSError, ValueError):
        return False
