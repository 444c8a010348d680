"""The messages in ROS 2 and ROS 1 bags, read with rosbags."""

import shutil
import sys
import weakref
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import yaml

from ..errors import MediaError
from .formats import BAG_METADATA, is_bag_file
from .images import list_folder

_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # A CDR message begins with a zero.


class Record(NamedTuple):
    """A message as it was recorded, not yet deserialised."""

    topic: str
    recorded_ns: int
    data: bytes


def bag_library(name: str) -> Any:
    """A module that comes with the optional rosbags, or a `MediaError` that says how to get it."""
    try:
        return import_module(name)
    except ImportError as error:
        raise MediaError("bags need the rosbags library: pip install -U rosbags") from error


class Recording:
    """A bag: a folder with metadata, one file, or a folder of parts without metadata.

    The parts are opened one at a time. rosbags' own reader of folders unpacks all at once, and
    silently drops a topic whose QoS in the metadata differs from that in the part.

    The standard definitions serve for every bag, since sensor_msgs has not changed. So it does not
    matter whether a bag embeds its own, or whether those of its other topics can be parsed.

    Attributes:
        types: Each topic's message type.
        counts: Each topic's number of messages.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.types: dict[str, str] = {}
        self.counts: Counter[str] = Counter()
        self._open = lru_cache(maxsize=1)(_Part)
        metadata = path if path.name == BAG_METADATA else path / BAG_METADATA
        with _reading(f"{path}: cannot read the bag"):
            self._parts = self._read_metadata(metadata) if metadata.exists() else self._read_parts()
            self._is_ros1 = self._parts[0].suffix == ".bag"
        typesys = bag_library("rosbags.typesys")
        self._store = typesys.get_typestore(
            typesys.Stores.ROS1_NOETIC if self._is_ros1 else typesys.Stores.ROS2_HUMBLE
        )

    def topics_of(self, *types: str) -> list[str]:
        """The topics of these types that have messages."""
        return sorted(topic for topic in +self.counts if self.types[topic] in types)

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        """The messages of these topics, in the order of recording."""
        for path in self._parts if any(self.counts[topic] for topic in topics) else ():
            with _reading(f"{path}: cannot read the bag"):
                part = self._open(path)
                if connections := [c for c in part.reader.connections if c.topic in topics]:
                    for connection, recorded_ns, data in part.reader.messages(connections):
                        yield Record(connection.topic, recorded_ns, data)

    def message(self, record: Record) -> Any:
        """Deserialise, or raise `MediaError`."""
        data, kind = record.data, self.types[record.topic]
        with _reading(f"{self.path}: a message on {record.topic} is damaged"):
            if self._is_ros1:
                return self._store.deserialize_ros1(data, kind)
            if data[:4] == _ZSTD_MAGIC:
                data = bag_library(_ZSTD).decompress(data)
            return self._store.deserialize_cdr(data, kind)

    def _read_metadata(self, path: Path) -> list[Path]:
        metadata = yaml.safe_load(path.read_bytes())["rosbag2_bagfile_information"]
        for entry in metadata["topics_with_message_count"]:
            topic = entry["topic_metadata"]
            self._add_topic(topic["name"], topic["type"], entry["message_count"])
        parts = [path.with_name(Path(name).name) for name in metadata["relative_file_paths"]]
        if missing := [part for part in parts if not part.exists()]:
            raise MediaError(f"{missing[0]}: this part of the bag is missing")
        return parts

    def _read_parts(self) -> list[Path]:
        path = self.path
        parts = [*filter(is_bag_file, list_folder(path))] if path.is_dir() else [path]
        if len({(part.stem.rpartition("_")[0] or part.stem, part.suffix) for part in parts}) != 1:
            raise MediaError(f"{path}: no {BAG_METADATA}, and not the parts of one bag: name one")
        for part in parts:
            for connection in self._open(part).reader.connections:
                self._add_topic(connection.topic, connection.msgtype, connection.msgcount)
        return parts

    def _add_topic(self, topic: str, kind: str, count: int) -> None:
        self.types[topic] = kind
        self.counts[topic] += count


class _Part:
    """One file of a bag, open for as long as anything refers to it."""

    def __init__(self, path: Path) -> None:
        stack = ExitStack()
        weakref.finalize(self, stack.close)
        if path.suffix == ".zstd":
            unpacked = Path(stack.enter_context(TemporaryDirectory()), path.stem)
            with bag_library(_ZSTD).open(path) as packed, unpacked.open("wb") as file:
                shutil.copyfileobj(packed, file)
            path = unpacked
        module = bag_library("rosbags.rosbag1" if path.suffix == ".bag" else "rosbags.rosbag2")
        self.reader = stack.enter_context(module.Reader(path))


@contextmanager
def _reading(failure: str) -> Iterator[None]:
    try:
        yield
    except MediaError:
        raise
    except Exception as error:  # Damage surfaces as any error of five decoding libraries.
        cause = " ".join(str(error).split()) or type(error).__name__
        if isinstance(error, KeyError):
            cause = f"{cause} is missing or unknown"
        elif "end magic" in cause or "not indexed" in cause:
            cause = "its recording was cut short; `mcap recover` or `rosbag reindex` mends that"
        raise MediaError(f"{failure}: {cause}") from error
