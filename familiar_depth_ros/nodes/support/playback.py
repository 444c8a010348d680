"""How `ros2 bag play` is run for a replay, and the tally of the frames that were answered."""

import re
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import yaml

from ...errors import MediaError
from ...messages.images import is_own_output
from .calibration import INFO_TYPES
from .camera import IMAGE_TYPES
from .frames import frame_stem

RECORDED = "/recorded"
"""The namespace in which a bag's old outputs are played."""
OUTPUTS = (
    "detections",
    "detections_3d",
    "detections_rescored",
    "label_info",
    "markers",
    "overlay",
    "shapes",
    "silhouettes",
    "target_pose",
    "tracks",
    "vision_info",
    "world_tracks",
)

# The bag pauses when this much of it awaits an answer: longer than a frame may wait for its
# transform, and no more frames than the detector's `buffer_mb` holds at 1920 × 1080.
_LONGEST_BACKLOG_S, _MOST_PENDING = 0.8, 36
_RESUMING_SHARE = 0.7
# The player goes on for a moment before it pauses.
_KEPT_FRAMES = 100
# A frame that the detector cannot decode is never answered.
_LONGEST_WAIT_S = 10.0


class RecordedTopic(NamedTuple):
    type: str
    messages: int


def read_topics(bag: Path) -> dict[str, RecordedTopic]:
    """By name, from the bag's metadata."""
    from rosbag2_py import Info  # Only a ROS installation has it.

    try:
        entries = Info().read_metadata(str(bag), "").topics_with_message_count
    except RuntimeError as error:
        raise MediaError(f"{bag}: rosbag2 cannot open it: {error}") from error
    return {
        each.topic_metadata.name: RecordedTopic(each.topic_metadata.type, each.message_count)
        for each in entries
    }


def count_frames(topics: Mapping[str, RecordedTopic], image: str) -> int:
    """How many frames the bag has on that topic, which must be one of its cameras."""
    cameras = {name: n for name, (kind, n) in topics.items() if kind in IMAGE_TYPES and n}
    if image not in cameras:
        others = sorted(name for name in cameras if not is_own_output(name))
        advice = f": set image to {' or '.join(others)}" if others else ", nor from another camera"
        raise MediaError(f"the bag has no images on {image}{advice}")
    return cameras[image]


def old_outputs(topics: Iterable[str], resolve: Callable[[str], str]) -> list[str]:
    """The topics that would mix with the running nodes' outputs, or repeat a lesson.

    Args:
        resolve: Gives the full name of a topic of those nodes.
    """
    outputs, trainer = set(map(resolve, OUTPUTS)), resolve("trainer") + "/"
    names = set(topics)
    old = {name for name in names if name in outputs or name.startswith(trainer)}
    return sorted(old | names & {"/diagnostics", "/rosout", "/tf"}) if old else []


def is_object_frame(frame: str, prefix: str, names: Iterable[str], target_frame: str) -> bool:
    """Whether the nodes would publish this TF frame, for objects with these names."""
    stems = "|".join(re.escape(frame_stem(name)) for name in names)
    pattern = rf"{re.escape(prefix)}({re.escape(target_frame)}|({stems})_\d+(-\d+)?)"
    return bool(re.fullmatch(pattern, frame))


def write_reliable_qos(path: Path, topics: Mapping[str, RecordedTopic], image: str) -> None:
    """Write QoS overrides that make the camera's topics reliable and latched.

    A best-effort camera would be played as best effort, which loses large frames. Latching serves
    a node that the player discovers only after it has begun.
    """
    qos = {"history": "keep_last", "reliability": "reliable", "durability": "transient_local"}
    names = [image, *(name for name, topic in topics.items() if topic.type in INFO_TYPES)]
    overrides = {name: {**qos, "depth": _KEPT_FRAMES} for name in names}
    path.write_text(yaml.safe_dump(overrides), encoding="utf-8")


class Tally:
    """Matches answers to frames by their stamps. Either may be heard first.

    Attributes:
        answered: How many answers have come.
        skipped: How many frames were overtaken by a later one's answer, or were waited for in vain.
    """

    def __init__(self) -> None:
        self.answered = self.skipped = 0
        self._pending: deque[int] = deque()
        self._early: deque[int] = deque(maxlen=100)
        self._progress_s = time.monotonic()

    def should_pause(self, is_paused: bool) -> bool:
        """Whether too many frames await their answer. A pause lasts until there is some room."""
        span_s = abs(self._pending[-1] - self._pending[0]) / 1e9 if self._pending else 0.0
        share = max(span_s / _LONGEST_BACKLOG_S, len(self._pending) / _MOST_PENDING)
        return share >= (_RESUMING_SHARE if is_paused else 1)

    @property
    def is_settled(self) -> bool:
        """Whether no frame awaits its answer."""
        return not self._pending

    def add_frame(self, stamp_ns: int) -> None:
        if self.is_settled:
            self._progress_s = time.monotonic()
        if stamp_ns in self._early:
            self._early.remove(stamp_ns)
        else:
            self._pending.append(stamp_ns)

    def add_answer(self, stamp_ns: int) -> None:
        self.answered, self._progress_s = self.answered + 1, time.monotonic()
        if stamp_ns not in self._pending:
            self._early.append(stamp_ns)
            return
        while self._pending.popleft() != stamp_ns:
            self.skipped += 1

    def expire(self, wait_s: float = _LONGEST_WAIT_S) -> None:
        """Give the pending frames up if no answer has come for so long."""
        if time.monotonic() - self._progress_s >= wait_s:
            self.skipped += len(self._pending)
            self._pending.clear()
