"""What every input has in common: frames, one after another."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Container, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from ..detection import Detection
from ..errors import CameraError, MediaError
from ..geometry.camera import Camera
from ..support.arrays import Image

DEFAULT_RATE_HZ = 10.0
_FRAMES_AHEAD = 2


@dataclass(frozen=True, eq=False)
class Frame:
    """One picture of an input.

    Attributes:
        name: The file's name, the number in a video from 0, or the stamp in a bag in seconds.
        stamp_ns: The message's stamp in a bag; elsewhere counted from the first frame.
        frame_id: The camera's coordinate frame.
    """

    name: str
    image: Image
    stamp_ns: int = 0
    camera: Camera | None = None
    frame_id: str = "camera"

    @property
    def size_px(self) -> tuple[int, int]:
        """Width and height."""
        return self.image.shape[1], self.image.shape[0]


Write = Callable[[Frame, Sequence[Detection]], None]
"""Adds one frame's results to an output."""

Entry = tuple[str, Callable[[], Frame]]
"""A frame's name and how to decode it, which must be done before the next entry is taken."""


@dataclass(eq=False)
class Source(ABC):
    """An input that can be streamed any number of times.

    Attributes:
        length: The number of frames, if known; a video's may be an estimate.
        consecutive: Whether the frames follow each other, so that objects can be tracked.
        rectified: Whether the input says that its images are rectified.
        camera: Overrides the input's own calibration.
    """

    path: Path
    length: int | None
    consecutive: bool
    rate_hz: float = DEFAULT_RATE_HZ
    rectified: bool = False
    camera: Camera | None = None

    @abstractmethod
    def entries(self) -> Iterator[Entry]:
        """All frames in order, not yet decoded."""

    def frames(
        self,
        wanted: Container[str] | None = None,
        on_bad_frame: Callable[[MediaError], None] | None = None,
    ) -> Generator[Frame, None, None]:
        """Decode the frames, or those whose names are `wanted`.

        An unreadable one raises `MediaError`, or is passed to `on_bad_frame` and skipped.
        """
        for name, decode in self.entries():
            if wanted is not None and name not in wanted:
                continue
            try:
                frame = decode()
            except MediaError as error:
                if on_bad_frame is None:
                    raise
                on_bad_frame(error)
            else:
                yield self._calibrated(frame)

    def __iter__(self) -> Iterator[Frame]:
        return self.frames()

    def _calibrated(self, frame: Frame) -> Frame:
        if self.camera is None:
            return frame
        try:
            return replace(frame, camera=self.camera.for_image(frame.size_px))
        except CameraError as error:
            raise CameraError(f"{self.path}, frame {frame.name}: {error}") from error


def read_ahead(frames: Iterator[Frame]) -> Generator[Frame, None, None]:
    """The same frames, decoded on another thread while the caller works on earlier ones."""
    reader = ThreadPoolExecutor(1, "decoder")
    try:
        pending = deque(reader.submit(next, frames, None) for _ in range(_FRAMES_AHEAD))
        while (frame := pending.popleft().result()) is not None:
            pending.append(reader.submit(next, frames, None))
            yield frame
    finally:
        reader.shutdown(cancel_futures=True)
