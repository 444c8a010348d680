"""The messages in ROS 2 and ROS 1 bags, read with rosbags."""

import weakref
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import MediaError
from .formats import BAG_METADATA, is_bag_file
from .images import list_folder


class Record(NamedTuple):
    """A message as it was recorded, not yet deserialised."""

    topic: str
    recorded_ns: int
    data: bytes


def rosbags_module(name: str) -> Any:
    """A module of the optional rosbags, or a `MediaError` that says how to get it."""
    try:
        return import_module(f"rosbags.{name}")
    except ImportError as error:
        raise MediaError("bags need the rosbags library: pip install rosbags") from error


class Recording:
    """An open bag: a folder with metadata, one file, or a folder of parts without metadata.

    The standard definitions serve for every bag, since sensor_msgs has not changed. So it does not
    matter whether a bag embeds its own, or whether those of its other topics can be parsed.

    Attributes:
        types: Each topic's message type.
        counts: Each topic's number of messages.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        parts = _parts(path)
        self._is_ros1 = parts[0].suffix == ".bag" and parts[0].is_file()
        reader_class = rosbags_module("rosbag1" if self._is_ros1 else "rosbag2").Reader
        typesys = rosbags_module("typesys")
        self._store = typesys.get_typestore(
            typesys.Stores.ROS1_NOETIC if self._is_ros1 else typesys.Stores.ROS2_HUMBLE
        )
        stack = ExitStack()
        weakref.finalize(self, stack.close)
        with _reading(f"{path}: cannot read the bag"):
            self._readers = [stack.enter_context(reader_class(part)) for part in parts]
        self.types: dict[str, str] = {}
        self.counts: Counter[str] = Counter()
        for reader in self._readers:
            for connection in reader.connections:
                self.types[connection.topic] = connection.msgtype
                self.counts[connection.topic] += connection.msgcount

    def topics_of(self, *types: str) -> list[str]:
        """The topics of these types that have messages."""
        return sorted(topic for topic in +self.counts if self.types[topic] in types)

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        """The messages of these topics, in the order of recording."""
        for reader in self._readers:
            if connections := [each for each in reader.connections if each.topic in topics]:
                with _reading(f"{self.path}: cannot read the bag"):
                    for connection, recorded_ns, data in reader.messages(connections):
                        yield Record(connection.topic, recorded_ns, data)

    def message(self, record: Record) -> Any:
        """Deserialise, or raise `MediaError`."""
        store = self._store
        deserialise = store.deserialize_ros1 if self._is_ros1 else store.deserialize_cdr
        with _reading(f"{self.path}: a message on {record.topic} is damaged"):
            return deserialise(record.data, self.types[record.topic])


def _parts(path: Path) -> list[Path]:
    metadata = path.parent / BAG_METADATA
    # Only the metadata tells how a file is compressed, so a bag's one file stands for the bag.
    if path == metadata or (metadata.exists() and _files(path.parent) == [path]):
        return [path.parent]
    if path.suffix == ".zstd":
        raise MediaError(f"{path}: for a compressed bag, give its folder with {BAG_METADATA}")
    if not path.is_dir() or (path / BAG_METADATA).exists():
        return [path]
    files = _files(path)
    if len({(file.stem.rpartition("_")[0] or file.stem, file.suffix) for file in files}) != 1:
        raise MediaError(f"{path}: no {BAG_METADATA}, and not the parts of one bag: name one file")
    return [part for file in files for part in _parts(file)]


def _files(folder: Path) -> list[Path]:
    return list(filter(is_bag_file, list_folder(folder)))


@contextmanager
def _reading(failure: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Damage surfaces as any error of five decoding libraries.
        cause = " ".join(str(error).split()) or type(error).__name__
        if "end magic" in cause or "not indexed" in cause:
            cause = "its recording was cut short; `mcap recover` or `rosbag reindex` mends that"
        raise MediaError(f"{failure}: {cause}") from error
