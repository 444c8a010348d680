"""Any detector's boxes in, positions and speeds out."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from .detection import Detection
from .geometry.boxes import Box
from .geometry.camera import Camera
from .geometry.pose import Pose
from .ranging.box_reader import BoxReader
from .ranging.familiar_size import FamiliarSizes
from .ranging.sizes import SIZES, Size
from .ranging.stereo import in_camera_frame, in_reference_frame
from .ranging.track_ids import TrackIdCheck
from .settings import RangerSettings
from .support.arrays import Image
from .support.pixels import checked_size_px
from .tracking.tracker import Tracker

if TYPE_CHECKING:
    from .model import Model


class Ranger:
    """Gives boxes a position from the familiar size of their class and, with `track`, a speed.

    A class's size comes from `sizes`, or else from the `model`, or else from the built-in table.
    Call one ranger from one thread at a time.
    """

    def __init__(
        self,
        settings: RangerSettings | None = None,
        model: "Model | None" = None,
        sizes: Mapping[str, Size] | None = None,
    ) -> None:
        self.settings = settings or RangerSettings()
        self._sizes = FamiliarSizes(model.objects if model else (), self.settings, sizes, SIZES)
        self._reader = BoxReader(self.settings, self._sizes.names)
        self._ids = TrackIdCheck()
        self._tracker = Tracker()

    @property
    def warning(self) -> str | None:
        """What seems wrong with the classes, the boxes or their ids so far, as one line."""
        return "; ".join(filter(None, (self._reader.warning, self._ids.warning))) or None

    def set_labels(self, labels: Mapping[int, str]) -> None:
        """Say which name each class number has. If empty, the setting `class_ids` says it."""
        self._reader.set_labels(labels)

    def reset(self) -> None:
        """Forget what was tracked, because the next frame does not follow the last."""
        self._ids = TrackIdCheck()
        self._tracker.reset()

    def warm_up(self) -> None:
        """Compile or load the compiled code now, so that the first frame does not wait for it."""
        camera = Camera(96, 96, 100.0, 100.0, 47.5, 47.5)
        image = np.random.default_rng(0).integers(0, 256, (96, 96, 3), np.uint8)
        twin = Ranger(RangerSettings(track=self.settings.track))
        for stamp_s in 0.0, 0.1, 0.2:
            twin.range([Detection("car", 1.0, Box(24, 24, 72, 72))], camera, image, stamp_s)

    def range(
        self,
        detections: Sequence[Detection],
        camera: Camera,
        image: "Image | None" = None,
        stamp_s: float | None = None,
        camera_pose: Pose | None = None,
    ) -> list[Detection]:
        """Every detection, in order, with its box in the image's pixels and a name for a number.

        The position stays NaN if the class has no known size, and a depth that is there stays.

        Args:
            image: Lets tracks measure their change of scale from pixels, which is far steadier.
            stamp_s: The frame's time. Without it there are no speeds.
            camera_pose: The optical frame in a fixed frame, such as `odom`, at that time.

        Raises:
            MediaError: The array is no image.
            CameraError: The camera's calibration is for another image size.
        """
        if image is not None:
            camera = camera.for_image(checked_size_px(image))
        if self.settings.track:
            detections = self._ids.checked(detections)
        read, view = self._reader.read(in_camera_frame(detections, camera), camera.size_px)
        ranged = self._sizes.locate_with_rivals(read, view, camera)
        if self.settings.track:
            ranged = self._tracker.update(ranged, camera, image, stamp_s, camera_pose)
        return [each.seen_from(camera_pose) for each in in_reference_frame(ranged, camera)]
