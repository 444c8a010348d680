"""The camera's pose for each frame of a recording, from a trajectory file or from a bag's TF."""

import logging
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import lru_cache
from math import inf
from pathlib import Path

from ..errors import FamiliarDepthError, MediaError, TransformError
from ..geometry.pose import Pose
from ..geometry.transforms import TransformBuffer
from ..messages.transforms import add_transforms
from .bag_reader import BagReader
from .frames import InputFrame
from .salvage import Record
from .trajectories import read_trajectory

_TF_MESSAGE = "tf2_msgs/msg/TFMessage"
_TF_AHEAD_NS, _TF_BEFORE_NS = 10**9, 5 * 10**9
"""TF is read from this long before the first image was recorded to this long after the newest."""
_TF_HISTORY_S = 60.0
"""Generous, because a simulator's stamps may run many times as fast as the recorder's clock."""

_log = logging.getLogger(__name__)


class CameraPoses(ABC):
    """Gives frames their camera's pose. It can be pickled, and says each kind of fault once."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._warned: set[str] = set()

    def __call__(self) -> Callable[[InputFrame], Pose | None]:
        """A function for one pass over the frames, in their order."""
        look_up = self._begin()

        def pose_of(frame: InputFrame) -> Pose | None:
            try:
                return look_up(frame)
            except TransformError as error:
                self._warn(str(error), f"frames such as {frame.name} have no camera pose: ")
                return None

        return pose_of

    @abstractmethod
    def _begin(self) -> Callable[[InputFrame], Pose]:
        """As `__call__`, but the function raises `TransformError` where there is no pose."""

    def _warn(self, cause: str, effect: str = "") -> None:
        if (kind := re.sub(r"[\d.]+", "", cause)) not in self._warned:
            self._warned.add(kind)
            _log.warning("%s: %s%s", self._path, effect, cause)


class TrajectoryPoses(CameraPoses):
    """From a TUM file, whose stamps are those of the frames. A bad file raises `MediaError`."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._begin()

    def _begin(self) -> Callable[[InputFrame], Pose]:
        version = self._path.stat().st_mtime_ns if self._path.exists() else 0
        buffer = _trajectory_buffer(self._path.absolute(), version)
        return lambda frame: buffer.lookup("odometry", "camera", frame.stamp_s)


@lru_cache(maxsize=1)
def _trajectory_buffer(path: Path, version: int) -> TransformBuffer:
    """Cached, because a folder of images is searched in many parts."""
    buffer = TransformBuffer(history_s=inf)
    for stamp_s, pose in read_trajectory(path):
        buffer.add("odometry", "camera", pose, stamp_s)
    return buffer


class BagPoses(CameraPoses):
    """From a bag's TF, which is read along with the images as a node would receive it."""

    def __init__(self, path: Path, image_topic: str, fixed_frame: str) -> None:
        """Raises `MediaError` if the bag has no TF in a namespace that holds the images."""
        super().__init__(path)
        self._reader, self._fixed_frame = BagReader(path), fixed_frame
        self._topics = [
            topic
            for topic in self._reader.topics_of(_TF_MESSAGE)
            if (match := re.fullmatch(r"/?(.*/)?tf(_static)?", topic))
            and image_topic.lstrip("/").startswith(match[1] or "")
        ]
        if not self._topics:
            raise MediaError(f"{path}: --fixed-frame needs /tf or /tf_static, which the bag lacks")

    def _begin(self) -> Callable[[InputFrame], Pose]:
        buffer = TransformBuffer(_TF_HISTORY_S)
        records: Iterator[Record] | None = None
        waiting: Record | None = None

        def look_up(frame: InputFrame) -> Pose:
            nonlocal records, waiting
            if records is None:
                records = self._records(max(frame.recorded_ns - _TF_BEFORE_NS, 0), buffer)
                waiting = next(records, None)
            while waiting and waiting.recorded_ns <= frame.recorded_ns + _TF_AHEAD_NS:
                self._add(waiting, buffer)
                waiting = next(records, None)
            if buffer.restarts:
                self._warn("TF's stamps jump back, so its fixed frame may have started anew")
            return buffer.camera_pose(self._fixed_frame, frame.frame_id, frame.stamp_s)

        return look_up

    def _records(self, from_ns: int, buffer: TransformBuffer) -> Iterator[Record]:
        """Those from a time on. Static transforms hold from the start, whenever they were heard."""
        static = list(self._reader.records([t for t in self._topics if t.endswith("_static")]))
        earlier = [record for record in static if record.recorded_ns < from_ns]
        for record in *reversed(static), *earlier:
            self._add(record, buffer)
        return self._reader.records(self._topics, from_ns=from_ns)

    def _add(self, record: Record, buffer: TransformBuffer) -> None:
        try:
            add_transforms(buffer, self._reader.message(record), record.topic.endswith("_static"))
        except FamiliarDepthError as error:
            self._warn(str(error).removeprefix(f"{self._path}: "))
