"""A tree of frozen dataclasses as one `.npz` file, without pickle.

The file has three entries: `format_version`; `manifest`, the tree as JSON; and `data`, the bytes of
all arrays end to end, since an entry for each would make hundreds of templates slow to load.
"""

import json
import sys
import zipfile
import zlib
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from math import prod
from os import PathLike
from pathlib import Path
from types import NoneType, SimpleNamespace, UnionType
from typing import Any, NamedTuple, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np

from ..errors import FamiliarDepthError, ModelError
from . import arrays
from .arrays import Bytes
from .atomic import atomic_write

__all__ = ["MAX_MODEL_BYTES", "Migration", "load", "members_of", "save"]

MAX_MODEL_BYTES = 1 << 30
_MAX_MANIFEST_BYTES = 32 << 20
_ALIGNMENT_BYTES = 64
_ARRAY_ALIASES = ("Image", "Bytes", "Floats", "Ints", "Flags")
_SIGNS_OF_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    MemoryError,
    OSError,
    OverflowError,
    RuntimeError,
    TypeError,
    ValueError,
)

Stored = TypeVar("Stored")


class Migration(NamedTuple):
    """The step from one format version to the next.

    Attributes:
        rename: Changes the manifest in place, so that today's classes can read it.
        complete: Then returns the instance with what the older version lacked.
    """

    rename: Callable[[dict[str, Any]], None]
    complete: Callable[[Any], Any]


Migrations = Mapping[int, Migration]
"""By the version that each starts from."""


def save(path: str | PathLike[str], instance: Any, format_version: int) -> None:
    """Write a dataclass atomically, or raise `ModelError` and leave the old file as it was.

    Its fields may be dataclasses, tuples, named tuples, dicts with text keys, numeric arrays,
    numbers, text and None.
    """
    data = _ArrayPacker()
    manifest = json.dumps(_encode(instance, data), separators=(",", ":")).encode()
    _check_size(path, len(manifest), data.size)
    try:
        with atomic_write(path) as temporary, temporary.open("wb") as file:
            np.savez(
                file,
                format_version=format_version,
                manifest=np.frombuffer(manifest, np.uint8),
                data=data.packed(),
            )
    except OSError as error:
        raise ModelError(f"{path}: cannot write the model: {error.strerror}") from error


def load(
    path: str | PathLike[str],
    cls: type[Stored],
    format_version: int,
    migrations: Migrations | None = None,
) -> Stored:
    """Read what `save` wrote, guided by `cls`'s type hints, or raise `ModelError`.

    An older file's manifest goes through the `migrations` from its version on. A field that it
    still lacks takes its default.
    """
    migrations = migrations or {}
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise ModelError(f"{path}: cannot read the model: {error.strerror}") from error
    try:
        with file:
            if not b"PK\x03\x04".startswith(file.read(4)):
                raise ModelError(f"{path}: not a model: `familiar-depth train` makes one")
            with zipfile.ZipFile(file) as archive:
                version = _checked_version(path, archive, format_version, migrations)
                manifest = json.loads(_read_entry(archive, "manifest").tobytes())
                data = _read_entry(archive, "data")
        steps = [migrations[older] for older in range(version, format_version)]
        for step in steps:
            step.rename(manifest)
        instance = _decode(manifest, cls, data)
    except ModelError:
        raise
    except (*_SIGNS_OF_DAMAGE, FamiliarDepthError) as error:
        raise ModelError(
            f"{path}: the model is truncated or damaged: copy or train it again"
        ) from error
    for step in steps:
        instance = step.complete(instance)
    return instance


def _checked_version(
    path: str | PathLike[str], archive: zipfile.ZipFile, expected: int, migrations: Migrations
) -> int:
    """Refuse a foreign, oversized or incompatible file before its content is unpacked."""
    sizes = {entry.filename: entry.file_size for entry in archive.infolist()}
    if "format_version.npy" not in sizes:
        raise ModelError(f"{path}: not a model: `familiar-depth train` makes one")
    _check_size(path, sizes.pop("manifest.npy", 0), sum(sizes.values()))
    version = int(_read_entry(archive, "format_version").item())
    if version != expected and version not in migrations:
        age, remedy = ("newer", "update the package or ") if version > expected else ("older", "")
        raise ModelError(
            f"{path}: the model's format, version {version}, is {age} than this package's, "
            f"version {expected}: {remedy}train it again"
        )
    return version


def _check_size(path: str | PathLike[str], manifest_bytes: int, data_bytes: int) -> None:
    for what, size, limit in (
        ("model", data_bytes, MAX_MODEL_BYTES),
        ("model's manifest", manifest_bytes, _MAX_MANIFEST_BYTES),
    ):
        if size > limit:
            raise ModelError(
                f"{path}: the {what} takes {size >> 20} MiB, over the limit of {limit >> 20} MiB"
            )


def _read_entry(archive: zipfile.ZipFile, name: str) -> Bytes:
    with archive.open(f"{name}.npy") as entry:
        array = np.lib.format.read_array(entry, allow_pickle=False)
        if entry.read(1):  # Also makes sure that the checksum at the end has been compared.
            raise ValueError(f"{name} is longer than its header says")
        return array


class _ArrayPacker:
    """Lays arrays end to end, each aligned for vector instructions."""

    def __init__(self) -> None:
        self.size = 0
        self._placed: dict[int, tuple[int, Any]] = {}

    def add(self, array: Any) -> int:
        """The array's offset in bytes. An array that is held twice is stored once."""
        if array.dtype.hasobject:
            raise TypeError("an array of objects cannot be stored")
        if id(array) not in self._placed:
            self._placed[id(array)] = self.size, array
            self.size += array.nbytes + -array.nbytes % _ALIGNMENT_BYTES
        return self._placed[id(array)][0]

    def packed(self) -> Bytes:
        data = np.zeros(self.size, np.uint8)
        for offset, array in self._placed.values():
            _view(data, array.dtype, array.shape, offset)[...] = array
        return data


def _view(data: Bytes, dtype: Any, shape: Any, offset: int) -> Any:
    # `view` refuses a dtype with objects, so no bytes of a file can become pointers.
    size = prod(map(int, shape)) * np.dtype(dtype).itemsize
    return data[offset : offset + size].view(dtype).reshape(shape)


def _encode(value: Any, data: _ArrayPacker) -> Any:
    if isinstance(value, np.ndarray):
        if value.dtype == bool:  # Masks would else be a tenth of a model.
            return {"bits": _encode(np.packbits(value), data), "shape": value.shape}
        return {"dtype": value.dtype.str, "shape": value.shape, "offset": data.add(value)}
    if isinstance(value, np.generic):
        return value.item()
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value) if field.init}
    if isinstance(value, dict):
        return {name: _encode(item, data) for name, item in value.items()}
    if isinstance(value, tuple | list):
        return [_encode(item, data) for item in value]
    return value


def _decode(value: Any, hint: Any, data: Bytes) -> Any:
    kind, arguments = get_origin(hint) or hint, get_args(hint)
    if kind in (Union, UnionType):
        (present,) = (argument for argument in arguments if argument is not NoneType)
        return None if value is None else _decode(value, present, data)
    if kind is np.ndarray or isinstance(kind, str):  # Python 3.10 leaves `tuple[Image, ...]` be.
        if "bits" in value:
            bits = np.unpackbits(_view(data, **value["bits"]))[: prod(value["shape"])]
            return bits.view(bool).reshape(value["shape"])
        return _view(data, **value)
    if kind in (bool, int, float, str):
        if not isinstance(value, str if kind is str else int | float):
            raise TypeError(f"not a {kind.__name__}")
        return value
    if kind is tuple:
        hints = arguments[:1] * len(value) if arguments[-1] is ... else arguments
        return tuple(_decode(*pair, data) for pair in zip(value, hints, strict=True))
    if kind is dict:
        return {name: _decode(item, arguments[1], data) for name, item in dict(value).items()}
    members = members_of(kind)
    items = dict(value).items() if is_dataclass(kind) else zip(members, value, strict=True)
    return kind(**{name: _decode(item, members[name], data) for name, item in items})


@cache
def members_of(cls: type) -> dict[str, Any]:
    """The hints of a dataclass or named tuple, with `np.ndarray` for each alias in `arrays`.

    Those are strings, which NumPy 1.21 cannot evaluate and `| None` cannot be applied to.
    """
    declared = {f.name: f.type for f in fields(cls)} if is_dataclass(cls) else cls.__annotations__
    aliases = [getattr(arrays, name) for name in _ARRAY_ALIASES]
    hints = {name: np.ndarray if hint in aliases else hint for name, hint in declared.items()}
    names = {"np": np, "Any": Any, **dict.fromkeys(_ARRAY_ALIASES, np.ndarray)}
    module = vars(sys.modules[cls.__module__])
    return get_type_hints(SimpleNamespace(__annotations__=hints), module, names)
