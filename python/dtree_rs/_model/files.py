"""Models as files. docs/format.md describes the bytes."""

import datetime as dt
import errno
import json
import os
import shutil
import struct
import sys
import uuid
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from decimal import Decimal
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from .._input.types import Array
from .model import Model, as_model
from .state import check_version, from_state, to_state

_MAGIC = b"DTREE-RS"
_PREFIX = struct.Struct("<8sIIQQ")
"""The magic, the version, the CRC-32 of all that follows, and the lengths of the header and the arrays."""

_PLAIN_TYPES = {np.dtype(code).name for code in "?bBhHiIqQefd"}
_LABEL_TYPES: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "decimal": (Decimal, str, Decimal),
    "datetime": (dt.datetime, dt.datetime.isoformat, dt.datetime.fromisoformat),
    "date": (dt.date, dt.date.isoformat, dt.date.fromisoformat),
}
"""Class labels that JSON has no type for, with how each is written and read."""


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Writes a model to a file. If this fails, an older file stays as it was.

    Parameters
    ----------
    model : estimator or Model
        A fitted tree, forest or boosted model.
    path : str or path-like
        The file to write or replace. Its directory must exist.

    Raises
    ------
    ValueError
        If the model is not plain data: its labels are of a type that only pickle can hold, or it starts from
        another estimator given as `init`.
    """
    _replace(Path(path).resolve(), to_parts(as_model(model)))


def to_parts(model: Model) -> list[bytes]:
    """The bytes of the file, in pieces."""
    if model.boosting is not None:
        model.boosting.start()
    version, header, arrays = to_state(model)
    header["classes"] = model.classes and [_write_classes(classes) for classes in model.classes]
    header["array_lengths"] = list(map(len, arrays))
    parts, checksum = [json.dumps(header, allow_nan=False).encode(), *arrays], 0
    for part in parts:
        checksum = zlib.crc32(part, checksum)
    return [_PREFIX.pack(_MAGIC, version, checksum, len(parts[0]), sum(map(len, arrays))), *parts]


def _replace(path: Path, parts: Iterable[bytes]) -> None:
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is not a regular file.")
    if path.exists() and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
        raise PermissionError(errno.EACCES, "The file is read-only", str(path))
    path.parent.resolve(strict=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            if path.exists():
                _copy_owner(path, draft)
                shutil.copymode(path, draft)
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _copy_owner(source: Path, target: Path) -> None:
    """Only root may give a file away, but a member of its group may keep that."""
    if sys.platform != "win32":
        for owner, group in ((-1, source.stat().st_gid), (source.stat().st_uid, -1)):
            with suppress(OSError):
                os.chown(target, owner, group)


def load(path: str | os.PathLike[str]) -> Model:
    """Reads a file that `save` wrote. It runs no code from the file.

    Parameters
    ----------
    path : str or path-like
        The file to read.

    Returns
    -------
    Model
        The model, ready to predict.

    Raises
    ------
    ValueError
        If the file is damaged or is not a model.
    """
    path = Path(path)
    size = path.stat().st_size
    if not path.is_file():
        raise ValueError(f"{path} is not a dtree_rs model.")
    with path.open("rb") as file:
        return read(file, size, path)


def read(file: BinaryIO, size: int, path: object) -> Model:
    """The model in an open file of this size."""
    prefix = file.read(_PREFIX.size)
    if len(prefix) < _PREFIX.size or not prefix.startswith(_MAGIC):
        raise ValueError(f"{path} is not a dtree_rs model.")
    _, version, checksum, header_length, arrays_length = _PREFIX.unpack(prefix)
    check_version(version)
    body = file.read() if size == _PREFIX.size + header_length + arrays_length else None
    if body is None or zlib.crc32(body) != checksum:
        raise ValueError(f"{path} is damaged: it has been cut short or altered.")
    try:
        header = json.loads(body[:header_length])
        ends = list(accumulate(header["array_lengths"], initial=header_length))
        if ends != sorted(ends) or ends[-1] != len(body):
            raise ValueError("its arrays do not fill it")
        header["classes"] = header["classes"] and [
            _read_classes(fields, header_length) for fields in header["classes"]
        ]
        return from_state(version, header, [body[start:end] for start, end in pairwise(ends)])
    except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError) as error:
        raise ValueError(f"{path} is damaged: {error!r}") from error


def _write_classes(classes: Array) -> dict[str, Any]:
    if classes.dtype.kind in "mM":
        return {"type": classes.dtype.name, "labels": classes.astype(np.int64).tolist()}
    kind = (
        classes.dtype.name
        if classes.dtype.name in _PLAIN_TYPES
        else {"U": "str", "S": "bytes"}.get(classes.dtype.kind, "object")
    )
    return {"type": kind, "labels": [_write_label(label) for label in classes.tolist()]}


def _write_label(label: Any) -> Any:
    label = label.item() if isinstance(label, np.generic) else label
    if type(label) in (str, int, float, bool):
        return label
    for name, (kind, write, _) in _LABEL_TYPES.items():
        if isinstance(label, kind):
            return [name, write(label)]
    raise ValueError(
        f"The class {label!r} cannot be saved as plain data. Use strings or numbers as labels, or pickle."
    )


def _read_classes(fields: dict[str, Any], file_size: int) -> Array:
    kind = fields["type"]
    labels = [
        label if type(label) in (str, int, float, bool) else _LABEL_TYPES[label[0]][2](label[1])
        for label in fields["labels"]
    ]
    if kind in _PLAIN_TYPES or str(kind).startswith(("datetime64[", "timedelta64[")):
        if np.dtype(kind).kind in "biufmM":
            return np.array(labels, np.dtype(kind))
    # A fixed-width array gives every label the room of the longest.
    elif kind in ("str", "bytes") and len(labels) * max(map(len, labels)) <= 100 * file_size:
        return np.array(labels, kind)
    return np.fromiter(labels, object, len(labels))
