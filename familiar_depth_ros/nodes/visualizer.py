"""`visualizer_node`: any `Detection2DArray` as an overlay, markers, 3-D detections and TF."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

from sensor_msgs.msg import Image as ImageMessage
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection2DArray, Detection3DArray
from visualization_msgs.msg import MarkerArray

from ..detection import Detection
from ..drawing.overlay import draw_detections
from ..geometry.pose import Pose
from ..media.frames import InputFrame
from ..messages.detections import from_message, stamp_ns
from .settings import (
    BacklogSettings,
    CameraSettings,
    FixedFrameSettings,
    PairingSettings,
    VisualizerSettings,
)
from .support import displays, frames
from .support.camera import BoxesCamera
from .support.inputs import Input
from .support.managed import ManagedNode, is_heard
from .support.messages import DETECTIONS_TYPES, IMAGES, LATCHED, RESULTS, image_message
from .support.shapes import ShapesInput, outlined
from .support.tf_input import TfInput
from .support.tracks import TracksInput

_PATIENCE_S = 0.1
_LIFETIME_IN_FRAMES = 3
_LIFETIME_LIMITS_S = (0.25, 10.0)
_FIRST_INTERVAL_S = 0.5
# Some drivers leave the frame empty, and RViz shows nothing without one.
_UNNAMED_FRAME = "camera"


class VisualizerNode(ManagedNode):
    """Makes each output only while it is subscribed to. Only the overlay needs the images."""

    NAME = "visualizer"
    SETTINGS = (
        VisualizerSettings(),
        FixedFrameSettings(),
        CameraSettings(),
        BacklogSettings(),
        PairingSettings(),
    )

    def __init__(self) -> None:
        super().__init__()
        publisher = self.create_lifecycle_publisher
        self._overlay = publisher(ImageMessage, "overlay", IMAGES)
        self._markers = publisher(MarkerArray, "markers", RESULTS)
        self._detections_3d = publisher(Detection3DArray, "detections_3d", RESULTS)
        self._tf = publisher(TFMessage, "/tf", RESULTS)
        self._tf_static = publisher(TFMessage, "/tf_static", LATCHED)
        self._camera = BoxesCamera(self, self._on_pair, "they are not drawn")
        self._transforms = TfInput(self, "objects are shown in the camera's frame")
        self._input = Input(self, "detections", DETECTIONS_TYPES, self._on_detections)
        self._shapes, self._tracks = ShapesInput(self), TracksInput(self)
        self._painter = self.create_worker()
        self._frame_prefix = frames.prefix_of(self.get_namespace())
        self._stamps_ns: deque[int] = deque(maxlen=10)
        self._markers_shown = 0
        self._view_parent = ""

    def tick(self) -> None:
        tf_wanted = self.settings[VisualizerSettings].publish_tf and is_heard(self._tf)
        drawing = self.active and is_heard(self._overlay)
        placing = self.active and (tf_wanted or is_heard(self._markers, self._detections_3d))
        self._camera.update(drawing, calibration_wanted=placing)
        self._input.update(drawing or placing, RESULTS.depth)
        self._input.report_silence()
        self._shapes.update(self.active)
        self._tracks.update(drawing or placing)
        self._transforms.update(self.active and bool(self._transforms.fixed_frame))
        if frame_id := self._camera.frame_id():
            self._attach_view(self._view_parent or frame_id)
        # Before the first object is taught, the user still needs to see what the camera sees.
        if self._input.is_silent and (image := self._camera.pairing.newest_image):
            self._attach_view(image.header.frame_id or _UNNAMED_FRAME)
            self._on_pair(Detection2DArray(header=image.header), image)
            self._camera.pairing.clear_images()

    def health(self) -> dict[str, str]:
        return {
            "calibration": self._camera.calibration.state,
            "dropped_overlays": str(self._painter.dropped),
            **self._transforms.health(),
        }

    def _on_detections(self, message: Detection2DArray) -> None:
        self._stamps_ns.append(stamp_ns(message.header))
        frame_id = self._camera.frame_id(message) or _UNNAMED_FRAME
        header = Header(stamp=message.header.stamp, frame_id=frame_id)
        self._attach_view(frame_id)
        place = partial(self._place, message, header, self._lifetime_s())
        backlog = self._camera.backlog(None, _PATIENCE_S)
        self._transforms.when_posed(
            header, lambda pose: self.worker.submit(partial(place, pose), *backlog)
        )
        if is_heard(self._overlay):
            self._camera.pairing.add_message(message)

    def _attach_view(self, frame_id: str) -> None:
        """Publish the frame that RViz takes as fixed, as soon as the camera's frame is known."""
        if frame_id != self._view_parent and self.active and is_heard(self._markers):
            self._view_parent = frame_id
            view = frames.view_transform(Header(frame_id=frame_id), self._frame_prefix)
            self._tf_static.publish(TFMessage(transforms=[view]))

    def _lifetime_s(self) -> float:
        """The markers' lifetime: a few frames, so that they neither blink nor linger."""
        intervals_s = [(b - a) / 1e9 for a, b in pairwise(self._stamps_ns) if b > a]
        shortest_s, longest_s = _LIFETIME_LIMITS_S
        lifetime_s = _LIFETIME_IN_FRAMES * max(intervals_s, default=_FIRST_INTERVAL_S)
        return min(max(lifetime_s, shortest_s), longest_s)

    def _completed(self, message: Detection2DArray) -> list[Detection]:
        """The detections with their sizes and speeds, for which the message has no fields."""
        return self._tracks.add_to(self._shapes.add_to(from_message(message)), message.header)

    def _place(
        self, message: Detection2DArray, header: Header, lifetime_s: float, camera_pose: Pose | None
    ) -> None:
        detections = [replace(each, camera_pose=camera_pose) for each in self._completed(message)]
        shown = displays.solids(detections, self._camera.calibration.camera())
        fixed_frame = self._transforms.fixed_frame
        if is_heard(self._markers):
            frame_id = fixed_frame if camera_pose else header.frame_id
            markers = displays.markers(shown, frame_id, lifetime_s, self._markers_shown)
            self._markers.publish(MarkerArray(markers=markers))
            self._markers_shown = len(shown)
        if is_heard(self._detections_3d):
            self._detections_3d.publish(displays.detections_3d(shown, header))
        if self.settings[VisualizerSettings].publish_tf and shown:
            transforms = [
                frames.transform(found, header, self._frame_prefix + name, fixed_frame)
                for name, found in frames.by_frame_name(each.detection for each in shown).items()
            ]
            self._tf.publish(TFMessage(transforms=transforms))
        self.count_result(header)

    def _on_pair(self, message: Detection2DArray, image: Any) -> None:
        if image:
            job = partial(self._draw, message, self._camera.reader(image), image.header)
            self._painter.submit(job, *self._camera.backlog(image))

    def _draw(
        self, message: Detection2DArray, read: Callable[[], InputFrame], header: Header
    ) -> None:
        frame, depth_map = read(), self.settings[VisualizerSettings].depth_map
        detections = [outlined(each, frame.camera) for each in self._completed(message)]
        picture = draw_detections(frame.image, detections, depth_map, camera=frame.camera)
        self._overlay.publish(image_message(picture, header))
