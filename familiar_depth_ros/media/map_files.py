"""A map of objects as a YAML file, which people may also write and edit.

The first line of a written map holds a checksum of the rest. So a later write knows whether a
person has changed the file, and then keeps it under another name.
"""

import json
import logging
import re
import shutil
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import fields, replace
from itertools import count
from math import hypot, isfinite, nan
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import MapError
from ..mapping.object_map import MappedObject, ObjectMap
from ..support.atomic import atomic_write
from ..support.yaml_files import read_yaml, suggestion

FORMAT = 1
_MAX_BYTES = 32 << 20
"""About 40,000 objects."""
_HEADING = "# A map written by familiar_depth_ros, with the checksum {:08x}. You may edit it.\n"
_KEYS = ("format", "frame_id", "objects")
_SHAPES = {
    "position_m": (3,),
    "orientation": (4,),
    "scale": (),
    "position_sd_m": (3,),
    "orientation_sd_rad": (3,),
    "scale_sd": (),
    "last_seen_s": (),
    "bounds_m": (2, 3),
    "seen_from_m": (-1, 3),
    "local_cholesky": (28,),
}
_CHOLESKY_DIAGONAL = [0, 2, 5, 9, 14, 20, 27]
_QUATERNION_TOLERANCE = 0.02
"""Of its length. It allows for two decimals, and catches angles that stand in its place."""
_LARGEST = 1e12
_TRUTH = {"true": True, "yes": True, "false": False, "no": False}

_log = logging.getLogger(__name__)


def read_map(path: str | Path, names: Collection[str] | None = None) -> ObjectMap:
    """Read a map, or raise `MapError`.

    Args:
        names: Those of a model's objects, if the map must have no others.
    """
    path = Path(path)
    document = read_yaml(path, MapError, _MAX_BYTES)
    try:
        return _parse_map(document, names)
    except ValueError as error:
        raise MapError(f"{path}: {error}") from error


def write_map(path: str | Path, object_map: ObjectMap) -> None:
    """Write a map atomically, or raise `MapError` and leave the old file as it was.

    A map that a person has written or edited is first copied by `keep_copy`. Any other file is
    not replaced.
    """
    path = Path(path)
    lines = [f"format: {FORMAT}", f"frame_id: {_quoted(object_map.frame_id)}"]
    lines += ["objects:" if object_map.objects else "objects: []"]
    text = "\n".join([*lines, *(line for each in object_map.objects for line in _lines(each)), ""])
    if check_map_output(path):
        _log.warning("%s was edited by hand, and is kept as %s", path, keep_copy(path))
    try:
        with atomic_write(path) as temporary:
            temporary.write_bytes(_signed(text.encode()))
    except OSError as error:
        raise MapError(f"{path}: cannot write: {error.strerror or error}") from error


def check_map_output(path: Path) -> bool:
    """Whether `path` holds a map that a person has edited. Raises `MapError` for any other file."""
    if not (path.is_file() and path.stat().st_size):
        return False
    with path.open("rb") as file:
        content = file.read(_MAX_BYTES)
    if content == _signed(content.partition(b"\n")[2]):
        return False
    try:
        read_map(path)
    except MapError as error:
        raise MapError(f"{error}; that file is not replaced: choose another name") from error
    return True


def keep_copy(path: Path) -> Path:
    """Copy `map.yaml` to the first of `map.1.yaml`, `map.2.yaml` and so on that is free."""
    copies = (path.with_name(f"{path.stem}.{number}{path.suffix}") for number in count(1))
    copy = next(each for each in copies if not each.exists())
    try:
        with atomic_write(copy) as temporary:
            shutil.copyfile(path, temporary)
    except OSError as error:
        raise MapError(f"{copy}: cannot write: {error.strerror or error}") from error
    return copy


def _signed(content: bytes) -> bytes:
    return _HEADING.format(zlib.crc32(content)).encode() + content


def _lines(mapped: MappedObject) -> Iterator[str]:
    """What is unknown or empty is left out."""
    yield f"  - name: {_quoted(mapped.name)}"
    for key, value in vars(mapped).items():
        if key in _SHAPES and np.size(value) and np.isfinite(value).all():
            is_exact = key in ("position_m", "orientation", "last_seen_s")
            yield f"    {key}: {_spelt(value, is_exact)}"
        elif key in ("id", "sightings", "gone"):
            yield f"    {key}: {str(value).lower()}"


def _spelt(value: Any, is_exact: bool) -> str:
    """Never with an exponent, which many YAML readers take for text."""
    if np.ndim(value):
        return f"[{', '.join(_spelt(each, is_exact) for each in value)}]"
    return np.format_float_positional(
        value + 0.0, 6 if is_exact else 4, fractional=is_exact, trim="0"
    )


def _quoted(text: str) -> str:
    is_plain = re.fullmatch(r"[A-Za-z_][\w/-]*", text, re.ASCII)
    is_word = text.lower() in (*_TRUTH, "on", "off", "y", "n", "null")
    return text if is_plain and not is_word else json.dumps(text, ensure_ascii=False)


def _parse_map(document: dict[Any, Any], names: Collection[str] | None) -> ObjectMap:
    if (version := _whole(document.get("format", FORMAT), "format")) > FORMAT:
        raise ValueError(f"has format {version}, and needs a newer familiar_depth_ros")
    _check_keys(document, _KEYS)
    entries, frame_id = document.get("objects"), document.get("frame_id") or "map"
    if not isinstance(entries, list):
        raise ValueError("needs `objects:`, and below it a list whose entries begin with `- name:`")
    if not isinstance(frame_id, str):
        raise ValueError("frame_id must be the name of a frame")
    objects = []
    for number, entry in enumerate(entries, 1):
        try:
            objects.append(_parse_object(entry, names))
        except ValueError as error:
            name = entry.get("name") if isinstance(entry, dict) else None
            raise ValueError(f"object {number}{f' ({name})' if name else ''}: {error}") from error
    ids = Counter(each.id for each in objects if each.id)
    if repeated := [each for each, times in ids.items() if times > 1]:
        raise ValueError(f"two objects have the id {repeated[0]}: change one, or leave it out")
    free = count(max(ids, default=0) + 1)
    return ObjectMap(
        tuple(replace(o, id=o.id or next(free)) for o in objects), frame_id.lstrip("/")
    )


def _parse_object(entry: Any, names: Collection[str] | None) -> MappedObject:
    if not isinstance(entry, dict):
        raise ValueError("expected lines of `key: value`, such as `name: mug`")
    _check_keys(entry, [each.name for each in fields(MappedObject)])
    given = {key: value for key, value in entry.items() if value is not None}
    if not (isinstance(name := given.get("name"), str) and name and "position_m" in given):
        raise ValueError("needs a name and a position_m")
    if names is not None and name not in names:
        raise ValueError(f"the model has no such object{suggestion(name, names)}")
    if (gone := _TRUTH.get(str(given.get("gone", "no")).lower())) is None:
        raise ValueError(f"gone must be true or false, not {given['gone']}")
    values = {key: _numbers(given[key], key) for key in _SHAPES if key in given}
    if abs((length := hypot(*values.get("orientation", [1]))) - 1) > _QUATERNION_TOLERANCE:
        raise ValueError(
            f"orientation has the length {length:.3g}, and is no quaternion x, y, z, w"
        )
    if not 1e-3 <= values.get("scale", 1) <= 1e3:
        raise ValueError(f"scale must be from 0.001 to 1000, not {given['scale']}")
    for key in "position_sd_m", "orientation_sd_rad", "scale_sd":
        if np.min(values.get(key, nan)) < 0:
            raise ValueError(f"{key} must not be negative")
    if (
        "local_cholesky" in values
        and np.take(values["local_cholesky"], _CHOLESKY_DIAGONAL).min() <= 0
    ):
        raise ValueError("local_cholesky is damaged: leave it out")
    values |= {key: _whole(given.get(key, 0), key) for key in ("id", "sightings")}
    return MappedObject(name, gone=gone, **values)


def _check_keys(mapping: dict[Any, Any], known: Collection[str]) -> None:
    for key in mapping.keys() - set(known):
        raise ValueError(f"{key} is no known key{suggestion(str(key), known)}")


def _whole(value: Any, key: str) -> int:
    if not re.fullmatch(r"\d{1,9}", str(value)):
        raise ValueError(f"{key} must be a whole number, not {value}")
    return int(value)


def _numbers(value: Any, key: str) -> Any:
    """A number, or tuples of them, of the key's shape."""
    shape = _SHAPES[key]

    def parse(item: Any, sizes: tuple[int, ...]) -> Any:
        if not sizes:
            return float(item.replace("\N{MINUS SIGN}", "-"))
        if not isinstance(item, list) or sizes[0] not in (-1, len(item)):
            raise ValueError
        return tuple(parse(each, sizes[1:]) for each in item)

    try:
        parsed = parse(value, shape)
        if isfinite(largest := np.abs(parsed).max(initial=0)) and largest < _LARGEST:
            return parsed
    except (ValueError, AttributeError):
        pass
    form = f"{shape[-1]} numbers in [ ]" if shape else "a number"
    lists = "lists of " * (len(shape) > 1)
    raise ValueError(f"{key} must be {lists}{form}, with a point for decimals and no unit")
