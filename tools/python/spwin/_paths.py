"""Paths for the library, and its failures on them as Python's own exceptions."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def library_path(path: str | os.PathLike[str]) -> Iterator[bytes]:
    """Turns an OSError into the subclass that `open` would raise. The library may fail on any of
    its threads, so `errno` is lost, but its message ends with the system's words for it."""
    try:
        yield os.fsencode(path)
    except OSError as error:
        for code in errno.errorcode:
            if str(error).endswith(f": {os.strerror(code)}"):
                raise OSError(code, os.strerror(code), os.fspath(path)) from None
        raise
