"""A node's camera: its images, and the calibration that belongs to each."""

from collections.abc import Callable
from functools import partial
from math import inf
from typing import Any

from sensor_msgs.msg import CameraInfo

from ...errors import MediaError
from ...media.frames import InputFrame
from ...messages.detections import stamp_ns
from ..settings import CameraSettings, PairingSettings
from .calibration import Calibration
from .inputs import Input
from .managed import ManagedNode
from .messages import decode
from .pairing import Pairing

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
_MESSAGE_OVERHEAD_BYTES = 4096
# A detector that stamps its boxes when it publishes them is taken to need this long at most.
_LATEST_BOXES_S = 0.1


class CameraInput:
    """Subscribes to `image`, raw or compressed, and to `camera_info`."""

    def __init__(self, node: ManagedNode, on_image: Callable[[Any], None]) -> None:
        self.calibration = Calibration(node)
        self.images = Input(node, "image", IMAGE_TYPES, on_image)
        self._node = node

    def update(self, wanted: bool, calibration_wanted: bool = False) -> None:
        """Subscribe or unsubscribe, and report a silent camera."""
        self.calibration.update(wanted or calibration_wanted)
        self.subscribe_to_images(wanted)
        self.images.report_silence()

    def subscribe_to_images(self, wanted: bool) -> None:
        """Subscribe or unsubscribe, on the topic of the chosen `image_transport`."""
        settings = self._node.settings[CameraSettings]
        topic = self._node.resolve_topic_name("image")
        appended = settings.image_transport == "compressed" and not topic.endswith("/compressed")
        self.images.topic = f"{topic}/compressed" if appended else "image"
        self.images.update(wanted, self.queue_depth, settings.reliability)

    @property
    def queue_depth(self) -> int:
        """The depth of the image subscription. Callbacks are quick, so a short queue is enough."""
        return 100 if self._node.every_frame else 10

    def backlog(self, image: Any, patience_s: float = 0.0) -> tuple[float, float]:
        """`patience_s` and `room` for `Worker.submit`, for a job that holds this image or None."""
        size = _MESSAGE_OVERHEAD_BYTES + (len(image.data) if image else 0)
        room = self._node.settings[CameraSettings].buffer_mb * 1e6 / size
        return inf if self._node.every_frame else patience_s, room

    def reader(self, image: Any) -> Callable[[], InputFrame]:
        """A function that decodes this message later, with the calibration that held for it."""
        return partial(self._read, image, self.calibration.latest)

    def _read(self, message: Any, info_then: CameraInfo | None) -> InputFrame:
        try:
            image = decode(message)
        except MediaError as error:
            raise MediaError(f"bad frame on {self.images.name}: {error}") from error
        stamp, latest = stamp_ns(message.header), self.calibration.latest
        is_late = latest is not None and stamp_ns(latest.header) > stamp
        camera = self.calibration.camera(image.shape[1::-1], info_then if is_late else None)
        return InputFrame(str(stamp), image, stamp, camera, message.header.frame_id)


class PairedCamera(CameraInput):
    """A camera whose recent images are kept, for the messages that refer to them by stamp."""

    def __init__(
        self, node: ManagedNode, deliver: Callable[[Any, Any], None], latest_s: float = 0.0
    ) -> None:
        self.pairing = Pairing(deliver, latest_s)
        super().__init__(node, self.pairing.add_image)

    def update(self, wanted: bool, calibration_wanted: bool = False) -> None:
        self.pairing.timeout_s = self._node.settings[PairingSettings].pairing_timeout_s
        self.pairing.budget_bytes = self._node.settings[CameraSettings].buffer_mb * 10**6
        super().update(wanted, calibration_wanted)
        if not wanted:
            self.pairing.clear_images()
        self.pairing.release()


class BoxesCamera(PairedCamera):
    """The camera of a detector's boxes. It reports boxes whose stamps are not their images'.

    Attributes:
        unpaired: How many messages with boxes found no image.
    """

    def __init__(
        self, node: ManagedNode, deliver: Callable[[Any, Any], None], without_image: str
    ) -> None:
        """`deliver` gets a message, and its image or None. `without_image` ends the warning."""
        super().__init__(node, self._on_pair, _LATEST_BOXES_S)
        self.unpaired = 0
        self._deliver, self._without_image = deliver, without_image

    def frame_id(self, message: Any = None) -> str:
        """The message's `frame_id`, or else the camera's, since some detectors leave it empty."""
        sources = message, self.pairing.newest_image, self.calibration.latest
        return next((each.header.frame_id for each in sources if each and each.header.frame_id), "")

    def _on_pair(self, message: Any, image: Any) -> None:
        boxes, report = self._node.resolve_topic_name("detections"), self._node.problems.report
        if image:
            self.pairing.forget_images_before(image)
            if (late_ms := (stamp_ns(message.header) - stamp_ns(image.header)) / 1e6) >= 1:
                report(
                    f"the boxes on {boxes} are stamped {late_ms:.0f} ms after the last image, "
                    "which is taken for theirs: have their detector copy its image's stamp"
                )
        elif message.detections:
            self.unpaired += 1
            if not self.pairing.predates_images(message):
                report(
                    f"no image on {self.images.name} has the stamp of the boxes on {boxes}, "
                    f"so {self._without_image}"
                )
        self._deliver(message, image)
