"""The log folder of a SummaryWriter, which stands for one experiment."""

from __future__ import annotations

import contextlib
import hashlib
import os
import pathlib
import re
import time
from urllib.parse import urlsplit

from trackd._values import AnyPath

_KEY_FILE = "trackd-experiment.txt"
_TRIAL_FILE = "trackd-hparams.txt"


class LogFolder:
    """A folder on this machine, or a URL such as "s3://bucket/runs/a", which is never written to.

    Attributes:
        given: as the user wrote it, but for a "~".
        path: absolute, or None for a URL.
    """

    def __init__(self, log_dir: AnyPath) -> None:
        # pathlib makes "s3:/bucket" of "s3://bucket".
        text, is_url = re.subn(r"^([a-z][a-z0-9+]+):(//|/)", r"\1://", str(log_dir))
        text = text if is_url else os.path.expanduser(log_dir)
        is_path = isinstance(log_dir, pathlib.Path) and not is_url
        self.given: AnyPath = pathlib.Path(text) if is_path else text
        self._text = text.removeprefix("file://")
        self.path = None if "://" in self._text else os.path.abspath(self._text)

    def name(self) -> str:
        """For its experiment."""
        if self.path is None:
            url = urlsplit(self._text)
            name = url.netloc.rpartition("@")[2] + url.path.rstrip("/")
        else:
            relative = os.path.relpath(self.path)
            name = self.path if relative.startswith(".") else relative.removeprefix("runs/")
        return shortened(name)

    def key(self) -> str:
        """A random one that the folder keeps, so that a folder made anew is a new experiment."""
        if self.path is None:
            return digest_of(self._text.rstrip("/"))
        return _first_written(os.path.join(self.path, _KEY_FILE), os.urandom(16).hex())

    def is_first_trial(self, trial: str) -> bool:
        """Whether no writer on this folder has asked this of another trial before."""
        if self.path is None or not os.path.exists(os.path.join(self.path, _KEY_FILE)):
            return True
        return _first_written(os.path.join(self.path, _TRIAL_FILE), trial) == trial

    def run_below(self, run_name: AnyPath) -> str:
        """The path from here to the run of that name, which is "." for the folder's own."""
        if self.path is None:
            return os.path.normpath(run_name)
        run = os.path.realpath(os.path.join(self.path, run_name))
        return os.path.relpath(run, os.path.realpath(self.path))


def shortened(name: str) -> str:
    return os.fsencode(name)[-200:].decode(errors="ignore")


def digest_of(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def _first_written(path: str, text: str) -> str:
    """Writes `text` unless the file is there, and gives what it holds."""
    with contextlib.suppress(FileExistsError), open(path, "x") as file:
        file.write(text)
    for _ in range(100):  # Another rank may be writing it.
        with open(path) as file:
            if kept := file.read().strip():
                return kept
        time.sleep(0.01)
    return text
