"""Requests to the helper process, which talks to the server and holds the logic of reading."""

from __future__ import annotations

import io
import json
import os
from typing import TYPE_CHECKING, Any

from trackd import _native

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_BUFFER_BYTES = 256 << 10
_LONGEST_READ = 16 << 20


class Helper:
    def __init__(self, native: _native.Helper) -> None:
        self._native = native

    def ask(self, action: str, **arguments: object) -> tuple[Any, bytes]:
        """Gives the answer and its payload. A list repeats an argument; None and False omit it."""
        encoded = [("do", action.encode())]
        for name, given in arguments.items():
            for value in given if isinstance(given, list) else [given]:
                if value is not None and value is not False:
                    encoded.append((name, value if isinstance(value, bytes) else _encode(value)))
        text, payload = self._native.ask(encoded)
        return json.loads(text), payload

    def get(self, action: str, **arguments: object) -> Any:
        return self.ask(action, **arguments)[0]

    def open(self, size: int, action: str, **arguments: object) -> io.BufferedReader:
        """A file of `size` bytes, which a request that takes an offset and a size reads."""
        return io.BufferedReader(_RemoteFile(self, size, action, arguments), _BUFFER_BYTES)


def paths_in(payload: bytes) -> list[str]:
    return [os.fsdecode(path) for path in payload.split(b"\0")[:-1]]


def _encode(value: object) -> bytes:
    return str(value).encode(errors="backslashreplace")


class _RemoteFile(io.RawIOBase):
    def __init__(
        self, helper: Helper, size: int, action: str, arguments: dict[str, object]
    ) -> None:
        self._helper, self._size, self._action, self._arguments = helper, size, action, arguments
        self._offset = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        offset += {os.SEEK_SET: 0, os.SEEK_CUR: self._offset, os.SEEK_END: self._size}[whence]
        if offset < 0:
            raise OSError("cannot seek before the start of the file")
        self._offset = offset
        return offset

    def readinto(self, buffer: WriteableBuffer, /) -> int:
        view = memoryview(buffer).cast("B")
        data = self._read(len(view))
        view[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self._read(_LONGEST_READ), b""))

    def _read(self, size: int) -> bytes:
        size = min(size, self._size - self._offset, _LONGEST_READ)
        if size <= 0:
            return b""
        _, data = self._helper.ask(self._action, offset=self._offset, size=size, **self._arguments)
        self._offset += len(data)
        return data
