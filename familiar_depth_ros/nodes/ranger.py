"""`ranging_node`: any detector's boxes in; positions, speeds and ids out. It needs no model."""

from pathlib import Path

from vision_msgs.msg import Detection2DArray

from ..media.frames import InputFrame
from ..media.sizes import read_sizes
from ..messages.detections import from_message
from ..ranger import Ranger
from ..settings import RangerSettings
from .settings import (
    BacklogSettings,
    CameraSettings,
    FixedFrameSettings,
    PairingSettings,
    SizesSettings,
)
from .support.boxes import Boxes, BoxesInput, mark_unknown_poses, revised
from .support.inputs import file_version
from .support.managed import ManagedNode, is_heard
from .support.messages import RESULTS
from .support.tf_input import TfInput
from .support.tracks import TracksOutput


class RangerNode(ManagedNode):
    """Answers each message with the same boxes in the same order, with its image if one comes."""

    NAME = "ranger"
    SETTINGS = (
        RangerSettings(track=True),
        SizesSettings(),
        FixedFrameSettings(),
        CameraSettings(),
        BacklogSettings(),
        PairingSettings(),
    )

    def __init__(self) -> None:
        super().__init__()
        publisher = self.create_lifecycle_publisher
        self._ranged = publisher(Detection2DArray, "detections_ranged", RESULTS)
        self._tracks, self._tf = TracksOutput(self), TfInput(self)
        self._boxes = BoxesInput(
            self,
            self._process,
            "speeds come from the boxes alone",
            camera_is_optional=True,
            tf=self._tf,
        )
        self._ranger: Ranger | None = None
        self._made_from: object = None
        self._is_warm = False

    def tick(self) -> None:
        if self.configured and not self._is_warm:
            self._is_warm = True
            self.worker.submit(lambda: self._current_ranger().warm_up())
        self._boxes.update(self.active and (is_heard(self._ranged) or self._tracks.is_wanted))
        self._tf.update(self.active)

    def health(self) -> dict[str, str]:
        return {**self._boxes.health(), **self._tf.health()}

    def _process(self, boxes: Boxes) -> None:
        message, frame = boxes.message, None
        if boxes.read and message.detections:
            with self.problems.survived():
                frame = boxes.read()
        with self.problems.survived():
            message = self._range(boxes, frame)
        self._ranged.publish(mark_unknown_poses(message))
        self.count_result(message.header)

    def _range(self, boxes: Boxes, frame: InputFrame | None) -> Detection2DArray:
        message = boxes.message
        calibration = self._boxes.camera.calibration
        camera = frame.camera if frame else calibration.camera()
        if camera is None:
            self.problems.report(f"the boxes get no depth (calibration {calibration.state})")
            return message
        ranger, before = self._current_ranger(), from_message(message)
        image = frame.image if frame else None
        after = ranger.range(before, camera, image, boxes.stamp_s, boxes.camera_pose)
        if ranger.warning:
            self.problems.report(ranger.warning)
        self._tracks.publish(after, message.header, self._tf.fixed_frame)
        entries = list(map(revised, message.detections, before, after))
        return Detection2DArray(header=message.header, detections=entries)

    def _current_ranger(self) -> Ranger:
        """A ranger with the present settings, sizes and labels."""
        settings, sizes = self.settings[RangerSettings], self.settings[SizesSettings].sizes
        path = Path(sizes).expanduser() if sizes else None
        made_from = settings, path, path and file_version(path), self._tf.fixed_frame
        if self._ranger is None or made_from != self._made_from:
            self._ranger = Ranger(settings, sizes=read_sizes(path) if path else None)
            self._made_from = made_from
        self._boxes.labels.pass_to(self._ranger)
        return self._ranger
