"""A node's camera: its images, and the calibration that belongs to each."""

import threading
from collections.abc import Callable
from functools import lru_cache, partial
from math import inf
from pathlib import Path
from typing import Any

from sensor_msgs.msg import CameraInfo

from ..errors import CameraError, MediaError
from ..geometry.camera import Camera
from ..media.bags import is_rectified
from ..media.calibration import camera_from_info
from ..media.detection_messages import stamp_ns
from ..media.frames import Frame
from ..training.model import Model
from .inputs import Input
from .managed import ManagedNode
from .messages import decode
from .model_file import file_version
from .pairing import Pairing
from .settings import BacklogSettings, CameraSettings, PairingSettings

_IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
_INFO_TYPES = ("sensor_msgs/msg/CameraInfo",)
_FIRST_INFO_WAIT_S = 0.5
_MESSAGE_OVERHEAD_BYTES = 4096


class Calibration:
    """From a file, or else the latest `camera_info`, whose stamps need not match the images'.

    Attributes:
        latest: The last `CameraInfo`.
        state: For diagnostics and warnings, as of the last look-up.
    """

    def __init__(self, node: ManagedNode) -> None:
        self.latest: CameraInfo | None = None
        self.state = "not needed yet"
        self._node = node
        # A reliable subscription stalls for seconds when a large image has crowded out one message,
        # but only it gets a calibration that was published once. So it is kept until the first.
        self._input = Input(node, "camera_info", _INFO_TYPES, self._on_info)
        self._until_first = Input(node, "camera_info", _INFO_TYPES, self._on_info)
        self._is_fresh = False
        self._first_info = threading.Event()

    def update(self, wanted: bool) -> None:
        """Subscribe or unsubscribe."""
        listening = self._node.active and not self._node.settings[CameraSettings].calibration
        lacking = self.latest is None or (wanted and not self._is_fresh)
        self._input.update(listening and wanted, depth=1, reliability="best_effort")
        self._until_first.update(listening and lacking, depth=1)
        if not wanted:
            self._is_fresh = False
            self._first_info.clear()

    def camera(
        self, size_px: tuple[int, int] | None = None, info: CameraInfo | None = None
    ) -> Camera | None:
        """The camera of `info` or else the latest, or None if there is none for that image size."""
        settings = self._node.settings[CameraSettings]
        source = settings.calibration or self._input.name
        rectified = settings.image_kind == "rectified" or (
            settings.image_kind == "auto" and is_rectified(self._node.resolve_topic_name("image"))
        )
        try:
            if settings.calibration:
                path = Path(settings.calibration).expanduser()
                camera = _from_file(path, rectified, file_version(path))
            elif (info := info or self._awaited_info()) is None:
                self.state = f"none: nothing arrives on {source}"
                return None
            elif (published := camera_from_info(info, rectified)) is None:
                self.state = f"none: {source} says that the camera is uncalibrated"
                return None
            else:
                camera = _interned(published)
            camera = camera.for_image(size_px) if size_px else camera
        except CameraError as error:
            self.state = f"unusable: {str(error).removeprefix(f'{source}: ')} ({source})"
            self._node.problems.report(f"calibration {self.state}")
            return None
        self.state = f"calibrated by {source}, for {'rectified' if rectified else 'raw'} images"
        return camera

    def report_lack(self, model: Model, frame: Frame) -> None:
        """Warn if the model's objects get no depth in this frame, for want of a calibration."""
        if warning := model.depth_warning(frame.camera, frame.size_px):
            self._node.problems.report(f"{warning} (calibration {self.state})")

    def _on_info(self, info: CameraInfo) -> None:
        self.latest, self._is_fresh = info, True
        self._first_info.set()

    def _awaited_info(self) -> CameraInfo | None:
        # The first image may overtake its calibration.
        if not self._first_info.is_set() and self._node.count_publishers(self._input.name):
            self._first_info.wait(_FIRST_INFO_WAIT_S)
            self._first_info.set()
        return self.latest


@lru_cache(maxsize=1)
def _from_file(path: Path, rectified: bool, version: object) -> Camera:
    return Camera.load(path, rectified)


@lru_cache(maxsize=1)
def _interned(camera: Camera) -> Camera:
    """The same object while the calibration stays the same, so that its tables are made once."""
    return camera


class CameraInput:
    """Subscribes to `image`, raw or compressed, and to `camera_info`."""

    def __init__(self, node: ManagedNode, on_image: Callable[[Any], None]) -> None:
        self.calibration = Calibration(node)
        self.images = Input(node, "image", _IMAGE_TYPES, on_image)
        self._node = node

    def update(self, wanted: bool, calibration_wanted: bool = False) -> None:
        """Subscribe or unsubscribe, and report a silent camera."""
        settings = self._node.settings[CameraSettings]
        self.calibration.update(wanted or calibration_wanted)
        topic = self._node.resolve_topic_name("image")
        appended = settings.image_transport == "compressed" and not topic.endswith("/compressed")
        self.images.topic = f"{topic}/compressed" if appended else "image"
        self.images.update(wanted, self.queue_depth, settings.reliability)
        self.images.report_silence()

    @property
    def queue_depth(self) -> int:
        """Of a subscription. Callbacks are quick, so it need only bridge a hiccup."""
        return 100 if self._every_frame else 10

    def backlog(self, image: Any, patience_s: float = 0.0) -> tuple[float, float]:
        """`patience_s` and `room` for `Worker.submit`, for a job that holds this image or None."""
        size = _MESSAGE_OVERHEAD_BYTES + (len(image.data) if image else 0)
        room = self._node.settings[CameraSettings].buffer_mb * 1e6 / size
        return inf if self._every_frame else patience_s, room

    def reader(self, image: Any) -> Callable[[], Frame]:
        """How a worker decodes this message later, and gets the calibration of its time."""
        return partial(self._read, image, self.calibration.latest)

    @property
    def _every_frame(self) -> bool:
        settings = self._node.settings
        return BacklogSettings in settings and settings[BacklogSettings].every_frame

    def _read(self, message: Any, info_then: CameraInfo | None) -> Frame:
        try:
            image = decode(message)
        except MediaError as error:
            raise MediaError(f"bad frame on {self.images.name}: {error}") from error
        stamp, latest = stamp_ns(message.header), self.calibration.latest
        is_late = latest is not None and stamp_ns(latest.header) > stamp
        camera = self.calibration.camera(image.shape[1::-1], info_then if is_late else None)
        return Frame(str(stamp), image, stamp, camera, message.header.frame_id)


class PairedCamera(CameraInput):
    """A camera whose recent images are kept, for the messages that refer to them by stamp."""

    def __init__(self, node: ManagedNode, deliver: Callable[[Any, Any], None]) -> None:
        self.pairing = Pairing(deliver)
        super().__init__(node, self.pairing.add_image)

    def update(self, wanted: bool, calibration_wanted: bool = False) -> None:
        self.pairing.timeout_s = self._node.settings[PairingSettings].pairing_timeout_s
        self.pairing.budget_bytes = self._node.settings[CameraSettings].buffer_mb * 10**6
        super().update(wanted, calibration_wanted)
        if not wanted:
            self.pairing.clear_images()
        self.pairing.release()
