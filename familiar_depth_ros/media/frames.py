"""What every input has in common: frames, one after another."""

import logging
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Container, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from math import inf
from pathlib import Path

from ..calibration.checks import check_focal_length
from ..detection import Detection
from ..errors import CameraError, MediaError
from ..geometry.camera import Camera
from ..geometry.pose import Pose
from ..messages.cameras import describe, for_image
from ..support.arrays import Image

DEFAULT_RATE_HZ = 10.0
_FRAMES_AHEAD = 2

_log = logging.getLogger(__name__)


class DamageError(MediaError):
    """A stretch of a recording is lost. Its other frames can be read."""


@dataclass(frozen=True, eq=False)
class InputFrame:
    """One picture of an input.

    Attributes:
        name: The file's name, the number in a video from 0, or the stamp in a bag in seconds.
        stamp_ns: The message's stamp in a bag; elsewhere counted from the first frame.
        frame_id: The camera's coordinate frame.
        first_stamp_ns: That of the input's first frame.
        quarter_turns: How far the sensor's image was turned clockwise to be upright.
        recorded_ns: When a bag's recorder received it.
        camera_pose: The optical frame in a fixed frame, if the input has one for this frame.
    """

    name: str
    image: Image
    stamp_ns: int = 0
    camera: Camera | None = None
    frame_id: str = "camera"
    first_stamp_ns: int = 0
    quarter_turns: int = 0
    recorded_ns: int = 0
    camera_pose: Pose | None = None

    @property
    def size_px(self) -> tuple[int, int]:
        """Width and height."""
        return self.image.shape[1], self.image.shape[0]

    @property
    def stamp_s(self) -> float:
        return self.stamp_ns / 1e9

    @property
    def time_s(self) -> float:
        """Since the input's first frame."""
        return (self.stamp_ns - self.first_stamp_ns) / 1e9


Write = Callable[[InputFrame, Sequence[Detection]], None]
"""Adds one frame's results to an output."""

Entry = tuple[str, Callable[[], InputFrame]]
"""A frame's name and how to decode it, which must be done before the next entry is taken."""

OnFault = Callable[[MediaError], None]


def ignore_fault(error: MediaError) -> None:
    """An `OnFault` for a first look at an input. The real pass reports the same faults."""


@dataclass(eq=False)
class Source(ABC):
    """An input that can be streamed any number of times, and pickled.

    Attributes:
        length: The number of frames, if known; a video's may be an estimate.
        consecutive: Whether the frames follow each other, so that objects can be tracked.
        rate_hz: The usual rate. Only image files take their stamps from it.
        rectified: Whether the input says that its images are rectified.
        apply_baseline: As for `Camera.from_info`.
        camera: Overrides the input's own calibration.
        focal_px: Likewise, for a centred pinhole camera of each frame's size; in pixel heights.
        pixel_aspect: A pixel's width over its height, as a video may state it.
        start_s, end_s: Only frames with start_s <= `time_s` < end_s are read.
        camera_poses: Begins a pass that gives each frame's `camera_pose`.
    """

    path: Path
    length: int | None
    consecutive: bool
    rate_hz: float = DEFAULT_RATE_HZ
    rectified: bool = False
    apply_baseline: bool = False
    camera: Camera | None = None
    focal_px: float | None = None
    pixel_aspect: float = 1.0
    start_s: float = 0.0
    end_s: float = inf
    camera_poses: Callable[[], Callable[[InputFrame], Pose | None]] | None = None

    @abstractmethod
    def entries(self, on_damage: OnFault = ignore_fault) -> Iterator[Entry]:
        """The frames from `start_s` to `end_s` in order, not yet decoded."""

    @property
    def has_calibration(self) -> bool:
        """Whether the input brings its own. EXIF's rough focal length does not count."""
        return False

    @property
    def duration_s(self) -> float | None:
        """Of the whole input, as far as it is known before reading."""
        return None if self.length is None else self.length / self.rate_hz

    @property
    def expected_frames(self) -> int | None:
        """About how many frames lie between `start_s` and `end_s`."""
        if not (self.length and (duration_s := self.duration_s)):
            return self.length
        return max(
            round(self.length * (min(self.end_s, duration_s) - self.start_s) / duration_s), 0
        )

    def frames(
        self, wanted: Container[str] | None = None, on_bad_frame: OnFault | None = None
    ) -> Generator[InputFrame, None, None]:
        """Decode the frames, or those whose names are `wanted`.

        `on_bad_frame` is given a `MediaError` for each unreadable frame, and a `DamageError` for
        each lost stretch. Without it the one is raised at once, and the other after the last frame.
        """
        damage: list[MediaError] = []
        described = False
        pose_of = self.camera_poses() if self.camera_poses else None
        for name, decode in self.entries(on_bad_frame or damage.append):
            if wanted is not None and name not in wanted:
                continue
            try:
                frame = self._calibrated(decode())
            except MediaError as error:
                if on_bad_frame is None:
                    raise
                on_bad_frame(error)
                continue
            if frame.camera and not described:
                described = True
                self._describe(frame.camera)
            yield replace(frame, camera_pose=pose_of(frame)) if pose_of else frame
        if damage:
            raise damage[0]

    def __iter__(self) -> Iterator[InputFrame]:
        return self.frames()

    def _calibrated(self, frame: InputFrame) -> InputFrame:
        if (camera := self.camera) is None:
            if self.focal_px is None:
                return frame
            check_focal_length(self.focal_px, frame.size_px)
            camera = Camera.centred(frame.size_px, self.focal_px)
            return replace(frame, camera=replace(camera, fx_px=self.focal_px / self.pixel_aspect))
        # A phone that is held upright still has the calibration of its sensor's rows.
        if camera.size_px != frame.size_px and camera.size_px == frame.size_px[::-1]:
            camera = camera.turned(frame.quarter_turns)
        # A calibration may be of the picture as a player stretches it to square pixels.
        width, height = frame.size_px
        stretch = camera.width_px / width / (camera.height_px / height)
        keeps_a_side = camera.width_px == width or camera.height_px == height
        if self.pixel_aspect != 1 and keeps_a_side and abs(stretch / self.pixel_aspect - 1) < 0.005:
            camera = camera.resized(frame.size_px)
        try:
            return replace(frame, camera=for_image(camera, frame.size_px))
        except CameraError as error:
            raise CameraError(f"{self.path}, frame {frame.name}: {error}") from error

    def _describe(self, camera: Camera) -> None:
        is_exif = not (self.camera or self.focal_px or self.has_calibration)
        origin = "by EXIF, good to a few percent" if is_exif else "calibration"
        _log.info("%s: %s: %s", self.path, origin, describe(camera))


def read_ahead(frames: Iterator[InputFrame]) -> Generator[InputFrame, None, None]:
    """The same frames, decoded on another thread while the caller works on earlier ones."""
    reader = ThreadPoolExecutor(1, "decoder")
    try:
        pending = deque(reader.submit(next, frames, None) for _ in range(_FRAMES_AHEAD))
        while (frame := pending.popleft().result()) is not None:
            pending.append(reader.submit(next, frames, None))
            yield frame
    finally:
        reader.shutdown(cancel_futures=True)
