"""Files on the server, as Python file objects."""

from __future__ import annotations

import io
import os
from typing import TYPE_CHECKING

from trackd import _native

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_LONGEST_READ = 16 << 20


def to_reader(native: _native.OpenFile) -> io.BufferedReader:
    return io.BufferedReader(_RemoteFile(native))


class _RemoteFile(io.RawIOBase):
    def __init__(self, native: _native.OpenFile) -> None:
        self._native = native

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        position = self._native.seek(offset, whence)
        if position < 0:
            raise OSError("cannot seek before the start of the file")
        return position

    def readinto(self, buffer: WriteableBuffer, /) -> int:
        view = memoryview(buffer).cast("B")
        data = self._native.read(min(len(view), _LONGEST_READ))
        view[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self._native.read(1 << 20), b""))
