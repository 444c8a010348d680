"""The messages in ROS 2 and ROS 1 bags, read with rosbags."""

import re
import shutil
import weakref
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from ..errors import MediaError
from .bag_types import bag_library, typestore
from .formats import BAG_METADATA, bag_suffix, is_bag_file
from .frames import DamageError, OnFault, ignore_fault
from .images import list_folder
from .salvage import SALVAGERS, ZSTD, Record, Salvaged, write_ahead_log

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # A CDR message begins with a zero.
_DEPTH_UNITS_BYTES = 4  # A float that the RealSense SDK appends to each Image.
_NOT_IN_A_URI = re.compile("[#?%\\udc80-\\udcff]")  # The last are bytes that are not UTF-8.
_CUT_SHORT = "its recording was cut short"
# How rosbags and SQLite fail on a file that ends early, in its header or later.
_SIGNS_OF_A_CUT = re.compile(
    r"empty|ord\(\)|Truncated|Errno 22|[Cc]ould not (be )?read|Got only|end magic"
    r"|not indexed|index looks damaged|malformed|not a database"
)


class BagReader:
    """A bag: a folder with metadata, one file, or a folder of parts without metadata.

    The parts are opened one at a time. rosbags' own reader of folders unpacks all at once, and
    silently drops a topic whose QoS in the metadata differs from that in the part.

    Attributes:
        types: Each topic's message type.
        counts: Each topic's number of messages, as the bag states it.
        duration_ns: From the first message to the last.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.types: dict[str, str] = {}
        self.counts: Counter[str] = Counter()
        self.duration_ns = 0
        self._open_part: _Part | None = None
        self._bad_metadata = ""
        self._paths = self._read_metadata() or self._read_parts()
        self._is_ros1 = bag_suffix(self._paths[0]) == ".bag"

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_open_part": None}

    def topics_of(self, *types: str) -> list[str]:
        """The topics of these types that have messages."""
        return sorted(topic for topic in +self.counts if self.types[topic] in types)

    def check_whole(self) -> None:
        """Raise `MediaError` if a part cannot be opened as it should."""
        for path in self._paths:
            if fault := self._part(path).fault:
                raise MediaError(f"{path}: cannot read the bag: {fault}")

    def records(
        self, topics: Collection[str], on_damage: OnFault = ignore_fault, from_ns: int = 0
    ) -> Iterator[Record]:
        """The intact messages of these topics from a time on, in the order of recording."""
        missing = Counter({topic: self.counts[topic] for topic in topics})
        if self._bad_metadata:
            on_damage(DamageError(self._bad_metadata))
        is_whole = True
        for path in self._paths if +missing else ():
            part = self._part(path)
            for record in part.records(topics, from_ns):
                missing[record.topic] -= 1
                yield record
            if part.fault:
                is_whole = False
                on_damage(DamageError(f"{path}: {part.fault}; all that is intact was read"))
        for topic in +missing if is_whole and not from_ns else ():
            held = f"{self.counts[topic] - missing[topic]} of the {self.counts[topic]} messages"
            on_damage(DamageError(f"{self.path}: holds only {held} that it states for {topic}"))

    def message(self, record: Record) -> Any:
        """Deserialise, or raise `MediaError`."""
        data, kind = record.data, self.types[record.topic]
        store = typestore(self._is_ros1)
        try:
            if not self._is_ros1:
                data = bag_library(ZSTD).decompress(data) if data[:4] == _ZSTD_MAGIC else data
                return store.deserialize_cdr(data, kind)
            if record.topic.endswith("/image/data"):
                with suppress(Exception):
                    return store.deserialize_ros1(data[:-_DEPTH_UNITS_BYTES], kind)
            return store.deserialize_ros1(data, kind)
        except Exception as error:  # Damage surfaces as any error of five decoding libraries.
            cause = f"a message on {record.topic} is damaged: {_cause(error)}"
            raise MediaError(f"{self.path}: {cause}") from error

    def _part(self, path: Path) -> "_Part":
        if self._open_part is None or self._open_part.path != path:
            self._open_part = _Part(path)
        return self._open_part

    def _read_metadata(self) -> list[Path]:
        """The parts that the metadata lists; none if it is missing or unreadable."""
        path = self.path if self.path.name == BAG_METADATA else self.path / BAG_METADATA
        if not path.exists():
            return []
        try:
            metadata = yaml.safe_load(path.read_bytes())["rosbag2_bagfile_information"]
            for entry in metadata["topics_with_message_count"]:
                topic = entry["topic_metadata"]
                self._add_topic(topic["name"], topic["type"], entry["message_count"])
            self.duration_ns = int(metadata["duration"]["nanoseconds"])
            return [path.with_name(Path(name).name) for name in metadata["relative_file_paths"]]
        except (yaml.YAMLError, KeyError, TypeError, ValueError):
            self._bad_metadata = f"{path}: cut short or damaged; the parts were read without it"
            return []

    def _read_parts(self) -> list[Path]:
        folder = self.path.parent if self.path.name == BAG_METADATA else self.path
        paths = [*filter(is_bag_file, list_folder(folder))] if folder.is_dir() else [self.path]
        if not paths:
            raise MediaError(f"{self.path}: cannot read the bag: its files are missing")
        self.counts.clear()
        times_ns: list[int] = []
        for path in paths:
            part = self._part(path)
            if part.reader is None:
                for kind, record in part.salvaged():
                    self._add_topic(record.topic, kind, 1)
                    times_ns = [min(times_ns, default=record.recorded_ns), record.recorded_ns]
            elif part.reader.message_count:
                times_ns += [part.reader.start_time, part.reader.end_time]
                for connection in part.reader.connections:
                    self._add_topic(connection.topic, connection.msgtype, connection.msgcount)
        self.duration_ns = max(times_ns, default=0) - min(times_ns, default=0)
        return paths

    def _add_topic(self, topic: str, kind: str, count: int) -> None:
        self.types[topic] = kind
        self.counts[topic] += count


class _Part:
    """One file of a bag, open for as long as anything refers to it.

    Attributes:
        reader: rosbags', or None if that cannot open the file.
        fault: What is wrong with the file, as far as it has been read.
    """

    def __init__(self, path: Path) -> None:
        self.path = self._unpacked = path
        self.reader: Any = None
        self.fault = ""
        is_ros1 = bag_suffix(path) == ".bag"
        module = bag_library("rosbags.rosbag1" if is_ros1 else "rosbags.rosbag2")
        stack = ExitStack()
        weakref.finalize(self, stack.close)
        try:
            if path.suffix == ".zstd":
                self._unpacked = Path(stack.enter_context(TemporaryDirectory()), path.stem)
                with bag_library(ZSTD).open(path) as packed, self._unpacked.open("wb") as file:
                    shutil.copyfileobj(packed, file)
            if not path.exists():  # SQLite would create it.
                self.fault = "this part of the bag is missing"
            elif write_ahead_log(path):  # rosbags would silently read without it.
                self.fault = _CUT_SHORT
            else:
                name = stack.enter_context(uri_safe(self._unpacked))
                self.reader = stack.enter_context(module.Reader(name))
        except Exception as error:
            self.fault = _cause(error)

    def records(self, topics: Collection[str], from_ns: int) -> Iterator[Record]:
        """The topics' messages, read by the index as far as that works, and then from the front."""
        if self.reader is not None:
            try:
                if connections := [c for c in self.reader.connections if c.topic in topics]:
                    for connection, recorded_ns, data in self.reader.messages(connections, from_ns):
                        yield Record(connection.topic, recorded_ns, data)
                        from_ns = recorded_ns + 1
                return
            except Exception as error:
                self.fault = _cause(error)
        for _, record in self.salvaged():
            if record.topic in topics and record.recorded_ns >= from_ns:
                yield record

    def salvaged(self) -> Salvaged:
        with suppress(Exception):  # The damage, which `fault` names.
            yield from SALVAGERS[bag_suffix(self.path)](self._unpacked)


@contextmanager
def uri_safe(path: Path) -> Iterator[Path]:
    """A name for a file or folder that rosbags can put into SQLite's URI without quoting it."""
    if not _NOT_IN_A_URI.search(str(path)):
        yield path
        return
    with TemporaryDirectory() as scratch:
        (link := Path(scratch, f"link{path.suffix}")).symlink_to(path.absolute())
        yield link


def _cause(error: Exception) -> str:
    cause = " ".join(str(error).split()).removesuffix(".") or type(error).__name__
    if isinstance(error, EOFError) or _SIGNS_OF_A_CUT.search(cause):
        return _CUT_SHORT
    return f"{cause} is missing or unknown" if isinstance(error, KeyError) else cause
