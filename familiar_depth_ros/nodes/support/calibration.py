"""The calibration that belongs to a node's images."""

import threading
import time
from functools import lru_cache
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING

from sensor_msgs.msg import CameraInfo

from ...calibration.files import split_camera_name
from ...errors import CameraError
from ...geometry.camera import Camera
from ...media.frames import InputFrame
from ...messages.cameras import camera_from_info, describe, for_image, is_rectified
from ..settings import CameraSettings
from .inputs import Input, file_version
from .managed import ManagedNode

if TYPE_CHECKING:
    from ...model import Model  # Brings Numba, which the visualizer can do without.

INFO_TYPES = ("sensor_msgs/msg/CameraInfo",)
_FIRST_INFO_WAIT_S = 0.5
_STREAM_GAP_S = 0.5
_LOG_GAP_S = 10.0  # A zoom lens changes its calibration with every frame.


class Calibration:
    """From a file, or else the latest `camera_info`, whose stamps need not match the images'.

    Attributes:
        latest: The last `CameraInfo`.
        state: For diagnostics and warnings, as of the last look-up.
        is_unusable: Whether the last look-up found a broken calibration, or one of another size.
    """

    def __init__(self, node: ManagedNode) -> None:
        self.latest: CameraInfo | None = None
        self.state = "not needed yet"
        self.is_unusable = False
        self._node = node
        # A reliable subscription stalls for seconds when a large image has crowded out one message,
        # but only it is sure of a calibration that is published once. So there is one of each kind,
        # and the reliable one is dropped while calibrations stream in.
        self._input = Input(node, "camera_info", INFO_TYPES, self._on_streamed)
        self._reliable = Input(node, "camera_info", INFO_TYPES, self._on_info)
        self._streamed_s = self._logged_s = -inf
        self._logged: Camera | None = None
        self._first_info = threading.Event()

    def update(self, wanted: bool) -> None:
        """Subscribe or unsubscribe."""
        listening = self._node.active and not self._node.settings[CameraSettings].calibration
        streaming = time.monotonic() - self._streamed_s < _STREAM_GAP_S
        lacking = self.latest is None or (wanted and not streaming)
        self._input.update(listening and wanted, depth=1, reliability="best_effort")
        self._reliable.update(listening and lacking, depth=1)
        if not wanted:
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
        self.is_unusable = False
        try:
            if settings.calibration:
                path = Path(settings.calibration).expanduser()
                version = file_version(split_camera_name(path)[0])
                camera = _from_file(path, rectified, settings.apply_baseline, version)
            elif (info := info or self._awaited_info()) is None:
                self.state = f"none: nothing arrives on {source}"
                return None
            elif (published := camera_from_info(info, rectified, settings.apply_baseline)) is None:
                self.state = f"none: {source} says that the camera is uncalibrated"
                return None
            else:
                camera = published
            camera = for_image(camera, size_px) if size_px else camera
        except CameraError as error:
            self.state = f"unusable: {str(error).removeprefix(f'{source}: ')} ({source})"
            self.is_unusable = True
            self._node.problems.report(f"calibration {self.state}")
            return None
        self.state = f"calibrated by {source}, for {'rectified' if rectified else 'raw'} images"
        if camera != self._logged and time.monotonic() - self._logged_s > _LOG_GAP_S:
            # A driver's stock launch file may publish another camera's calibration.
            self._node.get_logger().info(f"{self.state}: {describe(camera)}")
            self._logged, self._logged_s = camera, time.monotonic()
        return camera

    def report_lack(self, model: "Model", frame: InputFrame) -> None:
        """Warn if the model's objects get no depth in this frame, for want of a calibration."""
        if warning := model.depth_warning(frame.camera, frame.size_px):
            self._node.problems.report(f"{warning} (calibration {self.state})")

    def _on_streamed(self, info: CameraInfo) -> None:
        self._streamed_s = time.monotonic()
        self._on_info(info)

    def _on_info(self, info: CameraInfo) -> None:
        self.latest = info
        self._first_info.set()

    def _awaited_info(self) -> CameraInfo | None:
        # The first image may overtake its calibration.
        if not self._first_info.is_set() and self._node.count_publishers(self._input.name):
            self._first_info.wait(_FIRST_INFO_WAIT_S)
            self._first_info.set()
        return self.latest


@lru_cache(maxsize=1)
def _from_file(path: Path, rectified: bool, apply_baseline: bool, version: object) -> Camera:
    return Camera.load(path, rectified, apply_baseline)
