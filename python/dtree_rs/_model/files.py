"""Models as files. docs/format.md describes the bytes."""

import datetime as dt
import errno
import io
import json
import os
import shutil
import stat
import struct
import sys
import uuid
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from decimal import Decimal
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from .._input.types import Array
from .metadata import metadata_to_save
from .model import Model, as_model
from .state import check_version, from_state, to_state
from .streams import Readable, Writable, check_binary, read_up_to, write_all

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


def save(
    model: Any, file: str | os.PathLike[str] | Writable, metadata: Mapping[str, Any] | None = None
) -> None:
    """Writes a model to a file. Nothing is written unless the model and the metadata can be saved.

    Parameters
    ----------
    model : estimator or Model
        A fitted tree, forest or boosted model.
    file : str, path-like or binary file object
        A path is written or replaced atomically, and its directory must exist. A file object is written
        from its position, need not be seekable, and is neither flushed nor closed.
    metadata : dict, optional
        JSON values under string keys, which `Model.metadata` gives back; tuples come back as lists. They
        replace those that a loaded model has, which are kept by default. The key "dtree_rs" is reserved.

    Raises
    ------
    ValueError
        If the model is not plain data: its labels are of a type that only pickle can hold, or it starts from
        another estimator given as `init`. Also if the metadata has NaN, an infinity or the reserved key.
    TypeError
        If the file is in text mode, or the metadata has a key or a value of a type that JSON lacks.

    Examples
    --------
    >>> import io
    >>> from dtree_rs import DecisionTreeClassifier
    >>> buffer = io.BytesIO()
    >>> save(DecisionTreeClassifier().fit([[1], [2]], ["a", "b"]), buffer, metadata={"owner": "risk"})
    >>> load(buffer.getvalue()).metadata["owner"]
    'risk'
    """
    parts = _to_parts(as_model(model), metadata)
    if isinstance(file, str | os.PathLike):
        _replace(Path(file).resolve(), parts)
    else:
        check_binary(file, "write")
        write_all(file, parts)


def _to_parts(model: Model, metadata: Mapping[str, Any] | None) -> list[bytes]:
    """The bytes of the file, in pieces."""
    if model.boosting is not None:
        model.boosting.start()
    version, header, arrays = to_state(model)
    header["classes"] = model.classes and [_write_classes(classes) for classes in model.classes]
    header["metadata"] = metadata_to_save(metadata, model.metadata)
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


def load(file: str | os.PathLike[str] | bytes | bytearray | memoryview | Readable) -> Model:
    """Reads what `save` wrote. It runs no code from the file.

    Parameters
    ----------
    file : str, path-like, bytes or binary file object
        A path, or the contents of a file. A file object is read from its position to the end of the model,
        need not be seekable, and is left open.

    Returns
    -------
    Model
        The model, ready to predict.

    Raises
    ------
    ValueError
        If the file is damaged or is not a model.
    TypeError
        If the file is in text mode.
    """
    if isinstance(file, bytes | bytearray | memoryview):
        return _read(io.BytesIO(file), "The data", must_end=True)
    if isinstance(file, str | os.PathLike):
        path = Path(file)
        if not stat.S_ISREG(path.stat().st_mode):
            raise ValueError(f"{path} is not a dtree_rs model.")
        with path.open("rb") as opened:
            return _read(opened, str(path), must_end=True)
    check_binary(file, "read")
    return _read(file, "The file", must_end=False)


def _read(file: Readable, name: str, *, must_end: bool) -> Model:
    """The next model in an open file. With `must_end`, any bytes after it count as damage."""
    prefix = read_up_to(file, _PREFIX.size)
    if not prefix and not must_end:
        raise ValueError(
            f"{name} is not a dtree_rs model: it is empty or at its end. After save, call seek(0)."
        )
    if len(prefix) < _PREFIX.size or not prefix.startswith(_MAGIC):
        raise ValueError(f"{name} is not a dtree_rs model.")
    _, version, checksum, header_length, arrays_length = _PREFIX.unpack(prefix)
    check_version(version)
    body = read_up_to(file, header_length + arrays_length)
    is_intact = len(body) == header_length + arrays_length and zlib.crc32(body) == checksum
    if not is_intact or (must_end and file.read(1)):
        raise ValueError(f"{name} is damaged: it has been cut short or altered.")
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
        raise ValueError(f"{name} is damaged: {error!r}") from error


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
