"""The messages in a bag's file that was never closed, or is damaged.

A recorder writes its index last, and rosbags reads nothing without it. These read from the front,
as `mcap recover` and `rosbag reindex` do, and leave the file as it is. Each yields a message's type
and its record, and may end in any error where the damage begins.
"""

import bz2
import shutil
import sqlite3
import struct
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from importlib import import_module
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO, NamedTuple

ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"

_MCAP_SCHEMA, _MCAP_CHANNEL, _MCAP_MESSAGE, _MCAP_CHUNK = 3, 4, 5, 6
_ROS1_MESSAGE, _ROS1_CHUNK, _ROS1_CONNECTION = b"\2", b"\5", b"\7"
_MOST_RECORD_BYTES = 1 << 30  # Noise in place of a length must not be asked for as memory.


class Record(NamedTuple):
    """A message as it was recorded, not yet deserialised."""

    topic: str
    recorded_ns: int
    data: bytes


Salvaged = Iterator[tuple[str, Record]]


def salvage_mcap(path: Path) -> Salvaged:
    """See https://mcap.dev/spec.

    The mcap library's `StreamReader` would drop the whole chunk that the cut goes through, and with
    it the last frames before a power loss.
    """
    types: dict[int, str] = {}
    channels: dict[int, tuple[str, str]] = {}
    with path.open("rb") as file:
        if file.read(8) != b"\x89MCAP0\r\n":
            return
        for opcode, body in _mcap_records(file):
            if opcode == _MCAP_SCHEMA:
                types[struct.unpack_from("<H", body)[0]] = _mcap_text(body, 2)
            elif opcode == _MCAP_CHANNEL:
                channel, schema = struct.unpack_from("<HH", body)
                channels[channel] = types.get(schema, ""), _mcap_text(body, 4)
            elif opcode == _MCAP_MESSAGE:
                channel, _, recorded_ns = struct.unpack_from("<HIQ", body)
                if channel in channels:
                    kind, topic = channels[channel]
                    yield kind, Record(topic, recorded_ns, body[22:])


def _mcap_records(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Whole records, with those inside chunks, even inside one that is cut."""
    while len(head := file.read(9)) == 9 and head[0]:
        opcode, size = struct.unpack("<BQ", head)
        body = file.read(min(size, _MOST_RECORD_BYTES))
        if opcode == _MCAP_CHUNK:
            compression, (checksum,) = _mcap_text(body, 28), struct.unpack_from("<I", body, 24)
            content = _unpacked(body[40 + len(compression) :], compression)
            if len(body) < size or checksum in (0, zlib.crc32(content)):
                yield from _mcap_records(BytesIO(content))
        elif len(body) == size:
            yield opcode, body


def _mcap_text(body: bytes, at: int) -> str:
    return body[at + 4 : at + 4 + struct.unpack_from("<I", body, at)[0]].decode()


def salvage_ros1(path: Path) -> Salvaged:
    """See http://wiki.ros.org/Bags/Format/2.0."""
    connections: dict[bytes, tuple[str, str]] = {}
    with path.open("rb") as file:
        if file.read(13) != b"#ROSBAG V2.0\n":
            return
        for header, body in _ros1_records(file):
            if header[b"op"] == _ROS1_CONNECTION:
                kind = _ros1_fields(body)[b"type"].decode().replace("/", "/msg/")
                connections[header[b"conn"]] = kind, header[b"topic"].decode()
            elif header[b"op"] == _ROS1_MESSAGE and header[b"conn"] in connections:
                kind, topic = connections[header[b"conn"]]
                seconds, nanoseconds = struct.unpack("<II", header[b"time"])
                yield kind, Record(topic, seconds * 10**9 + nanoseconds, body)


def _ros1_records(file: BinaryIO) -> Iterator[tuple[dict[bytes, bytes], bytes]]:
    while b"op" in (header := _ros1_fields(_sized(file)[0])):
        body, size = _sized(file)
        if header[b"op"] == _ROS1_CHUNK:
            body = body or file.read(_MOST_RECORD_BYTES)  # An open chunk's size is still 0.
            yield from _ros1_records(BytesIO(_unpacked(body, header[b"compression"].decode())))
        elif len(body) == size > 0:
            yield header, body


def _ros1_fields(header: bytes) -> dict[bytes, bytes]:
    file, fields = BytesIO(header), {}
    while field := _sized(file)[0]:
        name, _, fields[name] = field.partition(b"=")
    return fields


def _sized(file: BinaryIO) -> tuple[bytes, int]:
    """The bytes that follow a length, as far as they are there, and that length."""
    size = int.from_bytes(file.read(4), "little")
    return file.read(min(size, _MOST_RECORD_BYTES)), size


def _unpacked(packed: bytes, compression: str) -> bytes:
    """As much of a chunk as there is, or nothing if it is spoilt."""
    if compression in ("", "none"):
        return packed
    with suppress(Exception):  # Each library has its own.
        if compression == "lz4":
            return import_module("lz4.frame").LZ4FrameDecompressor().decompress(packed)
        if compression == "bz2":
            return bz2.BZ2Decompressor().decompress(packed)
        return import_module(ZSTD).ZstdDecompressor().decompress(packed)
    return b""


def write_ahead_log(path: Path) -> Path | None:
    """The file beside a database that holds what its recorder had not yet merged into it."""
    log = path.with_name(f"{path.name}-wal")
    return log if log.exists() and log.stat().st_size else None


def salvage_sqlite(path: Path) -> Salvaged:
    """Row by row, since the index on time may be lost."""
    with TemporaryDirectory() as scratch:
        address = f"{path.absolute().as_uri()}?immutable=1&mode=ro"
        if log := write_ahead_log(path):  # Merging it changes both files.
            shutil.copyfile(log, Path(scratch, log.name))
            address = shutil.copyfile(path, Path(scratch, path.name)).as_uri()
        with closing(sqlite3.connect(address, uri=True, check_same_thread=False)) as database:
            database.execute("PRAGMA writable_schema = ON")  # Lets a truncated file be opened.
            topics = {
                row[0]: row[1:] for row in database.execute("SELECT id, name, type FROM topics")
            }
            rows = database.execute("SELECT topic_id, timestamp, data FROM messages ORDER BY id")
            for topic_id, recorded_ns, data in rows:
                topic, kind = topics[topic_id]
                yield kind, Record(topic, recorded_ns, data)


SALVAGERS: dict[str, Callable[[Path], Salvaged]] = {
    ".mcap": salvage_mcap,
    ".bag": salvage_ros1,
    ".db3": salvage_sqlite,
}
