"""Reading and writing file objects, which may not seek and may move fewer bytes than asked."""

import errno
import io
from collections.abc import Iterable
from typing import Protocol

_CHUNK = 2**20


class Readable(Protocol):
    def read(self, size: int, /) -> bytes | None: ...


class Writable(Protocol):
    def write(self, data: bytes, /) -> int | None: ...


def read_up_to(file: Readable, size: int) -> bytes:
    """`size` bytes, or all that are left. Memory follows the bytes that arrive, whatever `size` says."""
    chunks = []
    while size > 0:
        chunk = file.read(min(size, _CHUNK))
        if chunk is None:
            raise BlockingIOError(errno.EAGAIN, "The file has no bytes ready; use a blocking one")
        if not chunk:
            break
        chunks.append(chunk)
        size -= len(chunk)
    return b"".join(chunks)


def write_all(file: Writable, parts: Iterable[bytes]) -> None:
    for part in parts:
        start = 0
        while start < len(part):
            chunk = part[start : start + _CHUNK]
            written = file.write(chunk)
            # From a raw file, None means that nothing was written. Other objects just do not count.
            if written is None and not isinstance(file, io.RawIOBase):
                written = len(chunk)
            if not written:
                raise OSError("The file accepts no more bytes: it is full, or does not block.")
            start += written


def check_binary(file: object, method: str) -> None:
    """`method` is "read" or "write"."""
    if not hasattr(file, method):
        kinds = "a path, bytes" if method == "read" else "a path"
        raise TypeError(f"file must be {kinds} or a binary file object, not {type(file).__name__}.")
    # Wrappers, such as tempfile's, are not TextIOBase but pass its encoding on.
    if isinstance(file, io.TextIOBase) or getattr(file, "encoding", None):
        raise TypeError(f"The file is in text mode; open it in binary mode, '{method[0]}b'.")
