"""What reading from a server raises. Each message names the cause and the remedy."""


class Error(Exception):
    """A request cannot be carried out."""


class NotFoundError(Error, LookupError):
    """There is no such experiment, checkpoint, series or file."""


class UnavailableError(Error, ConnectionError):
    """The server cannot be reached."""


for _kind in (Error, NotFoundError, UnavailableError):
    _kind.__module__ = "trackd"
