"""Detections as a ROS 2 bag that carries the definitions and the type hash of vision_msgs."""

import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ..detection import Detection
from ..errors import MediaError
from ..messages.detections import to_message
from ..support.atomic import atomic_write
from ..support.ownership import SIGNATURE, check_replaceable
from .bag_reader import uri_safe
from .bag_types import DETECTIONS, bag_library, typestore
from .frames import InputFrame, Write

TOPIC = "/detections"
# Later versions hold QoS profiles in a form that Humble cannot read.
_METADATA_VERSION = 8


@contextmanager
def bag_folder(path: Path) -> Iterator[Write]:
    """An MCAP file with its `metadata.yaml`, as `ros2 bag record` leaves them."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise MediaError(f"{path} exists already; name a new folder for the bag, or a .mcap file")
    with _scratch_beside(path) as folder:
        with _recording(folder, "MCAP") as write:
            yield write
        folder.replace(path)


@contextmanager
def bag_file(path: Path) -> Iterator[Write]:
    """One `.mcap` or `.db3` file, which holds its own metadata."""
    check_replaceable(path)
    suffix = path.suffix.lower()
    with _scratch_beside(path.resolve()) as folder:
        try:
            with _recording(folder, "MCAP" if suffix == ".mcap" else "SQLITE3") as write:
                yield write
        except sqlite3.OperationalError as error:
            raise OSError(error) from error
        with atomic_write(path) as temporary:
            shutil.copyfile(folder / f"{folder.name}{suffix}", temporary)


@contextmanager
def _scratch_beside(path: Path) -> Iterator[Path]:
    """A name for a new folder on the same file system, removed afterwards."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".", dir=path.parent) as scratch:
        yield Path(scratch, "detections")


@contextmanager
def _recording(folder: Path, storage: str) -> Iterator[Write]:
    rosbag2, store = bag_library("rosbags.rosbag2"), typestore()
    plugin = rosbag2.StoragePlugin[storage]
    with (
        uri_safe(folder.parent) as parent,
        rosbag2.Writer(
            parent / folder.name, version=_METADATA_VERSION, storage_plugin=plugin
        ) as writer,
    ):
        writer.set_custom_data("comment", SIGNATURE.decode())
        connection = writer.add_connection(TOPIC, DETECTIONS, typestore=store)

        def write(frame: InputFrame, detections: Sequence[Detection]) -> None:
            stamp = store.types["builtin_interfaces/msg/Time"](*divmod(frame.stamp_ns, 10**9))
            header = store.types["std_msgs/msg/Header"](stamp, frame.frame_id)
            message = to_message(detections, header, store.types.__getitem__)
            writer.write(connection, frame.stamp_ns, store.serialize_cdr(message, DETECTIONS))

        yield write
